package compat

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
)

// shlinkVersion is the first release that has all the filters of ours. Clients
// compare it to decide what they may send.
const shlinkVersion = "4.6.0"

// shlinkCall is a request whose key and query have been accepted.
type shlinkCall struct {
	*http.Request
	principal service.Principal
	query     params
	body      []byte
}

func (a *Adapters) shlinkRoutes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, handle func(shlinkCall) (any, error), known ...string) {
		for _, base := range []string{" /rest/v1", " /rest/v2", " /rest/v3"} {
			mux.Handle(strings.Replace(pattern, " ", base, 1), a.shlinkRoute(handle, known...))
		}
	}
	route("POST /short-urls", a.shlinkCreate)
	route("GET /short-urls", a.shlinkList, "page", "itemsPerPage", "searchTerm", "domain", "apiKeyName", "tags[]", "tagsMode",
		"excludeTags[]", "excludeTagsMode", "orderBy", "startDate", "endDate", "excludePastValidUntil", "excludeMaxVisitsReached")
	route("GET /short-urls/{code}", a.shlinkGet, "domain")
	route("PATCH /short-urls/{code}", a.shlinkEdit, "domain")
	route("DELETE /short-urls/{code}", a.shlinkDelete, "domain")
	route("GET /short-urls/{code}/redirect-rules", a.shlinkRules, "domain")
	route("POST /short-urls/{code}/redirect-rules", a.shlinkSetRules, "domain")

	ofVisits := func(more ...string) []string {
		return append(more, "page", "itemsPerPage", "startDate", "endDate", "excludeBots")
	}
	route("GET /visits", a.shlinkVisitTotals)
	route("GET /visits/non-orphan", a.shlinkAllVisits, ofVisits("domain")...)
	route("GET /visits/orphan", a.shlinkOrphanVisits, ofVisits("domain", "type")...)
	route("DELETE /visits/orphan", a.shlinkDeleteOrphanVisits)
	route("GET /short-urls/{code}/visits", a.shlinkLinkVisits, ofVisits("domain")...)
	route("DELETE /short-urls/{code}/visits", a.shlinkDeleteVisits, "domain")
	route("GET /tags/{tag}/visits", a.shlinkTagVisits, ofVisits("domain")...)
	route("GET /domains/{domain}/visits", a.shlinkDomainVisits, ofVisits()...)

	route("GET /tags", a.shlinkTags, "page", "itemsPerPage", "searchTerm", "orderBy")
	route("GET /tags/stats", a.shlinkTagStats, "page", "itemsPerPage", "searchTerm", "orderBy")
	route("PUT /tags", a.shlinkRenameTag)
	route("DELETE /tags", a.shlinkDeleteTags, "tags[]")
	route("GET /domains", a.shlinkDomains)
	route("PATCH /domains/redirects", a.shlinkEditRedirects)
	route("GET /mercure-info", func(shlinkCall) (any, error) {
		return nil, &failure{status: http.StatusNotImplemented, detail: "Atajo has no Mercure hub"}
	})
	for _, base := range []string{"/rest", "/rest/v1", "/rest/v2", "/rest/v3"} {
		mux.HandleFunc("GET "+base+"/health", a.shlinkHealth)
		mux.HandleFunc("GET "+base+"/short-urls/shorten", a.shlinkShorten)
	}
	mux.HandleFunc("/", a.shlinkUnrouted)
	return escapeNames(mux)
}

// escapeNames makes one segment of a slug or a tag, whose slashes clients leave bare. So
// deleting the visits of "a" never deletes the link "a/visits".
func escapeNames(next http.Handler) http.Handler {
	named := regexp.MustCompile(`^(/rest/v\d/(?:short-urls|tags)/)(.+?)(/visits|/redirect-rules)?$`)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if parts := named.FindStringSubmatch(r.URL.EscapedPath()); parts != nil {
			r = r.Clone(r.Context())
			r.URL.RawPath = parts[1] + strings.ReplaceAll(parts[2], "/", "%2F") + parts[3]
		}
		next.ServeHTTP(w, r)
	})
}

// shlinkRoute serves the holders of keys. A handler returns nil for no content.
func (a *Adapters) shlinkRoute(handle func(shlinkCall) (any, error), known ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply any
		call, err := a.shlinkAccept(w, r, known)
		if err == nil {
			reply, err = handle(call)
		}
		switch {
		case err != nil:
			a.shlinkFail(w, r, err)
		case reply == nil:
			w.WriteHeader(http.StatusNoContent)
		case reply == any(unfinished{}):
			w.WriteHeader(http.StatusAccepted)
		default:
			writeJSON(w, http.StatusOK, "application/json", reply)
		}
	})
}

