package count

import (
	"context"
	"log/slog"
	"net/netip"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"atajo/edge/internal/view/viewtest"
	"atajo/edge/internal/visit"
	"atajo/internal/clicks"
	"atajo/internal/geoip"
	"atajo/internal/routing"
)

const iPhone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) AppleWebKit/605.1.15 Version/17.0 Mobile/15E148 Safari/604.1"

func newCounter(tb testing.TB, raw bool) *Counter {
	place := geoip.Place{Country: "DE", City: "x" + strings.Repeat("ö", 60)}
	return New(Config{
		Acquire: viewtest.New(tb).Acquire, Locate: func(netip.Addr) geoip.Place { return place }, Raw: raw, Logger: slog.New(slog.DiscardHandler),
	})
}

func visitOf(address, userAgent string) *visit.Visit {
	return &visit.Visit{
		Request: visit.Request{Time: time.UnixMilli(1_900_000_000_000), Address: netip.MustParseAddr(address), UserAgent: []byte(userAgent)},
		Outcome: visit.Outcome{Subject: clicks.SubjectOf(7, 1), Domain: 2},
	}
}

// start runs a counter. Its stop returns the events of each batch.
func start(t *testing.T, c *Counter) (stop func() [][]clicks.Event) {
	ctx, cancel := context.WithCancel(t.Context())
	out, done := make(chan Sealed), make(chan [][]clicks.Event)
	go c.Run(ctx, out)
	go func() {
		var batches [][]clicks.Event
		for sealed := range out {
			events, err := clicks.ParseEvents(sealed.Raw)
			if err != nil || len(events.List) != sealed.Events || int(events.Batch.Number) != len(batches) {
				t.Errorf("batch %d, of %d events, has %d under %v: %v", len(batches), sealed.Events, len(events.List), events.Batch, err)
			}
			batches = append(batches, events.List)
		}
		done <- batches
	}()
	return func() [][]clicks.Event {
		cancel()
		return <-done
	}
}

func eventOf(t *testing.T, v *visit.Visit) clicks.Event {
	c := newCounter(t, true)
	c.Add(v)
	return start(t, c)()[0][0]
}

func TestAVisitBecomesAnEvent(t *testing.T) {
	v := visitOf("203.0.113.9", iPhone)
	v.Referrer, v.Outcome.Choice = []byte("https://WWW.News.example:8443/"+strings.Repeat("x", 10<<10)), routing.Choice{Rule: 1, Number: 2, Variant: "B"}
	want := clicks.Event{
		// The hash must be the same in every release, or each upgrade would count all visitors anew.
		Subject: clicks.SubjectOf(7, 1), Time: 1_900_000_000_000, Visitor: 586831283688,
		Names:  [clicks.Dimensions]string{"DE", "x" + strings.Repeat("ö", 49), "news.example", "mobile", "ios", "Safari", "2", "B"},
		Domain: viewtest.OtherHost, Code: viewtest.Code(7), Network: "203.0.113.0/24",
	}
	if got := eventOf(t, v); !reflect.DeepEqual(got, want) {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}
	v = visitOf("2001:db8:1:2::3", "curl/8.0")
	v.Outcome.Slug, v.Post, v.Referrer = []byte("sale"), true, []byte("https://s.example/sale")
	if got := eventOf(t, v); !got.Bot || got.Code != "sale" || got.Network != "2001:db8:1::/48" || got.Names[clicks.Referrer] != "" {
		t.Errorf("got %+v", got)
	}
}

func TestAVisitorIsABrowserAtAnAddress(t *testing.T) {
	hash := func(address, userAgent string) uint64 { return eventOf(t, visitOf(address, userAgent)).Visitor }
	first := hash("2001:db8::1", iPhone)
	if first != hash("2001:db8::2", iPhone) || first == hash("2001:db8:0:1::1", iPhone) || first == hash("2001:db8::1", iPhone+" x") ||
		hash("192.0.2.1", iPhone) == hash("192.0.2.2", iPhone) {
		t.Error("the hashes do not follow the network and the header")
	}
}

