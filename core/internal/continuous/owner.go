package continuous

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"atajo/core/internal/state"
	"atajo/raftnode"
	"atajo/snapshot"
)

// ErrTaken reports a place that is not this cluster's to write.
var ErrTaken = errors.New("two clusters cannot back up into one place")

var errOtherCopy = taken("another copy of this cluster's data has written there")

func taken(why string) error {
	return fmt.Errorf(`%w, and %s; if the data there is what this server should have, stop it and run "atajo restore --from" with that backup's key, `+
		"or else give --backup-to another folder or prefix", ErrTaken, why)
}

// beat makes sure that the place is still this cluster's, and writes its head. The beat goes
// through Raft first, so every later leader knows it, and a copy of the data folder does not.
func (t *term) beat(ctx context.Context) (err error) {
	defer func() {
		if errors.Is(err, ErrTaken) || errors.Is(err, ErrWrongKey) || errors.Is(err, errNoKey) {
			t.db.Node.Reading(0)
			t.savedAt.Store(0)
			t.holder.Store(0)
		}
	}()
	if t.place == nil {
		if t.place, err = t.Writer.place(); err != nil {
			t.place = nil
			return err
		}
	}
	old, err := t.place.head(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, snapshot.ErrDamaged):
		old, err = head{}, t.claim(ctx)
	case errors.Is(err, ErrWrongKey):
		if err = t.checkClaims(ctx); err == nil {
			err = fmt.Errorf("%w; give the key that it was begun with, or give --backup-to another folder or prefix", ErrWrongKey)
		}
	case err == nil:
		err = t.checkOwner(ctx, old)
	}
	if err == nil && (t.marks == nil || old.Epoch <= t.epoch && old.Lineage.latest() != t.id) {
		err = t.resume(ctx, old)
	}
	if errors.Is(err, errOtherCopy) {
		return cmp.Or(t.skipIDs(ctx, old), err)
	} else if err != nil {
		return err
	}
	if t.holder.Store(old.Lineage.latest()); old.Epoch == t.epoch {
		t.brokenAt.Store(max(t.brokenAt.Load(), old.BrokenAt))
	}
	if t.headTime != 0 && (old.Epoch != t.epoch || old.Time < t.headTime) {
		t.db.Log.Warn("the backup's place is not as this node left it, and needs a new base")
		t.markBroken()
	}
	beat, err := t.tell(ctx, true)
	if err != nil {
		return err
	}
	now, ours := t.db.Now(), t.db.Head()
	err = t.place.put(ctx, headName, head{
		Cluster: ours.Origin.Cluster.String(), Epoch: t.epoch, Time: now.UnixNano(), Beat: beat, Ceiling: ours.CeilingAt(now),
		Index: t.index.Load(), Marks: t.marks, BrokenAt: t.brokenAt.Load(), Lineage: t.lineage,
	})
	if err == nil {
		t.beatAt, t.headTime = time.Now(), now.UnixNano()
		t.holder.Store(t.id)
		t.owned.Store(true)
	}
	return err
}

// skipIDs goes beyond the IDs that another copy of the data may have issued, as a restore would. This may be
// the older copy, put back from a disk snapshot. It takes its own ceiling, since the other's clock may be wrong.
func (t *term) skipIDs(ctx context.Context, other head) (err error) {
	if ours := t.db.Head(); !t.skipped && ours.MinID < other.Ceiling {
		_, err = t.db.Propose(ctx, state.Command{SkipIDs: ours.CeilingAt(t.db.Now())})
	}
	t.skipped = err == nil
	return err
}

// checkHolder fails if the head has changed hands since the latest beat.
func (t *term) checkHolder(ctx context.Context) error {
	holder := t.holder.Load()
	h, err := t.place.head(ctx)
	if found := h.Lineage.latest(); err == nil && found != holder && found != t.id {
		return taken("another has written there")
	}
	return err
}

// claim takes a place that has no head. Each cluster writes its claim before it looks for the
// others', so of two that come at once, at least one sees the other.
func (t *term) claim(ctx context.Context) error {
	if err := t.checkClaims(ctx); err != nil {
		return err
	}
	name := claimsPrefix + t.db.Head().Origin.Cluster.String()
	if err := t.place.Store.Put(ctx, name, bytes.NewReader(nil)); err != nil {
		return err
	}
	return t.checkClaims(ctx)
}

