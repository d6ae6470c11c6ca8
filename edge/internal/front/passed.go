package front

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"

	"atajo/internal/sys/listen"
)

const (
	// lineCost is about what net/http spends on a header besides its text.
	lineCost = 128
	// readSize bounds how far net/http reads into the next request before it is charged for it.
	readSize = 1 << 10
)

// passedConn gives net/http first what the fast path had already read, and charges
// the budget for the request that net/http is holding.
type passedConn struct {
	net.Conn
	server *Server
	unread []byte

	account   account
	firstHead *time.Timer
	frames    *frames // for HTTP/2

	mu     sync.Mutex
	read   int // what the account has been charged for reading
	fields int // and for those of an unfinished head of HTTP/2
	closed bool
}

// pass leaves a connection to one of net/http's servers for good.
func (s *Server) pass(ctx context.Context, to *listen.Queue, conn net.Conn, unread []byte) {
	_ = conn.SetDeadline(time.Time{})
	passed := &passedConn{Conn: conn, server: s, unread: bytes.Clone(unread), account: account{budget: &s.budget}}
	if to == s.http2 { // for which net/http has no limit on a head but that on idleness
		passed.frames = &frames{skip: len(http2Preface)}
		passed.firstHead = time.AfterFunc(listen.HeadTimeout, func() { _ = passed.Close() })
	}
	_ = to.Offer(context.WithoutCancel(ctx), passed)
}

func (c *passedConn) Read(b []byte) (n int, err error) {
	if b = b[:min(len(b), readSize)]; len(c.unread) == 0 {
		n, err = c.Conn.Read(b)
	} else if n = copy(b, c.unread); n < len(c.unread) {
		c.unread = c.unread[n:]
	} else {
		c.unread = nil
	}
	var fields int
	if c.frames != nil && c.frames.follow(b[:n]) {
		fields = listen.MaxHead
	}
	if !c.charge(n+lineCost*bytes.Count(b[:n], []byte("\n")), fields) {
		// An error alone would not do: net/http may read on, past the bytes that are lost here.
		_ = c.Close()
		return 0, net.ErrClosed
	}
	return n, err
}

func (c *passedConn) charge(read, fields int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || !c.account.charge(read+fields-c.fields) {
		return false
	}
	c.read, c.fields = c.read+read, fields
	return true
}

// settle gives back what was charged for reading, once a request has been answered or is charged as a whole.
func (c *passedConn) settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.account.refund(c.read)
	c.read = 0
}

func (c *passedConn) CloseWrite() error { return listen.CloseWrite(c.Conn) }

func (c *passedConn) Close() error {
	c.mu.Lock()
	again := c.closed
	c.account.refund(c.fields)
	c.closed, c.fields = true, 0
	c.mu.Unlock()
	if !again {
		c.settle()
		c.server.close(c.Conn)
	}
	return nil
}
