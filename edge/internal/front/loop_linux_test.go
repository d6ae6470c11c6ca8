package front

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"atajo/edge/internal/visit"
	"atajo/internal/link"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/proxy"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// sharing starts a server, and returns a way to connect to it.
func sharing(t *testing.T, s *Server) (connect func() *client, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Do(t, err)
	return func() *client {
		conn, err := net.Dial("tcp", listener.Addr().String())
		return newClient(t, conn, err)
	}, serve(t, s, loopbackProxy(t).Listen(listener))
}

func TestAWaitingMissHoldsUpNoOtherConnection(t *testing.T) {
	links, waiting, release := testLinks(t), make(chan struct{}), make(chan struct{})
	links.OnCatchUp = func() { waiting <- struct{}{}; <-release }
	connect, _ := sharing(t, newServer(t, links))
	var slow []*client
	for range 64 { // more than there are loops
		slow = append(slow, connect())
		slow[len(slow)-1].send(getSale + strings.Replace(getSale, "sale", "none", 1) + getSale)
		<-waiting
	}
	other := connect()
	other.send(getSale)
	other.expectSale()
	close(release)
	for _, c := range slow {
		c.expectSale()
		c.expect(http.MethodGet, http.StatusNotFound, "")
		c.expectSale()
		c.send(getSale)
		c.expectSale()
	}
}

func TestAVisitThatWaitsForCountriesHoldsUpNoOtherConnection(t *testing.T) {
	links, waiting, release := testLinks(t), make(chan struct{}), make(chan struct{})
	links.Put(9, link.Record{Alias: []byte("local"), URL: []byte("tel:9"), Routing: []byte(`{"rules":[{"countries":["BR"],"longUrl":"tel:55"}]}`)})
	decider := visit.NewDecider(links, visit.Config{
		Country:         func(netip.Addr) string { waiting <- struct{}{}; <-release; return "BR" },
		CountriesLoaded: func() bool { return false },
	})
	connect, _ := sharing(t, NewServer(decider, loopbackProxy(t), discard()))
	var slow []*client
	for range 64 { // more than there are loops
		slow = append(slow, connect())
		slow[len(slow)-1].send(strings.Replace(getSale, "sale", "local", 1))
		<-waiting
	}
	other := connect()
	other.send(getSale)
	other.expectSale()
	close(release)
	for _, c := range slow {
		c.expect(http.MethodGet, http.StatusFound, "tel:55")
	}
}

func TestAnswersOutlastAFullSocket(t *testing.T) {
	links, long := testLinks(t), "tel:"+strings.Repeat("1", 16_000)
	links.Put(9, link.Record{Alias: []byte("long"), URL: []byte(long)})
	s := newServer(t, links)
	connect, _ := sharing(t, s)
	c := connect()
	// Each round is read whole, and together their answers are more than any socket holds.
	const rounds, each = 20, 100
	for range rounds {
		c.send(strings.Repeat(strings.Replace(getSale, "sale", "long", 1), each))
		other := connect()
		other.send(getSale)
		other.expectSale()
	}
	for range rounds * each {
		c.expect(http.MethodGet, http.StatusFound, long)
	}
}

func TestOnlyAConnectionsStartCanBeAProxyHeader(t *testing.T) {
	const header = "PROXY TCP4 203.0.113.9 127.0.0.1 1 2\r\n"
	connect, _ := sharing(t, newServer(t, testLinks(t)))
	c := connect()
	c.send(header + getSale)
	c.expectSale()
	c = connect()
	c.send(getSale + header + getSale)
	c.expectSale()
	c.expect(http.MethodGet, http.StatusBadRequest, "")
}

func TestAStoppedLoopLeavesNothingOpen(t *testing.T) {
	s := newServer(t, testLinks(t))
	connect, stop := sharing(t, s)
	idle, busy := connect(), connect()
	for _, c := range []*client{idle, busy} {
		c.send(getSale)
		c.expectSale()
	}
	began := time.Now()
	go stop()
	for closes := false; !closes; closes = busy.expectSale() {
		_, _ = io.WriteString(busy, getSale)
		if _, err := busy.in.Peek(1); err != nil && time.Since(began) >= drainGrace {
			break // this goroutine was too slow for the grace
		}
	}
	busy.expectEnd()
	idle.expectEnd()
	if stop(); s.open.Load() != 0 {
		t.Errorf("%d connections count as open", s.open.Load())
	}
}

func TestSweepClosesWhatIsSilentOrIdle(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must.Do(t, err)
	defer listener.Close()
	l := &loop{secure: port{fd: -1}, Server: newServer(t, testLinks(t)), ctx: t.Context(), sockets: map[int32]socket{}}
	must.Do(t, l.prepare(listener, nil))
	defer l.end()
	start := time.Now()
	var peers []*os.File
	addresses := []netip.Addr{{}, {}, netip.MustParseAddr("127.0.0.1")} // the last is the proxy
	for i, request := range []string{"", getSale, getSale} {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
		must.Do(t, err)
		peers = append(peers, os.NewFile(uintptr(pair[1]), "peer"))
		defer peers[len(peers)-1].Close()
		_, err = io.WriteString(peers[len(peers)-1], request)
		must.Do(t, err)
		l.keep(socket{fd: pair[0], peer: addresses[i], deadline: start.Add(listen.HeadTimeout)})
		l.handle([]unix.EpollEvent{{Fd: int32(pair[0])}}, start)
	}
	for i, after := range []time.Duration{listen.HeadTimeout, listen.IdleTimeout, proxy.IdleTimeout} {
		if before, then := l.sweep(start.Add(after), false), l.sweep(start.Add(after+1), false); before != 3-i || then != 2-i {
			t.Errorf("at %v the open connections went from %d to %d", after, before, then)
		}
		_, err := io.ReadAll(peers[i])
		must.Do(t, err)
	}
}

func TestABusyLoopTakesManyNewConnectionsInARound(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must.Do(t, err)
	defer listener.Close()
	l := &loop{secure: port{fd: -1}, Server: newServer(t, testLinks(t)), ctx: t.Context(), sockets: map[int32]socket{}}
	must.Do(t, l.prepare(listener, nil))
	defer l.end()
	const waiting = 16
	for range waiting {
		conn, err := net.Dial("tcp", listener.Addr().String())
		newClient(t, conn, err).send(getSale)
	}
	must.Do(t, rig.Until(func() error {
		info, err := unix.GetsockoptTCPInfo(l.plain.fd, unix.IPPROTO_TCP, unix.TCP_INFO)
		if err == nil && info.Unacked != waiting { // of a listener, the length of its queue
			err = fmt.Errorf("%d connections wait", info.Unacked)
		}
		return err
	}))
	busy := slices.Repeat([]unix.EpollEvent{{Fd: -1}}, 127)
	if l.handle(append(busy, unix.EpollEvent{Fd: int32(l.plain.fd)}), time.Now()); len(l.sockets) != waiting {
		t.Errorf("the round took %d of %d connections", len(l.sockets), waiting)
	}
}

func TestResetConnectionKeepsItsAddress(t *testing.T) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0) // it has no peer, as after a reset
	must.Do(t, err)
	peer := netip.MustParseAddr("192.0.2.1")
	conn, err := resume(fd, peer, nil)
	must.Do(t, err)
	defer conn.Close()
	if got := proxy.Peer(conn); got != peer {
		t.Errorf("got %v", got)
	}
}