func (a *Adapters) shlinkAccept(w http.ResponseWriter, r *http.Request, known []string) (call shlinkCall, err error) {
	call = shlinkCall{Request: r, query: params{}}
	if call.principal, err = a.authenticate(r, r.Header.Get("X-Api-Key")); err != nil {
		return call, err
	}
	if err := call.query.addEncoded("query", r.URL.RawQuery); err != nil {
		return call, err
	}
	if err := call.query.only(known...); err != nil {
		return call, err
	}
	call.body, err = readBody(w, r)
	return call, err
}

func (a *Adapters) shlinkHealth(w http.ResponseWriter, r *http.Request) {
	status, word := http.StatusOK, "pass"
	if a.Cluster.Ready(r.Context()) != nil {
		status, word = http.StatusServiceUnavailable, "fail"
	}
	writeJSON(w, status, "application/health+json", map[string]string{"status": word, "version": shlinkVersion})
}

func (a *Adapters) shlinkUnrouted(w http.ResponseWriter, r *http.Request) {
	a.shlinkFail(w, r, &failure{
		status: http.StatusNotFound,
		detail: "Atajo has no such route of Shlink's API",
	})
}

type shlinkProblem struct {
	Type            string   `json:"type"`
	Title           string   `json:"title"`
	Detail          string   `json:"detail"`
	Status          int      `json:"status"`
	InvalidElements []string `json:"invalidElements,omitempty"`
	ShortCode       string   `json:"shortCode,omitempty"`
	CustomSlug      string   `json:"customSlug,omitempty"`
}

func (a *Adapters) shlinkFail(w http.ResponseWriter, r *http.Request, err error) {
	p := a.shlinkProblemOf(w, r, err)
	writeJSON(w, p.Status, "application/problem+json", p)
}

func (a *Adapters) shlinkProblemOf(w http.ResponseWriter, r *http.Request, err error) shlinkProblem {
	f := a.explain(w, err, map[string]string{
		"customAlias": "customSlug", "startsAt": "validSince", "expiresAt": "validUntil", "size": "itemsPerPage",
		"rules": "redirectRules", "from": "startDate", "to": "endDate", "rootUrl": "baseUrlRedirect", "notFoundUrl": "invalidShortUrlRedirect",
	})
	p := shlinkProblem{Title: http.StatusText(f.status), Detail: f.detail, Status: f.status}
	kind := strings.ToLower(strings.ReplaceAll(p.Title, " ", "-"))
	switch {
	case errors.Is(err, service.ErrKeyNeeded):
		kind, p.Title, p.Detail = "missing-authentication", "Invalid authorization", "send an API key as X-Api-Key"
	case f.status == http.StatusUnauthorized:
		kind, p.Title = "invalid-api-key", "Invalid API key"
	case errors.Is(err, state.ErrNoTag):
		kind, p.Title, p.Status = "tag-not-found", "Tag not found", http.StatusNotFound
	case errors.Is(err, errTagTaken):
		kind, p.Title = "tag-conflict", "Tag conflict"
	case f.status == http.StatusBadRequest && f.field == "domain" && r.PathValue("domain") != "":
		kind, p.Title, p.Status = "domain-not-found", "Domain not found", http.StatusNotFound
	case f.status == http.StatusNotImplemented:
		kind, p.Title = "mercure-not-configured", "Mercure integration not configured"
	case errors.Is(err, state.ErrNotFound):
		kind, p.Title, p.ShortCode = "short-url-not-found", "Short URL not found", r.PathValue("code")
	case errors.Is(err, state.ErrAliasTaken), errors.Is(err, state.ErrAliasRetired):
		kind, p.Title = "non-unique-slug", "Invalid custom slug"
		if refused, ok := errors.AsType[*state.Refused](err); ok {
			p.CustomSlug = refused.Value
		}
	case f.status == http.StatusBadRequest:
		kind, p.Title, p.InvalidElements = "invalid-data", "Invalid data", []string{f.field}
	}
	p.Type = "https://shlink.io/api/error/" + kind
	return p
}

func writeJSON(w http.ResponseWriter, status int, contentType string, value any) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}
