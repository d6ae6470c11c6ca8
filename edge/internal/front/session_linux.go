package front

import (
	"crypto/tls"
	"errors"
	"io"
	"iter"
	"net"
	"os"
	"syscall"
	"time"
)

// session is what crypto/tls takes for the connection of a loop's socket. It never waits: in a handshake
// it yields to the loop, and afterwards a read times out, which crypto/tls survives.
// Once the socket has left the loop, it is the connection that was resumed.
type session struct {
	net.Conn // nil in the loop

	fd         int
	tls        *tls.Conn
	handshaker *handshaker // nil after the handshake
	failure    error       // of the handshake, or why it is to fail
	unsent     []byte      // what the socket did not take
	allowed    int         // how much more may be read, in the handshake or in this round
	leaving    bool        // the handshake has to wait for something other than the socket
}

func (s *session) Read(b []byte) (int, error) {
	for s.Conn == nil {
		switch {
		case s.failure != nil:
			return 0, s.failure
		case s.allowed == 0 && s.handshaker != nil:
			return 0, errLongHandshake
		case s.allowed == 0:
			return 0, os.ErrDeadlineExceeded
		}
		n, err := receive(s.fd, b[:min(len(b), s.allowed)])
		switch s.allowed -= n; {
		case n == 0 && err == nil:
			return 0, io.EOF
		case !errors.Is(err, syscall.EAGAIN):
			return n, err
		case s.handshaker == nil:
			return 0, os.ErrDeadlineExceeded
		}
		s.handshaker.yield(struct{}{})
	}
	return s.Conn.Read(b)
}

func (s *session) Write(b []byte) (n int, err error) {
	if s.Conn != nil {
		return s.Conn.Write(b)
	}
	if s.failure != nil { // the descriptor may be another's by now
		return 0, s.failure
	}
	if len(s.unsent) == 0 {
		if n, err = send(s.fd, b, false); err != nil && !errors.Is(err, syscall.EAGAIN) {
			return n, err
		}
	}
	s.unsent = append(s.unsent, b[n:]...)
	return len(b), nil
}

// SetWriteDeadline is all else that crypto/tls calls on its own.
func (s *session) SetWriteDeadline(t time.Time) error {
	if s.Conn == nil {
		return nil
	}
	return s.Conn.SetWriteDeadline(t)
}

// leave returns, in a handshake, once that may wait.
func (s *session) leave() {
	if s.Conn == nil && s.failure == nil {
		s.leaving = true
		s.handshaker.yield(struct{}{})
	}
}

// finishHandshake runs it to its end, if there is one, for a session that has been resumed or has failed.
func (s *session) finishHandshake() {
	if h := s.handshaker; h != nil {
		h.resume()
		h.stop()
	}
}

// readSome fills b with what has arrived, as far as it can. Records that carry no text, such as updates of
// the key, count too, or a visitor could keep the loop busy with them.
func (s *session) readSome(b []byte) (n int, err error) {
	s.allowed = len(b)
	for more := 0; err == nil && n < len(b); n += more {
		more, err = s.tls.Read(b[n:])
	}
	return n, err
}

// handshaker is a coroutine that makes one handshake after another, since crypto/tls cannot stop
// halfway through one. Switching to it passes the scheduler by, and it keeps the large stack that it needs.
type handshaker struct {
	session *session
	resume  func() (struct{}, bool)
	yield   func(struct{}) bool
	stop    func()
}

func newHandshaker() *handshaker {
	h := new(handshaker)
	h.resume, h.stop = iter.Pull(func(yield func(struct{}) bool) {
		for h.yield = yield; ; {
			s := h.session
			if err := s.tls.Handshake(); s.failure == nil {
				s.failure = err
			}
			if s.handshaker, h.session = nil, nil; !yield(struct{}{}) {
				return
			}
		}
	})
	return h
}
