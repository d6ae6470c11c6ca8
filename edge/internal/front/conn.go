package front

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"atajo/edge/internal/visit"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/proxy"
)

const (
	// drainGrace lets a request arrive that was on its way when the stop began.
	drainGrace = 250 * time.Millisecond
	// readBytes is the most that the fast path reads at once, and so its longest request.
	readBytes = 4 << 10
	// flushSize bounds the answers that pipelined requests can pile up.
	flushSize = 4 << 10
)

// connState is the memory of one connection on the fast path.
type connState struct {
	peer   netip.Addr
	secure bool
	in     [readBytes]byte
	out    []byte
	visit  visit.Visit

	second int64  // the Unix time that date stands for
	date   []byte // the Date header's value
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	s.serveWatched(ctx, conn, nil, watch(ctx, conn))
}

// watch limits the wait for a first request, and more so once ctx ends.
func watch(ctx context.Context, conn net.Conn) (stop func() bool) {
	_ = conn.SetDeadline(time.Now().Add(listen.HeadTimeout)) // if it fails, so does the read
	return context.AfterFunc(ctx, func() { setStopDeadline(conn) })
}

func (s *Server) serveWatched(ctx context.Context, conn net.Conn, read []byte, stopWatching func() bool) {
	state, _ := s.states.Get().(*connState)
	defer s.states.Put(state)
	unread := s.serveFast(ctx, conn, state, read)
	if stopWatching(); len(unread) == 0 {
		s.close(conn)
	} else {
		s.pass(ctx, s.http1, conn, unread)
	}
}

// setStopDeadline bounds how long a connection can hold up a stop.
func setStopDeadline(conn net.Conn) {
	now := time.Now()
	_, _ = conn.SetReadDeadline(now.Add(drainGrace)), conn.SetWriteDeadline(now.Add(listen.DrainTimeout))
}

// serveFast answers requests until the connection is done, or returns what it
// has read from the first request that it cannot answer on.
func (s *Server) serveFast(ctx context.Context, conn net.Conn, c *connState, read []byte) (unread []byte) {
	c.peer = proxy.Peer(conn)
	_, c.secure = conn.(*tls.Conn)
	var extended time.Time
	for n := copy(c.in[:], read); ; n = 0 {
		if n == 0 {
			if n, _ = conn.Read(c.in[:]); n == 0 {
				return nil
			}
		}
		// Moving a deadline costs as much as a lookup, so it moves once a second.
		now := time.Now()
		if now.Sub(extended) > time.Second {
			extended = now
			_ = conn.SetDeadline(now.Add(s.trusted.Idle(c.peer)))
			if ctx.Err() != nil {
				setStopDeadline(conn) // again, because the line above may have undone it
			}
		}
		for unread = c.in[:n]; len(unread) > 0; {
			var last bool
			if unread, last = s.answerSome(c, unread, now, ctx.Err() != nil); len(c.out) == 0 {
				return unread
			}
			if !s.send(conn, c) || last {
				return nil
			}
		}
	}
}

// send writes c.out. Buffers that have outgrown the allowance are charged for while
// the visitor reads, and dropped afterwards, so that an idle connection is small.
func (s *Server) send(conn net.Conn, c *connState) bool {
	size := c.size()
	sent := s.budget.resize(0, size)
	if sent {
		_, err := conn.Write(c.out)
		s.budget.resize(size, 0)
		sent = err == nil
	}
	c.shrink()
	return sent
}

func (c *connState) size() int { return cap(c.out) + c.visit.Size() }

func (c *connState) shrink() {
	if c.size() > allowance {
		c.out, c.visit = nil, visit.Visit{}
	}
}

// answerSome puts into c.out the answers to the plain requests that begin in, up to one that
// an impatient visit will not wait for. It returns the rest of in, and whether the connection is to be closed.
func (s *Server) answerSome(c *connState, in []byte, now time.Time, draining bool) (rest []byte, last bool) {
	for c.out = c.out[:0]; !last && len(c.out) < flushSize; {
		var r request
		if !r.parse(in) {
			break
		}
		v := &c.visit
		s.describePlain(v, &r, c.peer, now)
		if v.Secure = c.secure; !s.decider.Decide(v) {
			break
		}
		in, last = in[r.size:], r.close || draining || s.crowded() && !s.trusted.Has(c.peer)
		if c.secure && s.ports.QUIC != nil {
			v.Answer.Header = appendAltSvc(v.Answer.Header, r.host)
		}
		c.appendAnswer(now, r.head, last)
	}
	return in, last
}

func (s *Server) describePlain(v *visit.Visit, r *request, peer netip.Addr, now time.Time) {
	v.Host, v.Path, v.Query, v.Time = r.host, r.path, r.query, now
	v.UserAgent, v.AcceptLanguage = trim(r.userAgent), trim(r.acceptLanguage)
	v.Referrer, v.Uncounted, v.HasOrigin = trim(r.referrer), r.head || r.prefetch, r.hasOrigin
	v.Address = s.trusted.Client(peer, r.forwardedFor)
}

func (c *connState) appendAnswer(now time.Time, head, last bool) {
	if now.Unix() != c.second {
		c.second, c.date = now.Unix(), now.UTC().AppendFormat(c.date[:0], http.TimeFormat)
	}
	a := &c.visit.Answer
	b := strconv.AppendInt(append(c.out, "HTTP/1.1 "...), int64(a.Status), 10)
	b = append(append(append(b, ' '), http.StatusText(a.Status)...), "\r\n"...)
	b = append(append(append(b, a.Header...), "Date: "...), c.date...)
	b = strconv.AppendInt(append(b, "\r\nContent-Length: "...), int64(len(a.Body)), 10)
	if last {
		b = append(b, "\r\nConnection: close"...)
	}
	if c.out = append(b, "\r\n\r\n"...); !head {
		c.out = append(c.out, a.Body...)
	}
}

// appendAltSvc announces HTTP/3 on the port that the visitor has used, which is not the
// listener's if something maps it.
func appendAltSvc(header, host []byte) []byte {
	port := host[bytes.LastIndexByte(host, ':')+1:]
	if len(port) == len(host) || len(port) == 0 || len(bytes.Trim(port, "0123456789")) > 0 {
		port = []byte("443")
	}
	return append(append(append(header, `Alt-Svc: h3=":`...), port...), "\"; ma=2592000\r\n"...)
}
