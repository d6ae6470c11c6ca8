package proxy

import (
	"net"

	"github.com/pires/go-proxyproto"

	"atajo/internal/sys/listen"
)

// firstRead is how much is read in the search for a header. With less, an ordinary
// first request would reach its server in pieces, which takes it off the edge's fast path.
const firstRead = 4096

// Listen returns a listener whose connections from trusted peers may begin with a
// header of the PROXY protocol, version 1 or 2, which then gives their RemoteAddr.
// From any other peer such a header is left in the stream, as a bad request.
//
// Accept never waits for a header. A connection's first Read, Write or RemoteAddr
// does, until its read deadline and for [listen.HeadTimeout] at most.
func (t Trusted) Listen(inner net.Listener) net.Listener {
	if len(t.networks) == 0 {
		return inner
	}
	return listener{inner, t}
}

type listener struct {
	net.Listener
	trusted Trusted
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.trusted.adopt(conn), nil
}

// Unwrap returns the listener that [Trusted.Listen] was given, and what it does to each of
// that one's connections. Any other listener is returned as it is.
func Unwrap(l net.Listener) (inner net.Listener, adopt func(net.Conn) net.Conn) {
	if wrapped, ok := l.(listener); ok {
		return wrapped.Listener, wrapped.trusted.adopt
	}
	return l, Trusted{}.adopt
}

func (t Trusted) adopt(conn net.Conn) net.Conn {
	if !t.Has(Peer(conn)) {
		return conn
	}
	return proxiedConn{proxyproto.NewConn(conn, proxyproto.WithBufferSize(firstRead),
		proxyproto.WithPolicy(proxyproto.USE), proxyproto.SetReadHeaderTimeout(listen.HeadTimeout))}
}

type proxiedConn struct{ *proxyproto.Conn }

func (c proxiedConn) CloseWrite() error { return listen.CloseWrite(c.Raw()) }
