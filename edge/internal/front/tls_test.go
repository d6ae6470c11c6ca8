package front

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"atajo/internal/sys/certs"
	"atajo/internal/sys/certs/certstest"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/proxy"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// secured is a server on TLS and QUIC, and how to reach it.
type secured struct {
	*Server
	t         testing.TB
	addr, udp string
	pair      certstest.Pair
	stop      func()
}

func overTLS(t *testing.T) *secured {
	return secure(t, newServer(t, testLinks(t)), certstest.New(t, "s.example"))
}

// withoutLoops keeps a listener on the portable path.
func withoutLoops(ports *Ports) { ports.TLS = struct{ net.Listener }{ports.TLS} }

func onBothPaths(t *testing.T, test func(*testing.T, *secured)) {
	for name, change := range map[string]func(*Ports){"loops": func(*Ports) {}, "goroutines": withoutLoops} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, secure(t, newServer(t, testLinks(t)), certstest.New(t, "s.example", "d.example"), change))
		})
	}
}

// secure gives every server the same ticket key, as the core does.
func secure(t testing.TB, server *Server, pair certstest.Pair, changes ...func(*Ports)) *secured {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Do(t, err)
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	must.Do(t, err)
	config := certs.ServerConfig(func(*tls.ClientHelloInfo) *tls.Certificate { return &pair.Certificate })
	config.SetSessionTicketKeys([][32]byte{{1}})
	ports := Ports{TLS: server.trusted.Listen(listener), QUIC: udp, Config: config, Diversion: Diversion{
		Host: "d.example", Config: func(*tls.ClientHelloInfo) (*tls.Config, error) { return config, nil },
		Serve: func(_ context.Context, conn *tls.Conn) {
			_, _ = io.WriteString(conn, "dashboard")
			_ = conn.Close()
		},
	}}
	for _, change := range changes {
		change(&ports)
	}
	stop := serveOn(t, server, ports)
	return &secured{server, t, listener.Addr().String(), udp.LocalAddr().String(), pair, stop}
}

func (s *secured) config() *tls.Config {
	return &tls.Config{ServerName: "s.example", RootCAs: s.pair.Roots()}
}

func (s *secured) awaitOpen(want int64) {
	s.t.Helper()
	must.Do(s.t, rig.Until(func() error {
		if got := s.Open(); got != want {
			return fmt.Errorf("%d connections are counted, want %d", got, want)
		}
		return nil
	}))
}

func TestFastPathOverTLS(t *testing.T) { onBothPaths(t, testFastPathOverTLS) }

func testFastPathOverTLS(t *testing.T, s *secured) {
	conn, err := tls.Dial("tcp", s.addr, s.config())
	c := newClient(t, conn, err)
	for slow, request := range []string{getSale, slowSale} {
		c.send(request)
		if c.expectSale(); s.Slow() != uint64(slow) {
			t.Error("want the fast path, and then net/http")
		}
	}
	c.send(getSale)
	c.expectSale()
	s.awaitOpen(1)
	must.Do(t, c.Close())
	s.awaitOpen(0)
}

func TestHTTP2(t *testing.T) { onBothPaths(t, testHTTP2) }

