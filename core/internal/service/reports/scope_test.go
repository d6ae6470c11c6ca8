package reports

import (
	"fmt"
	"path"
	"testing"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clicks"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
)

func TestAVisitCountsForTheDomainThatItUsed(t *testing.T) {
	t.Parallel()
	store := servicetest.Stats(t)
	s := New(servicetest.DB(t), store, nil)
	checkVisitedDomains(t, s, func(events clicks.Events) { must.Do(t, s.Count(t.Context(), sealed(events))) })
}

func checkVisitedDomains(t *testing.T, s *Service, deliver func(clicks.Events)) {
	ctx, everyone := t.Context(), servicetest.Admin()
	propose := func(c state.Command) state.Result {
		result, err := s.db.ProposeAs(ctx, everyone, c)
		must.Do(t, err)
		return result
	}
	propose(state.Command{SetDomain: &state.SetDomain{Name: "b.example", Add: true}})
	lease, err := s.db.Propose(ctx, state.Command{Lease: 1})
	must.Do(t, err)
	b := s.db.Head().Hosts["b.example"]
	sale := servicetest.Add(t, s.db, state.Link{
		Domain: link.DefaultDomain, Alias: "sale", NoCode: true, Options: link.Options{LongURL: "https://example.com/", Tags: []string{"Print"}}, Imported: state.Imported{Clicks: 100},
		Aliases: []state.Alias{{ID: lease.FirstID, Address: state.Address{Domain: b, Slug: "offer"}}},
	})
	plain := servicetest.Add(t, s.db, state.Link{Domain: link.DefaultDomain, Alias: "plain", NoCode: true, Options: link.Options{LongURL: "https://example.com/", Tags: []string{"print", "PRINT"}}})
	events := clicks.Events{Batch: clicks.BatchID{Spool: 1}}
	add := func(l *state.Link, count int, domain, country string) {
		for range count {
			events.List = append(events.List, clicks.Event{
				Subject: l.Subject(), Time: time.Now().Add(-time.Hour).UnixMilli(), Visitor: clickstest.Visitor(len(events.List)), Bot: country == "",
				Names: [clicks.Dimensions]string{clicks.Country: country, clicks.VisitedDomain: domain},
			})
		}
	}
	add(sale, 1, "go.example", "ES")
	add(sale, 2, "b.example", "ES")
	add(sale, 4, "b.example", "DE")
	add(sale, 8, "", "ES") // as at level 1
	add(sale, 1, "", "")
	add(plain, 16, "go.example", "DE")
	deliver(events)

	equal := func(what string, got any, want string) {
		t.Helper()
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", what, got, want)
		}
	}
	ranks := func(list []admin.Rank) (text string) {
		for _, rank := range list {
			text += fmt.Sprint(" ", path.Base(rank.Name), "=", rank.Clicks)
		}
		return text
	}
	top := func(who service.Principal, scope admin.Scope, country, by string) string {
		top, err := s.Top(ctx, who, admin.TopQuery{Scope: scope, ClickFilter: admin.ClickFilter{Country: country}, By: by, Limit: 9})
		must.Do(t, err)
		return ranks(top.Items)
	}
	report := func(who service.Principal, scope admin.Scope, country string) string {
		stats, err := s.Stats(ctx, who, scope, admin.StatsQuery{ClickFilter: admin.ClickFilter{Country: country}})
		must.Do(t, err)
		return fmt.Sprint(stats.Clicks, stats.UniqueVisitors, stats.Bots, top(who, scope, country, "link"), top(who, scope, country, "domain"))
	}
	home, away, confined := admin.Scope{Domain: "go.example"}, admin.Scope{Domain: "b.example"}, reader(state.DefaultWorkspace)
	confined.Domains = []uint32{b}
	equal("all", report(everyone, admin.Scope{}, ""), "131 31 1 sale=115 plain=16 go.example=125 b.example=6")
	equal("the link's own domain", report(everyone, home, ""), "125 25 1 sale=109 plain=16 go.example=125")
	equal("the alias's", report(everyone, away, ""), "6 6 0 sale=6 b.example=6")
	equal("one country at home", report(everyone, home, "ES"), "9 9 0 sale=9 go.example=9")
	equal("one country away", report(everyone, away, "ES"), "2 2 0 sale=2 b.example=2")
	equal("a tag away", report(everyone, admin.Scope{Domain: "b.example", Tags: []string{"print"}}, ""), "6 6 0 sale=6 b.example=6")
	equal("another tag away", report(everyone, admin.Scope{Domain: "b.example", Tags: []string{"web"}}, ""), "0 0 0")
	equal("a key that does not see the link", report(confined, away, ""), "0 0 0")
	equal("the tags", top(everyone, admin.Scope{}, "", "tag"), " Print=131")

	share, err := s.Share(ctx, everyone, admin.NewShare{Domain: "b.example"})
	must.Do(t, err)
	public, err := s.Public(ctx, path.Base(share.URL), admin.StatsQuery{})
	must.Do(t, err)
	equal("the shared report", fmt.Sprint(public.Title, ": ", public.Stats.Clicks, ranks(public.Links)), "All links on b.example: 6 sale=6")
	watcher, err := s.Watch(ctx, everyone, away, "")
	must.Do(t, err)
	batch, err := clicks.ParseBatch(sealed(events))
	must.Do(t, err)
	if live, err := watcher.shownOf(batch); err != nil || len(live) != 1 || live[0].Clicks != 6 || live[0].Bots != 0 {
		t.Errorf("the live clicks are %+v: %v", live, err)
	}

	propose(state.Command{Delete: &state.Delete{Address: state.Address{Domain: link.DefaultDomain, Slug: "sale"}}})
	equal("the alias of a deleted link", report(everyone, away, ""), "6 6 0 sale=6 b.example=6")
}

func TestAFilterThatSplitsManyVisitorsOmitsThem(t *testing.T) {
	t.Parallel()
	store := servicetest.Stats(t)
	s := New(servicetest.DB(t), store, nil)
	l := servicetest.Add(t, s.db, state.Link{Domain: link.DefaultDomain, Options: link.Options{LongURL: "https://example.com/"}})
	busy, events := time.Now().UTC().AddDate(0, 0, -2), clicks.Events{Batch: clicks.BatchID{Spool: 1}}
	for i := range 3002 {
		events.List = append(events.List, clicks.Event{
			Subject: l.Subject(), Time: busy.AddDate(0, 0, i/3000).UnixMilli(), Visitor: clickstest.Visitor(i), Names: [clicks.Dimensions]string{[]string{"DE", "ES"}[i%2]},
		})
	}
	must.Do(t, s.Count(t.Context(), sealed(events)))
	quiet := busy.AddDate(0, 0, 1).Format(time.DateOnly)
	for query, want := range map[admin.StatsQuery]string{
		{}: "1501 0 0 false",
		{Period: admin.Period{From: quiet, To: quiet}}:                "1 1 1 true",
		{Period: admin.Period{From: quiet, To: quiet}, Compare: true}: "1 0 0 false",
	} {
		query.Country = "ES"
		got, err := s.Stats(t.Context(), servicetest.Admin(), admin.Scope{}, query)
		must.Do(t, err)
		if text := fmt.Sprint(got.Clicks, got.UniqueVisitors, got.Series[0].UniqueVisitors, got.Has("uniqueVisitors")); text != want {
			t.Errorf("%+v gives %s, want %s", query, text, want)
		}
	}
}
