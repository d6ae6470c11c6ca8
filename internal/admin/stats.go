package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"atajo/internal/clicks"
)

// Period is the part of a query that picks some time.
type Period struct {
	From     string `query:"from" doc:"An RFC 3339 time, or a date; the beginning if absent"`
	To       string `query:"to" doc:"An RFC 3339 time, or a date, which is included; now if absent"`
	TimeZone string `query:"timeZone" doc:"Of dates, days, weeks and months, such as Europe/Madrid; UTC if absent"`
}

// ClickFilter is the part of a query that picks some clicks, by names that a report lists.
type ClickFilter struct {
	Country  string `query:"country" doc:"Only clicks from this ISO 3166 code, or unknown"`
	Referrer string `query:"referrer" doc:"Only clicks from this host, or direct"`
	Device   string `query:"device" doc:"Only clicks on this kind of device, or unknown"`
}

// Filtered says what filtered statistics lack.
type Filtered struct {
	UntestedClicks uint64   `json:"untestedClicks" doc:"Those that were stored without what the filter needs, and are in no other figure"`
	Omitted        []string `json:"omitted" nullable:"false" doc:"The fields that cannot be filtered, and are 0 or empty"`
}

// Has reports whether the statistics have a field, by its name in JSON.
func (s Stats) Has(field string) bool {
	return s.Filtered == nil || !slices.Contains(s.Filtered.Omitted, field)
}

// StatsQuery asks for statistics.
type StatsQuery struct {
	Period
	ClickFilter
	Interval string `query:"interval" enum:"hour,day,week,month" doc:"Of the series; day if absent, or month for more than four years"`
	Compare  bool   `query:"compare" doc:"Also report on the period before, which needs from"`
}

// Scope picks links. Without any field it is all that the key sees.
type Scope struct {
	Domain string   `query:"domain" doc:"The visits to it, also through the aliases of links on other domains"`
	Tags   []string `query:"tag,explode" doc:"Repeat it for the links that have all of several"`
	Owner  string   `query:"owner"`
	Within
}

