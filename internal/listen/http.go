package listen

import (
	"context"
	"errors"
	stdlog "log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"atajo/internal/quiet"
)

// Limits that every HTTP listener keeps.
const (
	MaxHead      = 64 << 10
	HeadTimeout  = 10 * time.Second
	IdleTimeout  = time.Minute
	DrainTimeout = 10 * time.Second

	stallTimeout = 30 * time.Second
)

// NewServer returns a server with the common limits.
func NewServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    MaxHead - 4096, // net/http adds this much
		ReadHeaderTimeout: HeadTimeout,
		IdleTimeout:       IdleTimeout,
		ErrorLog:          stdlog.New(&errorLog{log: log}, "", 0),
	}
}

// Serve runs a server until ctx ends, and then lets its requests finish.
func Serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		_ = server.Close()
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), DrainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		_ = server.Close()
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// errorLog passes net/http's complaints on, but not once for every connection of
// a peer that keeps failing its handshake.
type errorLog struct {
	log     *slog.Logger
	repeats quiet.Limiter
}

func (e *errorLog) Write(b []byte) (int, error) {
	message := strings.TrimSpace(string(b))
	if cause := message[strings.LastIndex(message, ": ")+1:]; e.repeats.Allow(cause) {
		e.log.Warn(message)
	}
	return len(b), nil
}

// Streamer writes a response of any length, and gives up on a reader that stalls.
type Streamer struct {
	w http.ResponseWriter
	*http.ResponseController
}

// Stream returns a Streamer for a response.
func Stream(w http.ResponseWriter) Streamer { return Streamer{w, http.NewResponseController(w)} }

func (s Streamer) Write(b []byte) (int, error) {
	if err := s.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return s.w.Write(b)
}

// EventStream sends server-sent events.
type EventStream struct{ out Streamer }

// Events begins a response of server-sent events.
func Events(w http.ResponseWriter) EventStream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	return EventStream{Stream(w)}
}

// Send sends events of one line each. With none it keeps an idle connection open.
func (s EventStream) Send(events ...[]byte) error {
	text := []byte(":\n\n") // a comment
	for _, data := range events {
		text = append(append(append(text, "data: "...), data...), "\n\n"...)
	}
	if _, err := s.out.Write(text); err != nil {
		return err
	}
	return s.out.Flush()
}

// CloseWrite ends what a connection sends, if it can. That is how net/http gets a refusal to
// a client that is still sending, so a connection that wraps another passes it on.
func CloseWrite(conn net.Conn) error {
	if conn, ok := conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return nil
}
