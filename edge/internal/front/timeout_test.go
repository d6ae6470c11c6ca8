package front

import (
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"atajo/internal/sys/listen"
	"atajo/internal/sys/proxy"
	"atajo/internal/testkit/must"
)

// These tests run on synctest's clock, so their durations are exact and take no time.

func TestTimeouts(t *testing.T) {
	links := testLinks(t)
	dribble := func(c *client) {
		c.send("GET /sale HTTP/1.1\r\n")
		for range 3 {
			<-time.After(3 * time.Second)
			c.send("A: b\r\n")
		}
	}
	visit := func(request string) func(*client) {
		return func(c *client) {
			c.send(request)
			c.expectSale()
		}
	}
	for name, row := range map[string]struct {
		steps []func(*client)
		want  time.Duration
	}{
		"silence":                {nil, listen.HeadTimeout},
		"slow head":              {[]func(*client){dribble}, listen.HeadTimeout},
		"slow second head":       {[]func(*client){visit(getSale), dribble}, listen.HeadTimeout},
		"slow head in net/http":  {[]func(*client){visit(slowSale), dribble}, listen.HeadTimeout},
		"idle on the fast path":  {[]func(*client){visit(getSale)}, listen.IdleTimeout},
		"idle after a hand-over": {[]func(*client){visit(slowSale)}, proxy.IdleTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, _ := overPipe(t, links)
				start := time.Now()
				for _, step := range row.steps {
					step(c)
				}
				if _, err := io.ReadAll(c.in); err != nil || time.Since(start) != row.want {
					t.Fatalf("ended after %v with %v, want %v", time.Since(start), err, row.want)
				}
			})
		})
	}
}

// fromLoopback is a connection that seems to come from the proxy of newServer.
type fromLoopback struct{ net.Conn }

func (fromLoopback) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func TestOnlyATrustedProxyMayIdleForTenMinutes(t *testing.T) {
	links := testLinks(t)
	for _, request := range []string{getSale, slowSale} {
		for trusted, want := range map[string]time.Duration{"127.0.0.1": 620 * time.Second, "": time.Minute} {
			synctest.Test(t, func(t *testing.T) {
				s, queue := newServer(t, links), listen.NewQueue()
				s.trusted, _ = proxy.Parse(strings.Fields(trusted))
				serve(t, s, queue)
				near, far := net.Pipe()
				must.Do(t, queue.Offer(t.Context(), fromLoopback{far}))
				c, start := newClient(t, near, nil), time.Now()
				c.send(request)
				c.expectSale()
				if c.expectEnd(); time.Since(start) != want {
					t.Errorf("trusting %q, %q ended after %v", trusted, request, time.Since(start))
				}
			})
		}
	}
}

func TestDrainAnswersRequestsOnTheirWay(t *testing.T) {
	links := testLinks(t)
	for name, requests := range map[string][2]string{
		"fast path":   {getSale, getSale},
		"handed over": {getSale, slowSale},
		"net/http":    {slowSale, slowSale},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, stop := overPipe(t, links)
				c.send(requests[0])
				c.expectSale()
				go stop()
				synctest.Wait()
				c.send(requests[1])
				c.expectSale()
				c.expectEnd()
			})
		})
	}
}

func TestDrainLetsAWaitingMissFinish(t *testing.T) {
	for _, version := range []string{"1.1", "1.0"} {
		links := testLinks(t)
		links.OnCatchUp = func() { <-time.After(time.Second) }
		synctest.Test(t, func(t *testing.T) {
			c, stop := overPipe(t, links)
			c.send("GET /SALE HTTP/" + version + "\r\nHost: s.example\r\n\r\n")
			synctest.Wait()
			go stop()
			c.expectSale()
			c.expectEnd()
		})
	}
}

func TestDrainDoesNotWaitForAVisitorWhoDoesNotRead(t *testing.T) {
	links := testLinks(t)
	for _, sendsFirst := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			c, stop := overPipe(t, links)
			start := time.Now()
			if sendsFirst {
				c.send(getSale)
			}
			synctest.Wait()
			go stop()
			synctest.Wait()
			if !sendsFirst {
				c.send(getSale)
			}
			if stop(); time.Since(start) > listen.HeadTimeout {
				t.Fatalf("the drain took %v", time.Since(start))
			}
		})
	}
}

func TestHTTP2MustBeginARequestInTime(t *testing.T) {
	links := testLinks(t)
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, links)
		serveOn(t, s, Ports{Plain: listen.NewQueue()})
		near, far := net.Pipe()
		s.pass(t.Context(), s.http2, far, []byte(http2Preface+"\x00\x00\x00\x04\x00\x00\x00\x00\x00"))
		start := time.Now()
		if _, err := io.ReadAll(near); err != nil || time.Since(start) != listen.HeadTimeout {
			t.Fatalf("ended after %v with %v", time.Since(start), err)
		}
	})
}
