package front

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"time"
)

const (
	// handshakeSlice is how long a loop goes on starting handshakes before it looks for requests again.
	// In a flood the rest wait in the kernel's queue, which is bounded.
	handshakeSlice = time.Millisecond
	// spareHandshakers bounds the stacks that a loop keeps.
	spareHandshakers = 256
)

// newLoopConfig returns the settings of the handshakes in loops.
func newLoopConfig(ports *Ports) *tls.Config {
	return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if s, ok := hello.Conn.(*session); ok && ports.Diversion.takes(hello.ServerName) {
			if s.leave(); s.failure != nil {
				return nil, s.failure
			}
			return ports.Diversion.Config(hello)
		}
		return ports.Config, nil
	}}
}

// beginHandshake takes a new socket of the TLS port.
func (l *loop) beginHandshake(s socket) {
	if l.trusted.Has(s.peer) && !beginsWithTLS(s.fd) { // a header of the PROXY protocol may come first
		if l.refuseInFlood() {
			l.drop(s)
			return
		}
		l.away.Go(func() {
			if conn, ok := l.resume(s, nil); ok {
				l.serveTLS(l.ctx, l.secure.adopt(conn))
			}
		})
		return
	}
	s.session = &session{fd: s.fd, allowed: maxHandshake}
	s.session.tls = tls.Server(s.session, l.config)
	if last := len(l.spare) - 1; last >= 0 {
		s.session.handshaker, l.spare = l.spare[last], l.spare[:last]
	} else {
		s.session.handshaker = newHandshaker()
	}
	s.session.handshaker.session = s.session
	l.continueHandshake(s)
}

func (l *loop) continueHandshake(s socket) {
	t := s.session
	switch l.step(t); {
	case t.failure != nil:
		l.drop(s)
	case t.leaving, len(t.unsent) > 0, t.handshaker == nil && t.tls.ConnectionState().NegotiatedProtocol == "h2":
		l.offloadTLS(exchange{socket: s})
	case t.handshaker != nil:
		l.keep(s)
	default:
		l.read(s)
	}
}

// step runs a handshake until it needs more from the visitor, or is over.
func (l *loop) step(t *session) {
	h := t.handshaker
	if h.resume(); t.handshaker != nil {
		return
	}
	if len(l.spare) < spareHandshakers {
		l.spare = append(l.spare, h)
	} else {
		h.stop()
	}
}

// abandon ends a session's handshake, if it is in one.
func (l *loop) abandon(t *session) {
	if t != nil && t.handshaker != nil {
		t.failure = net.ErrClosed
		l.step(t)
	}
}

// readTLS is read for a session.
func (l *loop) readTLS(s socket, room []byte) {
	n, err := s.session.readSome(room)
	switch waiting := errors.Is(err, os.ErrDeadlineExceeded) && s.session.allowed > 0; {
	case n > 0, s.session.allowed == 0:
		// Unless it is waiting, crypto/tls may hold more, or an end, which epoll would not tell of.
		l.add(exchange{socket: s, unread: room[:n], brimming: !waiting})
	case waiting && len(s.session.unsent) == 0:
		l.keep(s)
	default:
		l.drop(s)
	}
}

// offloadTLS serves the rest of a session on the portable path.
func (l *loop) offloadTLS(x exchange) {
	l.forget(x.socket)
	t, unread := x.session, bytes.Clone(x.unread)
	l.away.Go(func() {
		conn, ok := l.resume(x.socket, nil)
		if !ok || !l.flush(conn, t.unsent, x.last) {
			t.failure = net.ErrClosed
			t.finishHandshake()
			return
		}
		t.Conn, t.unsent = conn, nil
		stopWatching := watch(l.ctx, conn)
		t.finishHandshake()
		l.serveAgreed(l.ctx, t.tls, t.failure, unread, stopWatching)
	})
}
