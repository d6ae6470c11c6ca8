package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"atajo/internal/admin"
)

// scopeFlags pick links.
type scopeFlags struct {
	Domain string   `help:"Only visits to this domain, or the domain of the one link."`
	Tag    []string `env:"ATAJO_STATS_TAG" sep:"none" help:"Only links with this tag; repeat for those with all of several."`
	Owner  string   `env:"ATAJO_STATS_OWNER" placeholder:"NAME" help:"Only links of this owner."`
	workspaceFlag
}

func (f scopeFlags) query() url.Values {
	return f.in(url.Values{"domain": {f.Domain}, "tag": f.Tag, "owner": {f.Owner}})
}

func (f scopeFlags) picksMany() bool { return strings.Join(f.Tag, "")+f.Owner != "" }

// reportFlags are those of the commands that report on some time.
type reportFlags struct {
	scopeFlags
	From     string `env:"ATAJO_STATS_FROM" placeholder:"DATE" help:"The first day, such as 2030-12-01, or a time (default: the first click)."`
	To       string `env:"ATAJO_STATS_TO" placeholder:"DATE" help:"The last day, or a time (default: now)."`
	TimeZone string `placeholder:"ZONE" help:"Where days begin, such as Europe/Madrid (default: this machine's)."`
	Country  string `env:"ATAJO_STATS_COUNTRY" placeholder:"CODE" help:"Only clicks from this country, such as ES."`
	Referrer string `env:"ATAJO_STATS_REFERRER" placeholder:"HOST" help:"Only clicks from this site, or direct."`
	Device   string `env:"ATAJO_STATS_DEVICE" placeholder:"KIND" help:"Only clicks on this kind of device, such as mobile."`
	CSV      bool   `conflicts:"json" help:"Print CSV."`
	clientFlags
}

func (f reportFlags) query() url.Values {
	query := period(f.From, f.To, f.TimeZone)
	for name, value := range map[string]string{"country": f.Country, "referrer": f.Referrer, "device": f.Device} {
		if value != "" {
			query.Set(name, value)
		}
	}
	if maps.Copy(query, f.scopeFlags.query()); f.CSV {
		query.Set("format", "csv")
	}
	return query
}

var errTwoForms = errors.New("give --csv or --json, not both")

// report prints the answer of a route in the form that the flags ask for.
func report[T any](ctx context.Context, c console, f reportFlags, path string, forPeople func(io.Writer, T)) error {
	if f.CSV && f.JSON {
		return errTwoForms
	}
	if f.CSV {
		_, err := f.download(ctx, path, c.out)
		return err
	}
	return printReply(ctx, c, f.clientFlags, http.MethodGet, path, nil, forPeople)
}

// period returns the parameters that pick some time, in a zone or else in this machine's.
func period(from, to, zone string) url.Values {
	return url.Values{"from": {endOf(from, zone)}, "to": {endOf(to, zone)}, "timeZone": {cmp.Or(zone, localZone())}}
}

// endOf gives a time of day its zone. It leaves a date to the server, and a mistake too.
func endOf(text, zoneName string) string {
	var m moment
	zone, err := time.LoadLocation(cmp.Or(zoneName, "Local"))
	if len(text) <= len(time.DateOnly) || err != nil || m.parse(text, zone) != nil {
		return text
	}
	return string(m)
}

