package doctor

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"atajo/internal/admin"
	"atajo/internal/sys/certs/certstest"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/resolver"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
	"atajo/internal/wire"
)

// expect takes the start of each finding, as "verdict: detail".
func expect(t *testing.T, findings []Finding, want ...string) {
	t.Helper()
	same := len(findings) == len(want)
	for i, f := range findings {
		same = same && strings.HasPrefix(fmt.Sprint(f.Verdict, ": ", f.Detail), want[i]) && (f.Fix != "") == (f.Verdict == Warning || f.Verdict == Failed)
	}
	if !same {
		t.Errorf("got %q\nwant %q", findings, want)
	}
}

func TestNodes(t *testing.T) {
	now := time.Now()
	three := func(change func(*wire.Vitals)) (nodes []node) {
		for _, name := range []string{"a", "b", "c"} {
			vitals := wire.Vitals{Disk: disk.Space{Free: 60 << 30, Total: 1 << 40}, Clock: now}
			nodes = append(nodes, node{name, vitals, now})
		}
		change(&nodes[0].vitals)
		return nodes
	}
	for _, c := range []struct {
		check  func([]node) []Finding
		change func(*wire.Vitals)
		want   []string
	}{
		{checkClocks, func(v *wire.Vitals) { v.Clock = now.Add(time.Second) }, []string{"ok"}},
		{checkClocks, func(v *wire.Vitals) { v.Clock = now.Add(3 * time.Second) }, []string{"warning: the clock of a is 3s ahead of"}},
		{checkClocks, func(v *wire.Vitals) { v.Clock = now.Add(-time.Hour) }, []string{"failed: the clock of a is 1h0m0s behind"}},
		{checkDisks, func(*wire.Vitals) {}, []string{"ok"}},
		{checkDisks, func(v *wire.Vitals) { v.Damage = "state: 7.sst" }, []string{"failed: a has a damaged file, in state: 7.sst"}},
		{checkDisks, func(v *wire.Vitals) { v.Disk.Free = 40 << 30 }, []string{"warning: a has 40960 of"}},
		{checkDisks, func(v *wire.Vitals) { v.Disk.Free = 200 << 20 }, []string{"failed: a has only 200 MiB"}},
		{checkLinkStore, func(*wire.Vitals) {}, nil},
		{checkLinkStore, func(v *wire.Vitals) { v.LinkStoreError = "denied" }, []string{"warning: a cannot use the link store: denied"}},
	} {
		expect(t, c.check(three(c.change)), c.want...)
	}
}

func TestEdges(t *testing.T) {
	busy := &wire.Clicks{PerMinute: 60_000, Spools: []wire.Backlog{{To: "core", Waiting: 2000}, {To: "archive", Waiting: 1e6}, {To: "kafka", Waiting: 1e6}}}
	expect(t, checkEdges(admin.Cluster{Edges: []admin.Edge{
		{Name: "a", State: admin.EdgeHeld}, {Name: "b", State: admin.EdgeStopped}, {Name: "b", Instance: "two", State: admin.EdgeLive, Clicks: busy},
	}}), "failed: edge a is ahead", "warning: edge b (two) has 1000000 clicks waiting for kafka")
	expect(t, checkEdges(admin.Cluster{}), "failed: no edge")
	expect(t, checkEdges(admin.Cluster{Edges: []admin.Edge{{Name: "a", State: admin.EdgeStopped}, {Name: "b", State: admin.EdgeLive}}}), "warning: edge a has been stopped")
	restored := admin.Cluster{Leader: "one", Cores: []admin.Core{{ID: "one"}}, Edges: []admin.Edge{{Name: "a", State: admin.EdgeHeld}}}
	expect(t, append(checkEdges(restored), new(Doctor).checkLag(t.Context(), restored)...), "failed: edge a is ahead", "skipped: held edges")
	expect(t, checkEdges(admin.Cluster{Revoked: []string{"a"}, Drained: []string{"b"}, Edges: []admin.Edge{
		{Name: "a", State: admin.EdgeLost}, {Name: "b", State: admin.EdgeLive},
	}}), "warning: edge a has a revoked token", "warning: edge b is drained")
}

func TestReach(t *testing.T) {
	d := Doctor{APIHost: "api.example"}
	probed := func(url string) *wire.Site { return &wire.Site{HealthURL: url} }
	for want, edge := range map[string]admin.Edge{
		"10.0.0.7:80 10.0.0.7:443":       {Ports: wire.Ports{HTTP: "10.0.0.7:80", HTTPS: "10.0.0.7:443"}},
		"api.example:80 api.example:443": {Ports: wire.Ports{HTTP: ":80", HTTPS: ":443"}},
		"192.0.2.1:81 192.0.2.1:8443":    {Ports: wire.Ports{HTTP: "10.0.0.7:81", HTTPS: "10.0.0.7:8443"}, Site: probed("http://192.0.2.1:81/.health")},
		"192.0.2.1:80 192.0.2.1:443":     {Ports: wire.Ports{HTTP: "10.0.0.7:8080", HTTPS: "10.0.0.7:8443"}, Site: probed("http://192.0.2.1/.health")},
		" ":                              {Ports: wire.Ports{HTTP: "127.0.0.1:80", HTTPS: "[::1]:443"}, Instance: "elsewhere.invalid 127.0.0.1:80"},
	} {
		if ports := d.reach(edge); ports.HTTP+" "+ports.HTTPS != want {
			t.Errorf("got %+v, want %s", ports, want)
		}
	}
}

