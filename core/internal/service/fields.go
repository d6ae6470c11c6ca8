package service

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/link"
)

const (
	maxTitle  = 512 // characters
	maxTags   = 32
	maxTagLen = 64 // characters
)

// newLink checks a request for a link. Its fields go through the same rules as
// those of an edit.
func (s *Service) newLink(ctx context.Context, asked admin.NewLink) (l state.Link, err error) {
	patch, err := s.cleanPatch(admin.LinkPatch{
		LongURL: admin.Set(&asked.LongURL), Title: admin.Set(&asked.Title), Tags: admin.Set(&asked.Tags),
		ExpiresAt: admin.Set(&asked.ExpiresAt), RedirectStatus: admin.Set(&asked.RedirectStatus),
		ForwardQuery: admin.Set(asked.ForwardQuery), Disabled: admin.Set(&asked.Disabled),
	})
	if err != nil {
		return l, err
	}
	patch.ApplyTo(&l)
	if asked.CustomAlias != "" {
		if l.Alias, err = link.CleanAlias(asked.CustomAlias, s.Reserved); err != nil {
			return l, &FieldError{"customAlias", err}
		}
		l.NoCode = true
	}
	l.Domain, err = s.domainID(ctx, asked.Domain)
	return l, err
}

func (s *Service) cleanPatch(asked admin.LinkPatch) (p state.Patch, err error) {
	if raw := asked.LongURL.Or(""); raw != nil {
		cleaned, err := s.Destinations.Clean(*raw)
		if err != nil {
			return p, &FieldError{"longUrl", err}
		}
		p.URL = &cleaned
	}
	if title := asked.Title.Or(""); title != nil {
		p.Title = new(cleanTitle(*title))
	}
	if tags := asked.Tags.Or(nil); tags != nil {
		if p.Tags, err = cleanTags(*tags); err != nil {
			return p, err
		}
	}
	if expiry := asked.ExpiresAt.Or(""); expiry != nil {
		if p.ExpiresAt, err = parseExpiry(*expiry); err != nil {
			return p, err
		}
	}
	if p.Status = asked.RedirectStatus.Or(0); p.Status != nil && *p.Status != 0 && !link.ValidStatus(*p.Status) {
		return p, invalid("redirectStatus", "is %d, and must be 301, 302, 307 or 308", *p.Status)
	}
	if forward := asked.ForwardQuery.Or(true); forward != nil {
		p.DropQuery = new(!*forward)
	}
	p.Disabled = asked.Disabled.Or(false)
	return p, nil
}

// cleanTitle makes one line of bounded length. Titles are often copied from
// pages, so an odd one is mended rather than refused.
func cleanTitle(title string) string {
	var kept []rune
	for _, r := range strings.TrimSpace(title) {
		if len(kept) == maxTitle {
			break
		}
		if unicode.IsControl(r) {
			r = ' '
		}
		kept = append(kept, r)
	}
	return string(kept)
}

func cleanTags(tags []string) (*[]string, error) {
	if len(tags) > maxTags {
		return nil, invalid("tags", "has %d tags, and the limit is %d", len(tags), maxTags)
	}
	cleaned := []string{}
	for _, tag := range tags {
		switch tag = strings.TrimSpace(tag); {
		case utf8.RuneCountInString(tag) > maxTagLen:
			return nil, invalid("tags", "%.20q… is over the limit of %d characters", tag, maxTagLen)
		case strings.ContainsFunc(tag, unicode.IsControl):
			return nil, invalid("tags", "%q holds a control character", tag)
		case tag != "" && !slices.Contains(cleaned, tag):
			cleaned = append(cleaned, tag)
		}
	}
	return &cleaned, nil
}

func parseExpiry(text string) (*int64, error) {
	if text == "" {
		return new(int64(0)), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil || t.UnixMilli() <= 0 || t.UTC().Year() > 9999 {
		return nil, invalid("expiresAt", "%.40q is not an RFC 3339 time after 1970, such as 2030-12-31T23:59:59Z", text)
	}
	return new(t.UnixMilli()), nil
}

// present returns a link as admins see it.
func present(head state.Head, l *state.Link) admin.Link {
	domain, slug := head.Domains[l.Domain], l.Slug(head.CodeKey)
	base := domain.BaseURL
	if base == "" {
		scheme, _, _ := strings.Cut(head.Domains[link.DefaultDomain].BaseURL, ":")
		base = scheme + "://" + domain.Name
	}
	shown := admin.Link{
		Code: slug, ShortURL: base + (&url.URL{Path: "/" + slug}).EscapedPath(), LongURL: l.URL, Domain: domain.Name,
		CreatedAt: time.UnixMilli(l.CreatedAt).UTC(), Change: l.Change,
		Title: l.Title, Tags: append([]string{}, l.Tags...),
		RedirectStatus: cmp.Or(l.Status, http.StatusFound), ForwardQuery: !l.DropQuery, Disabled: l.Disabled,
	}
	if l.ExpiresAt != 0 {
		shown.ExpiresAt = new(time.UnixMilli(l.ExpiresAt).UTC())
	}
	return shown
}
