package visit

import (
	"net/netip"
	"testing"
	"time"

	"atajo/edge/internal/view/viewtest"
	"atajo/internal/link"
)

func TestAnAddressThatProvesNothingSoonGetsNoEarlyAnswer(t *testing.T) {
	links := viewtest.New(t)
	links.Put(1, link.Record{Alias: []byte("sale"), URL: []byte("tel:1")})
	d, now := NewDecider(links, Config{Limit: 1000}), time.Now()
	for address, want := range map[string]int{"203.0.113.1": unprovenPerAddress, "203.0.113.2": 2 * unprovenPerAddress} {
		var answered int
		for range 2 * unprovenPerAddress {
			v := &Visit{Request: Request{Host: []byte("s.example"), Path: []byte("/sale"), Time: now, Address: netip.MustParseAddr(address)}}
			if d.DecideEarly(v) {
				answered++
			}
			if address == "203.0.113.2" {
				d.Confirm(v)
			}
		}
		if answered != want {
			t.Errorf("%s got %d early answers, want %d", address, answered, want)
		}
	}
}
