package dashboard

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"atajo/core/internal/service"
	"atajo/internal/admin"
	"atajo/internal/sys/listen"
)

const (
	topLinks = 30
	// maxColumns is how many a chart can have and still be read.
	maxColumns = 125
)

// report is the statistics of a link or of many, as a page shows them.
type report struct {
	admin.Stats
	Ranges   []choice
	Custom   bool
	Chart    chart
	Panels   []panel
	Download string
	Live     string
	Share    string   // the page that shares it
	Filters  []choice // each leads to the report without it
	Compare  choice   // has no address over all time
	Failed   bool     // it has only what picks another range
}

// RuleLabel tells a rule by its conditions, where the report has them.
func (shown *report) RuleLabel(number string) string {
	for _, rule := range shown.Rules {
		if rule.Name == number && rule.Conditions != "" {
			return rule.Conditions
		}
	}
	return "Rule " + number
}

func (r *request) scope() admin.Scope {
	return admin.Scope{Domain: r.query("domain"), Tags: r.filterQuery()["tag"], Owner: r.query("owner")}
}

func (d *Dashboard) showStats(r *request) error {
	shown, err := d.report(r, nil)
	if err != nil {
		d.refuse(r, err)
	}
	return d.render(r, "stats", struct {
		Report  *report
		Domains []admin.Domain
	}{shown, d.usableDomains(r)})
}

// report reports on a link, or for nil on the scope of the request. Its result can be shown
// with any error.
func (d *Dashboard) report(r *request, l *admin.Link) (shown *report, err error) {
	ctx, scope := r.Context(), r.scope()
	source, query := "stats?", url.Values{"domain": {scope.Domain}, "tag": scope.Tags, "owner": {scope.Owner}}
	read := func(q admin.StatsQuery) (admin.Stats, error) { return d.Reports.Stats(ctx, r.principal, scope, q) }
	if r.me.Everywhere {
		query.Set("all", "yes")
	} else {
		query.Set("workspace", r.within())
	}
	live := withQuery(root+"live?", query)
	if l != nil {
		source, query = "urls/"+url.PathEscape(l.Code)+"/stats?", url.Values{"domain": {l.Domain}}
		read = func(q admin.StatsQuery) (admin.Stats, error) {
			return d.Reports.LinkStats(ctx, r.principal, l.Domain, l.Code, q)
		}
		live = r.in(withQuery(root+"live?", url.Values{"domain": {l.Domain}, "code": {l.Code}}))
	}
	shown, asked, err := d.figures(r, read)
	if shown.Live = live; err != nil {
		return shown, err
	}
	period := asked.Period
	if l != nil && l.DeletedAt == nil && r.principal.Has(service.Write) {
		shown.Share = r.in(withQuery(root+"shares?", url.Values{"domain": {l.Domain}, "code": {l.Code}}))
	} else if l == nil && r.principal.Has(service.Write) && scope.Owner == "" && len(scope.Tags) < 2 { // or the form would offer more than the page shows
		shown.Share = r.in(withQuery(root+"shares?", url.Values{"domain": {scope.Domain}, "tag": scope.Tags}))
	}
	query["country"], query["referrer"], query["device"] = []string{asked.Country}, []string{asked.Referrer}, []string{asked.Device}
	if asked.Compare {
		query.Set("compare", "true")
	}
	if l == nil {
		top, err := d.Reports.Top(ctx, r.principal, admin.TopQuery{Scope: scope, Period: period, ClickFilter: asked.ClickFilter, By: "link", Limit: topLinks, Cursor: r.query("cursor")})
		if err != nil {
			return shown, err
		}
		// The rules and variants of different links have nothing in common but their names.
		common := slices.DeleteFunc(shown.Panels, panel.ofOneLink)
		shown.Panels = append([]panel{ranking(top, shown.Clicks)}, common...)
	}
	query["from"], query["to"], query["timeZone"] = []string{period.From}, []string{period.To}, []string{period.TimeZone}
	query["interval"], query["format"] = []string{shown.Interval}, []string{"csv"}
	shown.Download, shown.Failed = withQuery(root+"api/"+source, query), false
	return shown, nil
}

