// Package probe judges the health of edges by asking them, so that a responder
// needs no core to do it.
package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"atajo/geodns/internal/steer"
	"atajo/internal/geoip"
	"atajo/internal/wire"
)

const (
	// Interval is the time between rounds, and the most that one probe may take.
	Interval = time.Second
	// One lost probe changes nothing, and an edge that flaps stays out.
	failuresToFall  = 3
	successesToRise = 2
	// An edge is far behind when it lacks what the freshest had this many rounds
	// ago. The core's position would not do: with the core down all are stale.
	lagRounds = 10
)

var errDraining = errors.New("draining")

// Prober keeps the state of each edge between rounds. It is not safe for concurrent use.
type Prober struct {
	client   *http.Transport
	log      *slog.Logger
	states   map[string]*state // by health URL
	freshest []uint64          // of the latest rounds
}

type state struct {
	failure error // nil while it is up
	streak  int   // of results that disagree with that
	wasUp   bool  // it has been up before
	change  uint64
	shown   string
}

// New returns a prober that knows no edge.
func New(log *slog.Logger) *Prober {
	return &Prober{client: &http.Transport{DisableKeepAlives: true}, log: log, states: map[string]*state{}}
}

// Round probes every edge once.
func (p *Prober) Round(ctx context.Context, listings []wire.Listing) {
	ctx, cancel := context.WithTimeout(ctx, Interval)
	defer cancel()
	states := map[string]*state{}
	var probes sync.WaitGroup
	for _, l := range listings {
		url := l.Site.HealthURL
		if states[url] == nil {
			s := p.state(url)
			states[url] = s
			probes.Go(func() { s.record(p.ask(ctx, url)) })
		}
	}
	probes.Wait()
	p.states = states

	var freshest uint64
	for _, l := range listings {
		if s := states[l.Site.HealthURL]; s.failure == nil && !l.Stale {
			freshest = max(freshest, s.change)
		}
	}
	p.freshest = append(p.freshest[max(len(p.freshest)-lagRounds+1, 0):], freshest)
}

func (p *Prober) state(url string) *state {
	if s := p.states[url]; s != nil {
		return s
	}
	return &state{failure: errors.New("not probed yet")}
}

// ask uses a new connection each time, as a visitor would, and follows no redirect.
func (p *Prober) ask(ctx context.Context, url string) (change uint64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	response, err := p.client.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var health struct {
		Status string
		Change uint64
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(&health)
	switch {
	case health.Status == "draining":
		return 0, errDraining
	case response.StatusCode != http.StatusOK:
		return 0, fmt.Errorf("%s answers %d", url, response.StatusCode)
	case err != nil:
		return 0, fmt.Errorf("%s does not answer as an edge's /.health does", url)
	}
	return health.Change, nil
}

func (s *state) record(change uint64, failure error) {
	needed := failuresToFall
	switch {
	case failure == nil && s.wasUp:
		s.change, needed = change, successesToRise
	case failure == nil:
		s.change, needed = change, 1
	case errors.Is(failure, errDraining):
		needed = 1 // it has said so itself
	}
	if s.streak++; (failure == nil) == (s.failure == nil) || s.streak >= needed {
		s.failure, s.streak = failure, 0
	}
	s.wasUp = s.wasUp || s.failure == nil
}

// Judge returns the edges as the rounds so far have found them.
func (p *Prober) Judge(listings []wire.Listing, drained []string) []steer.Edge {
	var floor uint64
	if len(p.freshest) == lagRounds {
		floor = slices.Min(p.freshest)
	}
	edges := make([]steer.Edge, len(listings))
	for i, l := range listings {
		e := steer.Edge{Name: l.Name, IPs: l.Site.IPs, Region: l.Site.Region, Weight: max(l.Site.Weight, 1), Health: steer.Healthy}
		if point, err := geoip.ParsePoint(l.Site.Location); err == nil {
			e.Point = &point
		}
		s := p.state(l.Site.HealthURL)
		switch {
		case slices.Contains(drained, l.Name):
			e.Health, e.Withdrawn = "drained", true
		case errors.Is(s.failure, errDraining), s.failure != nil && l.Gone:
			e.Health, e.Withdrawn = "stopping or stopped", true
		case s.failure != nil:
			e.Health = "down: " + s.failure.Error()
		case l.Stale:
			e.Health = "not following the core's history"
		case s.change < floor:
			e.Health = "far behind the freshest edge"
		}
		if kind, _, _ := strings.Cut(e.Health, ":"); s.shown != kind && p.states[l.Site.HealthURL] != nil {
			s.shown = kind
			p.log.Info("an edge's health", "edge", l.Name, "health", e.Health)
		}
		edges[i] = e
	}
	return edges
}
