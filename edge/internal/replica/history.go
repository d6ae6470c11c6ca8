package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"atajo/edge/internal/view"
	"atajo/internal/link"
	"atajo/internal/wire"
	"atajo/snapshot"
)

var (
	errForeign = errors.New("wrong cluster ID")
	errHeld    = errors.New("the core was restored from data that is older than this edge's")
)

// hold is why the edge does not follow an epoch.
type hold struct {
	epoch     uint64
	fork      snapshot.Fork
	losses    wire.Losses
	differing []uint64 // the cursors of the records that the core has otherwise, in order
	// The losses are counted again when the core has moved on from change, since an
	// admin may be making them good; but not before a time, as it can be slow.
	change uint64
	until  time.Time
}

func (h *hold) err() error {
	return fmt.Errorf(`%w; following it would undo changes to links (lost %d, revived %d, reverted %d, unread %d), so the edge keeps what it has until "atajo cluster reclaim" or "atajo cluster accept"`,
		errHeld, h.losses.Lost, h.losses.Revived, h.losses.Reverted, h.losses.Unread)
}

// admit says, before anything is downloaded, why the edge must not leave its
// history for a manifest's.
func (r *Replica) admit(ctx context.Context, offered snapshot.Manifest) error {
	ours, theirs := r.point.Get().Origin, offered.Origin
	if h := r.held.Load(); h != nil && h.epoch == theirs.Epoch && h.fork == offered.Fork {
		if time.Now().Before(h.until) || r.questioned() {
			return h.err()
		}
		if tip, err := r.source.Tip(ctx); err != nil || tip.Position.Change == h.change {
			return h.err()
		}
	}
	switch {
	case ours == snapshot.Origin{}:
		return nil
	case ours.Cluster != theirs.Cluster && r.limits.OwnCore && r.point.Get().Position.Links == 0:
		return nil // a backup was restored over a new installation
	case ours.Cluster != theirs.Cluster:
		return fmt.Errorf("%w: the edge has the links of cluster %s, and the core is of cluster %s; to follow that one, empty the edge's data folder",
			errForeign, ours.Cluster, theirs.Cluster)
	case theirs.Epoch < ours.Epoch:
		return fmt.Errorf("%w: the core is of epoch %d, which a restore has replaced with %d", errForeign, theirs.Epoch, ours.Epoch)
	}
	return nil
}

// checkRollback holds the edge back if the view of a new epoch would undo something that
// visitors have seen, and no admin has accepted that.
func (r *Replica) checkRollback(ctx context.Context, offered supply, next *view.View, began time.Time) error {
	at, fork := r.point.Get(), offered.Fork
	if at.Origin.Cluster != offered.Origin.Cluster || at.Origin.Epoch >= offered.Origin.Epoch || fork.Accepted {
		return nil
	}
	var shared uint64 // unknown, unless the new epoch comes straight from ours
	if fork.Epoch == at.Origin.Epoch {
		shared = fork.Change
	}
	var l losses
	unread, err := view.Compare(view.Detached(r.copy.segments, r.copy.overlay), next, r.copy.manifest, shared, r.lender(ctx, offered), l.add)
	if err != nil {
		return err
	}
	if l.Unread = unread; l.Lost+l.Revived+l.Reverted+l.Unread == 0 && !r.questioned() {
		return nil
	}
	l.Links = append(l.revived, l.Links...)
	l.Links = l.Links[:min(len(l.Links), wire.MaxLosses)]
	slices.Sort(l.differing)
	h := &hold{offered.Origin.Epoch, fork, l.Losses, l.differing, next.Overlay.Position().Change, time.Now().Add(4 * time.Since(began))}
	r.held.Store(h)
	return h.err()
}

// losses keeps revived links apart, so that a takedown is never crowded out of the list.
type losses struct {
	wire.Losses
	revived   []wire.Loss
	differing []uint64
}

func (l *losses) add(d view.Difference) {
	const longestURL = 1000
	l.differing = append(l.differing, cursorOf(d.Own))
	list, loss, url := &l.Links, wire.Loss{Domain: d.Domain, Code: d.Slug}, d.Before.URL
	switch {
	case revives(d.Before, d.After):
		list, loss.Effect, url = &l.revived, "revived", d.After.URL
		l.Revived++
	case d.Before.Deleted:
		return
	case d.After.Deleted:
		loss.Effect = "lost"
		l.Lost++
	default:
		loss.Effect = "reverted"
		l.Reverted++
	}
	if len(*list) < wire.MaxLosses {
		loss.LongURL = string(url[:min(len(url), longestURL)])
		*list = append(*list, loss)
	}
}

// revives reports whether a change lifts something that stood between visitors and
// a destination. A takedown counts even on a disabled link, which its owner can enable.
func revives(before, after link.Record) bool {
	switch {
	case after.Deleted || after.Review == link.TakenDown:
		return false
	case before.Review > after.Review:
		return true
	}
	moreVisits := before.UsedUp && !after.UsedUp || before.MaxVisits > 0 && after.MaxVisits == 0
	return !after.Disabled && (before.Deleted || before.Disabled || moreVisits || len(before.Password) > 0 && len(after.Password) == 0)
}
