package continuous

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"atajo/core/internal/jobs"
	"atajo/core/internal/service"
	"atajo/core/internal/stats"
	"atajo/internal/clicks"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/objects"
	"atajo/raftnode"
)

const (
	shipInterval = time.Second
	beatInterval = 10 * time.Second
	// flushWait is how long a node that stops waits for its last change to be stored.
	flushWait = 3 * time.Second
	// clockSlack is how far ahead a time may be that another leader's clock has given.
	clockSlack = time.Minute
)

// Config says how a node backs its cluster up.
type Config struct {
	Store     objects.Store // nil on a node that does not
	Location  string        // of Store, for people
	Key       *Key          // nil for the cluster's own
	Retention time.Duration
	// Restore makes the stores of a point in an empty folder, and checks them.
	Restore func(ctx context.Context, point *Point, dir string) error
}

// Writer is a node's part in the backup.
type Writer struct {
	cfg     Config
	db      *service.DB
	stats   *stats.Store
	opened  time.Time
	offered string // as the cluster's key
	shown   atomic.Bool
	term    atomic.Pointer[term]
}

// New returns the writer of a node whose stores are open.
func New(db *service.DB, stats *stats.Store, cfg Config) *Writer {
	w := &Writer{cfg: cfg, db: db, stats: stats, opened: time.Now()}
	w.discardLeftovers()
	return w
}

// NodeJobs returns those that outlast a term. A verification begins only on the leader, but a long one must not hold up its next.
func (w *Writer) NodeJobs() []jobs.Job {
	if w.cfg.Store == nil {
		return nil
	}
	verify := func(ctx context.Context) error {
		if t := w.term.Load(); t != nil {
			return t.verify(ctx)
		}
		return nil
	}
	return []jobs.Job{
		{Name: "verify the backup", Every: shipInterval / 4, Run: verify},
		{Name: "note that the backup's key has been shown", Every: shipInterval / 4, Run: w.noteShown},
	}
}

// term is the work of one leader. Its times are Unix nanoseconds.
type term struct {
	*Writer
	place    *Place
	id       uint64 // in the lineage
	epoch    uint64
	shipping chan struct{} // held to ship

	// These are used only while shipping.
	marks    stats.Marks // nil until the place has been read
	lineage  lineage
	beatAt   time.Time // of the latest that succeeded
	headTime int64     // of the head that it wrote
	caughtUp int64     // the changes have all that came before
	skipped  bool      // the IDs of another copy

	// holder is the writer of the head as the latest beat left it. It is 0 unless the place is this cluster's.
	holder               atomic.Uint64
	owned                atomic.Bool // the place can be written too
	index, brokenAt      atomic.Uint64
	changedAt            atomic.Int64 // the Time of the latest change
	savedAt, verifiedAt  atomic.Int64
	bases                ctxsync.Value[[]base]
	shipError, baseError ctxsync.Value[string]
	verifyError          ctxsync.Value[string]

	pruned     bool      // used only by keepBases
	verifyFrom time.Time // used only by verify
}

// Lead keeps the backup until ctx ends, which it must when the node ceases to lead.
func (w *Writer) Lead(ctx context.Context) {
	if w.cfg.Store == nil {
		return
	}
	t := &term{Writer: w, id: rand.Uint64() | 1, epoch: w.db.Head().Origin.Epoch, shipping: make(chan struct{}, 1)}
	known := w.record()
	t.savedAt.Store(known.SavedAt)
	t.verifiedAt.Store(known.VerifiedAt)
	t.verifyError.Set(known.VerifyError)
	w.term.Store(t)
	w.db.Node.Reading(1)
	defer w.db.Node.Reading(0)
	defer w.term.Store(nil)
	jobs.Run(ctx, w.db.Log,
		jobs.Job{Name: "back up changes", Every: shipInterval, Run: t.ship},
		jobs.Job{Name: "back up a base", Every: shipInterval / 10, Run: t.keepBases})
}

// Flush stores what is not yet in the backup, unless that takes long.
func (w *Writer) Flush(ctx context.Context) {
	if t := w.term.Load(); t != nil && t.owned.Load() {
		ctx, cancel := context.WithTimeout(ctx, flushWait)
		defer cancel()
		if err := t.ship(ctx); err != nil {
			w.db.Log.Warn("the backup lacks the last writes until the next leader adds them", "error", err)
		}
	}
}

func (w *Writer) now() int64 { return w.db.Now().UnixNano() }

// ahead reports a time that a clock has given which has since been set back.
func (w *Writer) ahead(at int64) bool { return at > w.now()+int64(clockSlack) }

