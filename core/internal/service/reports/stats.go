package reports

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clicks"
)

const (
	// maxShares is the most names of a breakdown, besides those that stand for the rest.
	maxShares = 100
)

// LinkStats returns the statistics of a link, which may be deleted.
func (s *Service) LinkStats(ctx context.Context, principal service.Principal, domain, code string, query admin.StatsQuery) (admin.Stats, error) {
	done, err := s.begin(ctx, principal)
	if err != nil {
		return admin.Stats{}, err
	}
	defer done()
	l, err := s.findCounted(ctx, principal, domain, code)
	if err != nil {
		return admin.Stats{}, err
	}
	return s.linkStats(ctx, l, query)
}

func (s *Service) linkStats(ctx context.Context, l *state.Link, query admin.StatsQuery) (admin.Stats, error) {
	view, err := s.viewOf(ctx, nil)
	if err != nil {
		return admin.Stats{}, err
	}
	if s.db.Head().Divided() {
		view = unbounded{view}
	}
	stats, err := s.stats(ctx, view, selection{subjects: []clicks.Subject{l.Subject()}, imported: l.Imported.Total()}, l.StoredAt(), query)
	if err == nil {
		err = cmp.Or(s.describeRouting(l, &stats), s.addLinkConversions(l, query.Period, &stats))
	}
	return stats, err
}

// unbounded does not tell when the first click was, which may have been another workspace's.
type unbounded struct{ clicks.View }

func (unbounded) First(context.Context) (clicks.Quarter, bool, error) { return 0, true, nil }

// findCounted returns a link that has statistics: one that is live or can be restored.
func (s *Service) findCounted(ctx context.Context, principal service.Principal, domain, code string) (*state.Link, error) {
	l, _, err := s.db.FindOrDeleted(ctx, principal, domain, code)
	if errors.Is(err, state.ErrNotKept) {
		err = state.ErrNotFound
	}
	return l, err
}

// Stats returns the statistics of the links in a scope, together.
func (s *Service) Stats(ctx context.Context, principal service.Principal, scope admin.Scope, query admin.StatsQuery) (admin.Stats, error) {
	done, err := s.begin(ctx, principal)
	if err != nil {
		return admin.Stats{}, err
	}
	defer done()
	c, err := s.scopeOf(ctx, principal, scope)
	if err != nil {
		return admin.Stats{}, err
	}
	return s.scopeStats(ctx, c, query)
}

func (s *Service) scopeStats(ctx context.Context, c scope, query admin.StatsQuery) (admin.Stats, error) {
	view, err := s.viewOf(ctx, c.Workspace)
	if err != nil {
		return admin.Stats{}, err
	}
	chosen, err := s.selectionOf(ctx, c)
	if err != nil {
		return admin.Stats{}, err
	}
	if both, ok := view.(joined); ok {
		view = both.narrowed(c.own(), chosen)
	}
	stats, err := s.stats(ctx, view, chosen, time.Time{}, query)
	if err == nil {
		err = s.addConversions(ctx, c.own(), query.Period, &stats)
	}
	return stats, err
}

func (s *Service) importedIn(workspace *uint32) (total clicks.Total, err error) {
	err = s.db.Store.Read(func(r *state.Reader) error {
		imported, err := r.ImportedIn(workspace)
		total = imported.Total()
		return err
	})
	return total, err
}

// stats reports on links that have no click before a time but those that were imported.
func (s *Service) stats(ctx context.Context, view clicks.View, chosen selection, since time.Time, query admin.StatsQuery) (admin.Stats, error) {
	subjects, imported := chosen.subjects, chosen.imported
	asked, err := parsePeriod(query.Period)
	if err != nil {
		return admin.Stats{}, err
	}
	if query.Compare && asked.from.IsZero() {
		return admin.Stats{}, service.Invalid("compare", "needs from, since nothing comes before all time")
	}
	p, err := s.bounded(ctx, view, asked, since)
	if err != nil {
		return admin.Stats{}, err
	}
	names, err := namesOf(query.ClickFilter)
	if err != nil {
		return admin.Stats{}, err
	}
	view = view.Where(clicks.Filter{Names: names, Domain: chosen.domain})
	interval, starts, bounds, err := p.series(query.Interval)
	if err != nil {
		return admin.Stats{}, err
	}
	filtered := len(names) > 0
	// The total is read first, so that a click between the two reads is not taken for an old one.
	lifetime, allTime := []clicks.Total{{}}, asked.from.IsZero() && asked.to.IsZero()
	if allTime && len(subjects) == 1 && s.house == nil && !filtered && !chosen.domain.Splits() {
		if lifetime, err = s.store.Totals(ctx, subjects); err != nil {
			return admin.Stats{}, err
		}
	}
	report, err := view.Report(ctx, subjects, bounds)
	if err != nil {
		return admin.Stats{}, err
	}
	shown := presentReport(report, starts)
	shown.From, shown.To, shown.Interval = p.from, p.to, interval
	shown.Clicks, shown.Bots = max(report.Clicks, lifetime[0].Clicks), max(report.Bots, lifetime[0].Bots)
	if allTime {
		shown.Clicks, shown.Bots = shown.Clicks+imported.Clicks, shown.Bots+imported.Bots
	}
	if shown.UndatedClicks = shown.Clicks - report.Clicks; filtered {
		markFiltered(&shown, report)
	}
	var lackedBefore bool
	if query.Compare {
		shown.Previous, lackedBefore, err = previous(ctx, view, subjects, p, interval)
	}
	if report.LacksVisitors || lackedBefore {
		omitVisitors(&shown)
	}
	return shown, err
}

