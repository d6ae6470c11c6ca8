package fleet

import (
	"maps"
	"time"

	"atajo/internal/wire"
)

// Sightings returns, for the other nodes, the recent reports to this one.
func (f *Fleet) Sightings() []wire.Sighting {
	var sightings []wire.Sighting
	for _, e := range f.Edges() {
		if age := time.Since(e.Seen); !e.relayed && age < liveFor {
			if held := e.Held; held != nil {
				e.Held = &wire.Losses{Lost: held.Lost, Revived: held.Revived, Reverted: held.Reverted, Unread: held.Unread}
			}
			sightings = append(sightings, wire.Sighting{Report: e.Report, Token: e.Token, Age: age})
		}
	}
	return sightings
}

// Learn notes another node's sightings. Ages count from when it was asked, so
// that no report passes for newer than it is.
func (f *Fleet) Learn(asked time.Time, sightings []wire.Sighting) {
	for _, s := range sightings {
		f.store(Edge{Report: s.Report, Token: s.Token, Seen: asked.Add(-s.Age), relayed: true})
	}
	f.heard.Set(struct{}{})
}

// Core is what another core node last said of itself.
type Core struct {
	Vitals  wire.Vitals
	Seen    time.Time
	Digests []wire.Digest
}

// RecordCore notes what another node says of itself.
func (f *Fleet) RecordCore(name string, relay wire.Relay) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.cores, func(_ string, c Core) bool { return time.Since(c.Seen) > listedFor })
	f.cores[name] = Core{relay.Vitals, time.Now(), relay.Digests}
}

// Core returns the zero Core for a node that it has not heard from.
func (f *Fleet) Core(name string) Core {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.cores[name]
}
