package links

import (
	"context"

	"atajo/core/internal/service"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/internal/admin"
)

// Delete deletes a link. Its slugs stay taken unless they are released, which also works on one
// alias of a link that was deleted before.
func (s *Service) Delete(ctx context.Context, principal service.Principal, domain, code string, how admin.Deletion) error {
	if err := principal.Require(service.Write); err != nil {
		return err
	}
	if how.Release || how.Final {
		if err := principal.Require(service.Manage); err != nil && how.Release {
			return service.Invalid("release", "%w", err)
		} else if err != nil {
			return service.Invalid("final", "%w", err)
		}
	}
	address, err := s.db.Address(ctx, principal, domain, code)
	if err != nil {
		return err
	}
	command := state.Delete{Address: address, Release: how.Release, IfChange: how.IfChange, NoCopy: how.Final && s.db.AtLevel(ctx, 2)}
	_, err = s.db.ProposeAs(ctx, principal, state.Command{Delete: &command})
	return err
}

// GetOrDeleted is Get, but also finds a link that can be restored.
func (s *Service) GetOrDeleted(ctx context.Context, principal service.Principal, domain, code string) (shown admin.Link, err error) {
	if err := principal.Require(service.Read); err != nil {
		return admin.Link{}, err
	}
	l, _, err := s.db.FindOrDeleted(ctx, principal, domain, code)
	if err != nil {
		return shown, err
	}
	links := make([]admin.Link, 1)
	err = s.db.Store.Read(func(r *state.Reader) error {
		links[0] = present.LinkIn(r, s.db.Head(), l, s.db.Now())
		return nil
	})
	s.addTotals(ctx, links, []*state.Link{l})
	return links[0], err
}

// Restore brings a deleted link back, with its statistics. If a host that it leads to has been
// blocked meanwhile, it comes back blocked.
func (s *Service) Restore(ctx context.Context, principal service.Principal, domain, code string) (admin.Link, error) {
	if err := principal.Require(service.Write); err != nil {
		return admin.Link{}, err
	}
	if err := s.db.RequireLevel(ctx, 2); err != nil {
		return admin.Link{}, err
	}
	l, address, err := s.db.FindOrDeleted(ctx, principal, domain, code)
	if err != nil {
		return admin.Link{}, err
	}
	restore := state.Restore{Address: address, BlockedByFile: s.checker.BlockedByFile(l)}
	result, err := s.db.ProposeAs(ctx, principal, state.Command{Restore: &restore})
	if err != nil {
		return admin.Link{}, err
	}
	return s.withTotal(ctx, result.Outcomes[0].Link), nil
}

// Erase deletes a link for good. Each node then removes what it held of it from its files.
func (s *Service) Erase(ctx context.Context, principal service.Principal, domain, code string) error {
	if err := principal.Require(service.Manage); err != nil {
		return err
	}
	address, err := s.db.Address(ctx, principal, domain, code)
	if err != nil {
		return err
	}
	_, err = s.db.ProposeAs(ctx, principal, state.Command{Erase: &address})
	return err
}
