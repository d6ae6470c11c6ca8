// Package reports has the operations on statistics: it counts clicks, reports on them and erases them.
package reports

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"atajo/core/internal/jobs"
	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/clickhouse"
	"atajo/internal/clicks"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/fault"
)

const (
	// concurrentReports leaves the node's processors to its writes, whatever is asked of it.
	concurrentReports = 4
	erasureWait       = 2 * time.Second
)

// Service runs the operations on statistics.
type Service struct {
	// DashboardURL begins the addresses of shared reports.
	DashboardURL string

	db     *service.DB
	store  *stats.Store      // this node's own
	house  *clickhouse.Store // nil unless it has the clicks that store lacks
	turns  *semaphore.Weighted
	live   live
	public publicReports
}

// New returns the service.
func New(db *service.DB, store *stats.Store, house *clickhouse.Store) *Service {
	return &Service{db: db, store: store, house: house, turns: semaphore.NewWeighted(concurrentReports), public: publicReports{turn: make(chan struct{}, 1)}}
}

// NodeJobs returns those that every node runs on its own statistics.
func (s *Service) NodeJobs() []jobs.Job {
	return []jobs.Job{
		{Name: "erase statistics", Every: 200 * time.Millisecond, Run: s.carryOutErasures},
		{Name: "move statistics", Every: time.Second, Run: func(ctx context.Context) error { return s.carryOutMoves(ctx, nil) }},
		{Name: "tidy statistics", Every: fault.Shrink(time.Minute, time.Second), Run: func(context.Context) error { return s.store.Tidy() }},
		{Name: "remove erased statistics from the files", Every: fault.Shrink(clicks.PurgePause, time.Second), Run: s.store.Purge},
	}
}

// begin checks a principal who asks for a report, and waits for its turn.
func (s *Service) begin(ctx context.Context, principal service.Principal) (done func(), err error) {
	if err := principal.Require(service.Read); err != nil {
		return nil, err
	}
	return func() { s.turns.Release(1) }, s.turns.Acquire(ctx, 1)
}

// Count adds a batch of clicks to this node's statistics, unless it has it. It waits for the
// cluster's time, since this node's own clock might call a good batch misdated. If it does not know
// a link, it waits for the latest state, so that every node counts the link in the same workspace.
func (s *Service) Count(ctx context.Context, raw []byte) error {
	if err := errors.Join(s.db.Node.LearnTime(ctx), disk.CheckSpace(s.db.Dir)); err != nil {
		return err
	}
	batch, fresh, err := s.store.Add(raw, s.locateKnown)
	if errors.Is(err, errUnknownLink) {
		if err = s.db.Node.CatchUp(ctx); err == nil {
			batch, fresh, err = s.store.Add(raw, Locator(s.db.Store))
		}
	}
	if fresh {
		s.live.publish(batch, s.db.Now())
	}
	return err
}

// EraseStats erases a link's statistics. They are gone from its own figures at once. From
// those of all links together, other nodes take them out a moment later.
func (s *Service) EraseStats(ctx context.Context, principal service.Principal, domain, code string) error {
	if err := principal.Require(service.Write); err != nil {
		return err
	}
	address, err := s.db.Address(ctx, principal, domain, code)
	if err != nil {
		return err
	}
	if _, err = s.db.ProposeAs(ctx, principal, state.Command{EraseStats: &address}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, erasureWait)
	defer cancel()
	if s.db.Node.CatchUp(ctx) == nil {
		_ = s.carryOutErasures(ctx) // its job goes on trying, and reports a failure
	}
	return nil
}

// carryOutErasures erases from the node's own store even while ClickHouse is away. It counts
// an erasure as carried out only once both have it.
func (s *Service) carryOutErasures(ctx context.Context) (away error) {
	for next := s.store.Erasures() + 1; next <= s.db.Head().Erasures; next++ {
		var subject clicks.Subject
		err := s.db.Store.Read(func(r *state.Reader) (err error) {
			subject, err = r.Erasure(next)
			return err
		})
		if err == nil && s.house != nil {
			if err = s.store.Erase(ctx, subject); away == nil {
				away = s.house.Erase(ctx, subject)
			}
		}
		if err == nil && away == nil {
			err = s.store.CarryOut(next, subject)
		}
		if err != nil {
			return err
		}
	}
	return away
}
