//go:build integration

package reports

import (
	"cmp"
	"log/slog"
	"reflect"
	"slices"
	"testing"
	"time"

	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/admin"
	"atajo/internal/clickhouse"
	"atajo/internal/clickhouse/clickhousetest"
	"atajo/internal/clicks"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
)

func TestIntegrationClickHouseMatchesRawClicksInEveryZone(t *testing.T) {
	house, err := clickhouse.Open(clickhousetest.Start(t).Address("atajo"), clickhousetest.Password)
	must.Do(t, err)
	defer house.Close()
	s := New(servicetest.DB(t), servicetest.Stats(t), house)
	compareWithRawClicks(t, s, func(events clicks.Events) {
		must.Do(t, house.Send(t.Context(), slices.Values([]clicks.Events{events})))
	}, 60)
}

func TestIntegrationClickHouseCountsAVisitForTheDomainThatItUsed(t *testing.T) {
	house, err := clickhouse.Open(clickhousetest.Start(t).Address("atajo"), clickhousetest.Password)
	must.Do(t, err)
	defer house.Close()
	checkVisitedDomains(t, New(servicetest.DB(t), servicetest.Stats(t), house), func(events clicks.Events) {
		must.Do(t, house.Send(t.Context(), slices.Values([]clicks.Events{events})))
	})
}

func TestIntegrationClickHouseReportsOnWorkspacesOfAnySize(t *testing.T) {
	house, err := clickhouse.Open(clickhousetest.Start(t).Address("atajo"), clickhousetest.Password)
	must.Do(t, err)
	defer house.Close()
	send := func(events clicks.Events) {
		must.Do(t, house.Send(t.Context(), slices.Values([]clicks.Events{events})))
	}
	m := newModel(t, 1, servicetest.DB(t))
	s := New(m.db, servicetest.Stats(t), house)
	m.run(40, send, func(step int) {
		if step%20 == 19 {
			m.check(s)
		}
	})

	// Two of every three IDs, far more than a list of subjects may have.
	const first, count = 1 << 40, 1_500_000
	var links clicks.Links
	events, want := clicks.Events{Batch: clicks.BatchID{Spool: 2}}, uint64(0)
	for id := uint64(first); id < first+count; id++ {
		if id%3 > 0 {
			links.Add(id)
		}
		if id%1001 == 0 {
			events.List, want = append(events.List, clicks.Event{Subject: clicks.SubjectOf(id, 0), Time: m.start.UnixMilli()}), want+min(id%3, 1)
		}
	}
	send(events)
	report, err := house.View(clickhouse.Group{Workspace: new(uint32), Links: &links}, nil).Report(t.Context(), nil, []clicks.Quarter{clicks.QuarterOf(m.start), clicks.QuarterOf(m.start) + 1})
	if err != nil || report.Clicks != want {
		t.Errorf("a million links have %d clicks, want %d: %v", report.Clicks, want, err)
	}
}