// alone runs what uses the fields of shipping.
func (t *term) alone(ctx context.Context, work func(context.Context) error) error {
	select {
	case t.shipping <- struct{}{}:
		defer func() { <-t.shipping }()
		return work(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *term) ship(ctx context.Context) error { return t.alone(ctx, t.shipAll) }

func (t *term) shipAll(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		// After a break, a beat is the entry from which a base can be taken.
		if !t.owned.Load() || time.Since(t.beatAt) >= beatInterval || t.db.Node.Applied() < t.brokenAt.Load() {
			err = t.beat(ctx)
		}
		if t.followClock(); err == nil {
			more, err = t.shipChange(ctx)
		}
	}
	if err != nil {
		t.owned.Store(false)
	} else if t.whole() {
		t.savedAt.Store(max(t.caughtUp, t.savedAt.Load()))
	}
	if t.shipError.Set(describe(err)); t.hasNews() {
		_, _ = t.tell(ctx, false) // the other nodes then show only that the backup ages
	}
	return err
}

// whole reports whether the latest base and the changes after it have everything.
func (t *term) whole() bool {
	latest := t.latestBase()
	return latest.epoch == t.epoch && latest.index >= t.brokenAt.Load()
}

// followClock brings the backup's times back to the present. Those of the changes after a base
// only rise, so that takes a new base.
func (t *term) followClock() {
	now := t.now()
	if t.ahead(t.savedAt.Load()) {
		t.savedAt.Store(now)
	}
	if t.ahead(t.verifiedAt.Load()) {
		t.verifiedAt.Store(0)
	}
	if t.ahead(t.caughtUp) || t.whole() && t.ahead(t.latestBase().time) {
		t.db.Log.Warn("the backup has times that are later than the clock's, and needs a new base")
		t.caughtUp = min(t.caughtUp, now)
		t.changedAt.Store(min(t.changedAt.Load(), now))
		t.markBroken()
	}
}

// shipChange stores the next change, if there is one, and reports whether more is waiting.
func (t *term) shipChange(ctx context.Context) (more bool, err error) {
	// The clicks are noted first, so that the commands have the link of each.
	now, counted, applied := t.now(), t.stats.Status().Marks, t.db.Node.Applied()
	c, size := Change{Epoch: t.epoch, After: t.index.Load(), Time: now, Previous: t.changedAt.Load(), Writer: t.id}, 0
	room := func() bool { return size < changeBytes && len(c.Commands)+len(c.Batches) < changeItems }
	c.Index, err = t.db.Node.Commands(c.After, applied, func(index uint64, command []byte) bool {
		c.Commands, size = append(c.Commands, Command{index, command}), size+len(command)
		return room()
	})
	if errors.Is(err, raftnode.ErrCut) {
		t.db.Log.Warn("the backup has fallen behind the Raft log, and needs a new base")
		t.skipAhead()
		return true, t.beat(ctx)
	}
	marks, lost := stats.Marks{}, uint64(0)
	for spool, all := range counted {
		read, gone := t.marks[spool], uint64(0)
		if err == nil && room() {
			read, gone, err = t.stats.ReadOn(all, read, func(b clicks.Batch) bool {
				if !room() {
					return false
				}
				raw := b.Bytes()
				c.Batches, size = append(c.Batches, raw), size+len(raw)
				return true
			})
		}
		read.Spool = spool
		marks[spool], lost = read, lost+gone
	}
	if err != nil {
		return false, err
	}
	if more = !room(); more || c.Time <= t.caughtUp {
		c.Time = t.caughtUp + 1 // no two have one name
	}
	if lost > 0 {
		t.db.Log.Warn("the backup lacks clicks that have left this node's log, and needs a new base", "batches", lost)
		t.markBroken()
	}
	if c.Index > c.After || len(c.Batches) > 0 {
		if err := t.place.put(ctx, c.name(), c); err != nil {
			return false, err
		}
		t.changedAt.Store(c.Time)
	}
	t.marks, t.caughtUp = marks, c.Time
	t.moveTo(c.Index)
	return more, nil
}

func (t *term) moveTo(index uint64) {
	t.index.Store(index)
	t.db.Node.Reading(index)
}

// skipAhead leaves all that the node has now to the next base.
func (t *term) skipAhead() {
	t.marks = t.stats.Status().Marks
	t.moveTo(t.db.Node.Applied())
	t.markBroken()
}

// markBroken makes a new base due.
func (t *term) markBroken() { t.brokenAt.Store(t.db.Node.Applied() + 1) }