func testHTTP2(t *testing.T, s *secured) {
	transport := &http.Transport{TLSClientConfig: s.config(), ForceAttemptHTTP2: true}
	for path, want := range map[string]string{"/sale": "HTTP/2.0 302 " + saleURL, "/absent": "HTTP/2.0 404 "} {
		request, err := http.NewRequest(http.MethodGet, "https://"+s.addr+path, nil)
		must.Do(t, err)
		r, err := transport.RoundTrip(request)
		must.Do(t, err)
		_, err = io.Copy(io.Discard, r.Body)
		must.Do(t, err)
		must.Do(t, r.Body.Close())
		if got := fmt.Sprint(r.Proto, " ", r.StatusCode, " ", r.Header.Get("Location")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	s.awaitOpen(1)
	must.Do(t, rig.Until(func() error {
		// The client may not yet take the connection for idle.
		if transport.CloseIdleConnections(); s.open.Load() != 0 {
			return fmt.Errorf("%d connections are counted", s.open.Load())
		}
		return nil
	}))
}

func TestFailedConnectionsAreNotCounted(t *testing.T) { onBothPaths(t, testFailedConnections) }

func testFailedConnections(t *testing.T, s *secured) {
	handshake := func(works bool, change func(*tls.Config)) func(net.Conn) {
		return func(conn net.Conn) {
			config := s.config()
			change(config)
			if err := tls.Client(conn, config).Handshake(); (err == nil) != works {
				t.Errorf("the handshake gave %v", err)
			}
		}
	}
	for name, attempt := range map[string]func(net.Conn){
		"silence": func(net.Conn) { s.awaitOpen(1) },
		"half a hello": func(conn net.Conn) {
			_, _ = io.WriteString(conn, "\x16\x03\x01\x01")
			s.awaitOpen(1)
		},
		"an endless hello": func(conn net.Conn) {
			record := "\x16\x03\x01\x20\x00" + "\x01\x00\xf0\x00" + strings.Repeat("a", 0x2000-4)
			_, _ = io.WriteString(conn, record+record)
			_ = conn.SetDeadline(time.Now().Add(listen.HeadTimeout - time.Second))
			if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Error("the server waits for the rest")
			}
		},
		"plain HTTP":     func(conn net.Conn) { _, _ = io.WriteString(conn, getSale) },
		"TLS 1.1":        handshake(false, func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS10, tls.VersionTLS11 }),
		"another name":   handshake(false, func(c *tls.Config) { c.ServerName = "other.example" }),
		"no h2 preface":  handshake(true, func(c *tls.Config) { c.NextProtos = []string{"h2"} }),
		"no shared ALPN": handshake(false, func(c *tls.Config) { c.NextProtos = []string{"imap"} }),
	} {
		t.Log(name)
		conn, err := net.Dial("tcp", s.addr)
		c := newClient(t, conn, err)
		attempt(c)
		must.Do(t, c.Close())
		s.awaitOpen(0)
	}
}

func (s *secured) dial() *client {
	conn, err := tls.Dial("tcp", s.addr, s.config())
	return newClient(s.t, conn, err)
}

func TestHTTP3IsAnnouncedOnTheVisitorsPort(t *testing.T) {
	s := overTLS(t)
	for host, port := range map[string]string{"s.example": "443", "s.example:8443": "8443", "s.example:": "443", "[::1]": "443", "[::1]:1": "1", "s.example:x": "443"} {
		for _, request := range []string{getSale, slowSale} {
			c := s.dial()
			c.send(strings.Replace(request, "s.example", host, 1))
			r, err := http.ReadResponse(c.in, nil)
			must.Do(t, err)
			must.Do(t, r.Body.Close())
			if got := r.Header.Get("Alt-Svc"); got != `h3=":`+port+`"; ma=2592000` {
				t.Errorf("%s was told %q", host, got)
			}
		}
	}
}

func TestACrowdedEdgeKeepsOnlyProxiesConnections(t *testing.T) {
	for _, trusted := range []bool{true, false} {
		server := newServer(t, testLinks(t))
		if server.open.Add(crowd); !trusted {
			server.trusted = proxy.Trusted{}
		}
		s := secure(t, server, certstest.New(t, "s.example"))
		for _, request := range []string{getSale, slowSale} {
			c := s.dial()
			if c.send(request); c.expectSale() == trusted {
				t.Errorf("trusted: %t, and closed: %[1]t", trusted)
			}
		}
	}
}

func TestAFloodOfHandshakesWaitsOrIsRefusedWhileOpenConnectionsAreServed(t *testing.T) {
	onBothPaths(t, testFlood)
}

func testFlood(t *testing.T, s *secured) {
	// With the PROXY protocol a handshake is made in a goroutine, whatever has accepted it.
	shake := func() error {
		conn, err := net.Dial("tcp", s.addr)
		if err != nil {
			return err
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "PROXY TCP4 203.0.113.9 192.0.2.1 1 443\r\n")
		return tls.Client(conn, s.config()).Handshake()
	}
	open, h3 := s.dial(), s.connect(t, s.config())
	h3.expectSale(t)
	held := make([]turn, cap(s.turns.taken))
	for i := range held {
		must.Do(t, held[i].take(t.Context(), s.turns))
	}
	waited := make(chan error)
	go func() { waited <- shake() }()
	must.Do(t, rig.Until(func() error { return want("waiting handshakes", s.turns.waiting.Load(), 1) }))

	others := int64(len(held)) * waitingPerTurn
	s.turns.waiting.Add(others)
	if shake() == nil {
		t.Error("a handshake over TCP was not refused")
	}
	if _, err := s.dialQUIC(t, nil, s.config()); err == nil {
		t.Error("a handshake over QUIC was not refused")
	}
	open.send(getSale)
	open.expectSale()
	h3.expectSale(t)

	s.turns.waiting.Add(-others)
	for i := range held {
		held[i].end()
	}
	must.Do(t, <-waited)
}

