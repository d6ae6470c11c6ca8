package reports

import (
	"context"
	"time"

	"atajo/internal/admin"
	"atajo/internal/clicks"
)

// before returns the period to compare with. One that begins at midnight goes back by whole
// days, so that a day that is not over is held against the same hours of another.
func (p period) before() period {
	earlier := period{from: p.from.Add(-p.to.Sub(p.from)), to: p.from, zone: p.zone}
	if !p.from.Equal(p.dayOf(p.from)) {
		return earlier
	}
	last := p.dayOf(p.to.Add(-time.Nanosecond))
	days := int(last.Sub(p.from).Round(24*time.Hour)/(24*time.Hour)) + 1
	year, month, day := p.from.In(p.zone).Date()
	if earlier.from = p.midnight(year, month, day-days); !p.to.Equal(p.dayOf(p.to)) {
		if sameHour := p.to.In(p.zone).AddDate(0, 0, -days); sameHour.After(earlier.from) && sameHour.Before(p.from) {
			earlier.to = sameHour
		}
	}
	return earlier
}

// previous reports on the period before one.
func previous(ctx context.Context, view clicks.View, subjects []clicks.Subject, p period, interval string) (_ *admin.Previous, lacksVisitors bool, err error) {
	p = p.before()
	_, starts, bounds, err := p.series(interval)
	if err != nil {
		return nil, false, err
	}
	report, err := view.Report(ctx, subjects, bounds)
	shown := presentReport(report, starts)
	return &admin.Previous{From: p.from, To: p.to, Clicks: report.Clicks, UniqueVisitors: shown.UniqueVisitors, Bots: report.Bots, Series: shown.Series}, report.LacksVisitors, err
}
