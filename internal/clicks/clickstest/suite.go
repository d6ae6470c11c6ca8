// Package clickstest holds the tests that every source of statistics must pass.
package clickstest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"atajo/internal/clicks"
)

// Store is an empty source, and the way to put clicks into it.
type Store struct {
	clicks.Source
	Deliver func(clicks.Events) error
}

// Run tests the stores that open returns.
func Run(t *testing.T, open func(*testing.T) Store) {
	for name, test := range map[string]func(*fixture){
		"empty": empty, "reports": reports, "totals": totals, "long tails": longTails, "visitors": visitors, "erasure": erasure, "filters": filters,
	} {
		t.Run(name, func(t *testing.T) {
			test(&fixture{T: t, Store: open(t), start: (clicks.QuarterOf(time.Now())/96 - 5) * 96, random: rand.New(rand.NewPCG(1, 2))})
		})
	}
}

// fixture keeps every event that it has delivered, to work out the right answers.
type fixture struct {
	*testing.T
	Store
	start   clicks.Quarter // of a day in UTC
	random  *rand.Rand
	batches []clicks.Events
	events  []clicks.Event
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("%s:\n got %.1500s\nwant %.1500s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// deliver sends events from three edges, and some of the batches again.
func (f *fixture) deliver(events []clicks.Event, perBatch int) {
	f.Helper()
	for list := range slices.Chunk(events, perBatch) {
		n := len(f.batches)
		f.batches = append(f.batches, clicks.Events{Batch: clicks.BatchID{Spool: math.MaxUint64 - uint64(n%3), Number: uint32(n / 3)}, List: list})
		f.must(f.Deliver(f.batches[n]))
		if n%2 == 0 {
			f.must(f.Deliver(f.batches[f.random.IntN(n+1)]))
		}
	}
	f.events = append(f.events, events...)
}

// Visitor returns the hash of a numbered visitor.
func Visitor(number int) uint64 {
	return rand.NewPCG(uint64(number), 7).Uint64() >> (64 - clicks.VisitorBits)
}

func (f *fixture) click(link uint64, hours int, visitor int) clicks.Event {
	at := f.hours(float64(hours))[0].Time().UnixMilli() + []int64{0, 899_999, 900_000, 1_801_234, 3_599_999}[f.random.IntN(5)]
	return clicks.Event{Subject: clicks.SubjectOf(link, 0), Time: at, Visitor: Visitor(visitor), Domain: "go.example", Code: "c", Network: "192.0.2.0/24"}
}

// mixed delivers four days of clicks on links 0 to 3, and on one far from them.
func (f *fixture) mixed() {
	events := make([]clicks.Event, 3000)
	names := []string{"", "DE", "São Paulo", `it's "a" \ name; --`, "?", "<b>\t"}
	for i := range events {
		events[i] = f.click([]uint64{0, 1, 1, 1, 2, 3, 1 << 41}[f.random.IntN(7)], f.random.IntN(96), f.random.IntN(300))
		events[i].Bot = f.random.IntN(5) == 0
		for dimension := range events[i].Names {
			events[i].Names[dimension] = names[f.random.IntN(len(names))]
		}
	}
	f.deliver(events, 250)
}

func subjects(links ...uint64) (all []clicks.Subject) {
	for _, link := range links {
		all = append(all, clicks.SubjectOf(link, 0))
	}
	return all
}

func (f *fixture) hours(offsets ...float64) (bounds []clicks.Quarter) {
	for _, offset := range offsets {
		bounds = append(bounds, clicks.Quarter(float64(f.start)+4*offset))
	}
	return bounds
}

// count works out one period from the events.
func (f *fixture) count(of []clicks.Subject, from, to clicks.Quarter) (count clicks.Count, facets map[clicks.Facet]uint64) {
	seen, facets := map[uint64]bool{}, map[clicks.Facet]uint64{}
	for _, e := range f.events {
		switch at := clicks.QuarterOf(time.UnixMilli(e.Time)); {
		case at < from || at >= to || of != nil && !slices.Contains(of, e.Subject):
		case e.Bot:
			count.Bots++
		default:
			count.Clicks, seen[e.Visitor] = count.Clicks+1, true
			for dimension, name := range e.Names {
				if name != "" {
					facets[clicks.Facet{Dimension: clicks.Dimension(dimension), Name: name}]++
				}
			}
		}
	}
	count.Visitors = uint64(len(seen))
	return count, facets
}

func (f *fixture) expected(of []clicks.Subject, bounds []clicks.Quarter) (want clicks.Report) {
	want.Count, want.Facets = f.count(of, bounds[0], bounds[len(bounds)-1])
	for i := range len(bounds) - 1 {
		count, _ := f.count(of, bounds[i], bounds[i+1])
		want.Series = append(want.Series, count)
	}
	return want
}

func (f *fixture) report(of []clicks.Subject, bounds []clicks.Quarter) clicks.Report {
	f.Helper()
	got, err := f.Report(f.Context(), of, bounds)
	f.must(err)
	return got
}

func (f *fixture) each(from, to clicks.Quarter) map[clicks.Subject]clicks.Total {
	f.Helper()
	got := map[clicks.Subject]clicks.Total{}
	f.must(f.Each(f.Context(), from, to, func(s clicks.Subject, total clicks.Total) error {
		if _, repeated := got[s]; repeated {
			f.Errorf("subject %d comes twice", s)
		}
		got[s] = total
		return nil
	}))
	return got
}

func empty(f *fixture) {
	_, found, err := f.First(f.Context())
	f.must(err)
	f.equal("there is a first hour", found, false)
	f.equal("the report", f.report(nil, f.hours(0, 24, 48)), f.expected(nil, f.hours(0, 24, 48)))
	f.equal("the totals", len(f.each(0, 0)), 0)
}

func reports(f *fixture) {
	f.mixed()
	if first, _, err := f.First(f.Context()); err != nil || first.Hour() != f.start.Hour() {
		f.Errorf("the first quarter is %d, want %d: %v", first, f.start, err)
	}
	for _, of := range [][]clicks.Subject{nil, subjects(0), subjects(1), subjects(1, 3, 9, 1<<41), subjects(9)} {
		for _, bounds := range [][]clicks.Quarter{
			f.hours(0, 24, 48, 72, 96), f.hours(-5, 19, 43, 66, 90, 114), f.hours(22, 23, 24, 25), f.hours(-24*400, 7, 96), f.hours(100, 101),
			f.hours(-5.5, 18.5, 42.5, 66.5, 90.5), f.hours(18.25, 72.25), f.hours(23.5, 23.75, 24.25, 25),
		} {
			f.equal(fmt.Sprint(of, " in ", bounds), f.report(of, bounds), f.expected(of, bounds))
		}
	}
}

func totals(f *fixture) {
	f.mixed()
	all := subjects(0, 1, 2, 3, 9, 1<<41)
	for _, span := range [][]clicks.Quarter{{0, 0}, f.hours(0, 96), f.hours(5, 53), f.hours(30, 31), f.hours(-9, 0), f.hours(18.5, 66.25)} {
		want := map[clicks.Subject]clicks.Total{}
		for _, s := range all {
			if count, _ := f.count([]clicks.Subject{s}, span[0], cmp.Or(span[1], math.MaxUint32)); count != (clicks.Count{}) {
				want[s] = count.Total
			}
		}
		f.equal(fmt.Sprint("the totals in ", span), f.each(span[0], span[1]), want)
	}
}

func filters(f *fixture) {
	f.mixed()
	all, bounds := f.events, f.hours(-5, 19.25, 43, 100)
	type names = map[clicks.Dimension]string
	domain := clicks.Domain{Names: []string{"?", "DE"}, Others: []string{"São Paulo", `it's "a" \ name; --`}, Own: subjects(0, 1), Guests: subjects(3)}
	for _, filter := range []clicks.Filter{
		{Names: names{clicks.Country: "DE"}}, {Names: names{clicks.Referrer: ""}}, {Names: names{clicks.Device: "absent"}},
		{Names: names{clicks.Country: "São Paulo", clicks.Referrer: `it's "a" \ name; --`, clicks.Device: ""}},
		{Domain: domain}, {Names: names{clicks.Country: "DE"}, Domain: domain}, {Domain: clicks.Domain{Own: subjects(1)}}, {Domain: clicks.Domain{Guests: subjects(1)}},
	} {
		f.events = slices.DeleteFunc(slices.Clone(all), func(e clicks.Event) bool { return !passes(filter, e) })
		for _, of := range [][]clicks.Subject{nil, subjects(1, 2, 3)} {
			if of == nil && filter.Domain.Splits() {
				continue
			}
			got, err := f.Where(filter).Report(f.Context(), of, bounds)
			f.must(err)
			f.equal(fmt.Sprint(of, " with ", filter), got, f.expected(of, bounds))
		}
		var sum clicks.Total
		f.must(f.Where(filter).Each(f.Context(), 0, 0, func(_ clicks.Subject, total clicks.Total) error { sum.Add(total); return nil }))
		want, _ := f.count(nil, 0, math.MaxUint32)
		f.equal(fmt.Sprint("the totals with ", filter), sum, want.Total)
	}
}

func passes(filter clicks.Filter, e clicks.Event) bool {
	for dimension, name := range filter.Names {
		if e.Bot || e.Names[dimension] != name {
			return false
		}
	}
	d, visited := filter.Domain, e.Names[clicks.VisitedDomain]
	if slices.Contains(d.Guests, e.Subject) {
		return !e.Bot && slices.Contains(d.Names, visited)
	}
	return e.Bot || !slices.Contains(d.Own, e.Subject) || !slices.Contains(d.Others, visited)
}

func longTails(f *fixture) {
	events := make([]clicks.Event, 20_000)
	for i := range events {
		events[i] = f.click(1, i%30, 0)
		events[i].Names[clicks.Referrer] = []string{"big.example", fmt.Sprint(i, ".example")}[i/30%2]
	}
	f.deliver(events, 2000)
	got, want := f.report(subjects(1), f.hours(0, 48)), f.expected(subjects(1), f.hours(0, 48))
	var sum uint64
	for count := range maps.Values(got.Facets) {
		sum += count
	}
	big := clicks.Facet{Dimension: clicks.Referrer, Name: "big.example"}
	f.equal("the sum, and the commonest name", []uint64{sum, got.Facets[big]}, []uint64{want.Clicks, want.Facets[big]})
	if len(got.Facets) <= 100 || len(got.Facets) > 5000 {
		f.Errorf("%d of %d names are kept", len(got.Facets), len(want.Facets))
	}
}

func visitors(f *fixture) {
	for link, distinct := range []int{1000, 100_000, 1_000_000} {
		events := make([]clicks.Event, distinct*5/4)
		for i := range events {
			events[i] = f.click(uint64(link), f.random.IntN(72), i%distinct)
		}
		f.deliver(events, clicks.MaxEvents)
		got := f.report(subjects(uint64(link)), f.hours(0, 30, 72))
		if got.Clicks != uint64(len(events)) || math.Abs(float64(got.Visitors)/float64(distinct)-1) > 0.02 {
			f.Errorf("%d clicks of %d visitors are counted as %+v", len(events), distinct, got.Count)
		}
		f.Logf("%d visitors are counted as %d", distinct, got.Visitors)
	}
}

func erasure(f *fixture) {
	f.mixed()
	gone, bounds := clicks.SubjectOf(1, 0), f.hours(-5, 19, 43, 100)
	later := f.click(1, 3, 0)
	later.Subject = clicks.SubjectOf(1, 1)
	f.deliver([]clicks.Event{later}, 1)
	f.must(f.Erase(f.Context(), gone))
	f.must(f.Erase(f.Context(), gone))
	late := clicks.Events{Batch: clicks.BatchID{Spool: 5}, List: []clicks.Event{f.click(1, 3, 0)}}
	f.must(f.Deliver(late))
	f.events = slices.DeleteFunc(f.events, func(e clicks.Event) bool { return e.Subject == gone })

	for _, of := range [][]clicks.Subject{{gone}, {later.Subject}, subjects(2)} {
		f.equal(fmt.Sprint(of), f.report(of, bounds), f.expected(of, bounds))
	}
	got, want := f.report(nil, bounds), f.expected(nil, bounds)
	f.equal("all that is left", []any{got.Total, got.Facets}, []any{want.Total, want.Facets})
	german, err := f.Where(clicks.Filter{Names: map[clicks.Dimension]string{clicks.Country: "DE"}}).Report(f.Context(), nil, bounds)
	f.must(err)
	f.equal("what is left of one country", german.Clicks, want.Facets[clicks.Facet{Dimension: clicks.Country, Name: "DE"}])
	f.equal("the erased totals", []clicks.Total{f.each(0, 0)[gone], f.each(bounds[0], bounds[3])[gone]}, []clicks.Total{{}, {}})
}
