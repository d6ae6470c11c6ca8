package dnstest

import (
	"crypto/tls"
	"net"
	"net/http"
	"testing"

	"github.com/miekg/dns"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"atajo/internal/admin"
	"atajo/internal/sys/certs/certstest"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func reserve(t *testing.T) string {
	port, err := rig.ReservePort()
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, port.Release()) })
	return port.Addr
}

func TestServeAnnouncesHTTP3OnlyWhereBrowsersCanUseIt(t *testing.T) {
	t.Parallel()
	const noRecord, destination = "NOERROR", "https://example.com/page"
	for name, c := range map[string]struct {
		flags  []string
		record string
		http3  bool
	}{
		"by default":  {[]string{"--base-url", "https://s.example"}, `1 . alpn="h3" ipv4hint="127.0.0.1"`, true},
		"turned off":  {[]string{"--base-url", "https://s.example", "--no-http3"}, noRecord, false},
		"an http URL": {[]string{"--base-url", "http://s.example"}, noRecord, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pair := certstest.New(t, "s.example")
			certFile, keyFile := pair.Write(t)
			secure, responder, api := reserve(t), reserve(t), rig.Admin{Addr: reserve(t), Key: rig.AdminKey}
			p, err := atajo.Command("serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--api-listen", api.Addr, "--dns-listen", responder,
				"--tls-listen", secure, "--tls-cert", certFile, "--tls-key", keyFile).WithArgs(c.flags...).WithEnv("ATAJO_ADMIN_KEY=" + api.Key).Start()
			must.Do(t, err)
			defer func() { must.Do(t, p.Stop()) }()

			// The address shows that the responder knows the edge, so a missing record is no mere delay.
			must.Do(t, p.Await(answers("tcp", responder, "s.example", dns.TypeA, "", "127.0.0.1")))
			must.Do(t, p.Await(answers("tcp", responder, "s.example", dns.TypeHTTPS, "", c.record)))

			must.Do(t, p.Await(api.Ready))
			asked := admin.NewLink{CustomAlias: "sale"}
			asked.LongURL = destination
			_, err = api.Create(asked)
			must.Do(t, err)
			config := &tls.Config{ServerName: "s.example", RootCAs: pair.Roots()}
			visit := func(over http.RoundTripper) (reply rig.Reply) {
				must.Do(t, p.Await(func() error {
					request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+secure+"/sale", nil)
					must.Do(t, err)
					request.Host = "s.example"
					response, err := over.RoundTrip(request)
					if err != nil {
						return err
					}
					defer response.Body.Close()
					reply = rig.Reply{Status: response.StatusCode, Header: response.Header}
					return reply.RedirectsTo(destination)
				}))
				return reply
			}
			var altSvc string
			if c.http3 {
				overQUIC := &http3.Transport{TLSClientConfig: config, QUICConfig: &quic.Config{HandshakeIdleTimeout: rig.Patience}}
				defer overQUIC.Close()
				visit(overQUIC)
				altSvc = `h3=":443"; ma=2592000` // the port that the visitor has named
			} else {
				free, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", secure)
				must.Do(t, err) // or the server has opened the port
				must.Do(t, free.Close())
			}
			if got := visit(&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).Header.Get("Alt-Svc"); got != altSvc {
				t.Errorf("Alt-Svc is %q, want %q", got, altSvc)
			}
		})
	}
}
