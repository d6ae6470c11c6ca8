package api

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"atajo/core/internal/service"
	"atajo/raftnode"
)

// startWait lets a request that comes right after the port opens succeed.
const startWait = time.Second

var errNoKey = errors.New("send an API key as Authorization: Bearer KEY")

type callerKey struct{}

func callerOf(ctx context.Context) service.Caller {
	caller, _ := ctx.Value(callerKey{}).(service.Caller)
	return caller
}

// guard stands before every route, so that a new one needs a key by default.
func (a *API) guard(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" {
			writeProblem(w, unrouted(mux, w, r))
			return
		}
		switch r.URL.Path {
		case "/healthz", "/readyz", prefix + "/openapi.json":
		default:
			caller, err := a.authenticate(r)
			if err != nil {
				writeProblem(w, a.problem(err))
				return
			}
			r = r.WithContext(context.WithValue(r.Context(), callerKey{}, caller))
		}
		// Every body is JSON, whatever type curl -d gives it. That is safe because
		// no browser adds the key to a request by itself.
		r.Header.Set("Content-Type", "application/json")
		mux.ServeHTTP(w, r)
	})
}

func (a *API) authenticate(r *http.Request) (service.Caller, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return service.Caller{}, errNoKey
	}
	select {
	case <-a.Started:
	case <-time.After(startWait):
		// A node that restarts without a quorum still knows the keys, and can say what is wrong.
		if !a.Service.Store.Head().Initialised() {
			return service.Caller{}, raftnode.ErrNoQuorum
		}
	}
	return a.Service.Authenticate(strings.TrimSpace(secret))
}

// unrouted tells a wrong method from a wrong path.
func unrouted(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) *huma.ErrorModel {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL, Host: r.Host}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return newProblem(http.StatusNotFound, "this is Atajo's admin API, whose routes are listed at "+prefix+"/openapi.json")
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return newProblem(http.StatusMethodNotAllowed, "this route takes "+strings.Join(allowed, ", "))
}

func writeProblem(w http.ResponseWriter, problem *huma.ErrorModel) {
	maps.Copy(w.Header(), problemHeader(problem))
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.Status)
	_ = json.NewEncoder(w).Encode(problem)
}
