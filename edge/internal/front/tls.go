package front

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"atajo/internal/link"
	"atajo/internal/sys/listen"
)

// maxHandshake is how much a visitor may send in one. A browser sends 2 KiB, and crypto/tls would keep 64.
const maxHandshake = 16 << 10

var errLongHandshake = errors.New("the handshake is longer than the edge takes")

// Diversion is a host that shares the TLS port, with settings and a server of its own.
type Diversion struct {
	Host   string
	Config func(*tls.ClientHelloInfo) (*tls.Config, error)
	Serve  func(context.Context, *tls.Conn)
}

func (d *Diversion) takes(serverName string) bool {
	return d.Serve != nil && link.IsHost([]byte(serverName), d.Host)
}

// helloConn is a connection under TLS. Its turn ends as soon as it has to wait for the visitor.
type helloConn struct {
	net.Conn
	turn   turn
	read   int // in the handshake
	agreed bool
}

func (c *helloConn) Read(b []byte) (int, error) {
	if c.agreed {
		return c.Conn.Read(b)
	}
	if c.turn.end(); c.read == maxHandshake {
		return 0, errLongHandshake
	}
	n, err := c.Conn.Read(b[:min(len(b), maxHandshake-c.read)])
	c.read += n
	return n, err
}

func (c *helloConn) Write(b []byte) (int, error) {
	c.turn.end()
	return c.Conn.Write(b)
}

// acceptTLS gives each connection a goroutine.
func (s *Server) acceptTLS(ctx context.Context, listener net.Listener) error {
	return listen.Acceptor{Admit: s.admitHandshake, Serve: s.serveTLS, Pause: s.pause}.Run(ctx, listener)
}

// newTurnConfig returns the settings of the handshakes in goroutines.
func (s *Server) newTurnConfig() *tls.Config {
	return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if s.ports.Diversion.takes(hello.ServerName) {
			return s.ports.Diversion.Config(hello)
		}
		conn, _ := hello.Conn.(*helloConn)
		return s.ports.Config, conn.turn.take(hello.Context(), s.turns)
	}}
}

func (s *Server) admitHandshake() bool { return !s.refuseInFlood() && s.admit() }

// refuseInFlood reports whether a new connection is refused, since too many wait for a turn.
func (s *Server) refuseInFlood() bool {
	full := s.turns.full()
	if full {
		s.refuse(errFlood)
	}
	return full
}

func (s *Server) serveTLS(ctx context.Context, plain net.Conn) {
	under := &helloConn{Conn: plain}
	conn, stopWatching := tls.Server(under, s.turnConfig), watch(ctx, plain)
	err := conn.Handshake()
	under.turn.end()
	under.agreed = true
	s.serveAgreed(ctx, conn, err, nil, stopWatching)
}

// serveAgreed serves a watched connection whose handshake is over, beginning with what has been read from it.
func (s *Server) serveAgreed(ctx context.Context, conn *tls.Conn, failure error, read []byte, stopWatching func() bool) {
	switch agreed := conn.ConnectionState(); {
	case failure != nil:
		stopWatching()
		s.close(conn)
	case s.ports.Diversion.takes(agreed.ServerName):
		stopWatching()
		_ = conn.SetDeadline(time.Time{})
		s.ports.Diversion.Serve(ctx, conn)
		s.open.Add(-1)
	case agreed.NegotiatedProtocol == "h2":
		stopWatching()
		s.pass(ctx, s.http2, conn, nil)
	default:
		s.serveWatched(ctx, conn, read, stopWatching)
	}
}
