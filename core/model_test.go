package core

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"atajo/core/internal/publish"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/snapshot"
)

const homeDomain, otherDomain = "go.example", "other.example"

// TestMain makes the model test quick, and has each run try new histories. The flags
// override it: for a longer search, pass -rapid.checks=200.
func TestMain(m *testing.M) {
	seed := strconv.FormatUint(1+rand.Uint64N(1<<62), 10)
	err := errors.Join(flag.Set("rapid.checks", "8"), flag.Set("rapid.steps", "60"), flag.Set("rapid.seed", seed), flag.Set("rapid.nofailfile", "true"))
	if err != nil {
		panic(err)
	}
	m.Run()
}

func TestAnyHistoryReadsLikeAMap(t *testing.T) {
	// Not t.Log, whose output a crash or a timeout would lose.
	fmt.Printf("to repeat these histories: go test ./core -run %s -rapid.seed=%s\n", t.Name(), flag.Lookup("rapid.seed").Value)
	rapid.Check(t, func(r *rapid.T) {
		policy := publish.Policy{
			Interval:    2 * time.Millisecond,
			Quiet:       time.Hour,
			BusyChanges: rapid.SampledFrom([]uint64{2, 1000}).Draw(r, "busy"),
			Trained:     rapid.SampledFrom([]uint64{1, 1000}).Draw(r, "trained"),
			MaxBacklog:  rapid.SampledFrom([]uint64{600, 1 << 20}).Draw(r, "backlog"),
			Full:        rapid.SampledFrom([]uint64{1, 1000}).Draw(r, "full"),
			KeepChanges: rapid.SampledFrom([]uint64{2, 12}).Draw(r, "keep"),
		}
		m := &model{system: newSystem(r, t.TempDir(), policy), links: map[address]entry{}}
		m.expect(http.StatusCreated, http.MethodPost, "/domains", map[string]string{"name": otherDomain}, nil)
		r.Repeat(map[string]func(*rapid.T){
			"": m.compare, "code": m.createCode, "alias": m.createAlias, "another alias": m.createAlias,
			"edit": m.edit, "delete": m.delete, "disturb": m.disturb,
		})
		m.stop(&m.stopEdge)
		m.startEdge()
		m.compare(r)
	})
}

type address struct{ domain, slug string }

func (a address) path() string { return "/urls/" + a.slug + "?domain=" + a.domain }

// entry is a link or, with no URL, a tombstone.
type entry struct {
	url      string
	alias    bool
	disabled bool
}

// model is a system, and the plain map that it must agree with.
type model struct {
	*system
	links map[address]entry
	codes []string
	urls  int
	seen  uint64 // the latest change that the edge has shown
}

func aliases() []string { return []string{"docs", "Docs", "DOCS", "año", "AÑO", "x"} }

func (m *model) drawAddress(t *rapid.T) address {
	return address{
		rapid.SampledFrom([]string{homeDomain, otherDomain}).Draw(t, "domain"),
		pick(t, append(aliases(), m.codes...)),
	}
}

// drawKnown mostly returns an address that is in the map.
func (m *model) drawKnown(t *rapid.T) address {
	known := []address{m.drawAddress(t)}
	for _, a := range m.addresses() {
		if _, ok := m.links[a]; ok {
			known = append(known, a)
		}
	}
	return known[len(known)-1-rapid.IntRange(0, len(known)-1).Draw(t, "link")]
}

func pick(t *rapid.T, slugs []string) string {
	return slugs[rapid.IntRange(0, len(slugs)-1).Draw(t, "slug")]
}

// addresses returns every slug on both domains, in an order that does not depend
// on the cluster's random codes.
func (m *model) addresses() (all []address) {
	for _, slug := range append(aliases(), m.codes...) {
		all = append(all, address{homeDomain, slug}, address{otherDomain, slug})
	}
	return all
}

func (m *model) newURL() string {
	m.urls++
	return fmt.Sprint("https://example.com/page/", m.urls)
}

func (m *model) createCode(t *rapid.T) {
	domain, url := m.drawAddress(t).domain, m.newURL()
	var made admin.Link
	m.expect(http.StatusCreated, http.MethodPost, "/urls", admin.NewLink{Options: link.Options{LongURL: url}, Domain: domain}, &made)
	if slices.Contains(m.codes, made.Code) {
		t.Fatalf("the code %s was issued again", made.Code)
	}
	m.codes, m.links[address{domain, made.Code}] = append(m.codes, made.Code), entry{url: url}
}

func (m *model) createAlias(t *rapid.T) {
	a, url, want := m.drawAddress(t), m.newURL(), http.StatusConflict
	_, taken := m.links[a]
	for other, e := range m.links {
		taken = taken || e.alias && other.domain == a.domain && strings.EqualFold(other.slug, a.slug)
	}
	if !taken {
		want, m.links[a] = http.StatusCreated, entry{url: url, alias: true}
	}
	m.expect(want, http.MethodPost, "/urls", admin.NewLink{Options: link.Options{LongURL: url}, Domain: a.domain, CustomAlias: a.slug}, nil)
}

