package core

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"pgregory.net/rapid"

	"atajo/core/internal/publish"
	"atajo/edge"
)

const adminKey = "0123456789abcdef0123456789abcdef"

// system is a core and an edge that a test can stop and start one by one.
type system struct {
	t      *rapid.T
	dir    string
	policy publish.Policy
	client *http.Client

	core               atomic.Pointer[Core]
	api, visits        string
	stopCore, stopEdge func() // nil while stopped
}

func newSystem(t *rapid.T, dir string, policy publish.Policy) *system {
	s := &system{t: t, dir: dir, policy: policy, client: &http.Client{
		Transport:     &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	t.Cleanup(func() {
		s.stop(&s.stopEdge)
		s.stop(&s.stopCore)
	})
	s.startCore()
	s.startEdge()
	return s
}

func (s *system) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *system) listen() (net.Listener, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	return listener, "http://" + listener.Addr().String()
}

// run starts a role, waits until it is ready, and returns what stops it.
func (s *system) run(role func(context.Context) error, ready <-chan struct{}) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- role(ctx) }()
	select {
	case <-ready:
	case err := <-done:
		s.t.Fatalf("stopped before it was ready: %v", err)
	case <-time.After(patience):
		s.t.Errorf("never became ready")
	}
	return func() {
		cancel()
		s.must(<-done)
	}
}

func (s *system) stop(role *func()) {
	if stop := *role; stop != nil {
		*role = nil
		s.client.CloseIdleConnections()
		stop()
	}
}

func (s *system) startCore() {
	listener, address := s.listen()
	ready := make(chan struct{})
	c, err := New(Config{
		ID: "one", Dir: filepath.Join(s.dir, "core"), API: listener, BaseURL: "https://" + homeDomain, AdminKey: adminKey,
		OnStart: func(Started) { close(ready) }, Logger: slog.New(slog.DiscardHandler), policy: s.policy,
	})
	s.must(err)
	s.core.Store(c)
	s.api, s.stopCore = address+"/api/v1", s.run(c.Run, ready)
}

func (s *system) startEdge() {
	listener, address := s.listen()
	ready := make(chan struct{})
	e, err := edge.New(edge.Config{
		Dir: filepath.Join(s.dir, "edge"), Listener: listener, OnReady: func() { close(ready) }, Logger: slog.New(slog.DiscardHandler),
		DialCore: func(ctx context.Context) (net.Conn, error) { return s.core.Load().Dial(ctx) },
	})
	s.must(err)
	s.visits, s.stopEdge = address, s.run(e.Run, ready)
}

func (s *system) wipe(folder string) { s.must(os.RemoveAll(filepath.Join(s.dir, folder))) }

// send returns a request's status and Location, and decodes a success into reply.
func (s *system) send(request *http.Request, reply any) (int, string) {
	response, err := s.client.Do(request)
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	if reply != nil && response.StatusCode < http.StatusMultipleChoices {
		s.must(json.Unmarshal(body, reply))
	}
	return response.StatusCode, response.Header.Get("Location")
}

// expect calls the admin API, which must answer with a status.
func (s *system) expect(want int, method, path string, message, reply any) {
	s.t.Helper()
	body, err := json.Marshal(message)
	s.must(err)
	request, err := http.NewRequest(method, s.api+path, bytes.NewReader(body))
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+adminKey)
	if got, _ := s.send(request, reply); got != want {
		s.t.Fatalf("%s %s %s gave %d, want %d", method, path, body, got, want)
	}
}

func (s *system) visit(host, slug string, reply any) (int, string) {
	request, err := http.NewRequest(http.MethodGet, s.visits+"/"+slug, nil)
	s.must(err)
	request.Host = host
	return s.send(request, reply)
}

type health struct{ Change, Links uint64 }

func (s *system) edgeHealth() (h health) {
	s.visit(homeDomain, ".health", &h)
	return h
}

const patience = 20 * time.Second

func (s *system) eventually(what string, done func() bool) {
	poll, deadline := time.Tick(time.Millisecond), time.After(patience)
	for !done() {
		select {
		case <-poll:
		case <-deadline:
			s.t.Fatal("gave up waiting until", what)
		}
	}
}
