package front

import (
	"bytes"
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"atajo/internal/sys/listen"
)

// exchange is a socket with what remains to be done for it.
type exchange struct {
	socket
	unread, unsent []byte
	brimming       bool // the read may have left more in the socket
	last           bool // it is to be closed after unsent
	cork           bool // and the two can share a packet
}

func (x *exchange) finished() bool { return x.last && x.sent() }

func (x *exchange) idle() bool {
	return len(x.unread) == 0 && x.sent() && (x.session == nil || !x.brimming)
}

func (x *exchange) sent() bool {
	return len(x.unsent) == 0 && (x.session == nil || len(x.session.unsent) == 0)
}

// decide answers some of the plain requests that are unread, into the memory of c.
func (s *Server) decide(c *connState, x *exchange, now time.Time, draining bool) {
	c.peer, c.secure = x.peer, x.session != nil
	x.unread, x.last = s.answerSome(c, x.unread, now, draining)
	if x.unsent = c.out; len(c.out) > 0 {
		x.answered, x.deadline = true, now.Add(s.trusted.Idle(x.peer))
	}
	// Bytes that arrive unread have the kernel reset the connection, and drop what it held back.
	x.cork = x.last && !draining && !x.brimming && len(x.unread) == 0
}

// write sends as much as the socket takes.
func (x *exchange) write() {
	if len(x.unsent) == 0 {
		return
	}
	if x.session != nil {
		_, err := x.session.tls.Write(x.unsent)
		if x.unsent, x.last = nil, x.last || err != nil; x.last {
			_ = x.session.tls.CloseWrite()
		}
		return
	}
	n, err := send(x.fd, x.unsent, x.cork)
	if x.unsent = x.unsent[n:]; err != nil && !errors.Is(err, syscall.EAGAIN) {
		x.unsent, x.last = nil, true
	}
}

// offload leaves an exchange to a goroutine, which may wait.
func (l *loop) offload(x exchange) {
	if x.session != nil {
		l.offloadTLS(x)
		return
	}
	l.forget(x.socket)
	x.watched, x.unread, x.unsent = false, bytes.Clone(x.unread), bytes.Clone(x.unsent)
	l.away.Go(func() {
		c, _ := l.states.Get().(*connState)
		for plain := true; plain && len(x.unread) > 0 && len(x.unsent) == 0 && !x.last; x.write() {
			l.decide(c, &x, time.Now(), l.ctx.Err() != nil)
			plain = len(x.unsent) > 0
		}
		x.unsent = bytes.Clone(x.unsent)
		c.shrink()
		l.states.Put(c)
		if x.finished() {
			l.drop(x.socket)
		} else if !x.idle() || !l.finishOffloaded(x.socket) {
			l.passOn(x)
		}
	})
}

func (l *loop) finishOffloaded(s socket) (running bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if running = l.sockets != nil && !l.stopped; running {
		l.keep(s)
	}
	return running
}

// passOn serves the rest of a connection on the portable path.
func (l *loop) passOn(x exchange) {
	conn, ok := l.resume(x.socket, x.unread)
	if !ok || !l.flush(conn, x.unsent, x.last) {
		return
	}
	if !x.answered { // so it may begin with a header of the PROXY protocol
		conn = l.plain.adopt(conn)
	}
	l.serve(l.ctx, conn)
}

func (l *loop) resume(s socket, unread []byte) (_ net.Conn, ok bool) {
	conn, err := resume(s.fd, s.peer, unread)
	if err != nil {
		l.logError(err)
		l.open.Add(-1)
	}
	return conn, err == nil
}

// flush sends what a socket did not take at once, and reports whether the connection is still open.
func (l *loop) flush(conn net.Conn, unsent []byte, last bool) (open bool) {
	if len(unsent) == 0 {
		return true
	}
	_ = conn.SetDeadline(time.Now().Add(listen.IdleTimeout))
	defer context.AfterFunc(l.ctx, func() { setStopDeadline(conn) })()
	if open = l.send(conn, &connState{out: unsent}) && !last; !open {
		l.close(conn)
	}
	return open
}
