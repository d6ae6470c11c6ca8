package peer

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"atajo/core/internal/fleet"
	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/internal/trust"
	"atajo/internal/wire"
	"atajo/snapshot"
)

// An emptied node that joins a restored cluster admits any token until it has the state.
func TestARequestThatWaitedForTheStateMeetsItsSuspension(t *testing.T) {
	for _, pattern := range []string{"POST " + wire.PathSecrets, "POST " + wire.PathCheckin} {
		store, err := state.Open(filepath.Join(t.TempDir(), "state"), slog.New(slog.DiscardHandler))
		must.Do(t, err)
		defer store.Close()
		join := func() {
			for i, c := range []state.Command{
				{Init: &state.Init{Origin: snapshot.Origin{Cluster: snapshot.Cluster{7}, Epoch: uint64(time.Now().Add(-time.Hour).UnixNano())}, Domain: link.Domain{ID: link.DefaultDomain, Name: "go.example"}}},
				{Put: &state.Put{Name: service.TicketPrefix + "today", Value: []byte("key"), Announce: true}},
			} {
				entry, err := store.Encode(c, time.Now())
				must.Do(t, err)
				_, err = store.Apply(uint64(i+1), [][]byte{entry})
				must.Do(t, err)
			}
			must.Do(t, store.BeginEpoch(time.Now()))
		}

		s := &Server{Fleet: fleet.New(), DB: &service.DB{Store: store}}
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("{}"))
		r.TLS = &tls.ConnectionState{PeerCertificates: []*x509.Certificate{{Subject: pkix.Name{CommonName: "old", OrganizationalUnit: []string{string(trust.Edge)}}}}}
		s.only(trust.Edge, route(func(w http.ResponseWriter, r *http.Request) error {
			join()
			return s.endpoints()[slices.IndexFunc(s.endpoints(), func(e endpoint) bool { return e.pattern == pattern })].serve(w, r)
		})).ServeHTTP(w, r)
		if w.Code != http.StatusForbidden {
			t.Errorf("%s: a suspended token got %d %s", pattern, w.Code, w.Body)
		}
	}
}
