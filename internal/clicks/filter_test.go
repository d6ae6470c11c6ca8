package clicks

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAFilterSaysWhatItCannotTell(t *testing.T) {
	clicks := func(count int, change func(i int, e *Event)) []Event {
		events := make([]Event, count)
		for i := range events {
			events[i] = Event{Visitor: uint64(i) << rankBits, Names: [Dimensions]string{Country: []string{"DE", "ES"}[i%2], VisitedDomain: []string{"a", "b"}[i%2]}}
			change(i, &events[i])
		}
		return events
	}
	referred := seal(new(Counter), clicks(3000, func(i int, e *Event) { e.Visitor, e.Names[Referrer] = 0, fmt.Sprint(i) }))
	german := Filter{Names: map[Dimension]string{Country: "DE"}}
	own, guest := Filter{Domain: Domain{Others: []string{"b"}, Own: []Subject{0}}}, Filter{Domain: Domain{Names: []string{"b"}, Guests: []Subject{0}}}
	old := seal(&Counter{ByHour: true}, clicks(4, func(int, *Event) {}))
	for name, c := range map[string]struct {
		batch  Batch
		filter Filter
		want   string // the clicks that pass, those untested, whether visitors are lacking, and the cities' long tail
	}{
		"today's":             {seal(new(Counter), sample()), german, "2 0 false 0"},
		"of level 1":          {old, german, "0 4 false 0"},
		"of level 1, at home": {old, own, "4 0 false 0"},
		"of level 1, away":    {old, guest, "0 0 false 0"},
		"many mixes":          {referred, german, "1024 1976 false 0"},
		"many mixes, at home": {referred, own, "1500 0 true 0"},
		"many mixes, away":    {referred, guest, "1500 0 true 0"},
		"a long name":         {seal(new(Counter), clicks(4, func(_ int, e *Event) { e.Names[Referrer] = strings.Repeat("x", MaxName) })), german, "2 0 false 0"},
		"many visitors":       {seal(new(Counter), clicks(3000, func(int, *Event) {})), german, "1500 0 true 0"},
		"many cities":         {seal(new(Counter), clicks(1000, func(i int, e *Event) { e.Names[City] = fmt.Sprint(i) })), german, "500 0 false 244"},
	} {
		var got Sum
		err := got.AddPassing(&c.filter, 0, sum(t, c.batch).Append(nil))
		if text := fmt.Sprint(got.Clicks, got.Untested, got.LacksVisitors, got.Facets()[Facet{Dimension: City}]); err != nil || text != c.want {
			t.Errorf("%s: got %s, want %s: %v", name, text, c.want, err)
		}
	}
}

func TestNothingNewIsSealedAtLevel1(t *testing.T) {
	plain, marked := sample(), sample()
	var markedRaw []byte
	for i := range marked {
		marked[i].Names[UTMSource], marked[i].Names[Via] = "news", ViaQR
		markedRaw = marked[i].Append(markedRaw)
	}
	old, now := seal(&Counter{ByHour: true}, marked), seal(new(Counter), marked)
	if want := seal(&Counter{ByHour: true}, plain); string(old.Bytes()) != string(want.Bytes()) {
		t.Errorf("the batch is %x", old.Bytes())
	}
	got, err := openEnvelope(WrapEvents(old, markedRaw), eventsMagic)
	if want, _ := openEnvelope(golden(t, "events-v1"), eventsMagic); err != nil || got.version != firstVersion || string(got.contents) != string(want.contents) {
		t.Errorf("the events are %+v: %v", got, err)
	}
	for _, raw := range [][]byte{WrapEvents(now, markedRaw), golden(t, "events-v3")} {
		if events, err := ParseEvents(raw); err != nil || !slices.Equal(events.List, marked) {
			t.Errorf("got %+v, %v from %x", events, err, WrapEvents(now, markedRaw))
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add(sum(f, seal(new(Counter), sample())).Append(nil))
	f.Add(sum(f, seal(new(Counter), append(sample(), Event{Names: [Dimensions]string{VisitedDomain: "b"}}))).Append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		for _, filter := range []Filter{{Names: map[Dimension]string{Country: "DE"}}, {Domain: Domain{Own: []Subject{0}, Others: []string{"b"}}}} {
			var sum Sum
			if err := sum.AddPassing(&filter, 0, b); err != nil && check(b) == nil {
				t.Errorf("%x gives %v", b, err)
			}
			sum.Facets()
		}
	})
}

// BenchmarkMixes seals and adds up the same clicks as at level 1, and with the mixes that a Filter needs.
func BenchmarkMixes(b *testing.B) {
	for _, links := range []int{1, 10_000} {
		events, random := make([]Event, 10_000), rand.New(rand.NewPCG(1, 2))
		pick := func(format string, names float64) string {
			return fmt.Sprintf(format, int(math.Pow(names, random.Float64())))
		}
		for i := range events {
			events[i] = Event{Subject: Subject(i % links), Visitor: random.Uint64() >> 24, Names: [Dimensions]string{
				pick("%02d", 99), "", pick("site%d.example", 2000), pick("device%d", 4), pick("system%d", 8), pick("Browser%d", 20),
			}}
		}
		for _, mixed := range []bool{false, true} {
			b.Run(fmt.Sprintf("%d links/mixes=%t", links, mixed), func(b *testing.B) {
				c, size := Counter{ByHour: !mixed}, 0
				for b.Loop() {
					batch := seal(&c, events)
					size = len(batch.Bytes())
					sum(b, batch).Append(nil)
				}
				b.ReportMetric(float64(size)/float64(len(events)), "B/click")
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(events)), "ns/click")
			})
		}
	}
}
