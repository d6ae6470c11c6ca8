package faulttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"atajo/internal/testkit/rig"
)

// sighting is what an edge answered to one visit.
type sighting struct {
	slug   string
	url    string // empty for a 404, or for a 503 if the edge was unsure
	unsure bool
	asked  time.Duration
	floor  uint64 // the change that the edge said it had, just before
	life   int64
	at     time.Duration
}

// watcher visits one edge, one request after another.
type watcher struct {
	edge *rig.Node
	cold bool // it has cold links, and answers 503 for one that it cannot read
	// life counts the wipes of the edge's disk, which alone excuse its going back.
	life atomic.Int64
	// released is odd while the edge may run the first release, which answers 404 where later ones say that they are unsure.
	released  atomic.Int64
	sightings []sighting
}

func (v *watcher) run(ctx context.Context, w *workload, random *rand.Rand) {
	repeat(ctx, pace/2, func() {
		s := sighting{slug: w.hotSlug(random), life: v.life.Load()}
		if random.IntN(3) == 0 {
			s.slug = w.anySlug(random)
		}
		at, err := edgePosition(v.edge)
		if err != nil || s.slug == "" {
			return
		}
		released := v.released.Load()
		s.asked = w.now()
		reply, err := v.edge.Visitor.Get("/" + s.slug)
		if err != nil || v.life.Load() != s.life {
			return
		}
		if v.cold && reply.Status == http.StatusServiceUnavailable {
			return
		}
		if s.url, err = destination(reply); err != nil {
			w.t.Errorf("%s was ready, and then: %v", v.edge.Name, err)
			return
		}
		s.unsure, s.floor, s.at = unsure(reply) || released%2 == 1 || v.released.Load() != released, at.Change, w.now()
		v.sightings = append(v.sightings, s)
	})
}

// confirm settles the writes of unknown outcome whose destinations visitors got.
func confirm(slugs map[string][]*operation, sightings []sighting) {
	for _, s := range sightings {
		for _, o := range slugs[s.slug] {
			if o.verb != read && o.outcome == unknown && s.url != "" && o.url == s.url {
				o.outcome, o.reply = done, max(s.at, o.call)
			}
		}
	}
}

// checkSightings checks that one edge only ever moved forward through what the
// links really were.
func checkSightings(slugs map[string][]*operation, sightings []sighting) error {
	var last sighting
	trails := map[string]*trail{}
	for _, s := range sightings {
		if s.life != last.life {
			clear(trails)
		} else if s.floor < last.floor {
			return fmt.Errorf("at %v it went back from change %d to %d", s.at, last.floor, s.floor)
		}
		if last = s; trails[s.slug] == nil {
			trails[s.slug] = &trail{left: map[string]bool{}}
		}
		if why := trails[s.slug].follow(s, slugs[s.slug]); why != "" {
			return fmt.Errorf("%s: %+v%s", why, s, describe(slugs[s.slug]))
		}
	}
	return nil
}

// trail is what one edge has shown of one link.
type trail struct {
	url     string
	change  uint64
	left    map[string]bool // destinations that it has moved on from
	deleted bool
}

// follow returns what is wrong with the next sighting, if anything.
func (t *trail) follow(s sighting, operations []*operation) string {
	var written, deletable, acknowledged bool
	var change, due uint64 // of the destination, if a reply told it; and the least that the edge must show
	for _, o := range operations {
		if begun := o.mayHaveHappened() && o.call <= s.at; begun && o.verb == remove {
			deletable = true
		} else if begun && o.verb != read && o.url == s.url {
			written = true
		}
		acknowledged = acknowledged || o.verb == create && o.outcome == done && o.reply < s.asked
		if o.url == s.url {
			change = max(change, o.change)
		}
		if o.change <= s.floor {
			due = max(due, o.change)
		}
	}
	switch existed := t.url != "" || due > 0; {
	case s.url == "" && existed && !deletable:
		return "it lost a link that nobody deleted"
	case s.url == "" && !s.unsure && acknowledged && !deletable:
		return "it denied a link that had been created"
	case s.url == "":
		t.deleted = existed
		return ""
	case !written:
		return "it gave a destination that the link never had"
	case t.deleted:
		return "it revived a deleted link"
	case t.left[s.url], change != 0 && change < max(t.change, due):
		return "it went back to an earlier destination"
	}
	if s.url != t.url {
		t.left[t.url] = true
	}
	t.url, t.change = s.url, max(t.change, change)
	return ""
}
