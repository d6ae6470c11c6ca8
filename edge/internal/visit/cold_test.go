package visit

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"atajo/edge/internal/view"
	"atajo/edge/internal/view/viewtest"
	"atajo/internal/link"
)

// coldLinks returns a copy whose even IDs below twice count are cold links, and that holds the link "recent".
func coldLinks(t *testing.T, count uint64) *viewtest.Links {
	links := viewtest.New(t)
	for i := range count {
		links.Put(2*i, link.Record{Alias: fmt.Append(nil, "old-", i), URL: fmt.Append(nil, "tel:", i), ForwardPath: i == 1})
	}
	links.Put(1<<20, link.Record{Alias: []byte("recent"), URL: []byte("tel:recent")})
	links.ColdBelow = 1 << 20
	links.Flush()
	return links
}

func hasStatus(t *testing.T, v *Visit, want int) {
	t.Helper()
	if v.Answer.Status != want {
		t.Fatalf("%s: got %v, want %d", v.Path, v.Answer, want)
	}
}

func TestOnlyAPatientVisitToALinkThatExistsCostsARead(t *testing.T) {
	links, reads := coldLinks(t, 100), 0
	d := NewDecider(links, Config{ReadCold: func(query view.ColdQuery) (view.ColdAnswer, error) {
		reads++
		return links.Block(query)
	}})
	for i := range uint64(500) {
		for _, slug := range []string{viewtest.Code(2*i + 1), viewtest.Code(i<<30 | 1), fmt.Sprint("new-", i), fmt.Sprint("a/b/c", i, ".")} {
			hasStatus(t, send(d, request(viewtest.Host, "/"+slug)), http.StatusNotFound)
		}
	}
	v := &Visit{Request: request(viewtest.Host, "/old-7"), Impatient: true}
	if d.Decide(v) || reads > 0 {
		t.Fatalf("got %v after %d reads", v.Answer, reads)
	}
	hasStatus(t, send(d, v.Request), http.StatusFound)
	if !d.Decide(v) || v.Answer.get("Location") != "tel:7" || reads != 1 {
		t.Fatalf("the second visit got %v after %d reads", v.Answer, reads)
	}
}

func TestASlowReadHoldsUpNothingAndLosesToATakedown(t *testing.T) {
	links := coldLinks(t, 1)
	var d *Decider
	d = NewDecider(links, Config{ReadCold: func(query view.ColdQuery) (view.ColdAnswer, error) {
		hasStatus(t, send(d, request(viewtest.Host, "/recent")), http.StatusFound)
		links.Flush() // which waits for whoever holds the view
		links.Put(0, link.Record{Alias: []byte("old-0"), Deleted: true})
		return links.Block(query)
	}})
	hasStatus(t, send(d, request(viewtest.Host, "/old-0")), http.StatusNotFound)
}

func TestAColdLinkThatCannotBeReadIsNoMiss(t *testing.T) {
	links, reads := coldLinks(t, 2), 0
	d := NewDecider(links, Config{ReadCold: func(view.ColdQuery) (view.ColdAnswer, error) {
		reads++
		return view.ColdAnswer{}, io.ErrUnexpectedEOF
	}})
	paths := []string{"/old-0", "/OLD-0", "/old-0+", "/.qr/old-0", "/old-1/rest", "/old-1/" + strings.Repeat("long", 500)}
	for _, path := range paths {
		hasStatus(t, send(d, request(viewtest.Host, path)), http.StatusServiceUnavailable)
	}
	if reads != len(paths) || links.Damage.Load() != nil {
		t.Errorf("%d reads for %d visits; damage: %v", reads, len(paths), links.Damage.Load())
	}
}

func TestOneAddressCannotUseUpTheReads(t *testing.T) {
	links := coldLinks(t, coldPerAddress+1)
	d := NewDecider(links, Config{Limit: 1 << 20, ReadCold: links.Block})
	visit := func(n int, address string) *Visit {
		return send(d, request(viewtest.Host, fmt.Sprint("/old-", n)).from(address))
	}
	for i := range coldPerAddress {
		hasStatus(t, visit(i, "203.0.113.1"), http.StatusFound)
	}
	hasStatus(t, visit(coldPerAddress, "203.0.113.1"), http.StatusTooManyRequests)
	hasStatus(t, visit(0, "203.0.113.1"), http.StatusFound)
	hasStatus(t, visit(coldPerAddress, "203.0.113.2"), http.StatusFound)
}
