package replica

import (
	"context"
	"errors"
	"time"

	"atajo/edge/internal/view"
	"atajo/internal/wire"
	"atajo/snapshot"
)

// resync builds a view from the source's snapshot, for when the feed cannot bring
// the current one forward. Visitors keep the old view until the new one is done.
func (r *Replica) resync(ctx context.Context, need need) error {
	if need == needNothing {
		return nil
	}
	began := time.Now()
	own, err := r.source.Manifest(ctx)
	if err != nil {
		return err
	}
	if err := r.admit(ctx, own); err != nil {
		return err
	}
	if need == needOtherHistory && r.copy.manifest.Origin == own.Origin {
		r.held.Store(nil)
		return nil // the core lost changes with no new epoch; the feed says so until that is mended
	}
	offered, err := r.choose(ctx, own)
	if errors.Is(err, wire.ErrTrimmed) && r.copy.overlay == nil && r.store.worthWaiting() {
		return err // the core is replacing it, and a new edge has no visitors to keep waiting
	}
	if err != nil && ctx.Err() == nil {
		r.leaveStore(err)
	}
	err = r.rebuild(ctx, offered, need, began)
	r.noteOutcome(ctx, offered, err)
	return err
}

// rebased returns our manifest with the journal of a supply, and the segments that this needs.
func rebased(ours snapshot.Manifest, offered supply) snapshot.Manifest {
	m := merge(ours, offered.Manifest, differ)
	m.Names = mergeNames(ours.Names, offered.Names) // the offered journal lacks what they hold
	m.Position, m.Flushed, m.Journal = offered.Position, offered.Flushed, offered.Journal
	return m
}

// prepare fits a rebased manifest, and gets what ours lacks of its segments.
func (r *Replica) prepare(ctx context.Context, m, ours snapshot.Manifest, offered supply, level int) (snapshot.Manifest, error) {
	m, err := r.fit(ctx, m, offered, level, true)
	if err != nil {
		return m, err
	}
	return m, r.obtain(ctx, m, offered, missing(m, ours)...)
}

func (r *Replica) rebuild(ctx context.Context, offered supply, need need, began time.Time) error {
	ours, mapped := r.copy.manifest, r.copy.segments
	if need >= needOtherHistory || ours.Origin != offered.Origin {
		ours, mapped = snapshot.Manifest{Origin: offered.Origin}, nil
	}
	m := rebased(ours, offered)
	if err := r.prune(m, offered); err != nil {
		return err
	}
	if err := r.obtain(ctx, m, offered, m.Journal); err != nil {
		return err
	}
	overlay := view.NewOverlay(m.Origin.Cluster)
	if _, err := snapshot.ReadJournal(r.dir, m, overlay.Apply); err != nil {
		return err
	}
	m, err := r.prepare(ctx, m, ours, offered, max(overlay.Level(), r.Level.Get()))
	if err != nil {
		return err
	}
	r.arriving.Store(true)
	defer r.arriving.Store(false)
	if err := r.advance(ctx, m.Origin, overlay); err != nil {
		return err
	}
	segments, err := view.Map(r.dir, m, mapped, r.limits.Memory)
	if err != nil {
		return err
	}
	if err := r.checkRollback(ctx, offered, view.Detached(segments, overlay), began); err != nil {
		return errors.Join(err, segments.CloseExcept(mapped))
	}
	// Not after the swap: a report that comes then may be about the new view.
	select {
	case err := <-r.damage:
		r.log.Debug("replacing a damaged view", "error", err)
	default:
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.checkpoint(m, segments, overlay); err != nil {
		return err
	}
	r.held.Store(nil)
	return nil
}

// advance feeds a new overlay up to the source's tip, and on to the current view's
// position if that is further, so that it has all that visitors may have seen.
func (r *Replica) advance(ctx context.Context, origin snapshot.Origin, overlay *view.Overlay) error {
	floor, err := r.source.Tip(ctx)
	if err != nil {
		return err
	}
	if ours := r.point.Get(); ours.Origin == origin && ours.Position.Change > floor.Position.Change {
		floor = ours
	}
	if overlay.Position().Change >= floor.Position.Change {
		return nil
	}
	feed, stream, err := r.openFeed(ctx, wire.Point{Origin: origin, Position: overlay.Position()})
	if err != nil {
		return err
	}
	defer stream.Close()
	for beats := 0; overlay.Position().Change < floor.Position.Change; {
		if overlay.Size() >= r.limits.Overlay {
			return errOverlayFull
		}
		frame, err := feed.Read()
		if err != nil {
			return err
		}
		if beats++; len(frame.Changes) > 0 {
			beats = 0
		} else if beats > maxLeaderless {
			return errors.New("the core node is behind this edge")
		}
		if err := overlay.Apply(frame); err != nil {
			return err
		}
	}
	return nil
}
