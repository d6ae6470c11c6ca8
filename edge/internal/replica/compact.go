package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"atajo/edge/internal/view"
	"atajo/internal/wire"
	"atajo/snapshot"
)

// reliefPolls is how many polls long the feed may stand still at a full overlay before another core node is tried.
const reliefPolls = 60

// compact moves changes out of the overlay and the journal by taking the core's
// new segments. It downloads beside the feed, which it holds up only to swap.
func (r *Replica) compact(ctx context.Context) error {
	ticker := time.NewTicker(r.limits.Poll)
	defer ticker.Stop()
	var considered string // the latest manifest that was weighed
	var failing bool
	var stoppedAt wire.Point
	var stopped int // polls in a row
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-r.damage:
			return fmt.Errorf("%w: %w", errViewDamaged, err)
		case <-ticker.C:
		}
		own, err := r.source.Manifest(ctx)
		if err != nil {
			return err
		}
		at, size := r.point.Get(), r.overlaySize()
		if own.Origin != at.Origin {
			return fmt.Errorf("%w: the core has begun a new history", wire.ErrDiverged)
		}
		if stopped++; size < r.limits.Overlay || at != stoppedAt {
			stoppedAt, stopped = at, 0
		} else if stopped > reliefPolls {
			return errNoRelief // which closes the feed, and so leaves the node
		}
		pressed := size >= r.limits.Overlay/2
		offered, ready := r.chooseLater(ctx, own, pressed)
		if !ready {
			continue
		}
		if offered.Position.Change > at.Position.Change {
			if size >= r.limits.Overlay {
				return errOverlayFull
			}
			continue // the feed is about to get there
		}
		weighed := fmt.Sprint(offered.Journal, r.Level.Get())
		if offered.stored { // a lost object is replaced under the same journal
			weighed += string(offered.Bytes())
		}
		if weighed == considered && !pressed && !r.journalNeedsRewrite() {
			continue
		}
		// A failure here leaves the feed running: the overlay has room for a while.
		err = r.take(ctx, offered, pressed)
		switch r.noteOutcome(ctx, offered, err); {
		case err == nil:
			considered, failing = weighed, false
		case errors.Is(err, errViewDamaged), errors.Is(err, errStray):
			return err
		case ctx.Err() == nil && !errors.Is(err, wire.ErrRetired) && !failing:
			failing = true
			r.log.Warn("the edge cannot take new segments and will try again", "error", err)
		}
	}
}

// take swaps in the offered segments that are worth their download.
func (r *Replica) take(ctx context.Context, offered supply, pressed bool) error {
	ours := r.copy.manifest // no other goroutine replaces it while the feed runs
	coveredChanges := r.coveredChanges(offered.Manifest)
	m := merge(ours, offered.Manifest, func(mine, theirs snapshot.Segment) bool {
		if !differ(mine, theirs) {
			// Changes that left their records as they were still fill the overlay.
			return pressed && coveredChanges[theirs.First] > 0
		}
		// The core builds for an eighth of a segment at the least. Half of that
		// tells a new build from another node's version of one that we have.
		return pressed || offered.Flushed > ours.Flushed || 16*coveredChanges[theirs.First] >= mine.Count
	})
	m.Flushed = max(ours.Flushed, offered.Flushed)
	m, err := r.fit(ctx, m, offered, r.Level.Get(), false)
	if errors.Is(err, errStray) { // the feed stops for a resync, so its downloads come first
		_, err = r.prepare(ctx, rebased(ours, offered), ours, offered, r.Level.Get())
		return cmp.Or(err, errStray)
	}
	if err != nil {
		return err
	}
	names := missing(m, ours)
	if len(names) == 0 && m.Flushed == ours.Flushed && !r.journalNeedsRewrite() {
		return nil
	}
	if err := r.obtain(ctx, m, offered, names...); err != nil {
		return err
	}
	for _, name := range m.Files() {
		if name != m.Journal && r.gone(name) { // it is still mapped, but a restart would need it
			return fmt.Errorf("%w: %s has been deleted", errViewDamaged, name)
		}
	}
	segments, err := view.Map(r.dir, m, r.copy.segments, r.limits.Memory)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.checkpoint(m, segments, r.copy.overlay)
}

// coveredChanges counts, by range, the overlay's changes that a manifest's segments hold.
func (r *Replica) coveredChanges(m snapshot.Manifest) map[uint64]uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := map[uint64]uint64{}
	for change := range r.copy.overlay.Changes() {
		if m.Covers(change) {
			counts[snapshot.RangeStart(change.ID)]++
		}
	}
	return counts
}

// journalNeedsRewrite bounds the journal where edits keep replacing each other,
// and brings it back after the disk has refused a write, or someone has deleted it.
func (r *Replica) journalNeedsRewrite() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.copy.journal == nil || r.gone(r.copy.manifest.Journal) ||
		r.copy.journal.Size() > int64(2*r.copy.overlay.Size()+r.limits.Overlay/8)
}
