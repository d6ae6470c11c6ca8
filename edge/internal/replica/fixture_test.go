package replica

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"atajo/core"
	"atajo/edge/internal/view"
	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/internal/wire"
)

const adminKey = "0123456789abcdef0123456789abcdef"

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	poll, deadline := time.Tick(time.Millisecond), time.After(10*time.Second)
	for !done() {
		select {
		case <-poll:
		case <-deadline:
			t.Fatal("gave up waiting until", what)
		}
	}
}

// background runs f until the returned function is called or the test ends.
func background(t testing.TB, f func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { f(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// upstream is a real core, and the links that it has been given.
type upstream struct {
	t      testing.TB
	api    string
	client *wire.Client
	links  map[string]string // destinations by alias, "" once deleted
}

func newUpstream(t testing.TB) *upstream { return newUpstreamWith(t, nil) }

func newUpstreamWith(t testing.TB, linkStore *objects.Config) *upstream {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Do(t, err)
	started := make(chan struct{})
	node, err := core.New(core.Config{
		ID: "one", Dir: t.TempDir(), API: listener, BaseURL: "https://go.example", AdminKey: adminKey, LinkStore: linkStore,
		OnStart: func(core.Started) { close(started) }, Logger: slog.New(slog.DiscardHandler),
	})
	must.Do(t, err)
	background(t, func(ctx context.Context) {
		if err := node.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	<-started
	u := &upstream{t: t, api: "http://" + listener.Addr().String(), client: wire.NewClient(node.Dial), links: map[string]string{}}
	t.Cleanup(u.client.Close)
	return u
}

func (u *upstream) call(method, path string, message any) {
	u.t.Helper()
	body, err := json.Marshal(message)
	must.Do(u.t, err)
	request, err := http.NewRequest(method, u.api+"/api/v1"+path, bytes.NewReader(body))
	must.Do(u.t, err)
	request.Header.Set("Authorization", "Bearer "+adminKey)
	response, err := http.DefaultClient.Do(request)
	must.Do(u.t, err)
	defer response.Body.Close()
	if reply, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		u.t.Fatalf("%s %s: %s", method, path, reply)
	}
}

func alias(n int) string { return fmt.Sprint("alias-", n) }

func (u *upstream) create(count int) {
	items := make([]admin.NewLink, count)
	for i := range items {
		name := alias(len(u.links))
		u.links[name] = "https://example.com/" + name
		items[i] = admin.NewLink{CustomAlias: name, Options: link.Options{LongURL: u.links[name]}}
	}
	u.call(http.MethodPost, "/batch", map[string]any{"items": items})
}

func (u *upstream) edit(n int) {
	u.links[alias(n)] += "/edited"
	u.call(http.MethodPatch, "/urls/"+alias(n), map[string]string{"longUrl": u.links[alias(n)]})
}

func (u *upstream) delete(n int) {
	u.links[alias(n)] = ""
	u.call(http.MethodDelete, "/urls/"+alias(n), nil)
}

func (u *upstream) flush() { u.call(http.MethodPost, "/snapshots", nil) }

// follower is a running replica.
type follower struct {
	*Replica
	t    testing.TB
	stop func()
}

func roomy() Limits {
	return Limits{Overlay: 1 << 30, Poll: 2 * time.Millisecond, MissWait: time.Minute}
}

func follow(t testing.TB, dir string, source Source, limits Limits) follower {
	r, err := New(dir, source, limits, slog.New(slog.DiscardHandler))
	must.Do(t, err)
	return follower{r, t, background(t, func(ctx context.Context) {
		r.Run(ctx)
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})}
}

// reach waits for everything that the core has, and checks every link.
func (f follower) reach(u *upstream) {
	f.t.Helper()
	latest, err := u.client.Latest(f.t.Context())
	must.Do(f.t, err)
	eventually(f.t, "the replica has every change", func() bool { return f.point.Get() == latest })
	f.verify(u.links)
}

func (f follower) verify(links map[string]string) {
	f.t.Helper()
	for name, want := range links {
		if got, err := f.destination(name); got != want || err != nil {
			f.t.Fatalf("%s leads to %q, want %q: %v", name, got, want, err)
		}
	}
}

func (f follower) destination(name string) (string, error) {
	v := f.Acquire()
	if v == nil {
		return "", wire.ErrUnavailable
	}
	defer v.Release()
	record, _, err := (&view.Lookup{Patient: f.limits.ReadCold}).Exact(v, link.DefaultDomain, []byte(name))
	return string(record.URL), err
}
