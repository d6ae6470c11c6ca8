package front

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"golang.org/x/sync/errgroup"

	"atajo/edge/internal/visit"
	"atajo/internal/link"
	"atajo/internal/sys/certs/certstest"
	"atajo/internal/sys/listen"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
	"atajo/internal/wire"
)

type h3Client struct {
	*http3.ClientConn
	quic *quic.Conn
}

// dialQUIC returns as soon as a request can be sent, which with a ticket is before the handshake.
func (s *secured) dialQUIC(t testing.TB, socket net.PacketConn, config *tls.Config) (*h3Client, error) {
	if socket == nil {
		socket = newSocket(t)
	}
	to, err := net.ResolveUDPAddr("udp", s.udp)
	must.Do(t, err)
	config.NextProtos = []string{http3.NextProtoH3}
	conn, err := quic.DialEarly(t.Context(), socket, to, config, &quic.Config{HandshakeIdleTimeout: rig.Patience, MaxIdleTimeout: time.Hour})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = conn.CloseWithError(0, "") })
	return &h3Client{(&http3.Transport{DisableCompression: true}).NewClientConn(conn), conn}, nil
}

func (s *secured) connect(t testing.TB, config *tls.Config) *h3Client {
	c, err := s.dialQUIC(t, nil, config)
	must.Do(t, err)
	return c
}

