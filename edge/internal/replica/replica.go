// Package replica keeps an edge's view close behind the core, and a copy of it
// on disk from which the edge can restart alone.
//
// A change reaches the journal before any visitor sees it, and a new view is
// made current only once it is at least as recent as the old one, so an edge
// never goes back in time.
package replica

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/edge/internal/cold"
	"atajo/edge/internal/priority"
	"atajo/edge/internal/view"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/loglimit"
	"atajo/internal/wire"
	"atajo/snapshot"
)

// Source is where links come from. [wire.Client] documents the methods.
type Source interface {
	Manifest(ctx context.Context) (snapshot.Manifest, error)
	File(ctx context.Context, name string, offset int64) (io.ReadCloser, error)
	Feed(ctx context.Context, after wire.Point) (io.ReadCloser, error)
	Tip(ctx context.Context) (wire.Point, error)
	Latest(ctx context.Context) (wire.Point, error)
}

// Limits bounds a replica.
type Limits struct {
	// Overlay is the size in bytes at which the feed pauses until the core has
	// segments that relieve it.
	Overlay int
	// Memory is the bytes for segments, or 0 for as many as they have.
	Memory int
	// Disk is the bytes for their files, or 0 for as many as they have. Past it the oldest ranges are cold.
	Disk int64
	// ReadCold reads cold links for a comparison of epochs, and for the core to take back.
	ReadCold view.ColdReader
	// Store, if set, is where files come from while it keeps up with the source.
	Store *cold.Store
	// Poll is the time between looks at the core's manifest.
	Poll time.Duration
	// OwnCore says that the source is in this process. An edge with no links follows it into any cluster.
	OwnCore bool
	// MissWait is the longest that a miss waits for the core.
	MissWait time.Duration
}

// DefaultLimits returns the limits that an edge runs with.
func DefaultLimits() Limits {
	return Limits{Overlay: 128 << 20, Poll: 500 * time.Millisecond, MissWait: time.Second}
}

// Replica follows a source.
type Replica struct {
	// Level is the cluster's feature level, or 0 while there is no view.
	Level ctxsync.Value[int]

	dir    string
	source Source
	limits Limits
	log    *slog.Logger

	views    view.Current
	point    ctxsync.Value[wire.Point] // of the current view; set again after each swap
	damage   chan error
	misses   misses
	news     feedState
	held     atomic.Pointer[hold]
	steered  sync.Map    // what each core node last said; see [wire.Reply]
	warned   atomic.Bool // the log says that the edge is not following
	idsBelow atomic.Uint64
	arriving atomic.Bool // see [wire.Report]

	questionedUntil atomic.Int64 // in Unix nanoseconds

	store        storeState
	storeLeftFor ctxsync.Value[string] // the reason, until the link store is of use again
	downloads    struct{ store, source atomic.Uint64 }
	overBudget   atomic.Bool // the log says so

	// mu orders the writers: the feed, and whoever swaps the view.
	mu   sync.Mutex
	copy localCopy
}

// New returns a replica that is cached in dir, with a view if the cache is intact.
func New(dir string, source Source, limits Limits, log *slog.Logger) (*Replica, error) {
	r := &Replica{dir: dir, source: source, limits: limits, log: log, damage: make(chan error, 1)}
	r.misses.wake = make(chan struct{}, 1)
	r.news.note(0, false, 0)
	return r, r.load()
}

// Acquire returns the current view, or nil if there is none yet.
func (r *Replica) Acquire() *view.View { return r.views.Acquire() }

// WaitReady returns once there is a view.
func (r *Replica) WaitReady(ctx context.Context) error {
	_, err := r.point.Wait(ctx, func(at wire.Point) bool { return at != wire.Point{} })
	return err
}

// Damaged reports that a lookup failed. The replica then replaces what is damaged.
func (r *Replica) Damaged(err error) {
	select {
	case r.damage <- err:
	default:
	}
}

// Run follows the source until ctx ends. The view stays usable until Close.
func (r *Replica) Run(ctx context.Context) {
	var asker sync.WaitGroup
	defer asker.Wait()
	asker.Go(func() { r.askForMisses(ctx) })

	const firstPause, longestPause = 10 * time.Millisecond, 400 * time.Millisecond
	var logLimit loglimit.Limiter
	need, pause := needNothing, firstPause
	if r.copy.overlay == nil {
		need = needEverything
	}
	for {
		started := time.Now()
		err := r.resync(ctx, need)
		if err == nil {
			need, err = needNothing, r.follow(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		need = max(need, needAfter(err))
		if errors.Is(err, errForeign) {
			r.leaveNode() // the other addresses may be right
		}
		if time.Since(started) > 2*longestPause {
			pause = firstPause
		}
		if need == needOtherHistory {
			r.misses.unreachable.Store(true) // no wait can bring this edge the core's new links
		}
		if !errors.Is(err, wire.ErrTrimmed) && !errors.Is(err, errStray) && logLimit.Allow(err.Error()) {
			r.log.Warn("the edge is not following the core, and keeps trying", "error", err)
			r.warned.Store(true)
		}
		if !ctxsync.Sleep(ctx, pause/2+rand.N(pause/2)) {
			return
		}
		pause = min(2*pause, longestPause)
	}
}

// leaveNode moves on to the next core node, if the source has several.
func (r *Replica) leaveNode() {
	if cores, ok := r.source.(interface{ Leave() }); ok {
		cores.Leave()
	}
}

// need is how much of the source's snapshot the replica must take before it can
// follow the feed again.
type need int

const (
	needNothing      need = iota
	needNewer             // the segments that are newer than ours
	needOtherHistory      // all of it, if the edge may leave its own history
	needEverything        // nothing of ours is to be trusted
)

var (
	errOverlayFull = errors.New("the overlay is full")
	errNoRelief    = errors.New("the overlay is full, and the core node has no segments that relieve it")
	errFeedEnded   = errors.New("the feed has ended, as it does when its core node stops")
	errLeaderless  = errors.New("the core node cannot reach a leader")
	errViewDamaged = errors.New("a mapped segment is damaged or gone")
)

func needAfter(err error) need {
	switch {
	case errors.Is(err, errViewDamaged):
		return needEverything
	case errors.Is(err, wire.ErrDiverged):
		return needOtherHistory
	case errors.Is(err, errOverlayFull), errors.Is(err, wire.ErrTrimmed), errors.Is(err, errStray):
		return needNewer
	}
	return needNothing
}

// follow applies the feed and takes new segments until something fails.
func (r *Replica) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // Wait is not reached while the core is away
	group, ctx := errgroup.WithContext(ctx)
	feed, stream, err := r.openFeed(ctx, r.point.Get())
	if err != nil {
		return err
	}
	defer stream.Close()
	frames := make(chan snapshot.Frame, framesPerSync)
	group.Go(func() error { return r.receive(ctx, feed, frames) })
	group.Go(func() error { return r.consume(ctx, frames) })
	group.Go(func() error {
		priority.Lower()
		return r.compact(ctx)
	})
	return group.Wait()
}

// Close unmaps the view once its readers have left. Run must have returned.
func (r *Replica) Close() error { return errors.Join(r.views.Swap(nil, nil), r.copy.closeJournal()) }