func want[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}

func TestLargeHeadsOfHTTP2AndHTTP3ComeFromTheBudget(t *testing.T) {
	s := overTLS(t)
	h2 := &http.Transport{TLSClientConfig: s.config(), ForceAttemptHTTP2: true}
	defer h2.CloseIdleConnections()
	for _, transport := range []http.RoundTripper{h2, s.connect(t, s.config())} {
		get := func(cookie int) error {
			request, _ := http.NewRequest(http.MethodGet, "https://"+s.addr+"/sale", nil)
			request.Header.Set("Cookie", strings.Repeat("c", cookie))
			r, err := transport.RoundTrip(request)
			if err == nil {
				err = errors.Join(r.Body.Close(), want("status", r.StatusCode, http.StatusFound))
			}
			return err
		}
		must.Do(t, get(40<<10))
		must.Do(t, rig.Until(func() error { return want("budget in use", s.budget.used.Load(), 0) }))
		s.budget.used.Add(sharedBytes)
		must.Do(t, get(1<<10))
		if get(40<<10) == nil {
			t.Errorf("%T: a large head was read with the budget used up", transport)
		}
		s.budget.used.Add(-sharedBytes)
	}
}

// inPieces sends a few bytes at a time, so that the server runs dry at every stage.
type inPieces struct{ net.Conn }

func (c inPieces) Write(b []byte) (int, error) {
	for piece := range slices.Chunk(b, 7) {
		if _, err := c.Conn.Write(piece); err != nil {
			return 0, err
		}
		runtime.Gosched()
	}
	return len(b), nil
}

func TestEveryWayOfSendingOverTLS(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *secured) {
		dial := func(first string, change func(*tls.Config), wrap func(net.Conn) net.Conn) (*client, *tls.Conn) {
			plain, err := net.Dial("tcp", s.addr)
			newClient(t, plain, err).send(first)
			config := s.config()
			change(config)
			conn := tls.Client(wrap(plain), config)
			return newClient(t, conn, nil), conn
		}
		same, whole := func(*tls.Config) {}, func(conn net.Conn) net.Conn { return conn }
		for _, first := range []string{"", "PROXY TCP4 203.0.113.9 192.0.2.1 1 443\r\n"} {
			for _, change := range []func(*tls.Config){same, func(c *tls.Config) { c.MaxVersion = tls.VersionTLS12 }} {
				c, _ := dial(first, change, func(conn net.Conn) net.Conn { return inPieces{conn} })
				c.send(getSale)
				c.expectSale()
				c.send("GET /absent HTTP/1.1\r\nHost: s.example\r\n\r\n" + getSale)
				c.expect(http.MethodGet, http.StatusNotFound, "")
				c.expectSale()
				must.Do(t, c.Close())
			}
		}

		// These are more than one read takes.
		const many = 5_000
		c, conn := dial("", same, whole)
		sent := make(chan error)
		go func() {
			_, err := io.WriteString(c, strings.Repeat(getSale, many))
			sent <- errors.Join(err, conn.CloseWrite())
		}()
		for range many {
			c.expectSale()
		}
		must.Do(t, <-sent)
		c.expectEnd()

		c, _ = dial("", same, whole)
		c.send(strings.Replace(getSale, "\r\n\r\n", "\r\nConnection: close\r\n\r\n", 1))
		c.expectSale()
		c.expectEnd()

		c, _ = dial("", func(c *tls.Config) { c.ServerName = "d.example" }, whole)
		got, err := io.ReadAll(c)
		must.Do(t, errors.Join(err, want("a diverted connection", string(got), "dashboard")))
		s.awaitOpen(0)

		dial("\x16\x03\x01\x01", same, whole)
		s.awaitOpen(1)
		s.stop()
		must.Do(t, want("connections after a stop in a handshake", s.Open(), 0))
	})
}