func newSocket(t testing.TB) net.PacketConn {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	must.Do(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

// send returns the function that waits for the answer.
func (c *h3Client) send(t testing.TB, method, path string) (answer func() *http.Response) {
	request, err := http.NewRequest(method, "https://s.example"+path, nil)
	must.Do(t, err)
	request.Header.Set("User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0")
	stream, err := c.OpenRequestStream(t.Context())
	must.Do(t, err)
	must.Do(t, errors.Join(stream.SetDeadline(time.Now().Add(rig.Patience)), stream.SendRequestHeader(request), stream.Close()))
	return func() *http.Response {
		r, err := stream.ReadResponse()
		must.Do(t, err)
		return r
	}
}

func (c *h3Client) expectSale(t testing.TB) {
	t.Helper()
	r := c.send(t, http.MethodGet, "/sale")()
	must.Do(t, errors.Join(want("location", r.Header.Get("Location"), saleURL), r.Body.Close()))
}

// oneWay is a visitor's socket that stops sending once the server's first packet has been read, so
// whatever the visitor gets has taken one round trip. Nothing is read before hear.
type oneWay struct {
	net.PacketConn
	hearing chan struct{}

	mu    sync.Mutex
	heard bool
	open  bool
	sent  [][]byte
}

func newOneWay(t testing.TB) (socket *oneWay, hear func()) {
	socket = &oneWay{PacketConn: newSocket(t), hearing: make(chan struct{})}
	hear = sync.OnceFunc(func() { close(socket.hearing) })
	t.Cleanup(hear)
	return socket, hear
}

func (s *oneWay) ReadFrom(b []byte) (int, net.Addr, error) {
	<-s.hearing
	n, from, err := s.PacketConn.ReadFrom(b)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = true
	return n, from, err
}

func (s *oneWay) WriteTo(b []byte, to net.Addr) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.heard {
		s.sent = append(s.sent, bytes.Clone(b))
	} else if !s.open {
		return len(b), nil
	}
	return s.PacketConn.WriteTo(b, to)
}

// reopen lets the handshake end, and returns the first flight.
func (s *oneWay) reopen() [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = true
	return slices.Clone(s.sent)
}

func TestTheHandshakeFitsTheFirstFlight(t *testing.T) {
	// A server may send three times what an unproven address has. Public CAs' chains have up to 4 KiB.
	pair := certstest.New(t, "s.example")
	for leaf := pair.Certificate.Certificate[0]; len(leaf)*len(pair.Certificate.Certificate) < 4<<10; {
		pair.Certificate.Certificate = append(pair.Certificate.Certificate, leaf)
	}
	s := secure(t, newServer(t, testLinks(t)), pair)
	socket, hear := newOneWay(t)
	go func() {
		_ = rig.Until(func() error { // the hello takes two packets
			socket.mu.Lock()
			defer socket.mu.Unlock()
			return want("two packets are sent", len(socket.sent) >= 2, true)
		})
		hear()
	}()
	c, err := s.dialQUIC(t, socket, s.config())
	must.Do(t, err)
	must.Do(t, want("key exchange", c.quic.ConnectionState().TLS.CurveID, tls.X25519MLKEM768))
}

// counted is a server that counts clicks, and the visits that it asks the core for.
type counted struct {
	*secured
	clicks, asked atomic.Int64
}

func newCounted(t *testing.T, pair certstest.Pair) *counted {
	c, links := new(counted), testLinks(t)
	links.Put(5, link.Record{Alias: []byte("limited"), MaxVisits: 5})
	decider := visit.NewDecider(links, visit.Config{
		Count: func(*visit.Visit) { c.clicks.Add(1) },
		TakeVisits: func(wire.Visits) (wire.Grants, error) {
			c.asked.Add(1)
			return wire.Grants{}, errors.New("no core")
		},
	})
	c.secured = secure(t, NewServer(decider, loopbackProxy(t), discard()), pair)
	return c
}

func TestAnEarlyRequestIsAnsweredAtOnceByAnotherEdgeAndItsReplayChangesNothing(t *testing.T) {
	pair := certstest.New(t, "s.example")
	first, second, third := newCounted(t, pair), newCounted(t, pair), newCounted(t, pair)
	config := first.config()
	config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	first.connect(t, config).expectSale(t)
	must.Do(t, rig.Until(func() error {
		_, kept := config.ClientSessionCache.Get("s.example")
		return want("a ticket has come", kept, true)
	}))

	socket, hear := newOneWay(t)
	c, err := second.dialQUIC(t, socket, config)
	must.Do(t, err)
	limited, sale := c.send(t, http.MethodGet, "/limited"), c.send(t, http.MethodGet, "/sale")
	must.Do(t, rig.Until(func() error { return want("early answers", second.Early(), 1) }))
	hear()
	r := sale()
	must.Do(t, errors.Join(want("location", r.Header.Get("Location"), saleURL), r.Body.Close()))
	must.Do(t, errors.Join(want("clicks before the handshake", second.clicks.Load(), 0), want("visits taken before it", second.asked.Load(), 0)))

	flight := socket.reopen()
	r = limited()
	must.Do(t, errors.Join(want("status", r.StatusCode, http.StatusServiceUnavailable), r.Body.Close()))
	must.Do(t, rig.Until(func() error { return want("clicks", second.clicks.Load(), 1) }))
	must.Do(t, want("the core was asked", second.asked.Load() > 0, true))

	// An edge that has forgotten the connection is like one that never knew it.
	to, err := net.ResolveUDPAddr("udp", third.udp)
	must.Do(t, err)
	replayer := newSocket(t)
	for _, packet := range flight {
		_, err := replayer.WriteTo(packet, to)
		must.Do(t, err)
	}
	must.Do(t, rig.Until(func() error { return want("answers to the replay", third.Early(), 1) }))
	third.stop()
	must.Do(t, errors.Join(want("replayed clicks", third.clicks.Load(), 0), want("replayed visits", third.asked.Load(), 0)))
}

func TestHTTP3ConnectionsAreCountedAndEnded(t *testing.T) {
	s := overTLS(t)
	left, crowdedOut, stopped := s.connect(t, s.config()), s.connect(t, s.config()), s.connect(t, s.config())
	stopped.expectSale(t)
	must.Do(t, want("requests off the fast path", s.Slow(), 0))
	s.awaitOpen(3)
	must.Do(t, left.quic.CloseWithError(0, ""))
	s.awaitOpen(2)

	s.open.Add(crowd)
	crowdedOut.send(t, http.MethodGet, "/sale")
	<-crowdedOut.quic.Context().Done()
	s.open.Add(-crowd)
	s.awaitOpen(1)

	s.stop()
	<-stopped.quic.Context().Done()
	s.awaitOpen(0)
}

func TestHeadsThatTogetherFillTheWindowAreAllAnswered(t *testing.T) {
	s := overTLS(t)
	c := s.connect(t, s.config())
	var requests errgroup.Group
	for range maxStreams {
		requests.Go(func() error {
			request, _ := http.NewRequest(http.MethodGet, "https://s.example/sale", nil)
			request.Header.Set("Cookie", strings.Repeat("X", 3000)) // which QPACK cannot shorten
			r, err := c.RoundTrip(request)
			if err != nil {
				return err
			}
			return errors.Join(want("location", r.Header.Get("Location"), saleURL), r.Body.Close())
		})
	}
	must.Do(t, requests.Wait())
}

func TestAFormThatIsAwaitedOverHTTP3ComesFromTheBudget(t *testing.T) {
	s := overTLS(t)
	c := s.connect(t, s.config())
	begin := func() *http3.RequestStream {
		request, _ := http.NewRequest(http.MethodPost, "https://s.example/sale", nil)
		stream, err := c.OpenRequestStream(t.Context())
		must.Do(t, err)
		must.Do(t, errors.Join(stream.SetDeadline(time.Now().Add(rig.Patience)), stream.SendRequestHeader(request)))
		return stream
	}
	stream := begin()
	must.Do(t, rig.Until(func() error { return want("charged", s.budget.used.Load() >= listen.MaxHead-allowance, true) }))
	must.Do(t, stream.Close())
	whole, err := stream.ReadResponse()
	must.Do(t, err)
	must.Do(t, rig.Until(func() error { return want("budget in use", s.budget.used.Load(), 0) }))

	s.budget.used.Add(sharedBytes)
	stalled, err := begin().ReadResponse()
	must.Do(t, err)
	must.Do(t, want("status of a stalled form", stalled.StatusCode, http.StatusBadRequest))
	must.Do(t, rig.Until(func() error { // on a busy machine, one may not be prompt
		r := c.send(t, http.MethodPost, "/sale")()
		return errors.Join(want("status of a prompt form", r.StatusCode, whole.StatusCode), r.Body.Close())
	}))
}

func TestForgedAddressesCannotCrowdALargeEdge(t *testing.T) {
	q := &quicServer{Server: newServer(t, testLinks(t))}
	q.turns = &turns{taken: make(chan struct{}, 256)}
	for !q.wantsProof(nil) {
		_, err := q.admitConn(t.Context(), nil)
		must.Do(t, err)
	}
	must.Do(t, want("crowded", q.crowded(), false))
}

func TestTheDashboardsHostIsNotServedOverQUIC(t *testing.T) {
	s := secure(t, newServer(t, testLinks(t)), certstest.New(t, "s.example", "d.example"))
	config := s.config()
	config.ServerName = "d.example"
	if _, err := s.dialQUIC(t, nil, config); err == nil {
		t.Fatal("the handshake succeeded")
	}
	s.awaitOpen(0)
}