// String says which links they are.
func (s Scope) String() string {
	var parts []string
	for i, value := range append([]string{s.Workspace, s.Domain, s.Owner}, s.Tags...) {
		if value != "" {
			parts = append(parts, []string{"workspace ", "domain ", "owner ", "tag "}[min(i, 3)]+value)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "all links")
}

// Names that stand in a breakdown for many values, or for none.
const (
	NameOther   = clicks.NameOther
	NameUnknown = "unknown"
	NameDirect  = "direct"
)

// Stats is the clicks of some links in some time. Bots are in nothing but their own counts.
type Stats struct {
	From     time.Time `json:"from"`
	To       time.Time `json:"to" doc:"Not included"`
	Interval string    `json:"interval"`

	Clicks         uint64 `json:"clicks"`
	UniqueVisitors uint64 `json:"uniqueVisitors" doc:"Exact up to 2,048, and then within about 2%"`
	Bots           uint64 `json:"bots"`
	Scans          uint64 `json:"scans" doc:"The part of clicks that came from a QR code"`
	UndatedClicks  uint64 `json:"undatedClicks,omitempty" doc:"Over all time, the part of clicks that is in no point and no breakdown"`

	Previous *Previous `json:"previous,omitempty" doc:"With compare"`
	Filtered *Filtered `json:"filtered,omitempty" doc:"With country, referrer or device, and whenever a field is omitted"`

	Series    []Point `json:"series" nullable:"false"`
	Countries []Share `json:"countries" nullable:"false" doc:"By ISO 3166 code"`
	Cities    []Share `json:"cities" nullable:"false"`
	Referrers []Share `json:"referrers" nullable:"false"`
	Devices   []Share `json:"devices" nullable:"false"`
	Browsers  []Share `json:"browsers" nullable:"false"`
	Systems   []Share `json:"systems" nullable:"false"`
	Rules     []Share `json:"rules" nullable:"false" doc:"The clicks that a rule took, by its number, which stays with it when it is moved"`
	Variants  []Share `json:"variants" nullable:"false" doc:"The clicks that the split took"`
	Sources   []Share `json:"sources" nullable:"false" doc:"The clicks whose destination had a utm_source"`
	Mediums   []Share `json:"mediums" nullable:"false"`
	Campaigns []Share `json:"campaigns" nullable:"false"`
	Aliases   []Share `json:"aliases" nullable:"false" doc:"By the code or alias that the visitor used"`
	Domains   []Share `json:"domains" nullable:"false" doc:"By the domain that the visitor used"`

	Conversions *Conversions `json:"conversions,omitempty" doc:"If there are any, or the link tracks them"`
}

// Previous is the clicks of the period before that of some statistics.
type Previous struct {
	From           time.Time `json:"from"`
	To             time.Time `json:"to" doc:"Not included"`
	Clicks         uint64    `json:"clicks"`
	UniqueVisitors uint64    `json:"uniqueVisitors"`
	Bots           uint64    `json:"bots"`
	Series         []Point   `json:"series" nullable:"false"`
}

// Trend says how a figure differs from that of the period before.
func Trend(now, before uint64) string {
	switch {
	case now == before:
		return "no change"
	case before == 0:
		return "up from 0"
	}
	return fmt.Sprintf("%+.1f%%", 100*(float64(now)/float64(before)-1))
}

// Breakdown is one of the lists of some statistics.
type Breakdown struct {
	Name   string // of its field
	Shares []Share
}

// OfRouting reports whether it has only the clicks that a link's rules or split took.
func (b Breakdown) OfRouting() bool { return b.Name == "rules" || b.Name == "variants" }

// OfCampaigns reports whether it has only the clicks whose destination had a UTM parameter.
func (b Breakdown) OfCampaigns() bool {
	return b.Name == "sources" || b.Name == "mediums" || b.Name == "campaigns"
}

// Breakdowns returns every list, in the order of the fields.
func (s Stats) Breakdowns() []Breakdown {
	return []Breakdown{
		{"countries", s.Countries}, {"cities", s.Cities}, {"referrers", s.Referrers}, {"devices", s.Devices},
		{"browsers", s.Browsers}, {"systems", s.Systems}, {"rules", s.Rules}, {"variants", s.Variants},
		{"sources", s.Sources}, {"mediums", s.Mediums}, {"campaigns", s.Campaigns}, {"aliases", s.Aliases}, {"domains", s.Domains},
	}
}

// Point is one interval of a series.
type Point struct {
	Time           time.Time `json:"time" doc:"Its start"`
	Clicks         uint64    `json:"clicks"`
	UniqueVisitors uint64    `json:"uniqueVisitors"`
	Bots           uint64    `json:"bots"`
}

// Share is the clicks that have one value.
type Share struct {
	Name       string `json:"name"`
	Clicks     uint64 `json:"clicks"`
	Conditions string `json:"conditions,omitempty" doc:"Of a rule, in the report on one link"`
	LongURL    string `json:"longUrl,omitempty" doc:"Of a rule or variant, in the report on one link"`
}

// TopQuery asks what has the most clicks.
type TopQuery struct {
	Scope
	Period
	ClickFilter
	By     string `query:"by" enum:"link,domain,tag,owner,workspace" default:"link"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"20"`
	Cursor string `query:"cursor" doc:"The nextCursor of the page before"`
}

// Rank is the total of a link, a domain, a tag, an owner or a workspace.
type Rank struct {
	Name   string `json:"name" doc:"For a link, its short URL"`
	Clicks uint64 `json:"clicks"`
	Bots   uint64 `json:"bots"`
	Link   *Link  `json:"link,omitempty"`
}

// Top is the totals with the most clicks first.
type Top struct {
	Items      []Rank  `json:"items" nullable:"false"`
	NextCursor *string `json:"nextCursor" doc:"Null on the last page. With CSV it is in the header Next-Cursor"`
}

// LiveClicks is what one link has had at one edge in the last few seconds.
type LiveClicks struct {
	Time      time.Time `json:"time"`
	Code      string    `json:"code"`
	Domain    string    `json:"domain"`
	ShortURL  string    `json:"shortUrl"`
	Clicks    uint64    `json:"clicks"`
	Bots      uint64    `json:"bots"`
	Countries []Share   `json:"countries" nullable:"false"`
	Referrers []Share   `json:"referrers" nullable:"false"`
	Devices   []Share   `json:"devices" nullable:"false"`
}
