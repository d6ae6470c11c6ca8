package reports

import (
	"context"
	"slices"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/clicks"
)

// noteAliases remembers, under its own domain, a link that has an alias on another.
func (r *ranking) noteAliases(l *state.Link) {
	if r.by == "domain" && l.Spreads() {
		home := r.head.Domains[l.Domain].Name
		r.spread[home] = append(r.spread[home], l.Subject())
	}
}

// creditAliases moves the clicks of those links to the domains that their visitors used.
func (s *Service) creditAliases(ctx context.Context, view clicks.View, p period, r *ranking) error {
	if len(r.spread) == 0 {
		return nil
	}
	p, err := s.bounded(ctx, view, p, time.Time{})
	if err != nil {
		return err
	}
	from, to := p.quarters()
	for home, subjects := range r.spread {
		slices.Sort(subjects)
		report, err := view.Report(ctx, subjects, []clicks.Quarter{from, to})
		if err != nil {
			return err
		}
		for facet, count := range report.Facets {
			// A domain may have been renamed since.
			if id, known := r.head.Hosts[facet.Name]; known && facet.Dimension == clicks.VisitedDomain {
				visited, count := r.head.Domains[id].Name, min(count, r.groups[home].Clicks)
				r.groups[home] = clicks.Total{Clicks: r.groups[home].Clicks - count, Bots: r.groups[home].Bots}
				r.groups[visited] = clicks.Total{Clicks: r.groups[visited].Clicks + count, Bots: r.groups[visited].Bots}
			}
		}
		if r.groups[home] == (clicks.Total{}) {
			delete(r.groups, home)
		}
	}
	return nil
}
