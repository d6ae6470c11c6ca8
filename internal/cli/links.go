package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"atajo/internal/admin"
)

type shortenCommand struct {
	URL string `arg:"" help:"The destination."`

	Alias          string   `help:"Use this slug instead of a generated code."`
	Domain         string   `help:"A registered domain (default: that of the base URL)."`
	Title          string   `help:"A title for lists."`
	Tag            []string `help:"Add a tag."`
	ExpiresAt      string   `placeholder:"TIME" help:"When the link stops answering, such as 2030-12-31T23:59:59Z."`
	RedirectStatus int      `placeholder:"STATUS" help:"301, 302, 307 or 308 (default: 302)."`
	ForwardQuery   *bool    `negatable:"" help:"Pass the visitor's query on (default: yes)."`
	clientFlags
}

func (s *shortenCommand) Run(ctx context.Context, c console) error {
	if err := requireText(append(s.Tag, s.URL, s.Alias, s.Title)...); err != nil {
		return err
	}
	var l admin.Link
	err := s.call(ctx, http.MethodPost, "/urls", admin.NewLink{
		LongURL: s.URL, CustomAlias: s.Alias, Domain: s.Domain, Title: s.Title, Tags: s.Tag,
		ExpiresAt: s.ExpiresAt, RedirectStatus: s.RedirectStatus, ForwardQuery: s.ForwardQuery,
	}, &l)
	if err != nil {
		return err
	}
	if linkState(l) == "expired" {
		fmt.Fprintln(c.err, "The time of --expires-at has passed, so this link answers 404.")
	}
	return c.print(s.JSON, l, func(w io.Writer) { fmt.Fprintln(w, l.ShortURL) })
}

// requireText refuses bytes that JSON would replace in silence.
func requireText(arguments ...string) error {
	for _, argument := range arguments {
		if !utf8.ValidString(argument) {
			return fmt.Errorf("%q is not UTF-8 text", argument)
		}
	}
	return nil
}

type listCommand struct {
	Text string `arg:"" optional:"" help:"Text that the code, destination or title holds."`

	Tag    string `help:"Only links with this tag."`
	Domain string `help:"Only links on this domain."`
	Limit  uint   `default:"50" help:"The most links to print; 0 for all."`
	Cursor string `help:"Go on from where an earlier list ended."`
	clientFlags
}

func (l *listCommand) Run(ctx context.Context, c console) error {
	all := admin.LinkPage{Items: []admin.Link{}, NextCursor: &l.Cursor}
	for all.NextCursor != nil && (l.Limit == 0 || len(all.Items) < int(l.Limit)) {
		size := admin.MaxPageItems
		if l.Limit > 0 {
			size = min(size, int(l.Limit)-len(all.Items))
		}
		query := url.Values{
			"q": {l.Text}, "tag": {l.Tag}, "domain": {l.Domain}, "cursor": {*all.NextCursor}, "limit": {strconv.Itoa(size)},
		}
		var page admin.LinkPage
		if err := l.call(ctx, http.MethodGet, "/urls?"+query.Encode(), nil, &page); err != nil {
			return err
		}
		all.Items, all.NextCursor = append(all.Items, page.Items...), page.NextCursor
	}
	err := c.print(l.JSON, all, func(w io.Writer) { printLinks(w, all.Items) })
	switch {
	case l.JSON:
	case all.NextCursor != nil:
		fmt.Fprintf(c.err, "There are more: add --cursor %s, or raise --limit.\n", *all.NextCursor)
	case len(all.Items) == 0 && l.Text+l.Tag+l.Domain+l.Cursor == "":
		fmt.Fprintln(c.err, "There are no links yet. Make one with: atajo shorten URL")
	case len(all.Items) == 0:
		fmt.Fprintln(c.err, "No link matches.")
	}
	return err
}