func TestCertificates(t *testing.T) {
	for want, c := range map[string]struct {
		name string
		left time.Duration
	}{
		"ok": {"go.example", 9 * time.Hour}, "warning: the certificate of edge a": {"go.example", time.Minute},
		"failed: edge a has no good certificate for go.example: tls: failed to verify certificate: x509: certificate is valid for other.example": {"other.example", time.Hour},
		"failed: edge a has no good certificate for go.example: tls: failed to verify certificate: x509: certificate has expired":                {"go.example", -time.Minute},
	} {
		pair := certstest.Until(t, time.Now().Add(c.left), c.name)
		certificate, err := tls.LoadX509KeyPair(pair.Write(t))
		must.Do(t, err)
		listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
		must.Do(t, err)
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = conn.(*tls.Conn).Handshake(), conn.Close()
			}
		}()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		d := Doctor{APIHost: "127.0.0.1", roots: pair.Roots()}
		cluster := admin.Cluster{Edges: []admin.Edge{{Name: "a", State: admin.EdgeLive, Ports: wire.Ports{HTTPS: ":" + port}}}}
		expect(t, d.checkCertificates(t.Context(), cluster, []string{"go.example"}), want)
		must.Do(t, listener.Close())
	}
}

// nameServer is the resolver, the zone above and the responder at once. It refers
// whoever asks for NS records without recursion.
func nameServer(t *testing.T, zone string) (address string) {
	var records []dns.RR
	for line := range strings.Lines("example. NS ns.example.\nns.example. A 127.0.0.1\n" + zone) {
		record, err := dns.NewRR(line)
		must.Do(t, err)
		records = append(records, record)
	}
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply, q := new(dns.Msg).SetReply(query), query.Question[0]
		for _, record := range records {
			if h := record.Header(); h.Name == q.Name && h.Rrtype == q.Qtype {
				reply.Answer = append(reply.Answer, record)
			} else if q.Qtype == dns.TypeNS && h.Rrtype == dns.TypeA {
				reply.Extra = append(reply.Extra, record)
			}
		}
		if reply.RecursionAvailable, reply.Authoritative = true, len(reply.Answer) > 0; q.Qtype == dns.TypeNS && !query.RecursionDesired {
			reply.Answer, reply.Ns = nil, reply.Answer
		}
		_ = w.WriteMsg(reply)
	})
	port, err := rig.ReservePort()
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, port.Release()) })
	for _, network := range []string{"udp", "tcp"} {
		started := make(chan error, 2)
		server := &dns.Server{Addr: port.Addr, Net: network, Handler: handler, NotifyStartedFunc: func() { started <- nil }}
		go func() { started <- server.ListenAndServe() }()
		must.Do(t, <-started)
		t.Cleanup(func() { must.Do(t, server.ShutdownContext(context.Background())) })
	}
	return port.Addr
}

func doctorOf(t *testing.T, zone string) *Doctor {
	server := nameServer(t, zone)
	lookups, err := resolver.At(server)
	must.Do(t, err)
	d := &Doctor{Resolver: lookups}
	_, d.dnsPort, _ = net.SplitHostPort(server)
	return d
}

func TestDNS(t *testing.T) {
	const delegated, steered = "go.example. NS ns1.go.example.\nns1.go.example. A 127.0.0.1\n", "go.example. A 192.0.2.1\n"
	cluster := admin.Cluster{
		RespondersInUse: true,
		Responders:      []admin.Responder{{NameServers: []string{"ns1.go.example=127.0.0.1"}}},
		Edges:           []admin.Edge{{Site: &wire.Site{IPs: []netip.Addr{netip.MustParseAddr("192.0.2.1")}}}},
	}
	for zone, want := range map[string][]string{
		delegated + steered:                   {"ok: every domain is delegated to ns1.go.example"},
		steered:                               {"warning: go.example is not delegated"},
		delegated + "go.example. A 192.0.2.9": {"warning: go.example leads to 192.0.2.9"},
		delegated:                             {"failed: the name server ns1.go.example at 127.0.0.1", "failed: go.example has no address"},

		steered + "go.example. NS ns.old.example.":                              {"failed: example delegates go.example to ns.old.example"},
		steered + "go.example. NS ns1.go.example.\nns1.go.example. A 127.0.0.9": {"failed: example gives ns1.go.example the address 127.0.0.9"},
	} {
		expect(t, doctorOf(t, zone).checkDNS(t.Context(), cluster, []string{"go.example"}), want...)
	}
	d := doctorOf(t, steered)
	expect(t, d.checkDNS(t.Context(), admin.Cluster{}, []string{"go.example"}), "ok: every domain has an address")
	expect(t, d.checkDNS(t.Context(), admin.Cluster{RespondersInUse: true, Responders: []admin.Responder{{Name: "d", Lost: true}}}, []string{"go.example"}), "warning: responder d has gone silent")
	d = doctorOf(t, delegated)
	expect(t, d.checkDNS(t.Context(), admin.Cluster{RespondersInUse: true, Responders: []admin.Responder{{Name: "d", Lost: true}}}, []string{"go.example"}), "warning: responder d", "failed: go.example")
}
