package proxy

import (
	"net"

	"github.com/pires/go-proxyproto"

	"atajo/internal/listen"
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
	if err != nil || !l.trusted.has(Peer(conn)) {
		return conn, err
	}
	return proxiedConn{proxyproto.NewConn(conn, proxyproto.WithBufferSize(firstRead),
		proxyproto.WithPolicy(proxyproto.USE), proxyproto.SetReadHeaderTimeout(listen.HeadTimeout))}, nil
}

type proxiedConn struct{ *proxyproto.Conn }

// CloseWrite is how net/http gets a refusal to a client that is still sending.
func (c proxiedConn) CloseWrite() error {
	if conn, ok := c.TCPConn(); ok {
		return conn.CloseWrite()
	}
	return nil
}
