// Package probe judges the health of edges by asking them, so that a responder
// needs no core to do it.
package probe

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"atajo/geodns/internal/steer"
	"atajo/internal/geoip"
	"atajo/internal/wire"
)

// Interval is the time between rounds, and the most that one probe may take.
const Interval = time.Second

// Prober keeps the state of each edge between rounds. It is not safe for concurrent use.
type Prober struct {
	client   *http.Transport // with a new connection each time, as a visitor has
	routable func(netip.Addr) bool
	log      *slog.Logger
	targets  map[string]*target // by URL
	serving  []wire.Health      // of the edges that are up
	epoch    uint64             // of the history that answers are given from
	logged   map[string]string  // by health URL
}

// New returns a prober that knows no edge.
func New(log *slog.Logger) *Prober {
	return &Prober{client: &http.Transport{DisableKeepAlives: true}, routable: routable, log: log}
}

// Round probes every edge once.
func (p *Prober) Round(ctx context.Context, listings []wire.Listing) {
	ctx, cancel := context.WithTimeout(ctx, Interval)
	defer cancel()
	targets := map[string]*target{}
	var probes sync.WaitGroup
	for _, l := range listings {
		each := urls(l.Site)
		for i, url := range each {
			if targets[url] != nil {
				continue
			}
			t := p.target(url)
			targets[url] = t
			probes.Go(func() {
				t.record(wire.AskHealth(ctx, p.client, url))
				t.unroutable = t.failure != nil && len(each) > 1 && !p.routable(l.Site.IPs[i])
			})
		}
	}
	probes.Wait()
	p.targets, p.serving = targets, nil
	counted := map[*target]bool{}
	for _, l := range listings {
		if t, _ := p.examine(l.Site); t.failure == nil && !counted[t] {
			p.serving, counted[t] = append(p.serving, t.at), true
		}
	}
	p.chooseHistory()
}

// chooseHistory goes with most edges. After a restore, or with a wiped core, they
// follow two histories; on a tie the older wins, as it has the links in print.
func (p *Prober) chooseHistory() {
	followers := map[uint64]int{}
	for _, h := range p.serving {
		followers[h.Epoch]++
	}
	for epoch, count := range followers {
		if count > followers[p.epoch] || count == followers[p.epoch] && epoch < p.epoch {
			p.epoch = epoch
		}
	}
}

// AllFollow reports whether some edges are up and all of those follow an epoch.
func (p *Prober) AllFollow(epoch uint64) bool {
	return len(p.serving) > 0 && !slices.ContainsFunc(p.serving, func(h wire.Health) bool { return h.Epoch != epoch })
}

func (p *Prober) target(url string) *target {
	if t := p.targets[url]; t != nil {
		return t
	}
	return &target{failure: errNotProbed}
}

// examine returns the target that speaks for a site, which is one that is up if there is any,
// and in that case the addresses that are not.
func (p *Prober) examine(site wire.Site) (best *target, dead []netip.Addr) {
	for i, url := range urls(site) {
		t := p.target(url)
		if best == nil || best.failure != nil && (t.failure == nil || best.unroutable || errors.Is(t.failure, wire.ErrDraining)) {
			best = t
		}
		if t.failure != nil && !t.unroutable && i < len(site.IPs) {
			dead = append(dead, site.IPs[i])
		}
	}
	if best.failure != nil {
		return best, nil
	}
	return best, dead
}

// Judge returns the edges as the rounds so far have found them.
func (p *Prober) Judge(listings []wire.Listing, drained []string) []steer.Edge {
	edges, logged := make([]steer.Edge, len(listings)), map[string]string{}
	for i, l := range listings {
		t, dead := p.examine(l.Site)
		e := steer.Edge{Name: l.Name, Instance: l.Instance, IPs: l.Site.IPs, Dead: dead, Region: l.Site.Region, Weight: max(l.Site.Weight, 1), HTTP3: l.Site.HTTP3}
		if point, err := geoip.ParsePoint(l.Site.Location); err == nil {
			e.Point = &point
		}
		if e.Status, e.Health = p.status(t, l.Gone, slices.Contains(drained, l.Name)); len(dead) > 0 {
			e.Health += fmt.Sprint(", but down at ", strings.Trim(fmt.Sprint(dead), "[]"))
		}
		kind, _, _ := strings.Cut(e.Health, ": ")
		if edges[i], logged[l.Site.HealthURL] = e, kind; p.logged[l.Site.HealthURL] != kind && kind != steer.Unprobed {
			report := p.log.Info
			if e.Faulty() {
				report = p.log.Warn
			}
			report("an edge's health", "edge", l.Name, "health", e.Health)
		}
	}
	p.logged = logged
	return edges
}

func (p *Prober) status(t *target, gone, drained bool) (steer.Status, string) {
	switch stopping := errors.Is(t.failure, wire.ErrDraining); {
	case drained && t.failure == nil:
		return steer.Withdrawn, "drained"
	case stopping:
		return steer.Withdrawn, "stopping"
	case drained:
		return steer.Gone, "drained, and down"
	case t.failure != nil && gone:
		return steer.Gone, "stopped"
	case errors.Is(t.failure, errNotProbed):
		return steer.Down, steer.Unprobed
	case t.failure != nil && t.unsteady() && t.outages() > 1:
		return steer.Unsteady, "unsteady: " + t.failure.Error()
	case t.failure != nil:
		return steer.Down, "down: " + t.failure.Error()
	case t.at.Epoch != p.epoch:
		return steer.Stale, "not following the history that most edges do"
	case t.at.Lags(p.serving):
		return steer.Stale, "far behind the other edges"
	}
	return steer.Healthy, "healthy"
}
