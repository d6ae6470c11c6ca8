package dashboard

import (
	"bytes"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"atajo/core/internal/service"
	"atajo/internal/admin"
	"atajo/internal/sys/listen"
)

// parsePages joins each page with the templates that all share, whose names begin with "part-".
// A page's functions are bound to one request at a time, and a copy is costly, so each page is a pool that fills as it is used.
func parsePages() map[string]*sync.Pool {
	shared := template.Must(template.New("").Funcs(wording()).Funcs(new(Dashboard).about(nil)).ParseFS(files, "templates/part-*.html"))
	pages := map[string]*sync.Pool{}
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is valid
	for _, file := range names {
		if name := strings.TrimSuffix(path.Base(file), ".html"); !strings.HasPrefix(name, "part-") {
			pages[name] = &sync.Pool{New: func() any { return template.Must(template.Must(shared.Clone()).ParseFS(files, file)) }}
		}
	}
	return pages
}

func (d *Dashboard) render(r *request, name string, data any) error {
	t := d.pages[name].Get().(*template.Template)
	defer d.pages[name].Put(t)
	var html bytes.Buffer
	if err := t.Funcs(d.about(r)).ExecuteTemplate(&html, "page", data); err != nil {
		return fmt.Errorf("render the page %s: %w", name, err)
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.w.WriteHeader(r.problem.Status)
	_, _ = html.WriteTo(listen.Stream(r.w)) // nobody is left to tell of a failure
	return nil
}

// about returns what templates can ask about a request.
func (d *Dashboard) about(r *request) template.FuncMap {
	return template.FuncMap{
		"asset":        func(name string) string { return d.assets.address(name) },
		"me":           func() *visitor { return r.me },
		"zone":         func() string { return r.zone.String() },
		"problem":      func() refusal { return r.problem },
		"may":          r.may,
		"menu":         r.menu,
		"section":      r.section,
		"in":           r.in,
		"within":       r.within,
		"team":         r.team,
		"event":        r.event,
		"notice":       r.notice,
		"query":        r.query,
		"tags":         func() []string { return r.scope().Tags },
		"here":         r.here,
		"nextPage":     r.nextPage,
		"previousPage": r.previousPage,
		"refused":      func() bool { return r.restored || r.Method == http.MethodPost && r.problem.Text != "" },
		"past":         func(t time.Time) bool { return t.Before(time.Now()) },
		"value":        func(name string, value any) string { return changeText(name, value, r.zone) },
		"field":        r.field,
		"sent":         func(name string) bool { return r.values.Has(name) },
		"used":         r.used,
		"rows":         func(list string) []string { return rowsOf(r.values, list) },
		"chosen":       func(name, value string) bool { return slices.Contains(r.values[name], value) },
		"presets":      func() []admin.Preset { return d.presets(r) },
		"backup":       func() (*admin.Backup, error) { return d.Cluster.Backup(r.principal) },
		"when":         func(t time.Time) string { return t.In(r.zone).Format(shownTime) },
		"ago":          func(t time.Time) string { return ago(t.In(r.zone), time.Now()) },
	}
}

func (r *request) may(name string) (bool, error) {
	right, known := map[string]service.Right{
		"write": service.Write, "audit": service.Audit, "manage": service.Manage,
		"grant": service.Grant, "moderate": service.Moderate, "oversee": service.Oversee, "operate": service.Operate,
	}[name]
	if !known {
		return false, fmt.Errorf("no right is called %q", name)
	}
	return r.principal.Has(right), nil
}

// here returns the page's query with other values for some names. An empty one is left out.
func (r *request) here(pairs ...string) string {
	query := r.URL.Query()
	for _, passing := range []string{"done", "count", "active", "gets", "made", "deleted", "on"} {
		query.Del(passing)
	}
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	return r.in(withQuery("?", query))
}

// withQuery adds the values that are not empty to an address that ends in "?".
func withQuery(address string, query url.Values) string {
	for name, values := range query {
		query[name] = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	}
	return address + query.Encode()
}

// field returns all that a template needs to show a field. Options come in pairs of a name
// and a value.
func (r *request) field(name, label string, options ...string) map[string]string {
	f := map[string]string{"name": name, "label": label, "value": r.values.Get(name), "type": "text"}
	if r.problem.Field == name {
		if f["error"] = r.problem.Text; f["error"] == sentence("is empty") {
			f["error"] = "Please fill this in."
		}
	}
	for pair := range slices.Chunk(options, 2) {
		f[pair[0]] = pair[1]
	}
	return f
}

// used reports whether one of some fields has a value or an error, and so must be in view.
func (r *request) used(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return r.values.Get(name) != "" || r.problem.Field == name })
}