// checkClaims withdraws this cluster's claim if another has one.
func (t *term) checkClaims(ctx context.Context) error {
	own, mine := claimsPrefix+t.db.Head().Origin.Cluster.String(), false
	var other string
	for name, err := range t.place.Store.List(ctx, claimsPrefix, "") {
		if err != nil {
			return err
		}
		if name == own {
			mine = true
		} else {
			other = strings.TrimPrefix(name, claimsPrefix)
		}
	}
	if other == "" {
		return nil
	}
	if mine {
		if err := t.place.Store.Delete(ctx, own); err != nil {
			return err
		}
	}
	return taken(fmt.Sprintf("this one belongs to cluster %.40q", other))
}

// checkOwner decides between this cluster and the one that wrote a head. A restored cluster has the
// ID of its original, and takes the place over only if that has been silent since the restore.
func (t *term) checkOwner(ctx context.Context, old head) error {
	if err := t.db.Node.CatchUp(ctx); err != nil {
		return err
	}
	ours := t.db.Head()
	switch beats := t.record().Beats; {
	case old.Cluster != ours.Origin.Cluster.String():
		return taken(fmt.Sprintf("this one belongs to cluster %.40q", old.Cluster))
	case old.Epoch > t.epoch && old.Time-t.headTime > int64(3*beatInterval): // or else that one came between two of our beats
		return taken("a cluster that was restored from this one has taken it over")
	case old.Epoch < t.epoch && ours.SavedAt == 0:
		return taken("this one has the data that the core has lost")
	case old.Epoch < t.epoch && old.Time > int64(t.epoch):
		return taken("the cluster that this one was restored from has written there since")
	case old.Epoch == t.epoch && !slices.Contains(beats, old.Beat) && (len(beats) == 0 || old.Beat > beats[0]):
		return errOtherCopy
	}
	return nil
}

// resume goes on where the changes end or, in a place that has none of this epoch, begins them.
func (t *term) resume(ctx context.Context, old head) error {
	bases, err := t.place.bases(ctx, t.epoch)
	if err != nil {
		return err
	}
	if t.bases.Set(bases); old.Epoch != t.epoch {
		t.savedAt.Store(0)
		t.skipAhead()
		t.caughtUp, t.lineage = t.now(), old.Lineage.with(writer{t.id, t.epoch, t.index.Load()})
		return nil
	}
	index, caughtUp, sound := old.Index, int64(0), true
	var last Command // of those that the head's beat does not vouch for
	for c, err := range t.place.changes(ctx, old.Lineage, t.epoch, index) {
		if errors.Is(err, snapshot.ErrDamaged) || errors.Is(err, ErrWrongKey) {
			sound = false
			break
		} else if err != nil {
			return err
		}
		if index, caughtUp = c.Index, max(caughtUp, c.Time); len(c.Commands) > 0 && c.Index > old.Index {
			last = c.Commands[len(c.Commands)-1]
		}
	}
	if err := t.checkHistory(ctx, index, last); errors.Is(err, raftnode.ErrCut) {
		sound = false
	} else if err != nil {
		return err
	}
	// A batch that this node has yet to fetch is stored again, since its bases would lack it.
	lacking, _ := old.Marks.Without(t.stats.Status().Marks)
	marks, _ := old.Marks.Without(lacking)
	t.marks, t.caughtUp, t.lineage = marks, caughtUp, old.Lineage.with(writer{t.id, t.epoch, index})
	t.changedAt.Store(caughtUp)
	if t.moveTo(index); !sound {
		t.db.Log.Warn("the backup's last changes are damaged or older than the Raft log, and it needs a new base")
		t.skipAhead()
	}
	return nil
}

// checkHistory fails unless this cluster's log reaches an index, and has a command that the changes have, if one is given.
func (t *term) checkHistory(ctx context.Context, index uint64, stored Command) (err error) {
	if err := t.db.Node.CatchUp(ctx); err != nil {
		return err
	}
	shared := index <= t.db.Node.Applied()
	if shared && stored.Index != 0 {
		shared = false
		_, err = t.db.Node.Commands(stored.Index-1, stored.Index, func(_ uint64, command []byte) bool {
			shared = bytes.Equal(command, stored.Data)
			return true
		})
	}
	if err == nil && !shared {
		return errOtherCopy
	}
	return err
}
