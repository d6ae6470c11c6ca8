package reports

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"atajo/core/internal/index"
	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clicks"
)

// scope is the clicks that a report is about: those of the links that pass a filter or, with a domain, only their visits to that.
type scope struct {
	state.Filter // its Domains are those that the reader sees
	domain       *uint32
}

func (s *Service) scopeOf(ctx context.Context, principal service.Principal, asked admin.Scope) (scope, error) {
	query := admin.LinkFilter{Workspace: asked.Workspace, Tags: asked.Tags, Owner: asked.Owner}
	seen, err := s.db.Filter(ctx, principal, query)
	if query.Domain = asked.Domain; err != nil || query.Domain == "" {
		return scope{Filter: seen}, err
	}
	own, err := s.db.Filter(ctx, principal, query)
	if err != nil {
		return scope{}, err
	}
	return scope{seen, &own.Domains[0]}, nil
}

// own returns the filter without the links of other domains.
func (c scope) own() state.Filter {
	if c.domain != nil {
		c.Domains = []uint32{*c.domain}
	}
	return c.Filter
}

// owns reports whether what a link has on no known domain is in the scope: its bots, imported clicks and conversions.
func (c scope) owns(l *state.Link) bool { return c.domain == nil || l.Domain == *c.domain }

// splits reports whether the scope has only some of a link's clicks.
func (c scope) splits(l *state.Link) bool { return c.domain != nil && l.Spreads() }

// reaches reports whether any of a link's clicks may be on the scope's domain.
func (c scope) reaches(l *state.Link) bool { return c.owns(l) || c.splits(l) }

// splitLinks gathers the links that a scope splits.
type splitLinks struct{ own, guests []clicks.Subject }

func (s *splitLinks) add(c scope, l *state.Link) {
	switch {
	case !c.splits(l):
	case c.owns(l):
		s.own = append(s.own, l.Subject())
	default:
		s.guests = append(s.guests, l.Subject())
	}
}

// domain returns what picks their visits to the scope's domain.
func (s *splitLinks) domain(c scope, head state.Head) (d clicks.Domain) {
	if d.Own, d.Guests = sorted(s.own), sorted(s.guests); !d.Splits() {
		return d
	}
	for name, id := range head.Hosts {
		if id == *c.domain {
			d.Names = append(d.Names, name)
		} else {
			d.Others = append(d.Others, name)
		}
	}
	d.Names, d.Others = sorted(d.Names), sorted(d.Others)
	return d
}

func sorted[T cmp.Ordered](list []T) []T {
	slices.Sort(list)
	return slices.Compact(list)
}

// selection is what a report adds up.
type selection struct {
	subjects []clicks.Subject // in order; nil for all of a view's
	domain   clicks.Domain
	imported clicks.Total
}

func (s *Service) selectionOf(ctx context.Context, c scope) (chosen selection, err error) {
	if !c.own().Narrows() {
		chosen.imported, err = s.importedIn(c.Workspace)
		return chosen, err
	}
	var split splitLinks
	chosen.subjects = []clicks.Subject{}
	err = s.eachLink(ctx, c.own(), math.MaxInt/2, func(l *state.Link) {
		chosen.subjects = append(chosen.subjects, l.Subject())
		chosen.imported.Add(l.Imported.Total())
		split.add(c, l)
	})
	head := s.db.Head()
	if err == nil && c.domain != nil && len(head.Domains) > 1 {
		passes := c.Test(head.CodeKey)
		err = s.db.Store.Read(func(r *state.Reader) error {
			return r.AliasedOn(ctx, *c.domain, func(l *state.Link) {
				if !c.owns(l) && passes(l) {
					split.add(c, l)
				}
			})
		})
	}
	chosen.domain = split.domain(c, head)
	chosen.subjects = sorted(append(chosen.subjects, chosen.domain.Guests...))
	return chosen, err
}

var errManyLinks = errors.New("the scope has too many links to list")

// eachLink shows visit those that pass a filter, deleted ones too. It fails with errManyLinks if they are over a limit.
func (s *Service) eachLink(ctx context.Context, filter state.Filter, limit int, visit func(*state.Link)) error {
	return s.db.Read(ctx, func(r *state.Reader) error {
		left := limit
		add := func(l *state.Link) bool {
			visit(l)
			left--
			return left >= 0
		}
		next, err := r.Search(ctx, filter, index.Cursor{}, 2*limit, add)
		if err = cmp.Or(err, r.EachDeleted(filter, add)); next != nil || left < 0 {
			return errManyLinks
		}
		return err
	})
}
