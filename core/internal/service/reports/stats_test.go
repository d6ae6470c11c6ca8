package reports

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"testing"
	"time"

	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/admin"
	"atajo/internal/clicks"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
)

// nameOf returns what the clicks of one interval have in common on a zone's clocks and calendars.
func nameOf(t time.Time, interval string) string {
	if year, week := t.ISOWeek(); interval == "week" {
		return fmt.Sprint(year, "W", week)
	}
	return t.Format(map[string]string{"hour": "2006-01-02T15-07:00", "day": time.DateOnly, "month": "2006-01"}[interval])
}

// plainly counts raw clicks.
func plainly(events []clicks.Event) (point admin.Point, referrers map[string]uint64) {
	seen, referrers := map[uint64]bool{}, map[string]uint64{}
	for _, e := range events {
		if e.Bot {
			point.Bots++
		} else {
			point.Clicks, seen[e.Visitor] = point.Clicks+1, true
			referrers[e.Names[clicks.Referrer]]++
		}
	}
	point.UniqueVisitors = uint64(len(seen))
	return point, referrers
}

// compareWithRawClicks delivers clicks from some weeks of three years, most of them ones in which
// clocks change, and holds so many reports and rankings in many zones against a plain count.
func compareWithRawClicks(t *testing.T, s *Service, deliver func(clicks.Events), reports int) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	principal := servicetest.Admin()
	aliases, subjects := []string{"one", "two", "three"}, []clicks.Subject{}
	for _, alias := range aliases {
		l := servicetest.Add(t, s.db, state.Link{Domain: link.DefaultDomain, Alias: alias, NoCode: true, Options: link.Options{LongURL: "https://example.com/"}})
		subjects = append(subjects, l.Subject())
	}
	var weeks []time.Time
	var events []clicks.Event
	for i, date := range []string{"2020-10-28", "2021-03-11", "2021-04-01", "2021-09-03", "2021-09-30", "2021-12-29", "2022-11-03", "2023-03-23", "2023-09-22"} {
		week, err := time.Parse(time.DateOnly, date)
		must.Do(t, err)
		batch := clicks.Events{Batch: clicks.BatchID{Spool: 1, Number: uint32(i)}}
		for range 1500 {
			batch.List = append(batch.List, clicks.Event{
				Subject: subjects[random.IntN(3)], Time: week.UnixMilli() + random.Int64N(5*24*3_600_000), Bot: random.IntN(9) == 0,
				Visitor: clickstest.Visitor(random.IntN(900)), Names: [clicks.Dimensions]string{clicks.Referrer: fmt.Sprint(random.IntN(20), ".example")},
			})
		}
		deliver(batch)
		weeks, events = append(weeks, week), append(events, batch.List...)
	}
	zones := []string{
		"UTC", "Asia/Kolkata", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Los_Angeles", "Pacific/Chatham", "America/St_Johns", "Europe/Madrid",
		"Pacific/Kiritimati", "Pacific/Pago_Pago", "America/Santiago", "America/Havana", "Asia/Amman", "Asia/Tehran", "Australia/Eucla",
	}
	for i := range reports {
		zone, err := time.LoadLocation(zones[i%len(zones)])
		must.Do(t, err)
		interval, first := []string{"hour", "day", "week", "month"}[random.IntN(4)], random.IntN(len(weeks))
		last := first
		if interval != "hour" {
			last += random.IntN(len(weeks) - first)
		}
		from := weeks[first].Add(time.Duration(random.IntN(240)) * clicks.QuarterLength).In(zone)
		to := weeks[last].Add(time.Duration(240+random.IntN(240)) * clicks.QuarterLength).In(zone)
		asked := admin.Period{From: from.Format(time.RFC3339), To: to.Format(time.RFC3339), TimeZone: zone.String()}
		within := func(t time.Time) bool { return !t.Before(from) && t.Before(to) }
		if random.IntN(2) == 0 {
			asked.From, asked.To = nameOf(from, "day"), nameOf(to, "day")
			within = func(t time.Time) bool { return asked.From <= nameOf(t, "day") && nameOf(t, "day") <= asked.To }
		}
		one, query := random.IntN(2*len(aliases)), admin.StatsQuery{Period: asked, Interval: interval}
		var got admin.Stats
		if one < len(aliases) {
			got, err = s.LinkStats(ctx, principal, "", aliases[one], query)
		} else {
			got, err = s.Stats(ctx, principal, admin.Scope{}, query)
		}
		must.Do(t, err)
		top, err := s.Top(ctx, principal, admin.TopQuery{Period: asked, By: "link", Limit: 10})
		must.Do(t, err)
		equal := func(what string, got, want any) {
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s of %+v:\n got %v\nwant %v", what, query, got, want)
			}
		}

		var whole []clicks.Event
		byInterval, byLink := map[string][]clicks.Event{}, map[string][]clicks.Event{}
		for _, e := range events {
			if at, index := time.UnixMilli(e.Time).In(zone), slices.Index(subjects, e.Subject); within(at) {
				if byLink[aliases[index]] = append(byLink[aliases[index]], e); one == index || one >= len(aliases) {
					whole, byInterval[nameOf(at, interval)] = append(whole, e), append(byInterval[nameOf(at, interval)], e)
				}
			}
		}
		want, referrers := plainly(whole)
		equal("the whole", admin.Point{Clicks: got.Clicks, Bots: got.Bots, UniqueVisitors: got.UniqueVisitors}, want)
		equal("the ends", []bool{within(got.From.Add(-time.Second)), within(got.From), within(got.To.Add(-time.Second)), within(got.To)}, []bool{false, true, true, false})
		shares := map[string]uint64{}
		for _, share := range got.Referrers {
			shares[share.Name] = share.Clicks
		}
		equal("the referrers", shares, referrers)
		for _, point := range got.Series {
			name := nameOf(point.Time, interval)
			want, _ := plainly(byInterval[name])
			want.Time = point.Time
			equal(name, []any{point, nameOf(point.Time.Add(-time.Second), interval) != name}, []any{want, true})
			delete(byInterval, name)
		}
		for _, rank := range top.Items {
			want, _ := plainly(byLink[path.Base(rank.Name)])
			equal("the rank of "+rank.Name, []uint64{rank.Clicks, rank.Bots}, []uint64{want.Clicks, want.Bots})
			delete(byLink, path.Base(rank.Name))
		}
		equal("what is left out", len(byInterval)+len(byLink), 0)
	}
}

func TestReportsMatchRawClicksInEveryZoneAndAtEveryAge(t *testing.T) {
	t.Parallel()
	var now time.Time
	store, err := stats.Open(t.TempDir()+"/clicks", stats.Config{Days: 1100, Now: func() time.Time { return now }, Logger: slog.New(slog.DiscardHandler)})
	must.Do(t, err)
	defer store.Close()
	s := New(servicetest.DB(t), store, nil)
	compareWithRawClicks(t, s, func(events clicks.Events) {
		var counter clicks.Counter
		for i := range events.List {
			counter.Add(&events.List[i])
		}
		now = time.UnixMilli(events.List[0].Time).AddDate(0, 0, 5)
		_, _, err := store.Add(counter.Seal(events.Batch, now).Bytes(), nil)
		must.Do(t, cmp.Or(err, store.Tidy()))
	}, 240)
}