// localZone returns the name of this machine's time zone, which package time keeps to itself.
func localZone() string {
	name, set := os.LookupEnv("TZ")
	if name = strings.TrimPrefix(name, ":"); !set || name == "/etc/localtime" {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, below, found := strings.Cut(name, "zoneinfo/"); found {
		name = below
	}
	if _, err := time.LoadLocation(name); err != nil || name == "" || name == "Local" {
		return "UTC"
	}
	return name
}

var errScopeAndLink = errors.New("--tag and --owner pick many links, so give them without a link")

type statsCommand struct {
	Code     string `arg:"" optional:"" help:"A link's code, alias or short URL (default: all links together)."`
	Interval string `placeholder:"hour|day|week|month" help:"The steps of the chart (default: day, or month for over four years)."`
	Compare  bool   `env:"ATAJO_STATS_COMPARE" help:"Compare with the period before --from."`
	Erase    bool   `env:"ATAJO_STATS_ERASE" help:"Erase the link's statistics for good."`
	reportFlags
}

func (s *statsCommand) Run(ctx context.Context, c console) error {
	query, one := s.query(), linkArgument{s.Code, s.Domain}
	if query.Set("interval", s.Interval); s.Compare {
		query.Set("compare", "true")
	}
	switch {
	case s.Erase && (s.Code == "" || s.From+s.To+s.Country+s.Referrer+s.Device != ""):
		return errors.New("--erase takes one link, and erases its statistics of all time")
	case s.Code == "":
		return report(ctx, c, s.reportFlags, "/stats?"+query.Encode(), printStats)
	case s.picksMany():
		return errScopeAndLink
	case s.Erase:
		if err := s.call(ctx, http.MethodDelete, one.path("/stats", nil), nil, nil); err != nil {
			return err
		}
		return s.done(c, "erased", s.Code, "Erased the statistics of "+s.Code)
	}
	maps.DeleteFunc(query, func(name string, _ []string) bool { return s.scopeFlags.query().Has(name) })
	return report(ctx, c, s.reportFlags, one.path("/stats", query), printStats)
}

type topCommand struct {
	By     string `env:"ATAJO_TOP_BY" enum:"link,domain,tag,owner,workspace" default:"link" help:"Add clicks up by link, domain, tag, owner or workspace."`
	Limit  uint   `env:"ATAJO_TOP_LIMIT" default:"20" placeholder:"N" help:"The most to print; 0 for all (default: ${default})."`
	Cursor string `env:"ATAJO_TOP_CURSOR" help:"Go on from where an earlier list ended."`
	reportFlags
}

func (t *topCommand) Run(ctx context.Context, c console) error {
	query := t.query()
	query.Set("by", t.By)
	query.Del("format") // the pages are joined here
	pages := listing[admin.Top, admin.Rank]{
		path: "/stats/top", query: query, none: "There are no clicks to show.",
		open:  func(top *admin.Top) (*[]admin.Rank, *string) { return &top.Items, top.NextCursor },
		print: func(w io.Writer, ranks []admin.Rank) { printTop(w, t.By, ranks) },
	}
	flags := pageFlags{t.Limit, t.Cursor, t.clientFlags}
	if !t.CSV {
		return pages.run(ctx, c, flags)
	}
	if t.JSON {
		return errTwoForms
	}
	top, err := pages.fetch(ctx, flags)
	if err == nil {
		_, err = c.out.Write(top.CSV())
		c.noteMore(top.NextCursor)
	}
	return err
}

type watchCommand struct {
	Code string `arg:"" optional:"" help:"A link's code, alias or short URL (default: all links)."`
	scopeFlags
	clientFlags
}

func (cmd *watchCommand) Run(ctx context.Context, c console) error {
	if cmd.Code != "" && cmd.picksMany() {
		return errScopeAndLink
	}
	query := cmd.query()
	code, domain := linkArgument{cmd.Code, cmd.Domain}.address()
	query["code"], query["domain"] = []string{code}, []string{domain}
	response, err := cmd.send(ctx, http.MethodGet, "/stats/live?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	c.note("Waiting for clicks. Stop with Ctrl-C.")
	lines := bufio.NewScanner(response.Body)
	for lines.Buffer(nil, admin.MaxBody); lines.Scan() && err == nil; {
		if data, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); isEvent {
			err = cmd.show(c, data)
		}
	}
	if err != nil || ctx.Err() != nil {
		return err
	}
	return errors.Join(errors.New("the server ended the stream"), lines.Err())
}

func (cmd *watchCommand) show(c console, data []byte) (err error) {
	line := string(data)
	if !cmd.JSON {
		var live admin.LiveClicks
		if err := json.Unmarshal(data, &live); err != nil {
			return err
		}
		line = plain(liveLine(live))
	}
	_, err = fmt.Fprintln(c.out, line)
	return err
}
