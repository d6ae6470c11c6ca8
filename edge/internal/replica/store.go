package replica

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"atajo/internal/sys/fault"
	"atajo/internal/sys/loglimit"
	"atajo/snapshot"
)

const (
	// storePolls is how many looks at the core there are for one at the link store, which may be paid for.
	storePolls = 10
	// storePatience is how long the link store may be of no use before the core's segments are
	// taken, and how long it is then left alone. It is briefly so after each erasure.
	storePatience = time.Minute
	// storeAttempts is how many loads from it may fail in a row.
	storeAttempts = 3
)

// supply is a manifest, and where its files are.
type supply struct {
	snapshot.Manifest
	stored bool // in the link store, and not at the source
}

// storeState is how the link store has served. Only the goroutine that takes segments uses it.
type storeState struct {
	lookedAt, uselessSince, leftUntil time.Time

	failures int
	failed   string // the journal of the latest failure
	warnings loglimit.Limiter
}

// worthWaiting notes that the link store is of no use now, and reports whether that is recent.
func (s *storeState) worthWaiting() bool {
	if s.uselessSince.IsZero() {
		s.uselessSince = time.Now()
	}
	return time.Since(s.uselessSince) < fault.Shrink(storePatience, 3*time.Second)
}

// choose returns the link store's snapshot if that can be used, and else the source's.
func (r *Replica) choose(ctx context.Context, own snapshot.Manifest) (supply, error) {
	if r.limits.Store == nil || time.Now().Before(r.store.leftUntil) {
		return supply{Manifest: own}, nil
	}
	m, err := r.limits.Store.Manifest(ctx, own.Origin)
	if err != nil {
		return supply{Manifest: own}, err
	}
	r.storeLeftFor.Set("")
	m.Fork, r.store.uselessSince = own.Fork, time.Time{}
	return supply{m, true}, nil
}

// chooseLater is choose for an edge that follows the feed. Unless it is pressed for room it can wait for the link store,
// and gets false while it does.
func (r *Replica) chooseLater(ctx context.Context, own snapshot.Manifest, pressed bool) (_ supply, ready bool) {
	s := &r.store
	if r.limits.Store == nil || time.Now().Before(s.leftUntil) {
		return supply{Manifest: own}, true
	}
	if pressed {
		r.leaveStore(errors.New("it is too far behind"))
		return supply{Manifest: own}, true
	}
	if time.Since(s.lookedAt) < fault.Shrink(storePolls*r.limits.Poll, 0) {
		return supply{}, false
	}
	s.lookedAt = time.Now()
	from, err := r.choose(ctx, own)
	if err == nil {
		return from, true
	}
	if ctx.Err() != nil || s.worthWaiting() {
		return supply{}, false
	}
	r.leaveStore(err)
	return from, true
}

func (r *Replica) leaveStore(reason error) {
	r.store.leftUntil, r.store.failures = time.Now().Add(fault.Shrink(storePatience, time.Second)), 0
	r.storeLeftFor.Set(reason.Error())
	if r.store.warnings.Allow("") {
		r.log.Warn("the edge cannot load from the link store, and takes the core's segments", "error", reason)
	}
}

// noteOutcome leaves a link store whose files keep failing. One that is retired during a long load is no failure.
func (r *Replica) noteOutcome(ctx context.Context, from supply, err error) {
	s := &r.store
	switch {
	case !from.stored || ctx.Err() != nil:
	case err == nil || errors.Is(err, errHeld):
		s.failures = 0
	case errors.Is(err, errStray):
	case errors.Is(err, fs.ErrNotExist) && from.Journal != s.failed:
		s.failed = from.Journal
	default:
		if s.failures++; s.failures >= storeAttempts {
			r.leaveStore(err)
		}
	}
}

func (r *Replica) openFile(ctx context.Context, from supply, name string, offset int64) (io.ReadCloser, error) {
	if from.stored {
		r.downloads.store.Add(1)
		return r.limits.Store.File(ctx, from.Origin, name, offset)
	}
	r.downloads.source.Add(1)
	return r.source.File(ctx, name, offset)
}

// Downloads returns how many files have been asked of the link store, and of the source.
func (r *Replica) Downloads() (store, source uint64) {
	return r.downloads.store.Load(), r.downloads.source.Load()
}
