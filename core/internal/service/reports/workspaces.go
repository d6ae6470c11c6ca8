package reports

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/clicks"
)

// moveWait is how long a report works on moves before it answers without the rest of them.
const moveWait = 2 * time.Second

// errUnknownLink reports clicks on a link that this node may not have heard of yet.
var errUnknownLink = errors.New("the link is unknown")

// viewOf returns the clicks of a workspace, or of all for nil.
func (s *Service) viewOf(ctx context.Context, workspace *uint32) (clicks.View, error) {
	var own clicks.View = s.store
	if workspace == nil || !s.db.Head().Divided() {
		workspace = nil
	} else {
		brief, cancel := context.WithTimeout(ctx, moveWait)
		defer cancel()
		if err := s.carryOutMoves(brief, workspace); err != nil && brief.Err() == nil {
			return nil, err
		}
		own = s.store.In(*workspace)
	}
	if s.house == nil {
		return own, nil
	}
	return s.join(ctx, own, workspace)
}

// carryOutMoves takes the clicks of links that have moved to where they are now, in the sums of one workspace or of all.
func (s *Service) carryOutMoves(ctx context.Context, workspace *uint32) error {
	head := s.db.Head()
	if !head.Divided() {
		return nil
	}
	locate := Locator(s.db.Store)
	err := s.store.Divide(ctx, head.Origin.Epoch, head.Moves, locate)
	for next := s.store.Filing().Moves + 1; next <= head.Moves && err == nil; next = s.store.Filing().Moves + 1 {
		var links []uint64
		err = s.db.Store.Read(func(r *state.Reader) (err error) {
			links, err = r.Moved(next, stats.FilingStep)
			return err
		})
		if err == nil {
			err = cmp.Or(s.store.Move(next, links, locate), ctx.Err())
		}
	}
	if err != nil {
		return err
	}
	return s.store.Recount(ctx, workspace)
}

// Locator finds links in a state that has heard of them if it ever will.
func Locator(store *state.Store) stats.Locate {
	return func(links []uint64) (workspaces []uint32, err error) {
		err = store.Read(func(r *state.Reader) (err error) {
			lost := state.DefaultWorkspace
			if r.Divided() {
				lost = stats.Nowhere
			}
			workspaces, err = r.Workspaces(links, lost)
			return err
		})
		return workspaces, err
	}
}

// locateKnown is a stats.Locate for a state that may be behind the edges.
func (s *Service) locateKnown(links []uint64) (workspaces []uint32, err error) {
	err = s.db.Store.Read(func(r *state.Reader) (err error) {
		workspaces, err = r.Workspaces(links, stats.Nowhere)
		return err
	})
	if slices.Contains(workspaces, stats.Nowhere) {
		return nil, errUnknownLink
	}
	return workspaces, err
}
