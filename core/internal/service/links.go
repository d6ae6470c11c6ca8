package service

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/link"
)

// searchBudget is the most links that one page of a search looks at.
const searchBudget = 500_000

// Get returns the link at exactly a code.
func (s *Service) Get(ctx context.Context, domain, code string) (shown admin.Link, err error) {
	address, err := s.address(ctx, domain, code)
	if err != nil {
		return shown, err
	}
	err = s.Read(ctx, func(r *state.Reader) error {
		l, err := r.Link(address)
		if err == nil {
			shown = present(s.Store.Head(), l)
		}
		return err
	})
	return shown, err
}

// Edit changes a link and returns it.
func (s *Service) Edit(ctx context.Context, domain, code string, asked admin.LinkPatch) (admin.Link, error) {
	address, err := s.address(ctx, domain, code)
	if err != nil {
		return admin.Link{}, err
	}
	patch, err := s.cleanPatch(asked)
	if err != nil {
		return admin.Link{}, err
	}
	result, err := s.propose(ctx, state.Command{Edit: &state.Edit{Address: address, Patch: patch}})
	if errors.Is(err, state.ErrLoop) {
		err = &FieldError{"longUrl", err}
	}
	if err != nil {
		return admin.Link{}, err
	}
	return present(s.Store.Head(), result.Outcomes[0].Link), nil
}

// Delete deletes a link. Its slug stays taken unless it is an alias and release
// is set, which also works on a link that was deleted before.
func (s *Service) Delete(ctx context.Context, domain, code string, release bool) error {
	address, err := s.address(ctx, domain, code)
	if err != nil {
		return err
	}
	_, err = s.propose(ctx, state.Command{Delete: &state.Delete{Address: address, Release: release}})
	return err
}

func (s *Service) address(ctx context.Context, domain, code string) (state.Address, error) {
	id, err := s.domainID(ctx, domain)
	if code = norm.NFC.String(code); err == nil && len(code) > link.MaxAlias {
		err = state.ErrNotFound
	}
	return state.Address{Domain: id, Slug: code}, err
}

// List returns a page of the links that match a query, newest first.
func (s *Service) List(ctx context.Context, query admin.LinkQuery) (admin.LinkPage, error) {
	page := admin.LinkPage{Items: []admin.Link{}}
	cursor, err := parseCursor(query.Cursor)
	if err != nil {
		return page, err
	}
	domain, err := s.domainID(ctx, query.Domain)
	if err != nil {
		return page, err
	}
	text := fold(query.Text)

	err = s.Read(ctx, func(r *state.Reader) error {
		head, budget := s.Store.Head(), searchBudget
		next, err := r.Newest(cursor, func(l *state.Link) bool {
			if budget--; budget < 0 || ctx.Err() != nil {
				return false
			}
			if query.Domain != "" && l.Domain != domain || query.Tag != "" && !slices.Contains(l.Tags, query.Tag) ||
				text != "" && !strings.Contains(fold(l.Slug(head.CodeKey)+"\n"+l.URL+"\n"+l.Title), text) {
				return true
			}
			if len(page.Items) == query.Limit {
				return false
			}
			page.Items = append(page.Items, present(head, l))
			return true
		})
		if next != nil {
			page.NextCursor = new(base64.RawURLEncoding.EncodeToString(next))
		}
		return err
	})
	return page, err
}

func parseCursor(text string) ([]byte, error) {
	if text == "" {
		return nil, nil
	}
	cursor, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(cursor) != state.CursorSize {
		return nil, invalid("cursor", "is not the nextCursor of a page")
	}
	return cursor, nil
}

func fold(text string) string { return strings.ToLower(norm.NFC.String(text)) }
