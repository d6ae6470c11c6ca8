// Package front is the edge's HTTP server.
//
// net/http costs twice what nginx does for a redirect, so a connection starts on
// a fast path that knows only plain HTTP/1.1 GET and HEAD. At the first request
// that it is not sure of, it passes the connection to net/http for good. The fast path
// runs in event loops on Linux, and in a goroutine for each connection elsewhere.
// HTTP/2 is net/http's too, and HTTP/3 is quic-go's.
// All ask the same visit.Decider, and a differential fuzz test holds them equal.
package front

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/edge/internal/visit"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/loglimit"
	"atajo/internal/sys/proxy"
)

const (
	// maxConnections bounds the memory that visitors can take.
	maxConnections = 64 << 10
	// crowd is the number of connections from which a visitor's is closed after its answer. Browsers keep
	// theirs open, so 1,100 clicks a second would otherwise take every place.
	crowd = maxConnections / 4
	// maxStreams is how many requests may be open on a connection of HTTP/2 or HTTP/3.
	maxStreams = 16
)

var (
	errTooMany = errors.New("the edge has as many connections as it takes")
	errFlood   = errors.New("handshakes arrive faster than the edge can make them")
)

// Ports is where a server answers. Any may be nil.
type Ports struct {
	Plain net.Listener

	TLS       net.Listener
	QUIC      net.PacketConn // with the same number as TLS
	Config    *tls.Config    // of both
	Diversion Diversion
	// ResetKey lets the next process tell a browser at once that a connection over QUIC is gone.
	ResetKey *[32]byte
}

// Server answers visitors.
type Server struct {
	decider      *visit.Decider
	trusted      proxy.Trusted
	log          *slog.Logger
	logLimit     loglimit.Limiter
	http1, http2 *listen.Queue // connections for net/http
	ports        Ports
	turnConfig   *tls.Config
	turns        *turns
	open         atomic.Int64 // places taken, of maxConnections
	overQUIC     atomic.Int64
	refused      atomic.Uint64
	early        atomic.Uint64
	slow         atomic.Uint64
	budget       budget
	states       sync.Pool // of *connState
}

// NewServer returns a server that can Serve once.
func NewServer(decider *visit.Decider, trusted proxy.Trusted, log *slog.Logger) *Server {
	s := &Server{decider: decider, trusted: trusted, log: log, http1: listen.NewQueue(), http2: listen.NewQueue(), turns: newTurns()}
	s.states.New = func() any { return new(connState) }
	return s
}

// Serve answers until ctx ends, lets requests finish, and closes the ports.
func (s *Server) Serve(ctx context.Context, ports Ports) error {
	s.ports, s.turnConfig = ports, s.newTurnConfig()
	// net/http stops last, because the fast path may still pass it a connection.
	general, stopGeneral := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return listen.Serve(general, s.newGeneral(), s.http1) })
	group.Go(func() error { return listen.Serve(general, s.newHTTP2(), s.http2) })
	group.Go(func() error {
		defer stopGeneral()
		accepting, ctx := errgroup.WithContext(ctx)
		plain, secure := s.startLoops(ctx, accepting)
		if plain != nil {
			accepting.Go(func() error { return listen.Acceptor{Admit: s.admit, Serve: s.serve, Pause: s.pause}.Run(ctx, plain) })
		}
		if secure != nil {
			accepting.Go(func() error { return s.acceptTLS(ctx, secure) })
		}
		if ports.QUIC != nil {
			accepting.Go(func() error { return s.serveQUIC(ctx, ports) })
		}
		err := accepting.Wait()
		if s.open.Load() > 0 {
			time.Sleep(drainGrace) // once it is stopping, net/http drops any request that it reads
		}
		return err
	})
	return group.Wait()
}

func (s *Server) newGeneral() *http.Server {
	server := s.trusted.NewServer(s, s.log)
	server.ConnContext = noteVisitor
	server.ConnState = func(conn net.Conn, state http.ConnState) {
		if passed, ok := conn.(*passedConn); ok && state == http.StateIdle {
			passed.settle()
		}
	}
	return server
}

// newHTTP2 returns a server that sees no TLS: that lies under a passedConn, which charges the budget for what it reads.
func (s *Server) newHTTP2() *http.Server {
	server := s.newGeneral()
	server.Protocols = new(http.Protocols)
	server.Protocols.SetUnencryptedHTTP2(true)
	// The defaults would let one connection hold a megabyte for a frame, another for
	// bodies, and 250 requests.
	server.HTTP2 = &http.HTTP2Config{
		MaxConcurrentStreams: maxStreams, MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: 64 << 10,
		MaxReceiveBufferPerStream: 64 << 10, WriteByteTimeout: listen.HeadTimeout,
	}
	return server
}

// Open returns how many connections there are.
func (s *Server) Open() int64 { return max(0, s.open.Load()-(quicPlaces-1)*s.overQUIC.Load()) }

// Refused returns how many connections were one too many, or came in a flood of handshakes.
func (s *Server) Refused() uint64 { return s.refused.Load() }

// Early returns how many requests were answered before the end of their handshake.
func (s *Server) Early() uint64 { return s.early.Load() }

// Slow returns how many requests a library has read, instead of the fast path.
func (s *Server) Slow() uint64 { return s.slow.Load() }

func (s *Server) admit() bool { return s.admitAs(1) }

func (s *Server) admitAs(places int64) bool {
	if s.open.Add(places) > maxConnections {
		s.open.Add(-places)
		s.refuse(errTooMany)
		return false
	}
	return true
}

func (s *Server) crowded() bool { return s.open.Load() > crowd }

func (s *Server) refuse(cause error) {
	s.refused.Add(1)
	s.logError(cause)
}

func (s *Server) logError(err error) {
	if s.logLimit.Allow("") {
		s.log.Warn("cannot take a visitor's connection", "error", err)
	}
}

func (s *Server) pause(err error) {
	s.logError(err)
	time.Sleep(250 * time.Millisecond)
}

func (s *Server) close(conn net.Conn) {
	s.open.Add(-1)
	_ = conn.Close()
}
