package front

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"atajo/internal/sys/listen"
)

const (
	// quicPlaces is how many of maxConnections one over QUIC counts for, since it takes that much more memory.
	quicPlaces = 4
	// unprovenPerTurn is how many connections, for each processor, may be waiting for a sign that their address is not
	// forged. Past it, a visitor must give that sign first, which costs a round trip.
	unprovenPerTurn = 512
	// maxUnproven keeps forged addresses from crowding an edge of many processors.
	maxUnproven = crowd / quicPlaces / 2
	// quicWindow is how much a visitor may send ahead of what has been read.
	quicWindow = 16 << 10
	// longestTurn ends the turn of a handshake that has asked its visitor for another key share.
	longestTurn = 2 * time.Millisecond
)

var errDiverted = errors.New("this host is served only over TCP")

// quicServer answers HTTP/3. It accepts streams itself, and not through http3.Server, in order to
// charge the budget for a head before that is read.
type quicServer struct {
	*Server
	requests http3.Server
	unproven atomic.Int64
}

// quicConn is what the server keeps of a connection from its first packet on.
type quicConn struct {
	visitor
	turn    turn
	proven  func()
	peeking sync.Mutex // held by the stream that waits for its whole head
}

func (s *Server) serveQUIC(ctx context.Context, ports Ports) error {
	q := &quicServer{Server: s, requests: http3.Server{Handler: s, MaxHeaderBytes: listen.MaxHead}}
	transport := &quic.Transport{
		Conn: quieten(ports.QUIC), ConnContext: q.admitConn, StatelessResetKey: (*quic.StatelessResetKey)(ports.ResetKey),
		VerifySourceAddress: q.wantsProof,
	}
	defer ports.QUIC.Close()
	defer transport.Close()
	listener, err := transport.ListenEarly(q.tlsConfig(ports), &quic.Config{
		Allow0RTT: true, HandshakeIdleTimeout: listen.HeadTimeout / 2, MaxIdleTimeout: listen.IdleTimeout,
		MaxIncomingStreams: maxStreams, MaxIncomingUniStreams: 8,
		InitialStreamReceiveWindow: quicWindow, MaxStreamReceiveWindow: quicWindow,
		InitialConnectionReceiveWindow: quicWindow, MaxConnectionReceiveWindow: quicWindow,
		DisablePathMTUDiscovery: true, // a redirect fits the smallest packet
	})
	if err != nil {
		return fmt.Errorf("listen for HTTP/3: %w", err)
	}
	var conns sync.WaitGroup
	defer conns.Wait()
	defer listener.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for {
		conn, err := listener.Accept(ctx)
		if ctx.Err() != nil && err != nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("accept HTTP/3: %w", err)
		}
		c := quicConnOf(conn.Context())
		c.quic = conn
		c.turn.end()
		conns.Go(func() { q.serveConn(ctx, c) })
	}
}

// wantsProof reports whether the next visitor must first show that their address is not forged.
func (q *quicServer) wantsProof(net.Addr) bool {
	return q.unproven.Load() >= int64(min(cap(q.turns.taken)*unprovenPerTurn, maxUnproven))
}

type quicConnKey struct{}

func quicConnOf(ctx context.Context) *quicConn {
	c, _ := ctx.Value(quicConnKey{}).(*quicConn)
	return c
}

// admitConn takes the places of a connection, until its context ends. A browser that is refused uses TCP.
func (q *quicServer) admitConn(ctx context.Context, _ *quic.ClientInfo) (context.Context, error) {
	if q.refuseInFlood() {
		return nil, errFlood
	}
	if !q.admitAs(quicPlaces) {
		return nil, errTooMany
	}
	q.unproven.Add(1)
	q.overQUIC.Add(1)
	c := &quicConn{visitor: visitor{secure: true, account: &account{budget: &q.budget}}, proven: sync.OnceFunc(func() { q.unproven.Add(-1) })}
	context.AfterFunc(ctx, func() {
		c.proven()
		q.overQUIC.Add(-1)
		q.open.Add(-quicPlaces)
	})
	return context.WithValue(c.into(ctx), quicConnKey{}, c), nil
}

func (q *quicServer) tlsConfig(ports Ports) *tls.Config {
	return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if ports.Diversion.takes(hello.ServerName) {
			return nil, errDiverted
		}
		c := quicConnOf(hello.Context())
		if err := c.turn.take(hello.Context(), q.turns); err != nil {
			return nil, err
		}
		c.turn.limit(longestTurn)
		config := ports.Config.Clone() // with the latest ticket keys
		config.NextProtos = []string{http3.NextProtoH3}
		return config, nil
	}}
}

// serveConn answers requests until the visitor leaves or is idle, the edge is crowded, or ctx ends.
func (q *quicServer) serveConn(ctx context.Context, c *quicConn) {
	conn, err := q.requests.NewRawServerConn(c.quic)
	if err != nil {
		_ = c.quic.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeStreamCreationError), "")
		return
	}
	var requests sync.WaitGroup
	defer c.tasks.Wait()
	c.tasks.Go(func() {
		if c.awaitHandshake() {
			c.proven()
		}
		for {
			stream, err := c.quic.AcceptUniStream(context.Background())
			if err != nil {
				return
			}
			c.tasks.Go(func() { conn.HandleUnidirectionalStream(stream) })
		}
	})

	// QUIC's own idle timeout would not do, since any packet renews it.
	accepting, stop := context.WithCancel(ctx)
	defer stop()
	idle := time.AfterFunc(listen.HeadTimeout, stop)
	defer idle.Stop()
	for {
		stream, err := c.quic.AcceptStream(accepting)
		if err != nil {
			break
		}
		requests.Go(func() { q.serveStream(c, conn, stream) })
		if q.crowded() {
			idle.Reset(0)
		} else {
			idle.Reset(listen.IdleTimeout)
		}
	}
	select { // a click that was answered early is counted only then
	case <-c.quic.HandshakeComplete():
	case <-c.quic.Context().Done():
	case <-ctx.Done():
	}
	q.hangUp(c, conn, &requests)
}

// hangUp closes a connection once its answers have had time to arrive: QUIC drops what is unsent, and
// sends nothing again. A request that comes meanwhile is answered too.
func (q *quicServer) hangUp(c *quicConn, conn *http3.RawServerConn, requests *sync.WaitGroup) {
	defer func() {
		_ = conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "")
		requests.Wait()
	}()
	if c.quic.Context().Err() != nil {
		return
	}
	draining, stop := context.WithTimeout(context.Background(), listen.DrainTimeout)
	defer stop()
	defer context.AfterFunc(draining, func() { _ = c.quic.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "") })()
	for {
		early := c.early() // then a request may be waiting for a handshake that never ends
		if !early {
			requests.Wait()
		}
		lingering, stop := context.WithTimeout(draining, 2*drainGrace+6*c.quic.ConnectionStats().SmoothedRTT)
		stream, err := c.quic.AcceptStream(lingering)
		if stop(); err == nil {
			requests.Go(func() { q.serveStream(c, conn, stream) })
		} else if early == c.early() {
			return
		}
	}
}