// linkArgument names a link by its code or by its whole short URL.
type linkArgument struct {
	Code   string `arg:"" help:"The link's code, alias or short URL."`
	Domain string `help:"The link's domain (default: that of the base URL)."`
}

func (a linkArgument) path() string {
	code, domain := a.Code, a.Domain
	if u, err := url.Parse(code); err == nil && strings.HasPrefix(u.Scheme, "http") && u.Host != "" {
		code, domain = u.Path, cmp.Or(domain, u.Hostname())
	}
	return "/urls/" + url.PathEscape(strings.TrimPrefix(code, "/")) + "?domain=" + url.QueryEscape(domain)
}

type showCommand struct {
	linkArgument
	clientFlags
}

func (s *showCommand) Run(ctx context.Context, c console) error {
	var l admin.Link
	if err := s.call(ctx, http.MethodGet, s.path(), nil, &l); err != nil {
		return err
	}
	return c.print(s.JSON, l, func(w io.Writer) { printLink(w, l) })
}

// The variables and keys of editCommand have names of their own, so that a default
// for new links, or an ATAJO_URL meant as ATAJO_API, cannot change an old link.
type editCommand struct {
	linkArgument
	URL            *string   `env:"ATAJO_EDIT_URL" help:"A new destination."`
	Title          *string   `env:"ATAJO_EDIT_TITLE" help:"A new title; empty for none."`
	Tag            *[]string `env:"ATAJO_EDIT_TAG" help:"Replace the tags; empty for none."`
	ExpiresAt      *string   `env:"ATAJO_EDIT_EXPIRES_AT" placeholder:"TIME" help:"When the link stops answering, such as 2030-12-31T23:59:59Z; empty for never."`
	RedirectStatus *int      `env:"ATAJO_EDIT_REDIRECT_STATUS" placeholder:"STATUS" help:"301, 302, 307 or 308."`
	ForwardQuery   *bool     `env:"ATAJO_EDIT_FORWARD_QUERY" negatable:"" help:"Pass the visitor's query on."`
	Disabled       *bool     `env:"ATAJO_EDIT_DISABLED" negatable:"enabled" help:"Answer 404 for now, or redirect again."`
	waitFlag
	clientFlags
}

func (e *editCommand) Run(ctx context.Context, c console) error {
	patch := admin.LinkPatch{
		LongURL: given(e.URL), Title: given(e.Title), Tags: given(e.Tag), ExpiresAt: given(e.ExpiresAt),
		RedirectStatus: given(e.RedirectStatus), ForwardQuery: given(e.ForwardQuery), Disabled: given(e.Disabled),
	}
	if patch == (admin.LinkPatch{}) {
		return errors.New(`nothing to change; give --url or another flag of "atajo edit --help"`)
	}
	if e.URL != nil {
		if err := requireText(*e.URL); err != nil {
			return err
		}
	}
	var l admin.Link
	if err := e.call(ctx, http.MethodPatch, e.path(), patch, &l); err != nil {
		return err
	}
	if err := e.await(ctx, c, e.clientFlags); err != nil {
		return err
	}
	return c.print(e.JSON, l, func(w io.Writer) { printLink(w, l) })
}

func given[T any](flag *T) admin.Optional[T] {
	return admin.Optional[T]{Present: flag != nil, Value: flag}
}

type deleteCommand struct {
	linkArgument
	Release bool `help:"Free the alias for another link, also of a link deleted earlier."`
	waitFlag
	clientFlags
}

func (d *deleteCommand) Run(ctx context.Context, c console) error {
	if err := d.call(ctx, http.MethodDelete, d.path()+"&release="+strconv.FormatBool(d.Release), nil, nil); err != nil {
		return err
	}
	if err := d.await(ctx, c, d.clientFlags); err != nil {
		return err
	}
	if d.Release {
		return d.done(c, "deleted", d.Code, "Deleted "+d.Code+"; if that is an alias, it is free again")
	}
	return d.done(c, "deleted", d.Code, "Deleted "+d.Code)
}
