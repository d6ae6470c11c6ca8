// Package visit decides the answer to a visit, whatever carried it.
package visit

import (
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"atajo/edge/internal/view"
	"atajo/internal/link"
)

// Links is the edge's copy of the links.
type Links interface {
	// Acquire returns the current view, or nil if there is none yet.
	Acquire() *view.View
	// CatchUp waits briefly for the writes that the view may be missing.
	CatchUp()
	// Damaged reports a lookup that failed.
	Damaged(error)
}

// Decider answers visits. It is safe for concurrent use.
type Decider struct {
	// KeyAuthorisation, if set, returns the answer to an ACME challenge, or "".
	KeyAuthorisation func(token string) string

	links Links
	log   *slog.Logger
	pages pages

	lastHostWarning atomic.Int64 // Unix seconds
	draining        atomic.Bool
	challenges      atomic.Int32 // in flight
}

// NewDecider returns a Decider that answers from links.
func NewDecider(links Links, log *slog.Logger) *Decider {
	return &Decider{links: links, log: log, pages: newPages()}
}

// Visit is one GET or HEAD request and its answer. A transport reuses it from one
// request to the next, and then a redirect allocates nothing.
type Visit struct {
	Host  []byte
	Path  []byte // as it was sent
	Query []byte // as it was sent, without the "?"
	Time  time.Time

	Answer Answer

	slug   []byte
	lookup view.Lookup
}

// Decide sets v.Answer. It waits only when the slug is not exactly a live link's.
func (d *Decider) Decide(v *Visit) {
	v.Answer.reset()
	if d.serve(v) {
		return
	}
	var possible bool
	if v.slug, possible = link.AppendSlug(v.slug[:0], v.Path); !possible {
		v.Answer.page(http.StatusNotFound, d.pages.notFound)
		return
	}
	m := d.find(v, false)
	if !m.found || m.record.Deleted {
		// The link may be newer than the view, or have been given a released alias.
		d.links.CatchUp()
		m = d.find(v, true)
	}
	d.answer(v, m)
}

// match is what a view has for a visit.
type match struct {
	record      link.Record
	found       bool
	preview     bool
	unknownHost bool
	unavailable bool
}

func (d *Decider) find(v *Visit, guessing bool) (m match) {
	current := d.links.Acquire()
	if current == nil {
		return match{unavailable: true}
	}
	defer current.Release()
	domain, known := current.Domain(v.Host)
	if !known {
		return match{unknownHost: true}
	}
	var err error
	if m.record, m.found, err = v.lookup.Exact(current, domain, v.slug); guessing && !m.found && err == nil {
		m, err = v.guess(current, domain)
	}
	if err != nil {
		d.links.Damaged(err)
		return match{unavailable: true}
	}
	return m
}

func (v *Visit) guess(current *view.View, domain uint32) (match, error) {
	for guess := range link.Guesses(v.slug) {
		lookup := v.lookup.Exact
		if guess.AnyCase {
			lookup = v.lookup.AnyCase
		}
		if record, found, err := lookup(current, domain, guess.Slug); found || err != nil {
			return match{record: record, found: found, preview: guess.Preview}, err
		}
	}
	return match{}, nil
}

func (d *Decider) answer(v *Visit, m match) {
	r, now := &m.record, v.Time.UnixMilli()
	if m.unknownHost {
		d.warnOfHost(v)
	}
	switch {
	case m.unavailable:
		v.Answer.page(http.StatusServiceUnavailable, d.pages.unavailable)
	case !m.found, r.Deleted, r.Disabled, r.ExpiresAt != 0 && r.ExpiresAt <= now:
		v.Answer.page(http.StatusNotFound, d.pages.notFound)
	case r.Unenforceable:
		v.Answer.page(http.StatusServiceUnavailable, d.pages.unavailable)
	case m.preview:
		v.Answer.page(http.StatusOK, d.pages.preview(r.URL))
	default:
		v.Answer.redirect(r, v.Query, now)
	}
}

// warnOfHost speaks once a minute at most, because anyone can send any host.
func (d *Decider) warnOfHost(v *Visit) {
	now, last := v.Time.Unix(), d.lastHostWarning.Load()
	if now-last >= 60 && d.lastHostWarning.CompareAndSwap(last, now) {
		d.log.Warn("a visitor asked for a host that is not registered; "+
			"make it the default domain with --base-url, or add it with \"atajo domains add\" or POST /api/v1/domains",
			"host", fmt.Sprintf("%.260s", v.Host))
	}
}
