package server

import (
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"atajo/geodns/internal/steer"
	"atajo/geodns/internal/zone"
	"atajo/internal/geoip"
	"atajo/internal/testkit/must"
	"atajo/internal/wire"
)

const zoneFile = `$ORIGIN s.example.
@ MX 10 mail
@ TXT "v=spf1 -all"
@ CAA 0 issue "ca.example"
mail A 192.0.2.25
Docs CNAME pages.example.
a.b TXT "deep"
\069scaped TXT "e"
`

// Addresses that are only ever values: nothing is sent to them.
const brazil, germany, japan, nowhere = "200.160.2.0", "194.25.0.0", "133.11.0.0", "198.18.0.0"

func newWorld(tb testing.TB) *World {
	text := zoneFile
	for name, count := range map[string]int{"large": 4, "huge": 8} {
		for i := range count {
			text += fmt.Sprintf("%s TXT %0200d\n", name, i)
		}
	}
	path := filepath.Join(tb.TempDir(), "zone")
	must.Do(tb, os.WriteFile(path, []byte(text), 0o600))
	records, err := zone.ReadRecords(path)
	must.Do(tb, err)
	ns, err := zone.ParseNameServers([]string{"ns1.s.example=192.0.2.53", "ns1.s.example=2001:db8::53", "ns.other.example"})
	must.Do(tb, err)
	zones, err := zone.NewTable(&wire.Registry{
		SettingsVersion: wire.SettingsVersion{Version: 7}, Zones: []string{"go.eu.s.example", "s.example"},
		HTTPS:      []string{"go.eu.s.example"},
		Challenges: map[string][]string{"_acme-challenge.s.example": {"proof"}},
	}, ns, *records, 7)
	must.Do(tb, err)
	var edges []steer.Edge
	for i, location := range []string{"-23.5,-46.6", "50.1,8.7", "35.7,139.7"} {
		point, err := geoip.ParsePoint(location)
		must.Do(tb, err)
		ips := []netip.Addr{netip.MustParseAddr(fmt.Sprint("192.0.2.", i+1)), netip.MustParseAddr(fmt.Sprint("2001:db8::", i+1))}
		edges = append(edges, steer.Edge{IPs: ips, Point: &point, Weight: 1, HTTP3: true})
	}
	db, err := geoip.Builtin()
	must.Do(tb, err)
	return &World{Zones: zones, Edges: steer.NewMap(edges, nil), Locate: func(a netip.Addr) steer.Client { return steer.Pins{}.Locate(db, a) }}
}

// newServer fails the test if it logs an error, as it does after a panic.
func newServer(tb testing.TB, w *World, rateLimit int) *Server {
	var log strings.Builder
	tb.Cleanup(func() {
		if log.Len() > 0 {
			tb.Error(log.String())
		}
	})
	return New(func() *World { return w }, rateLimit, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError})))
}

// query reads "NAME TYPE".
func query(text string) *dns.Msg {
	name, rrtype, _ := strings.Cut(text, " ")
	return new(dns.Msg).SetQuestion(name, dns.StringToType[rrtype])
}

func withSubnet(q *dns.Msg, text string) *dns.Msg {
	p := netip.MustParsePrefix(text)
	option := &dns.EDNS0_SUBNET{Code: dns.EDNS0SUBNET, Family: 1, SourceNetmask: uint8(p.Bits()), Address: p.Addr().AsSlice()}
	if p.Addr().Is6() {
		option.Family = familyIPv6
	}
	q.SetEdns0(maxUDP, false).IsEdns0().Option = []dns.EDNS0{option}
	return q
}

// ask returns nil if there is no reply.
func ask(t *testing.T, s *Server, q *dns.Msg, from string, udp bool) *dns.Msg {
	t.Helper()
	packet, err := q.Pack()
	must.Do(t, err)
	if packet = s.respond(new(exchange), packet, nil, netip.MustParseAddr(from), udp); packet == nil {
		return nil
	}
	reply := new(dns.Msg)
	must.Do(t, reply.Unpack(packet))
	if reply.Id != q.Id || !reply.Response || reply.RecursionAvailable || len(q.Question) == 1 && !slices.Equal(reply.Question, q.Question) {
		t.Errorf("the reply does not match its query:\n%s", reply)
	}
	return reply
}

// zoneText returns a section in order, without its OPT record.
func zoneText(section []dns.RR) string {
	var lines []string
	for _, rr := range section {
		if rr.Header().Rrtype != dns.TypeOPT {
			lines = append(lines, strings.Join(strings.Fields(rr.String()), " "))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
