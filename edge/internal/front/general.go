package front

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"atajo/edge/internal/visit"
	"atajo/internal/listen"
)

// handler answers the requests that net/http has read.
type handler struct{ decider *visit.Decider }

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// net/http reads the rest of a body and writes the answer with no deadline of its own.
	control, deadline := http.NewResponseController(w), time.Now().Add(listen.HeadTimeout)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)

	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "A short link is opened with GET or HEAD.", http.StatusMethodNotAllowed)
		return
	}
	target := r.RequestURI
	if !strings.HasPrefix(target, "/") {
		target = r.URL.RequestURI() // a proxy's form, with the scheme and host in front
	}
	path, query, _ := strings.Cut(target, "?")
	v := visit.Visit{Host: []byte(r.Host), Path: []byte(path), Query: []byte(query), Time: time.Now()}
	h.decider.Decide(&v)

	for line := range strings.Lines(string(v.Answer.Header)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\r\n"), ": ")
		w.Header().Add(name, value)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(v.Answer.Body)))
	w.WriteHeader(v.Answer.Status)
	_, _ = w.Write(v.Answer.Body)
}

// passedConn gives net/http first what the fast path had already read.
type passedConn struct {
	net.Conn
	server *Server
	unread []byte
	once   sync.Once
}

func (c *passedConn) Read(b []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(b)
	}
	n := copy(b, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// CloseWrite is how net/http gets a refusal to a client that is still sending.
func (c *passedConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return nil
}

func (c *passedConn) Close() error {
	c.once.Do(func() { c.server.close(c.Conn) })
	return nil
}
