package compat

import (
	"cmp"
	"io"
	"net/http"
	"strings"

	"atajo/internal/admin"
	"atajo/internal/link"
)

// shlinkShorten makes a link with one GET that has its key in the query. A request
// with neither that nor a URL is about the link "shorten".
func (a *Adapters) shlinkShorten(w http.ResponseWriter, r *http.Request) {
	query := params{}
	err := query.addEncoded("query", r.URL.RawQuery)
	if r.Method != http.MethodGet || err == nil && query["apiKey"] == nil && query["longUrl"] == nil {
		r.SetPathValue("code", "shorten")
		a.shlinkRoute(a.shlinkGet, "domain").ServeHTTP(w, r)
		return
	}
	var l admin.Link
	if err == nil {
		l, err = a.shortenQuery(r, query)
	}
	switch format := query.get("format"); {
	case format == "txt" || format == "" && strings.HasPrefix(r.Header.Get("Accept"), "text/plain"):
		status, text := http.StatusOK, l.ShortURL
		if err != nil {
			p := a.shlinkProblemOf(w, r, err)
			status, text = p.Status, p.Detail
		}
		writeText(w, status, text)
	case err != nil:
		a.shlinkFail(w, r, err)
	default:
		writeJSON(w, http.StatusOK, "application/json", a.shlinkLink(l))
	}
}

func (a *Adapters) shortenQuery(r *http.Request, query params) (l admin.Link, err error) {
	principal, err := a.authenticate(r, cmp.Or(query.get("apiKey"), r.Header.Get("X-Api-Key")))
	if err = cmp.Or(err, query.only("apiKey", "longUrl", "format"), query.oneOf("format", "json", "txt")); err != nil {
		return l, err
	}
	l, _, err = a.Links.Create(r.Context(), principal, "", admin.NewLink{Options: link.Options{LongURL: query.get("longUrl"), VisitorQueryWins: true}})
	return l, err
}

func writeText(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text)
}
