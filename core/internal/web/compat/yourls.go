package compat

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
)

// yourlsReply has the fields of every action's reply.
type yourlsReply struct {
	XMLName    xml.Name      `json:"-" xml:"root"`
	Version    string        `json:"version,omitempty" xml:"version,omitempty"`
	Status     string        `json:"status,omitempty" xml:"status,omitempty"`
	Code       string        `json:"code,omitempty" xml:"code,omitempty"`
	Message    string        `json:"message,omitempty" xml:"message,omitempty"`
	ErrorCode  string        `json:"errorCode,omitempty" xml:"errorCode,omitempty"`
	StatusCode string        `json:"statusCode,omitempty" xml:"statusCode,omitempty"`
	Keyword    string        `json:"keyword,omitempty" xml:"keyword,omitempty"`
	ShortURL   string        `json:"shorturl,omitempty" xml:"shorturl,omitempty"`
	LongURL    string        `json:"longurl,omitempty" xml:"longurl,omitempty"`
	Title      *string       `json:"title,omitempty" xml:"title,omitempty"`
	URL        *yourlsMade   `json:"url,omitempty" xml:"url,omitempty"`
	Link       *yourlsLink   `json:"link,omitempty" xml:"link,omitempty"`
	Links      yourlsLinks   `json:"links,omitempty" xml:"links,omitempty"`
	Stats      *yourlsTotals `json:"stats,omitempty" xml:"stats,omitempty"`
	DBStats    *yourlsTotals `json:"db-stats,omitempty" xml:"db-stats,omitempty"`

	simple string // the whole body in that format
}

func (a *Adapters) serveYOURLS(w http.ResponseWriter, r *http.Request) {
	p, status := params{}, http.StatusOK
	reply, err := a.yourlsAnswer(w, r, p)
	if err != nil {
		status, reply = a.yourlsFailure(w, err)
	} else if reply.Code == codeRepeated {
		status = http.StatusConflict
	}
	switch p.get("format") {
	case "json", "jsonp": // the refusal of the second
		writeJSON(w, status, "application/json", reply)
	case "simple":
		writeText(w, status, reply.simple)
	default:
		w.Header().Set("Content-Type", "application/xml; charset=utf-8")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, xml.Header)
		_ = xml.NewEncoder(w).Encode(reply)
	}
}

// yourlsAnswer fills p as far as it gets, so that a failure too has the format asked for.
func (a *Adapters) yourlsAnswer(w http.ResponseWriter, r *http.Request, p params) (yourlsReply, error) {
	if err := readYOURLS(w, r, p); err != nil {
		return yourlsReply{}, err
	}
	action, known := a.yourlsAction(p.get("action"))
	if !known {
		return yourlsReply{}, invalid("action", "must be shorturl, expand, url-stats, stats, db-stats or version; no other is supported by Atajo")
	}
	if err := cmp.Or(p.oneOf("format", "xml", "json", "simple"), p.only(append(action.params, "action", "format", "signature", "timestamp", "hash")...)); err != nil {
		return yourlsReply{}, err
	}
	if p.get("format") == "simple" && strings.HasSuffix(p.get("action"), "stats") {
		return yourlsReply{}, invalid("format", "must be xml or json for statistics")
	}
	principal, err := a.yourlsAuthenticate(r, p)
	if err != nil {
		return yourlsReply{}, err
	}
	return action.run(r.Context(), principal, p)
}

func readYOURLS(w http.ResponseWriter, r *http.Request, p params) error {
	if err := p.addEncoded("query", r.URL.RawQuery); err != nil {
		return err
	}
	if r.Method != http.MethodGet && r.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, POST")
		return &failure{status: http.StatusMethodNotAllowed, detail: "this route takes GET, POST"}
	}
	body, err := readBody(w, r)
	if err == nil {
		err = p.addForm(r.Header.Get("Content-Type"), body)
	}
	if err != nil {
		return err
	}
	for _, name := range []string{"username", "password"} {
		if p.get(name) != "" {
			return &failure{http.StatusForbidden, name, name + ": is not supported by Atajo; send only an API key, as signature"}
		}
	}
	return nil
}

func (a *Adapters) yourlsFailure(w http.ResponseWriter, err error) (int, yourlsReply) {
	f := a.explain(w, err, map[string]string{"longUrl": "url", "customAlias": "keyword", "domain": "host", "page": "start", "size": "limit"})
	var code string
	switch {
	case errors.Is(err, service.ErrKeyNeeded):
		f.status, f.detail = http.StatusForbidden, "send an API key as signature"
	case f.status == http.StatusUnauthorized:
		f.status = http.StatusForbidden
	case f.status == http.StatusBadRequest && f.field == "host": // no link is on one that is not ours
		f.status = http.StatusNotFound
	case errors.Is(err, state.ErrLoop):
		code = "error:noloop"
	case f.status == http.StatusBadRequest && f.field == "url":
		code = "error:nourl"
	case f.status == http.StatusBadRequest && f.field == "keyword":
		code = "error:keyword"
	}
	number := strconv.Itoa(f.status)
	return f.status, yourlsReply{Status: "fail", Code: code, Message: f.detail, ErrorCode: number, StatusCode: number, simple: f.detail}
}
