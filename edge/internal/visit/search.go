package visit

import (
	"bytes"
	"errors"
	"iter"
	"unicode/utf8"

	"atajo/edge/internal/view"
	"atajo/internal/destination"
	"atajo/internal/link"
	"atajo/snapshot"
)

// match is what a view has for a slug.
type match struct {
	exact       bool      // the slug is just what was asked for
	link        view.Link // never a live pointer, but its target
	found       bool
	preview     bool
	unavailable bool
	unread      bool    // it is unavailable, although there is a view
	lagRisk     lagRisk // of a slug that was not found
	refreshed   bool    // the record is the core's, which was newer

	rest   []byte          // of the path, after the slug of a link that forwards it
	origin snapshot.Origin // of the view, for a link with a limit
}

// search finds the link of v.Host and a raw path, which v.slug has been read from.
func (d *Decider) search(v *Visit, path []byte) (m match) {
	path = bytes.TrimPrefix(path, []byte("/"))
	if len(path) == 0 || len(v.slug) > 0 && v.slug[0] == '.' {
		return m
	}
	// A path that a link forwards is no miss, and what is no slug cannot be a new link's.
	possible := len(v.slug) > 0 && utf8.Valid(v.slug)
	if d.find(v, &m, nil); !m.found && !m.unavailable && (!possible || bytes.ContainsRune(path, '/')) {
		if d.find(v, &m, path); m.rest != nil || !possible {
			return m
		}
		m = match{}
	}
	if !m.found || m.link.Deleted {
		// The link may be newer than the view, or have been given a released alias.
		confirmed := d.links.CatchUp()
		m = match{}
		if d.find(v, &m, path); !confirmed && !m.found && !m.unavailable {
			m.lagRisk = d.lagRiskOf(v)
		}
	}
	return m
}

// find looks for exactly v.slug and, if it is given the raw path, for what else that may mean.
func (d *Decider) find(v *Visit, m *match, path []byte) {
	for d.findHeld(v, m, path) && d.readCold(v) {
		*m = match{}
	}
}

// findHeld is find among the links that the edge holds or has cached. It reports whether it needs a cold one.
func (d *Decider) findHeld(v *Visit, m *match, path []byte) (cold bool) {
	current := d.links.Acquire()
	if current == nil {
		m.unavailable = true
		return false
	}
	defer current.Release()
	domain, known := current.Domain(v.Host)
	if !known {
		return false
	}
	var err error
	v.lookup.InMemory, v.domain, v.pointer = v.Impatient, domain, v.pointer[:0]
	if m.link, m.found, err = v.lookup.Exact(current, domain, v.slug); path != nil && !m.found && err == nil {
		*m, err = v.guess(current, domain, path)
	}
	if err == nil && m.link.Pointer {
		m.link, err = v.follow(current, m.link)
	}
	if m.link.MaxVisits > 0 {
		m.origin = current.Origin()
	}
	if err != nil {
		if cold = errors.Is(err, view.ErrCold); !cold && !errors.Is(err, view.ErrOnDisk) {
			d.links.Damaged(err)
		}
		*m = match{unavailable: true, unread: true}
	}
	return cold
}

// follow goes from a further alias to its link, and keeps the alias for the click.
func (v *Visit) follow(current *view.View, l view.Link) (view.Link, error) {
	if l.Pointer {
		v.pointer = append(v.pointer[:0], l.Alias...)
	}
	return v.lookup.Follow(current, l)
}

// guess looks beyond the domain's own link of exactly the slug.
func (v *Visit) guess(current *view.View, domain uint32, path []byte) (m match, err error) {
	domains := []uint32{domain}
	if settings := current.Settings(v.Host); settings != nil && settings.LinksOf != "" {
		domains = settings.Searched(domain, current.Domain)
	}
	for _, other := range domains[1:] {
		if m.link, m.found, err = v.lookup.Exact(current, other, v.slug); m.found || err != nil {
			return m, err
		}
	}
	if m, err = v.guessIn(current, domains, link.Guesses(v.slug)); m.found || err != nil {
		return m, err
	}
	if m, err = v.forwarder(current, domains, path); m.found || err != nil {
		return m, err
	}
	return v.guessIn(current, domains, link.LooseGuesses(v.slug))
}

func (v *Visit) guessIn(current *view.View, domains []uint32, guesses iter.Seq[link.Guess]) (match, error) {
	for _, domain := range domains {
		for guess := range guesses {
			lookup := v.lookup.Exact
			if guess.AnyCase {
				lookup = v.lookup.AnyCase
			}
			if l, found, err := lookup(current, domain, guess.Slug); found || err != nil {
				return match{link: l, found: found, preview: guess.Preview}, err
			}
		}
	}
	return match{}, nil
}

// forwarder finds the link with the longest slug that begins a path and forwards the rest.
func (v *Visit) forwarder(current *view.View, domains []uint32, path []byte) (match, error) {
	for slug, rest := range link.Prefixes(path) {
		for _, domain := range domains {
			l, found, err := v.lookup.Exact(current, domain, slug)
			if !found && err == nil {
				l, found, err = v.lookup.AnyCase(current, domain, slug)
			}
			if found && err == nil {
				l, err = v.follow(current, l)
			}
			if err != nil || found && l.ForwardPath && !destination.Climbs(rest) {
				return match{link: l, found: true, rest: rest}, err
			}
			v.pointer = v.pointer[:0]
		}
	}
	return match{}, nil
}
