package clickhouse_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"atajo/internal/clickhouse"
	"atajo/internal/clicks"
	"atajo/internal/testkit/must"
)

const secret = "hunter2"

func open(t testing.TB, address, password string) *clickhouse.Store {
	t.Helper()
	store, err := clickhouse.Open(address, password)
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, store.Close()) })
	return store
}

// failures calls every method, each of which must fail without showing the secret.
func failures(t *testing.T, store *clickhouse.Store) []error {
	t.Helper()
	ctx := t.Context()
	_, _, first := store.First(ctx)
	_, report := store.Report(ctx, nil, []clicks.Quarter{1, 2})
	all := []error{
		first, report, store.Erase(ctx, 1),
		store.Each(ctx, 0, 0, func(clicks.Subject, clicks.Total) error { return nil }),
		store.Send(ctx, slices.Values([]clicks.Events{{List: make([]clicks.Event, 1)}})),
	}
	for i, err := range all {
		if !errors.Is(err, clicks.ErrUnavailable) || strings.Contains(err.Error(), secret) {
			t.Fatalf("call %d gives %v", i, err)
		}
	}
	return all
}

// standIn returns a store whose server has the schema, and leaves all else to answer.
func standIn(t *testing.T, answer http.HandlerFunc) *clickhouse.Store {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "default" || password != secret || strings.Contains(r.RequestURI, secret) {
			t.Errorf("%s is asked for by %q with %q", r.RequestURI, user, password)
		}
		switch sql, _ := io.ReadAll(r.Body); {
		case strings.Contains(string(sql), "FROM schema_version"):
			fmt.Fprint(w, `{"data":[[1]],"rows":1}`)
		case strings.Contains(string(sql), "FROM rollup_rounds"):
			fmt.Fprint(w, `{"data":[],"rows":0}`)
		default:
			answer(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return open(t, server.URL, secret)
}

func TestFailuresNameTheirCause(t *testing.T) {
	for _, test := range []struct {
		status      int
		body, cause string
	}{
		{500, "Code: 241. Memory limit", "Memory limit"},
		{404, "Code: 60. No table", "No table"},
		{403, "the password " + secret + " is wrong", "is wrong"},
		{502, strings.Repeat("x", 1<<16), "502"},
		{307, "", "307"},
		{200, `{"data":[` + "Code: 241. Memory limit", "Memory limit"},
		{200, `{"data":[],"rows":0}` + "Code: 241. Memory limit", "Memory limit"},
		{200, `{"data":[],"rows":0,"exception":"Memory limit"}`, "Memory limit"},
		{200, "<html>Welcome", "Welcome"},
	} {
		store := standIn(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/" {
				t.Error("a redirect was followed")
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(test.status)
			fmt.Fprint(w, test.body)
		})
		for _, err := range failures(t, store) {
			if text := err.Error(); !strings.Contains(text, test.cause) || len(text) > 1000 {
				t.Errorf("%d %.60s gives %.1000v", test.status, test.body, err)
			}
		}
	}
}

func TestSilentServer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	store := standIn(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, _, err := store.First(ctx); !errors.Is(err, clicks.ErrUnavailable) {
		t.Errorf("giving up gives %v", err)
	}
}

func TestEachReturnsTheErrorOfVisit(t *testing.T) {
	store := standIn(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":[[1,0,2,3]],"rows":1}`) })
	enough := errors.New("enough")
	err := store.Each(t.Context(), 0, 0, func(clicks.Subject, clicks.Total) error { return enough })
	if !errors.Is(err, enough) || errors.Is(err, clicks.ErrUnavailable) {
		t.Errorf("Each gives %v", err)
	}
}

// A current server gives its failure in the format that the statement asked for.
func TestTablesAreMadeWhenTheFailureComesAsJSON(t *testing.T) {
	var made atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch sql, _ := io.ReadAll(r.Body); {
		case strings.HasPrefix(string(sql), "CREATE"):
			made.Store(true)
		case strings.Contains(string(sql), "system.databases"):
			fmt.Fprint(w, `{"data":[[0]],"rows":1}`)
		case !made.Load():
			http.Error(w, `{"meta": [], "data": [], "rows": 0, "exception": "Code: 60. DB::Exception: Unknown table"}`, http.StatusNotFound)
		}
	}))
	defer server.Close()
	if _, _, err := open(t, server.URL, secret).First(t.Context()); !made.Load() {
		t.Errorf("no table was made: %v", err)
	}
}