func TestQuarterHoursWaitForTheFeatureLevel(t *testing.T) {
	for level, byHour := range map[byte]bool{1: true, clicks.Level: false} {
		links, c, out := viewtest.New(t), newCounter(t, false), make(chan Sealed, 1)
		links.PutLevel(level)
		c.cfg.Acquire = links.Acquire
		c.Add(visitOf("192.0.2.1", iPhone))
		c.drain(out)
		c.seal(out)
		if batch, err := clicks.ParseBatch((<-out).Batch); err != nil || batch.ByHour != byHour {
			t.Errorf("at level %d the batch is %+v: %v", level, batch, err)
		}
	}
}

func TestABatchIsSealedByTimeAndByTheHour(t *testing.T) {
	c := newCounter(t, true)
	synctest.Test(t, func(t *testing.T) {
		c.queue = newQueue() // its channel must be made in the bubble
		stop, v := start(t, c), visitOf("192.0.2.1", iPhone)
		for _, pause := range []time.Duration{time.Second, 2 * time.Second, time.Second / 2} {
			c.Add(v)
			time.Sleep(pause)
		}
		if counted, _ := c.Totals(); counted != 2 {
			t.Errorf("%d clicks are sealed", counted)
		}
		v.Time = v.Time.Add(time.Hour)
		c.Add(v)
		if got := stop(); len(got) != 3 || len(got[0]) != 2 || len(got[1]) != 1 {
			t.Errorf("the batches are %v", got)
		}
	})
}

func TestAFullQueueCountsWhatItDrops(t *testing.T) {
	for userAgent, room := range map[string]int{iPhone: queueClicks, strings.Repeat("x", 60<<10): queueClicks / 2} {
		c, v := newCounter(t, true), visitOf("192.0.2.1", userAgent)
		var visits sync.WaitGroup
		for range 4 {
			visits.Go(func() {
				for range queueClicks / 2 {
					c.Add(v)
				}
			})
		}
		visits.Wait()
		var sealed uint64
		for _, batch := range start(t, c)() {
			sealed += uint64(len(batch))
		}
		if counted, dropped := c.Totals(); counted != sealed || counted+dropped != 2*queueClicks || int(counted) < room || int(counted) > room+maxShards {
			t.Errorf("%d clicks are counted, %d sealed and %d dropped", counted, sealed, dropped)
		}
	}
}

func TestCountingAllocatesNothing(t *testing.T) {
	c, v := newCounter(t, false), visitOf("192.0.2.1", iPhone)
	v.Referrer = []byte("https://news.example/")
	if n := testing.AllocsPerRun(5000, func() { c.Add(v); c.drain(nil) }); n != 0 {
		t.Errorf("%v allocations for a click", n)
	}
}

func FuzzReferrer(f *testing.F) {
	for header, want := range map[string]string{
		"": "", "news.example": "", "https://": "", "https://t.co/x": "t.co", "https://a.example.?q=/": "a.example", "http://u:p@www.a.example:1#": "a.example",
		"android-app://com.google.android.gm/": "com.google.android.gm", "https://[::1]/": "other", "https://=cmd|'x'/": "other", "https://\xff": "other",
		"https://" + strings.Repeat("a", 200): "other",
	} {
		r := newReader(Config{})
		if f.Add([]byte(header)); r.referrer(cut([]byte(header), referrerBytes)) != want {
			f.Errorf("%q gives %q, want %q", header, r.referrer([]byte(header)), want)
		}
	}
	f.Fuzz(func(t *testing.T, header []byte) {
		r := newReader(Config{})
		if host := r.referrer(header); len(host) > clicks.MaxName || !utf8.ValidString(host) || strings.ContainsAny(host, "/<>=\"' \n") {
			t.Errorf("%q gives %q", header, host)
		}
	})
}
