package cli

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/alecthomas/kong"

	"atajo/internal/admin"
)

// filterFlags select links. Whoever embeds them gives their variables a prefix.
type filterFlags struct {
	Tag       []string `env:"TAG" sep:"none" help:"Only links with this tag; repeat for those with all of several."`
	Owner     string   `env:"OWNER" placeholder:"NAME" help:"Only links of this owner."`
	CreatedBy string   `env:"CREATED_BY" placeholder:"NAME" help:"Only links that this person or key made."`
	Host      string   `env:"HOST" help:"Only links with any destination on this host or under it."`
	State     string   `env:"STATE" help:"Only links that are active, scheduled, expired, usedUp, disabled, held, takenDown, blocked or deleted."`
	Dead      bool     `env:"DEAD" help:"Only links whose destination was found dead."`
	From      string   `env:"FROM" placeholder:"DATE" help:"Only links made on this date or later, or from this time, in this machine's zone."`
	To        string   `env:"TO" placeholder:"DATE" help:"Only links made on this date or earlier, or before this time."`
}

func (f filterFlags) given() bool {
	return len(f.Tag) > 0 || f.Dead || f.Owner+f.CreatedBy+f.Host+f.State+f.From+f.To != ""
}

// filter reads dates in the zone in which the list shows them.
func (f filterFlags) filter(text, domain string) admin.LinkFilter {
	filter := admin.LinkFilter{Text: text, Tags: f.Tag, Domain: domain, Owner: f.Owner, CreatedBy: f.CreatedBy, Host: f.Host, State: f.State, Dead: f.Dead}
	if f.From+f.To != "" {
		filter.From, filter.To, filter.TimeZone = endOf(f.From, ""), endOf(f.To, ""), localZone()
	}
	return filter
}

type listCommand struct {
	Words []string `arg:"" optional:"" help:"Words that each begin a word of the slugs, destinations, title or tags, or name a short domain."`

	filterFlags `envprefix:"ATAJO_LIST_"`
	Domain      string `help:"Only links on this domain."`
	Sort        string `env:"ATAJO_LIST_SORT" placeholder:"created|clicks" help:"Put the newest first, or the most clicked (default: created)."`
	CSV         bool   `env:"ATAJO_LIST_CSV" conflicts:"json" help:"Print all that match as CSV, newest first."`
	workspaceFlag
	pageFlags
}

func (l *listCommand) Run(ctx context.Context, c console, line *kong.Context) error {
	f := l.filter(strings.Join(l.Words, " "), l.Domain)
	query := l.in(url.Values{"q": {f.Text}, "tag": f.Tags, "domain": {f.Domain}, "owner": {f.Owner}, "host": {f.Host}, "state": {f.State}})
	query = withGiven(query, url.Values{"createdBy": {f.CreatedBy}, "from": {f.From}, "to": {f.To}, "timeZone": {f.TimeZone}})
	if f.Dead {
		query.Set("dead", "true")
	}
	if l.CSV && (sourceOf(line, "sort") == fromCommandLine && l.Sort != "created" || l.Cursor != "" || sourceOf(line, "limit") == fromCommandLine && l.Limit != 0) {
		return errors.New("--csv prints all that match, newest first, so it takes no --sort, --limit or --cursor")
	} else if l.CSV {
		_, err := l.download(ctx, "/urls.csv?"+query.Encode(), c.out)
		return err
	}
	links := listing[admin.LinkPage, admin.Link]{
		path:  "/urls",
		query: withGiven(query, url.Values{"sort": {l.Sort}}),
		open:  func(p *admin.LinkPage) (*[]admin.Link, *string) { return &p.Items, p.NextCursor },
		print: printLinks,
		none:  "No link matches.",
	}
	if len(l.Words) == 0 && !l.given() && l.Domain+l.Cursor == "" {
		links.none = "There are no links yet. Make one with: atajo shorten URL"
	}
	page, err := links.fetch(ctx, l.pageFlags)
	if err == nil {
		err = links.show(c, l.pageFlags, page)
	}
	switch {
	case l.JSON:
	case page.SortIsCut:
		c.note("Too many match to sort them all: these are the newest and the most clicked.")
	case page.NextCursor != nil && page.TotalIsExact:
		c.note("In all there are %s.", count(page.Total, "link"))
	case page.NextCursor != nil && page.Total > 0:
		c.note("In all there are at least %s.", count(page.Total, "link"))
	}
	return err
}

type tagsCommand struct {
	List   listTagsCommand  `cmd:"" default:"withargs" help:"List the tags, with how many links have each."`
	Rename renameTagCommand `cmd:"" aliases:"merge" help:"Rename a tag on all its links, or merge it into another."`
	Delete deleteTagCommand `cmd:"" help:"Take a tag off all its links."`
}

type listTagsCommand struct {
	Search string `env:"ATAJO_TAGS_SEARCH" placeholder:"TEXT" help:"Only tags with this in their name."`
	workspaceFlag
	pageFlags
}

func (l *listTagsCommand) Run(ctx context.Context, c console) error {
	tags := listing[admin.TagPage, admin.Tag]{
		path:  "/tags",
		query: l.in(url.Values{"q": {l.Search}}),
		open:  func(p *admin.TagPage) (*[]admin.Tag, *string) { return &p.Items, p.NextCursor },
		print: func(w io.Writer, tags []admin.Tag) {
			row(w, "TAG", "LINKS")
			for _, tag := range tags {
				row(w, tag.Name, grouped(tag.Links))
			}
		},
		none: "There is no such tag. Give a link one with: atajo edit CODE --tag NAME",
	}
	page, err := tags.fetch(ctx, l.pageFlags)
	if err != nil {
		return err
	}
	if page.IsCut && !l.JSON {
		defer c.note("There were too many to look at, so tags may be missing and counts too low.")
	}
	return tags.show(c, l.pageFlags, page)
}
