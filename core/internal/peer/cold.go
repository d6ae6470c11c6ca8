package peer

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"atajo/core/internal/state"
	"atajo/internal/wire"
)

func (s *Server) reaches(r *http.Request, after wire.Point) (any, error) {
	return nil, s.checkReaches(r.Context(), after)
}

// record needs no quorum. It gives a row only if that is what the edge's segment has, so an
// edge neither goes back in time nor gets ahead of its feed.
func (s *Server) record(r *http.Request, query wire.RecordQuery) (any, error) {
	if head := s.DB.Head(); head.Origin == query.At.Origin && head.Position.Change < query.At.Position.Change {
		ctx, cancel := context.WithTimeout(r.Context(), catchUpWait)
		defer cancel()
		_ = s.DB.Node.CatchUp(ctx) // checkShared tells
	}
	reply := wire.Record{ID: query.ID}
	err := s.DB.Store.Read(func(r *state.Reader) (err error) {
		var change uint64
		if reply.Value, change, err = r.Record(query.ID); err != nil {
			return err
		}
		return checkShared(r, query, change)
	})
	return reply, err
}

// checkShared fails unless the reader and the edge agree on a link whose latest change has a number.
func checkShared(r *state.Reader, query wire.RecordQuery, change uint64) error {
	at := query.At
	if at.Origin != r.Origin { // a held edge still shares what has changed on neither side of the fork
		if at.Origin.Cluster != r.Origin.Cluster || at.Origin.Epoch != r.Fork.Epoch || max(query.Through, change) > min(r.Fork.Change, at.Position.Change) {
			return fmt.Errorf("%w: the core is of another cluster or epoch than the edge", wire.ErrDiverged)
		}
		return nil
	}
	switch lacks, err := r.Lacks(at.Position); {
	case err != nil:
		return err
	case lacks:
		return fmt.Errorf("this node lacks the edge's change %d", at.Position.Change)
	case change > at.Position.Change:
		return errors.New("the link has a change that has yet to reach the edge")
	}
	return nil
}
