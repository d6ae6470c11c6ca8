package server

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestRateLimit(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		from, neighbour string
		udp             bool
		want            [3]int // of 20 replies: whole, truncated and dropped
	}{
		{"192.0.2.1", "::ffff:192.0.2.200", true, [3]int{10, 5, 5}},
		{"2001:db8:0:1::1", "2001:db8:0:ff::2", true, [3]int{10, 5, 5}},
		{"192.0.2.1", "192.0.2.1", false, [3]int{20}},
		{"::1", "::1", true, [3]int{20}},
		{"127.0.0.1", "::ffff:127.0.0.1", true, [3]int{20}},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(t, w, 10)
			for range 2 {
				var got [3]int
				for i := range 20 {
					switch r := ask(t, s, query("s.example. A"), []string{c.from, c.neighbour}[i%2], c.udp); {
					case r == nil:
						got[drop]++
					case r.Truncated && len(r.Answer) == 0:
						got[slip]++
					default:
						got[send]++
					}
				}
				if got != c.want {
					t.Errorf("%+v: got %v", c, got)
				}
				// One other network may share the counter by chance, but not both.
				if ask(t, s, query("s.example. A"), "192.0.3.1", true) == nil && ask(t, s, query("s.example. A"), "192.0.4.1", true).Truncated {
					t.Error("other networks are limited too")
				}
				time.Sleep(time.Second)
			}
		})
	}
}
