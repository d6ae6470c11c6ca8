package reports

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"time"

	"atajo/core/internal/jobs"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/clickhouse"
	"atajo/internal/clicks"
	"atajo/internal/sys/fault"
)

// Jobs returns the leader's.
func (s *Service) Jobs() []jobs.Job {
	if s.house == nil {
		return nil
	}
	return []jobs.Job{{Name: "make rollups in ClickHouse", Every: fault.Shrink(15*time.Second, time.Second), Run: func(ctx context.Context) error {
		if s.db.Store.Level() < 2 { // a node of the first release would erase clicks and leave their sums
			return nil
		}
		return s.house.RollUp(ctx, directory{s.db.Store}, fault.Shrink(clickhouse.Settle, 2*time.Second))
	}}}
}

// directory implements clickhouse.Directory.
type directory struct{ store *state.Store }

func (d directory) Filing() clickhouse.Filing {
	head := d.store.Head()
	return clickhouse.Filing{Epoch: head.Origin.Epoch, Moves: head.Moves}
}

func (d directory) Moved(from uint64) (links []uint64, err error) {
	err = d.store.Read(func(r *state.Reader) (err error) {
		links, err = r.Moved(from, clicks.MaxSubjects)
		return err
	})
	return links, err
}

func (d directory) Homes(links []uint64) ([]clickhouse.Home, error) {
	homes := make([]clickhouse.Home, len(links))
	return homes, d.store.Read(func(r *state.Reader) (err error) {
		for i := 0; i < len(links) && err == nil; i++ {
			var found bool
			if homes[i].Workspace, homes[i].Domain, found, err = r.Home(links[i]); !found {
				homes[i] = clickhouse.Home{Workspace: stats.Nowhere, Domain: math.MaxInt32}
			}
		}
		return err
	})
}

// joined is the clicks in ClickHouse together with the history in the node's own store. Edges may have sent a
// click to both, so each quarter hour is read from one: the own store if that has any of it.
type joined struct {
	s      *Service
	own    clicks.View
	group  clickhouse.Group
	filter clicks.Filter
	// domains, if set, is the subjects of a report, which ClickHouse then need not add up one by one.
	domains *clickhouse.Group
}

// join returns the clicks of a workspace, or of all for nil, of which the own store has a view.
func (s *Service) join(ctx context.Context, own clicks.View, workspace *uint32) (clicks.View, error) {
	j := joined{s: s, own: own, group: clickhouse.Group{Workspace: workspace, Filing: directory{s.db.Store}.Filing()}}
	if workspace == nil {
		return j, nil
	}
	j.group.Links = new(clicks.Links)
	return j, s.db.Read(ctx, func(r *state.Reader) error {
		return r.IDsIn(*workspace, func(id uint64) error {
			j.group.Links.Add(id)
			return ctx.Err()
		})
	})
}

// narrowed returns the view for a report on a selection.
func (j joined) narrowed(filter state.Filter, chosen selection) joined {
	if len(filter.Domains) > 0 && filter.Owner == "" && len(filter.Tags) == 0 && !chosen.domain.Splits() {
		j.domains = &clickhouse.Group{Workspace: j.group.Workspace, Domains: filter.Domains, Links: new(clicks.Links), Filing: j.group.Filing}
		for _, subject := range chosen.subjects {
			j.domains.Links.Add(subject.Link())
		}
	}
	return j
}

func (j joined) Where(filter clicks.Filter) clicks.View {
	j.own, j.filter = j.own.Where(filter), filter
	return j
}

func (j joined) First(ctx context.Context) (clicks.Quarter, bool, error) {
	own, hasOwn, err := j.own.First(ctx)
	first, found, houseErr := j.s.house.View(j.group, nil).First(ctx)
	if hasOwn && (!found || own < first) {
		first = own
	}
	return first, found || hasOwn, cmp.Or(err, houseErr)
}

// rest returns a group's clicks in ClickHouse, but for the quarter hours of a span that the own store has.
func (j joined) rest(ctx context.Context, group clickhouse.Group, from, to clicks.Quarter) (clicks.View, error) {
	var held clicks.Spans
	first, found, err := j.s.store.First(ctx)
	if found && first < to {
		if first, found, err = j.s.house.First(ctx); found && err == nil {
			held, err = j.s.store.Held(ctx, clicks.Span{From: max(first, from), To: to})
		}
	}
	return j.s.house.View(group, held).Where(j.filter), err
}

func (j joined) Report(ctx context.Context, subjects []clicks.Subject, bounds []clicks.Quarter) (clicks.Report, error) {
	own, err := j.own.Report(ctx, subjects, bounds)
	if err != nil {
		return own, err
	}
	group := j.group
	if j.domains != nil {
		group, subjects = *j.domains, nil
	}
	rest, err := j.rest(ctx, group, bounds[0], bounds[len(bounds)-1])
	if err != nil {
		return own, err
	}
	sum, err := rest.Report(ctx, subjects, bounds)
	if err != nil {
		return sum, err
	}
	// The two count visitors in different ways, so one who is in both counts twice.
	add := func(to *clicks.Count, more clicks.Count) { to.Add(more.Total); to.Visitors += more.Visitors }
	add(&sum.Count, own.Count)
	for i, count := range own.Series {
		add(&sum.Series[i], count)
	}
	for facet, count := range own.Facets {
		sum.Facets[facet] += count
	}
	sum.Untested, sum.LacksVisitors = own.Untested, own.LacksVisitors
	return sum, nil
}

var errEnough = errors.New("no more is wanted")

// Each relies on both to show their subjects in ascending order.
func (j joined) Each(ctx context.Context, from, to clicks.Quarter, visit func(clicks.Subject, clicks.Total) error) error {
	if to == 0 {
		to = math.MaxInt32 // the own store's totals of all time have ClickHouse's clicks too
	}
	rest, err := j.rest(ctx, j.group, from, to)
	if err != nil {
		return err
	}
	var ownErr error
	next, stop := iter.Pull2(func(yield func(clicks.Subject, clicks.Total) bool) {
		ownErr = j.own.Each(ctx, from, to, func(subject clicks.Subject, total clicks.Total) error {
			if !yield(subject, total) {
				return errEnough
			}
			return nil
		})
	})
	defer stop()
	own, ownTotal, more := next()
	ownBefore := func(subject clicks.Subject) error {
		for ; more && own < subject; own, ownTotal, more = next() {
			if err := visit(own, ownTotal); err != nil {
				return err
			}
		}
		return ownErr
	}
	err = rest.Each(ctx, from, to, func(subject clicks.Subject, total clicks.Total) error {
		if err := ownBefore(subject); err != nil {
			return err
		}
		if more && own == subject {
			total.Add(ownTotal)
			own, ownTotal, more = next()
		}
		return visit(subject, total)
	})
	if err != nil {
		return err
	}
	return ownBefore(math.MaxUint64)
}
