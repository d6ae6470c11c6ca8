package peer_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"atajo/core"
	"atajo/core/internal/peer"
	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/trust"
)

const secret = "a-cluster-secret-of-32-characters"

// startCore returns the address of a node's cluster port.
func startCore(t *testing.T) string {
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must.Do(t, err)
		return listener
	}
	port, started := listen(), make(chan struct{})
	node, err := core.New(core.Config{
		ID: "core1", Dir: t.TempDir(), BaseURL: "http://s.example", AdminKey: admin.NewSecret(), Logger: slog.New(slog.DiscardHandler),
		API: listen(), Cluster: port, Secret: secret, BootstrapExpect: 1, OnStart: func(core.Started) { close(started) },
	})
	must.Do(t, err)
	ended := make(chan error, 1)
	go func() { ended <- node.Run(t.Context()) }()
	select {
	case <-started:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { must.Do(t, <-ended) })
	return port.Addr().String()
}

func TestWhatEachRoleOpens(t *testing.T) {
	var (
		cores      = []trust.Role{trust.Core}
		edges      = []trust.Role{trust.Core, trust.Follower, trust.Edge}
		responders = []trust.Role{trust.Core, trust.Follower, trust.Responder}
	)
	opens := map[string][]trust.Role{
		"GET /v1/manifest":           edges,
		"GET /v1/files/{name}":       edges,
		"POST /v1/feed":              edges,
		"POST /v1/reaches":           edges,
		"POST /v1/records":           edges,
		"GET /v1/latest":             edges,
		"GET /v1/tip":                edges,
		"POST /v1/report":            edges,
		"POST /v1/recall":            edges,
		"GET /v1/peers":              edges,
		"POST /v1/complaints":        edges,
		"POST /v1/visits":            edges,
		"GET /v1/images/{id}":        edges,
		"POST /v1/clicks":            edges,
		"POST /v1/clicks/receipts":   edges,
		"POST /v1/secrets":           edges,
		"GET /v1/challenges/{token}": edges,
		"POST /v1/checkin":           responders,
		"GET /v1/relay":              cores,
		"GET /v1/clicks/marks":       cores,
		"POST /v1/clicks/log":        cores,
		"GET /v1/clicks/store":       cores,
		"POST /raft/v1/hello":        cores,
		"POST /raft/v1/change":       cores,
		"POST /raft/v1/propose":      cores,
		"POST /raft/v1/read":         cores,
		"POST /raft/v1/stream":       cores,
	}
	for _, pattern := range peer.Patterns() {
		if opens[pattern] == nil {
			t.Errorf("the table does not say who may %s", pattern)
		}
	}

	address := startCore(t)
	for _, role := range []trust.Role{trust.Core, trust.Follower, trust.Edge, trust.Responder, "unknown"} {
		identity, err := trust.Issue(secret, trust.Peer{Role: role, Name: "someone"})
		must.Do(t, err)
		transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return identity.Dial(ctx, address)
		}}
		// The request has no body, so a route that admits it changes nothing and answers at once.
		ask := func(pattern string) (status int, body string) {
			method, path, _ := strings.Cut(pattern, " ")
			request, err := http.NewRequestWithContext(t.Context(), method, "http://core"+path, nil)
			must.Do(t, err)
			response, err := transport.RoundTrip(request)
			must.Do(t, err)
			defer response.Body.Close()
			text, err := io.ReadAll(response.Body)
			must.Do(t, err)
			return response.StatusCode, string(text)
		}
		for pattern, roles := range opens {
			status, body := ask(pattern)
			if want := slices.Contains(roles, role); want != (status != http.StatusForbidden) || status == http.StatusNotFound {
				t.Errorf("%s as %s: %d %.100q, want it admitted: %t", pattern, role, status, body, want)
			}
		}
		if status, _ := ask("POST /api/v1/urls"); status != http.StatusNotFound {
			t.Errorf("the admin API answers %d to %s on the cluster port", status, role)
		}
	}
}