// bounded gives a period both ends. It begins with the first click, but not before a time.
func (s *Service) bounded(ctx context.Context, view clicks.View, p period, since time.Time) (period, error) {
	now := s.db.Now()
	if !p.from.IsZero() {
		return p.within(since, now), nil
	}
	first, found, err := view.First(ctx)
	if !found {
		since = now
	} else if first.Time().After(since) {
		since = first.Time()
	}
	return p.within(since, now), err
}

func presentReport(report clicks.Report, starts []time.Time) admin.Stats {
	of := func(dimension clicks.Dimension, unnamed string) []admin.Share {
		return shares(report.Facets, dimension, report.Clicks, unnamed)
	}
	shown := admin.Stats{
		UniqueVisitors: min(report.Visitors, report.Clicks),
		Countries:      of(clicks.Country, admin.NameUnknown), Cities: of(clicks.City, admin.NameUnknown),
		Referrers: of(clicks.Referrer, admin.NameDirect), Devices: of(clicks.Device, admin.NameUnknown),
		Browsers: of(clicks.Browser, admin.NameUnknown), Systems: of(clicks.System, admin.NameUnknown),
		Rules: of(clicks.Rule, ""), Variants: of(clicks.Variant, ""),
		Sources: of(clicks.UTMSource, ""), Mediums: of(clicks.UTMMedium, ""), Campaigns: of(clicks.UTMCampaign, ""),
		Aliases: of(clicks.VisitedCode, admin.NameUnknown), Domains: of(clicks.VisitedDomain, admin.NameUnknown),
		Scans: report.Facets[clicks.Facet{Dimension: clicks.Via, Name: clicks.ViaQR}],
	}
	for i, count := range report.Series {
		shown.Series = append(shown.Series, admin.Point{
			Time: starts[i], Clicks: count.Clicks, UniqueVisitors: min(count.Visitors, count.Clicks), Bots: count.Bots,
		})
	}
	return shown
}

// shares returns a breakdown, commonest first and with the long tail last. Clicks that
// have no facet go under the name unnamed, unless that is empty.
func shares(facets map[clicks.Facet]uint64, dimension clicks.Dimension, total uint64, unnamed string) []admin.Share {
	counts := map[string]uint64{}
	for facet, count := range facets {
		if facet.Dimension == dimension {
			counts[cmp.Or(facet.Name, admin.NameOther)] += count
			total -= min(count, total)
		}
	}
	if unnamed != "" {
		counts[unnamed] += total
	}
	list, other := []admin.Share{}, counts[admin.NameOther]
	for name, count := range counts {
		if count > 0 && name != admin.NameOther {
			list = append(list, admin.Share{Name: name, Clicks: count})
		}
	}
	slices.SortFunc(list, func(a, b admin.Share) int {
		return cmp.Or(cmp.Compare(b.Clicks, a.Clicks), strings.Compare(a.Name, b.Name))
	})
	for ; len(list) > maxShares; list = list[:len(list)-1] {
		other += list[len(list)-1].Clicks
	}
	if other > 0 {
		list = append(list, admin.Share{Name: admin.NameOther, Clicks: other})
	}
	return list
}

// describeRouting says what the rules and variants in a link's statistics are.
func (s *Service) describeRouting(l *state.Link, stats *admin.Stats) error {
	if len(stats.Rules)+len(stats.Variants) == 0 {
		return nil
	}
	history, err := s.db.RoutingHistory(l)
	for i, share := range stats.Rules {
		number, _ := strconv.ParseUint(share.Name, 10, 16)
		rule, _ := history.Rule(uint16(number))
		stats.Rules[i].Conditions, stats.Rules[i].LongURL = rule.Conditions(), rule.URL
	}
	for i, share := range stats.Variants {
		variant, _ := history.Variant(share.Name)
		stats.Variants[i].LongURL = variant.URL
	}
	return err
}
