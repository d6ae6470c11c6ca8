//go:build integration

package faulttest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func TestIntegrationFaults(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 3, asReleased, withColdLinks)
	w := newWorkload(t, c.Cores)
	n := &nemesis{
		cluster: c, history: w.history, random: rand.New(rand.NewPCG(*seed, 0)),
		watchers: map[*rig.Node]*watcher{}, counts: map[string]int{},
	}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	diary := filepath.Join(t.ArtifactDir(), "faults.log")
	t.Cleanup(func() {
		stop()
		for _, node := range c.Nodes() {
			must.Do(t, node.Kill()) // a paused one would hold its clients
		}
		clients.Wait()
		n.transfers.Wait()
		must.Do(t, os.WriteFile(diary, []byte(strings.Join(n.diary, "\n")), 0o600))
		if t.Failed() {
			t.Logf("the last faults of seed %d:\n%s", *seed, strings.Join(n.diary[max(0, len(n.diary)-30):], "\n"))
		}
	})
	clients.Go(func() { w.run(ctx) })
	limited := &limits{granted: map[string]int{}}
	clients.Go(func() { limited.run(ctx, c.Cluster) })
	for i, edge := range c.Edges {
		v := &watcher{edge: edge, cold: hasBudget(edge)}
		if n.watchers[edge] = v; *mixedCount > 0 {
			v.released.Add(1)
		}
		clients.Go(func() { v.run(ctx, w, rand.New(rand.NewPCG(^*seed, uint64(i)))) })
	}

	n.runMixed(*mixedCount)
	c.awaitCold()
	n.extra = n.coldFaults()
	n.run(*faultCount)
	n.awaitWrites(20)
	c.awaitHealth()
	must.Do(t, rig.Until(limited.usedOne))
	stop()
	clients.Wait()

	links := settle(c, w.history)
	limited.judge(t, links)
	slugs := w.bySlug()
	judge(n, slugs, links)
	compareEdges(c, slugs, links)
	checkEffort(n, slugs)
	n.checkAlive()
	for _, node := range c.Nodes() {
		c.terminate(node)
	}
}

// settle returns the links that all core nodes agree on, and ends each slug's
// history with that reading.
func settle(c *cluster, h *history) (links map[string]admin.Link) {
	call := h.now()
	// A write whose client gave up on it may still land between two lists.
	must.Do(c.t, rig.Until(func() (err error) {
		if links, err = listLinks(c.Cores[0]); err != nil {
			return err
		}
		for _, core := range c.Cores[1:] {
			if theirs, err := listLinks(core); err != nil || !reflect.DeepEqual(links, theirs) {
				return cmp.Or(err, fmt.Errorf("%s and %s have different links", c.Cores[0].Name, core.Name))
			}
		}
		return nil
	}))
	for slug := range h.bySlug() {
		o := &operation{verb: read, slug: slug, via: "the final list", outcome: refused, call: call, reply: h.now()}
		if l, live := links[slug]; live {
			o.outcome, o.url, o.change = done, l.LongURL, l.Change
		}
		h.add(o)
	}
	return links
}

func judge(n *nemesis, slugs map[string][]*operation, links map[string]admin.Link) {
	var faults []error
	note := func(err error) {
		if err != nil {
			faults = append(faults, err)
		}
	}
	for edge, v := range n.watchers {
		confirm(slugs, v.sightings)
		if err := checkSightings(slugs, v.sightings); err != nil {
			note(fmt.Errorf("%s: %w", edge.Name, err))
		}
	}
	note(checkOrigins(n.history.operations, links))
	// The shortest histories are the easiest to read.
	for _, slug := range slices.SortedFunc(maps.Keys(slugs), func(a, b string) int { return len(slugs[a]) - len(slugs[b]) }) {
		note(cmp.Or(checkSlug(slugs[slug], links[slug]), checkLinearizable(slugs[slug])))
	}
	for _, err := range faults[:min(len(faults), 5)] {
		n.t.Error(err)
	}
	if len(faults) > 0 {
		n.t.Errorf("%d violations in all, over %d slugs", len(faults), len(slugs))
	}
}

// compareEdges visits every slug that was ever asked for or made, on every edge.
func compareEdges(c *cluster, slugs map[string][]*operation, links map[string]admin.Link) {
	all := slices.Concat(slices.Collect(maps.Keys(slugs)), slices.Collect(maps.Keys(links)))
	slices.Sort(all)
	all = slices.Compact(all)
	for _, edge := range c.Edges {
		c.awaitEdge(edge, c.Cores[0])
		must.Do(c.t, edge.Visitor.Sweep(all, func(i int, reply rig.Reply) error {
			got, err := destination(reply)
			if want := links[all[i]].LongURL; err == nil && got != want {
				err = fmt.Errorf("%s ends with %q, and the core with %q", edge.Name, got, want)
			}
			return err
		}))
	}
}

// checkEffort fails a run that was too idle to prove anything. Each round waits for
// its writes, so the floors do not depend on the machine's speed.
func checkEffort(n *nemesis, slugs map[string][]*operation) {
	counts := map[string]int{}
	for _, o := range n.history.operations {
		if strings.HasPrefix(o.via, "core") {
			counts[fmt.Sprint(o.verb, " ", o.outcome)]++
			counts["operations"]++
		}
	}
	for _, operations := range slugs {
		if raced(operations) {
			counts["races"]++
		}
	}
	for _, core := range n.Cores {
		counts["snapshots installed"] += strings.Count(n.log(core), installedLine)
	}
	floors := map[string]int{
		"POST done": n.total, "PATCH done": n.total, "GET done": n.total, "DELETE done": n.total / 8, "races": n.total / 8,
		"snapshots installed": min(1, n.counts["wipe a core"]+n.counts["leave a core far behind"]),
	}
	for edge, v := range n.watchers {
		counts["visits to "+edge.Name], floors["visits to "+edge.Name] = len(v.sightings), n.total
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "\n\t%6d %s", counts[name], name)
	}
	n.t.Logf("seed %d, %d faults:%s\n%d slugs:%s", *seed, n.total, n.summary(), len(slugs), &text)
	for name, floor := range floors {
		if counts[name] < floor {
			n.t.Errorf("%s: only %d, want %d or more", name, counts[name], floor)
		}
	}
}