func (m *model) edit(t *rapid.T) {
	a, want := m.drawKnown(t), http.StatusNotFound
	e, patch := m.links[a], map[string]any{"title": "unseen by edges"}
	switch rapid.IntRange(0, 2).Draw(t, "field") {
	case 0:
		e.url = m.newURL()
		patch["longUrl"] = e.url
	case 1:
		e.disabled = !e.disabled
		patch["disabled"] = e.disabled
	}
	if m.links[a].url != "" {
		want, m.links[a] = http.StatusOK, e
	}
	m.expect(want, http.MethodPatch, a.path(), patch, nil)
}

func (m *model) delete(t *rapid.T) {
	a, release, want := m.drawKnown(t), rapid.Bool().Draw(t, "release"), http.StatusNoContent
	switch e := m.links[a]; {
	case release && e.alias:
		delete(m.links, a)
	case e.url != "":
		m.links[a] = entry{alias: e.alias}
	default:
		want = http.StatusNotFound
	}
	m.expect(want, http.MethodDelete, fmt.Sprint(a.path(), "&release=", release), nil, nil)
}

// disturb does something that must change no link.
func (m *model) disturb(t *rapid.T) {
	events := map[string]func(){
		"flush":        func() { m.expect(http.StatusOK, http.MethodPost, "/snapshots", nil, nil) },
		"edge leaves":  func() { m.stop(&m.stopEdge) },
		"edge returns": func() { m.stop(&m.stopEdge); m.startEdge() },
		"edge wiped":   func() { m.stop(&m.stopEdge); m.wipe("edge"); m.startEdge() },
		"edge trimmed": m.outrunEdge,
		"core restart": func() { m.stop(&m.stopCore); m.startCore() },
		"core rebuild": func() { m.stop(&m.stopCore); m.wipe("core/snapshot"); m.wipe("core/state"); m.startCore() },
		"a new range":  func() { m.skipRange(); m.stop(&m.stopCore); m.startCore() },
	}
	events[rapid.SampledFrom(slices.Sorted(maps.Keys(events))).Draw(t, "event")]()
}

// skipRange takes a lease so large that the next one is in another range of IDs.
func (m *model) skipRange() {
	c := m.core.Load()
	command, err := c.store.Encode(state.Command{Lease: snapshot.RangeEnd(0)}, time.Now())
	m.must(err)
	_, err = c.node.Propose(m.t.Context(), command)
	m.must(err)
}

// outrunEdge keeps the edge away until the feed no longer reaches back to it.
func (m *model) outrunEdge() {
	m.stop(&m.stopEdge)
	store := m.core.Load().store
	left := store.Head().Position
	m.eventually("the feed is trimmed", func() bool {
		m.expect(http.StatusCreated, http.MethodPost, "/urls", admin.NewLink{Options: link.Options{LongURL: m.newURL()}, CustomAlias: "filler"}, nil)
		m.expect(http.StatusNoContent, http.MethodDelete, "/urls/filler?release=true", nil, nil)
		return errors.Is(store.Read(func(r *state.Reader) error {
			_, err := r.Feed(left)
			return err
		}), state.ErrTrimmed)
	})
	m.startEdge()
}

func (m *model) compare(t *rapid.T) {
	live := maps.Clone(m.links)
	maps.DeleteFunc(live, func(_ address, e entry) bool { return e.url == "" })
	var page admin.LinkPage
	m.expect(http.StatusOK, http.MethodGet, "/urls?limit=1000", nil, &page)
	listed := map[address]entry{}
	for _, l := range page.Items {
		a := address{l.Domain, l.Code}
		listed[a] = entry{l.LongURL, live[a].alias, l.Disabled}
	}
	if !maps.Equal(listed, live) || len(page.Items) != len(live) {
		t.Fatalf("the API lists %v, want %v", page.Items, live)
	}

	a, want := m.drawKnown(t), http.StatusNotFound
	if live[a].url != "" {
		want = http.StatusOK
	}
	var got admin.Link
	if m.expect(want, http.MethodGet, a.path(), nil, &got); got.LongURL != live[a].url {
		t.Fatalf("the API has %v as %q, want %q", a, got.LongURL, live[a].url)
	}
	if m.stopEdge != nil {
		m.compareVisits(t, health{m.core.Load().store.Head().Position.Change, uint64(len(live))})
	}
}

func (m *model) compareVisits(t *rapid.T, latest health) {
	m.eventually("the edge has every change", func() bool {
		h := m.edgeHealth()
		if h.Change < m.seen {
			t.Fatalf("the edge went back from change %d to %d", m.seen, h.Change)
		}
		m.seen = h.Change
		return h == latest
	})
	// Each miss is a question to the core, so only some are tried at each step.
	visits := append(slices.Collect(maps.Keys(m.links)), m.drawAddress(t), m.drawAddress(t))
	for _, a := range visits {
		e, want := m.resolve(a), http.StatusFound
		if e.url == "" || e.disabled {
			e.url, want = "", http.StatusNotFound
		}
		if status, location := m.visit(a.domain, a.slug, nil); status != want || location != e.url {
			t.Fatalf("a visit to %v gave %d %s, want %d %s", a, status, location, want, cmp.Or(e.url, "and no Location"))
		}
	}
}

// resolve returns the exact match, or else the only alias in another letter case.
func (m *model) resolve(a address) entry {
	if e, exact := m.links[a]; exact {
		return e
	}
	var fits []entry
	for other, e := range m.links {
		if e.alias && other.domain == a.domain && strings.EqualFold(other.slug, a.slug) {
			fits = append(fits, e)
		}
	}
	if len(fits) != 1 {
		return entry{}
	}
	return fits[0]
}
