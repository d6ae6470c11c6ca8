package server

import (
	"slices"
	"testing"

	"github.com/miekg/dns"

	"atajo/geodns/internal/steer"
)

func TestAnswers(t *testing.T) {
	const soa = "s.example. 30 IN SOA ns1.s.example. hostmaster.s.example. 7 7200 1800 1209600 30"
	s := newServer(t, newWorld(t), 0)
	for question, want := range map[string]struct {
		rcode                    int
		answer, authority, extra string
	}{
		"s.example. A":       {answer: "s.example. 30 IN A 192.0.2.2"},
		"S.eXample. AAAA":    {answer: "S.eXample. 30 IN AAAA 2001:db8::2"},
		"www.s.example. A":   {answer: "www.s.example. 30 IN A 192.0.2.2"},
		"go.eu.s.example. A": {answer: "go.eu.s.example. 30 IN A 192.0.2.2"},
		"s.example. SOA":     {answer: soa},
		"s.example. NS": {
			answer: "s.example. 3600 IN NS ns.other.example.\ns.example. 3600 IN NS ns1.s.example.",
			extra:  "ns1.s.example. 3600 IN A 192.0.2.53\nns1.s.example. 3600 IN AAAA 2001:db8::53",
		},
		"ns1.s.example. A":               {answer: "ns1.s.example. 3600 IN A 192.0.2.53"},
		"s.EXAMPLE. MX":                  {answer: "s.EXAMPLE. 3600 IN MX 10 mail.s.example."},
		"s.example. TXT":                 {answer: `s.example. 3600 IN TXT "v=spf1 -all"`},
		"s.example. CAA":                 {answer: `s.example. 3600 IN CAA 0 issue "ca.example"`},
		"s.example. ANY":                 {answer: `s.example. 3600 IN HINFO "RFC8482" ""`},
		"docs.s.example. A":              {answer: "docs.s.example. 3600 IN CNAME pages.example."},
		"escaped.s.example. TXT":         {answer: `escaped.s.example. 3600 IN TXT "e"`},
		"_acme-challenge.s.example. TXT": {answer: `_acme-challenge.s.example. 1 IN TXT "proof"`},
		"s.example. HTTPS":               {authority: soa},
		"mail.s.example. AAAA":           {authority: soa},
		"b.s.example. ANY":               {authority: soa},
		"eu.s.example. A":                {authority: soa},
		"no.s.example. A":                {rcode: dns.RcodeNameError, authority: soa},
		"no.mail.s.example. A":           {rcode: dns.RcodeNameError, authority: soa},
		`no\.s.example. A`:               {rcode: dns.RcodeRefused},
		"example. NS":                    {rcode: dns.RcodeRefused},
		". NS":                           {rcode: dns.RcodeRefused},
		"s.example. AXFR":                {rcode: dns.RcodeRefused},
	} {
		for _, udp := range []bool{true, false} {
			r := ask(t, s, query(question), germany, udp)
			if r.Rcode != want.rcode || r.Authoritative == (want.rcode == dns.RcodeRefused) || r.IsEdns0() != nil ||
				zoneText(r.Answer) != want.answer || zoneText(r.Ns) != want.authority || zoneText(r.Extra) != want.extra {
				t.Errorf("%s: want %+v, got\n%s", question, want, r)
			}
		}
	}
}

func TestKnowingNoEdgeIsAFailureAndNotAnEmptySet(t *testing.T) {
	edgeless := newWorld(t)
	edgeless.Edges = steer.NewMap(nil, nil)
	for _, w := range []*World{nil, edgeless} {
		if r := ask(t, newServer(t, w, 0), query("s.example. A"), germany, true); r.Rcode != dns.RcodeServerFailure {
			t.Error(r)
		}
	}
}

func TestTruncation(t *testing.T) {
	s := newServer(t, newWorld(t), 0)
	for _, c := range []struct {
		name    string
		size    uint16
		udp     bool
		records int
	}{
		{"large", 0, true, 0}, {"large", 600, true, 0}, {"large", 1232, true, 4}, {"a.b", 1, true, 1},
		{"huge", 4096, true, 0}, {"huge", 0, false, 8}, {"huge", 512, false, 8},
	} {
		q := query(c.name + ".s.example. TXT")
		if c.size > 0 {
			q.SetEdns0(c.size, false)
		}
		if r := ask(t, s, q, germany, c.udp); len(r.Answer) != c.records || r.Truncated != (c.records == 0) || (r.IsEdns0() != nil) != (c.size > 0) {
			t.Errorf("%+v: got\n%s", c, r)
		}
	}
}

func TestHTTPSRecordsAreSteeredAndNeedHTTP3OnEveryEdge(t *testing.T) {
	w := newWorld(t)
	s := newServer(t, w, 0)
	for subnet, edge := range map[string]string{brazil: "1", japan: "3"} {
		r := ask(t, s, withSubnet(query("go.eu.s.example. HTTPS"), subnet+"/24"), germany, true)
		want := `go.eu.s.example. 30 IN HTTPS 1 . alpn="h3" ipv4hint="192.0.2.` + edge + `" ipv6hint="2001:db8::` + edge + `"`
		if scope := r.IsEdns0().Option[0].(*dns.EDNS0_SUBNET).SourceScope; zoneText(r.Answer) != want || scope == 0 {
			t.Errorf("want %s with a scope, got\n%s", want, r)
		}
	}
	for status, records := range map[steer.Status]int{steer.Healthy: 0, steer.Down: 0, steer.Gone: 1} {
		edges := slices.Clone(newWorld(t).Edges.Edges())
		edges[0].HTTP3, edges[0].Status = false, status
		w.Edges = steer.NewMap(edges, nil)
		if r := ask(t, s, query("go.eu.s.example. HTTPS"), germany, true); len(r.Answer) != records || r.Rcode != dns.RcodeSuccess {
			t.Errorf("beside an edge without HTTP/3, of status %d, got\n%s", status, r)
		}
	}
}
