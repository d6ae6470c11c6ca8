package front

import (
	"bufio"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"testing"
	"time"

	"atajo/edge/internal/view/viewtest"
	"atajo/edge/internal/visit"
	"atajo/internal/link"
	"atajo/internal/routing"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/proxy"
	"atajo/internal/testkit/must"
)

const (
	saleURL = "https://example.com/sale?ref=1#top"
	getSale = "GET /sale HTTP/1.1\r\nHost: s.example\r\n\r\n"
	// slowSale is the same visit in a form that the fast path leaves to net/http.
	slowSale = "GET /sale HTTP/1.1\r\nHost: s.example\r\nContent-Length: 0\r\n\r\n"
)

func discard() *slog.Logger { return slog.New(slog.DiscardHandler) }

func testLinks(tb testing.TB) *viewtest.Links {
	links := viewtest.New(tb)
	links.Put(1, link.Record{Alias: []byte("sale"), URL: []byte(saleURL)})
	links.Put(2, link.Record{Alias: []byte("메뉴"), Status: 301, URL: []byte("tel:2")})
	links.Put(3, link.Record{Domain: 2, Alias: []byte("sale"), URL: []byte("tel:3")})
	rules := routing.Routing{Rules: []routing.Rule{{Systems: []string{"ios"}, URL: "tel:ios"}, {Languages: []string{"ja"}, URL: "tel:ja"}}}
	for i := range 10 {
		rules.Split = append(rules.Split, routing.Variant{URL: fmt.Sprint("tel:variant", i), Weight: 1})
	}
	stored, err := json.Marshal(rules)
	must.Do(tb, err)
	links.Put(4, link.Record{Alias: []byte("routed"), Routing: stored, URL: []byte("tel:4")})
	return links
}

func loopbackProxy(tb testing.TB) proxy.Trusted {
	trusted, err := proxy.Parse([]string{"127.0.0.0/8"})
	must.Do(tb, err)
	return trusted
}

// newServer trusts loopback as a proxy, and counts visits against a limit that no test reaches.
// It marks the answer to a click, so that the two paths must also agree on those.
func newServer(tb testing.TB, links visit.Links) *Server {
	mark := func(v *visit.Visit) {
		v.Answer.Header = append(hex.AppendEncode(append(v.Answer.Header, "Click: x"...), v.Referrer), "\r\n"...)
	}
	dashboard := link.Domain{Name: "d.example", BaseURL: "https://d.example"}
	return NewServer(visit.NewDecider(links, visit.Config{Limit: math.MaxInt32, Count: mark, Dashboard: dashboard}), loopbackProxy(tb), discard())
}

// run serves until stop, which returns once the server has drained.
func run(tb testing.TB, links visit.Links, listener net.Listener) (stop func()) {
	return serve(tb, newServer(tb, links), listener)
}

func serve(tb testing.TB, s *Server, listener net.Listener) (stop func()) {
	return serveOn(tb, s, Ports{Plain: listener})
}

func serveOn(tb testing.TB, s *Server, ports Ports) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(tb.Context()))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := s.Serve(ctx, ports); err != nil {
			tb.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	tb.Cleanup(stop)
	return stop
}

type client struct {
	net.Conn
	tb testing.TB
	in *bufio.Reader
}

func newClient(tb testing.TB, conn net.Conn, err error) *client {
	must.Do(tb, err)
	tb.Cleanup(func() { _ = conn.Close() })
	must.Do(tb, conn.SetDeadline(time.Now().Add(2*proxy.IdleTimeout)))
	return &client{Conn: conn, tb: tb, in: bufio.NewReader(conn)}
}

// overTCP starts a server and connects to it.
func overTCP(tb testing.TB, links visit.Links) *client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Do(tb, err)
	run(tb, links, listener)
	conn, err := net.Dial("tcp", listener.Addr().String())
	return newClient(tb, conn, err)
}

// overPipe does so in memory, where synctest's clock runs and each write is one read.
func overPipe(tb testing.TB, links visit.Links) (c *client, stop func()) {
	queue := listen.NewQueue()
	stop = run(tb, links, queue)
	conn, err := queue.Dial(tb.Context())
	return newClient(tb, conn, err), stop
}

func (c *client) send(text string) {
	c.tb.Helper()
	_, err := io.WriteString(c, text)
	must.Do(c.tb, err)
}

// expect also reports whether the server said that it closes the connection.
func (c *client) expect(method string, status int, location string) (closes bool) {
	c.tb.Helper()
	r, err := http.ReadResponse(c.in, &http.Request{Method: method})
	must.Do(c.tb, err)
	_, err = io.Copy(io.Discard, r.Body)
	must.Do(c.tb, errors.Join(err, r.Body.Close()))
	if r.StatusCode != status || r.Header.Get("Location") != location {
		c.tb.Fatalf("got %d %v, want %d %q", r.StatusCode, r.Header, status, location)
	}
	return r.Close
}

func (c *client) expectSale() (closes bool) {
	c.tb.Helper()
	return c.expect(http.MethodGet, http.StatusFound, saleURL)
}

func (c *client) expectEnd() {
	c.tb.Helper()
	if rest, err := io.ReadAll(c.in); err != nil || len(rest) > 0 {
		c.tb.Fatalf("got %q, %v; want the end", rest, err)
	}
}