// figures makes the part of a report that a shared one has too. Its result can be shown with any error.
func (d *Dashboard) figures(r *request, read func(admin.StatsQuery) (admin.Stats, error)) (shown *report, asked admin.StatsQuery, err error) {
	r.prefill(r.URL.Query())
	shown = &report{Custom: r.query("from")+r.query("to") != "", Failed: true}
	if asked.Period, shown.Ranges = r.period(d.Now().In(r.zone)); asked.To != "" && asked.To < asked.From { // dates sort as text
		return shown, asked, invalid("to", "is before the first day")
	}
	asked.ClickFilter = admin.ClickFilter{Country: r.query("country"), Referrer: r.query("referrer"), Device: r.query("device")}
	shown.Filters = r.clickFilters()
	if asked.Compare = asked.From != "" && r.query("compare") != ""; asked.Compare {
		shown.Compare = choice{"Compare", r.here("compare", ""), true}
	} else if asked.From != "" {
		shown.Compare = choice{"Compare", r.here("compare", "yes"), false}
	}
	// How long a period is may depend on its first click, so the first answer picks the interval.
	shown.Stats, err = read(asked)
	if cause, ok := errors.AsType[*service.FieldError](err); ok && cause.Field == "interval" {
		return shown, asked, invalid("from", "is too long before the last day")
	} else if err != nil {
		return shown, asked, err
	}
	if asked.Interval = intervalFor(shown.From, shown.To); asked.Interval != shown.Interval {
		if shown.Stats, err = read(asked); err != nil {
			return shown, asked, err
		}
	}
	shown.Chart, shown.Panels = draw(shown.Stats, r.zone), breakdowns(shown.Stats, r.filterBy)
	return shown, asked, nil
}

// filterable returns the breakdowns that can filter a report, each with its parameter.
func filterable() [][2]string {
	return [][2]string{{"countries", "country"}, {"referrers", "referrer"}, {"devices", "device"}}
}

// filterBy returns the address of the report on one name of a breakdown, or "".
func (r *request) filterBy(breakdown, name string) string {
	for _, f := range filterable() {
		if f[0] == breakdown && name != admin.NameOther && r.query(f[1]) == "" {
			return r.here(f[1], name, "cursor", "", "before", "")
		}
	}
	return ""
}

func (r *request) clickFilters() (filters []choice) {
	for _, f := range filterable() {
		if name := r.query(f[1]); name != "" {
			filters = append(filters, choice{Label: termLabel(f[1]) + ": " + shareLabel(f[0], admin.Share{Name: name}), Address: r.here(f[1], "", "cursor", "", "before", "")})
		}
	}
	return filters
}

// period returns the time that a request asks about, and the ranges to pick from.
func (r *request) period(now time.Time) (period admin.Period, ranges []choice) {
	period = admin.Period{From: r.query("from"), To: r.query("to"), TimeZone: r.zone.String()}
	custom, asked := period.From+period.To != "", cmp.Or(r.query("range"), "30d")
	since := func(days int) string { return now.AddDate(0, 0, 1-days).Format(time.DateOnly) }
	for _, preset := range [][3]string{
		{"24h", "24 hours", now.Add(-23 * time.Hour).Truncate(time.Hour).UTC().Format(time.RFC3339)},
		{"7d", "7 days", since(7)}, {"30d", "30 days", since(30)}, {"90d", "90 days", since(90)}, {"1y", "Year", since(365)}, {"all", "All time", ""},
	} {
		current := !custom && preset[0] == asked
		if current {
			period.From = preset[2]
		}
		ranges = append(ranges, choice{preset[1], r.here("range", preset[0], "from", "", "to", "", "cursor", "", "before", ""), current})
	}
	return period, ranges
}

func intervalFor(from, to time.Time) string {
	switch days := to.Sub(from).Hours() / 24; {
	case days < 3:
		return "hour"
	case days <= maxColumns:
		return "day"
	case days <= 7*maxColumns:
		return "week"
	}
	return "month"
}

// streamClicks sends server-sent events, each with the number of clicks since the one
// before. A page needs no more, and the API's stream of a busy service would swamp it.
func (d *Dashboard) streamClicks(r *request) error {
	watcher, err := d.Reports.Watch(r.Context(), r.principal, r.scope(), r.query("code"))
	if err != nil {
		return err
	}
	r.unhurried()
	out := listen.Events(r.w)
	watcher.Stream(r.Context(), d.Serving, func(arrived []admin.LiveClicks) error {
		if len(arrived) == 0 {
			return out.Send()
		}
		var clicks uint64 // perhaps none, if all were bots
		for _, link := range arrived {
			clicks += link.Clicks
		}
		return out.Send(fmt.Append(nil, clicks))
	})
	return nil
}