// Before the switch only the core has clicks. Then edges send them to both, and at last the core keeps only totals.
func TestIntegrationTurningClickHouseOnKeepsTheHistory(t *testing.T) {
	t.Parallel()
	house, err := clickhouse.Open(clickhousetest.Start(t).Address("atajo"), clickhousetest.Password)
	must.Do(t, err)
	defer house.Close()
	db, dir := servicetest.DB(t), t.TempDir()+"/clicks"
	open := func(dir string, totalsOnly bool) *stats.Store {
		store, err := stats.Open(dir, stats.Config{TotalsOnly: totalsOnly, Logger: slog.New(slog.DiscardHandler)})
		must.Do(t, err)
		return store
	}
	own, all := open(dir, false), open(t.TempDir()+"/clicks", false)
	defer all.Close()
	var subjects []clicks.Subject
	for _, alias := range []string{"early", "always", "late"} {
		l := servicetest.Add(t, db, state.Link{Domain: link.DefaultDomain, Alias: alias, NoCode: true, Options: link.Options{LongURL: "https://example.com/"}})
		subjects = append(subjects, l.Subject())
	}
	start := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -4)
	for number, step := range []struct {
		minute int
		links  []clicks.Subject
	}{{0, subjects[:2]}, {1500, subjects[:2]}, {1501, subjects[1:2]}, {1530, subjects[1:2]}, {1531, subjects[1:]}, {1560, subjects[1:]}, {3000, subjects[1:]}} {
		if number == 4 {
			must.Do(t, own.Close())
			own = open(dir, true)
		}
		batch := clicks.Events{Batch: clicks.BatchID{Spool: 1, Number: uint32(number)}}
		for i, subject := range slices.Repeat(step.links, 2+number) {
			batch.List = append(batch.List, clicks.Event{
				Subject: subject, Time: start.UnixMilli() + int64(step.minute)*60_000, Visitor: clickstest.Visitor(100*number + i), Bot: i == 3,
				Names: [clicks.Dimensions]string{clicks.Country: []string{"DE", "ES", ""}[i%3]},
			})
		}
		_, _, ownErr := own.Add(sealed(batch), nil)
		_, _, err := all.Add(sealed(batch), nil)
		if must.Do(t, cmp.Or(err, ownErr)); number >= 2 {
			must.Do(t, house.Send(t.Context(), slices.Values([]clicks.Events{batch})))
		}
	}
	defer own.Close()
	for _, filter := range []admin.ClickFilter{{}, {Country: "ES"}} {
		answers := func(s *Service) []any {
			query := admin.StatsQuery{Period: admin.Period{To: start.AddDate(0, 0, 3).Format(time.DateOnly)}, Interval: "hour", ClickFilter: filter}
			whole, wholeErr := s.Stats(t.Context(), servicetest.Admin(), admin.Scope{}, query)
			domain, domainErr := s.Stats(t.Context(), servicetest.Admin(), admin.Scope{Domain: "go.example"}, query)
			top, err := s.Top(t.Context(), servicetest.Admin(), admin.TopQuery{By: "link", Limit: 10, ClickFilter: filter})
			if must.Do(t, cmp.Or(err, wholeErr, domainErr)); whole.Clicks == 0 || len(top.Items) != 3 {
				t.Fatalf("there are %d clicks and %d ranks", whole.Clicks, len(top.Items))
			}
			return []any{whole, domain, top}
		}
		if got, want := answers(New(db, own, house)), answers(New(db, all, nil)); !reflect.DeepEqual(got, want) {
			t.Errorf("with %+v:\n got %+v\nwant %+v", filter, got, want)
		}
	}
}

func TestIntegrationRollupsFollowMovesAndErasures(t *testing.T) {
	t.Parallel()
	server := clickhousetest.StartCurrent(t)
	house, err := clickhouse.Open(server.Address("atajo"), clickhousetest.Password)
	must.Do(t, err)
	defer house.Close()
	m := newModel(t, 1, servicetest.DB(t))
	s := New(m.db, servicetest.Stats(t), house)
	m.run(30, func(events clicks.Events) {
		must.Do(t, house.Send(t.Context(), slices.Values([]clicks.Events{events})))
	}, func(step int) {
		if step == 15 {
			must.Do(t, house.RollUp(t.Context(), directory{m.db.Store}, 0))
		}
	})
	must.Do(t, s.carryOutErasures(t.Context()))
	must.Do(t, house.RollUp(t.Context(), directory{m.db.Store}, 0))
	must.Do(t, server.Expect("SELECT uniqExact(scope) > 1, (SELECT max(moves) > 0 FROM atajo.rollup_rounds) FROM atajo.rollup_clicks", "1\t1"))
	for workspace := range m.workspaces {
		m.checkScope(s, uint32(workspace), []admin.Scope{{}, {Domain: "go.example"}}[workspace%2], time.Time{})
	}
}
