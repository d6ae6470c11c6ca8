//go:build integration

package clustertest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
	"atajo/snapshot"
)

const (
	storeReads = `atajo_edge_cold_reads_total{result="succeeded",source="store"}`
	coreReads  = `atajo_edge_cold_reads_total{result="succeeded",source="core"}`
)

// coldEdge is an edge that has too little disk for 30 links: the tag "faults" makes the unit of its budget 512 bytes.
type coldEdge struct {
	*rig.Node
	monitor rig.Admin
}

func (c *cluster) addColdEdge(flags ...string) coldEdge {
	e := coldEdge{Node: c.addEdge()}
	var err error
	e.monitor.Addr, err = c.Address()
	must.Do(c.t, err)
	e.Command = e.Command.WithArgs("--link-disk-mib", "1", "--metrics-listen", e.monitor.Addr).WithArgs(flags...)
	return e
}

func (c *cluster) metric(e coldEdge, name string) float64 {
	c.t.Helper()
	value, err := e.monitor.Metric(name)
	must.Do(c.t, err)
	return value
}

// epochFolder returns where a link store in a folder has a manifest's epoch.
func epochFolder(place string, m snapshot.Manifest) string {
	return filepath.Join(place, m.Origin.Cluster.String(), fmt.Sprint(m.Origin.Epoch))
}

// flushAll has every running node build its own segments, and returns the change that they all hold.
func (c *cluster) flushAll() (change uint64) {
	for _, n := range c.Cores {
		if n.Running() {
			if m := c.flush(n); change == 0 {
				change = m.Flushed
			}
		}
	}
	return change
}

// awaitCold waits until edges have every change in segments, of which they hold none.
func (c *cluster) awaitCold(edges ...coldEdge) {
	c.t.Helper()
	change := c.flushAll()
	for _, e := range edges {
		dir := filepath.Join(e.Data, "edge", "snapshot")
		must.Do(c.t, e.Await(func() error {
			m, err := snapshot.ReadManifest(dir)
			if whole, _ := filepath.Glob(filepath.Join(dir, "links-*.seg")); err == nil && (m.Flushed < change || m.ColdBelow == 0 || len(whole) > 0) {
				err = fmt.Errorf("%s has %q, and %+v; want change %d", e.Name, whole, m, change)
			}
			return err
		}))
	}
}

// storeHas reports whether any epoch in a link store has a text. A segment that no manifest names counts.
func storeHas(place, text string) (found []string, err error) {
	found, err = clickstest.FilesWith(place, []byte(text))
	epochs, _ := filepath.Glob(filepath.Join(place, "*", "*"))
	for _, dir := range epochs {
		segments, failure := segmentsWith(dir, text)
		if found = append(found, segments...); failure != nil {
			err = failure
		}
	}
	return found, err
}

func (c *cluster) erasesFrom(place string, at *rig.Node, code string) {
	c.t.Helper()
	text := c.links[code]
	must.Do(c.t, rig.Until(func() error {
		if found, err := storeHas(place, text); len(found) == 0 {
			return fmt.Errorf("the search does not find %s: %w", text, err)
		}
		return nil
	}))
	c.links[code] = ""
	c.succeeds(client(at, "erase", code))
	must.Do(c.t, rig.Until(func() error {
		if found, err := storeHas(place, text); len(found) > 0 || err != nil {
			return fmt.Errorf("%s is in %q: %w", text, found, err)
		}
		return nil
	}))
}

func TestIntegrationColdLinksOutlastEditsRestartsAndTheLeader(t *testing.T) {
	t.Parallel()
	c, place := layOut(t, 3, 0), t.TempDir()
	for _, n := range c.Cores {
		n.Command = with(n.Command, "--link-store", place)
	}
	stored, plain := c.addColdEdge("--link-store", place), c.addColdEdge()
	must.Do(t, c.Start())
	c.awaitVoters(c.Cores[0], c.Cores...)
	leader, followers := c.roles()
	codes := c.create(leader, 30)
	c.awaitCold(stored, plain)
	c.awaitServed(c.Edges...)
	if c.metric(plain, coreReads) == 0 || c.metric(plain, "atajo_edge_cold_links") != float64(len(codes)) {
		t.Error("the links are not cold")
	}

	c.edit(leader, codes[0], newDestination())
	c.delete(leader, codes[1])
	c.succeeds(client(leader, "cluster", "wait"))
	c.awaitServed(c.Edges...)
	c.start(c.Edges...)
	c.awaitServed(c.Edges...)

	// What the edges have outlines of, and what the store has, was built by a node that is gone.
	c.kill(leader)
	c.edit(followers[0], codes[2], newDestination())
	c.erasesFrom(place, followers[0], codes[3])
	c.awaitCold(stored, plain)
	c.start(c.Edges...)
	c.awaitServed(c.Edges...)
	must.Contain(t, c.succeeds(atajo.Command("snapshot", "verify", stored.Data)), "is intact")

	must.Do(t, stored.Await(func() error {
		m, err := snapshot.ReadManifest(filepath.Join(stored.Data, "edge", "snapshot"))
		if theirs, _ := snapshot.ReadManifest(epochFolder(place, m)); err == nil && theirs.LinkSegment(0) != m.LinkSegment(0) {
			err = fmt.Errorf("the edge has %v, and the store %v", m.Links, theirs.Links)
		}
		return err
	}))
	c.kill(followers...)
	c.start(c.Edges...)
	c.awaitServed(stored.Node)
	if reply, err := plain.Visitor.Get("/" + codes[4]); reply.Status != http.StatusServiceUnavailable {
		t.Errorf("with no source, a cold link answers %d: %v", reply.Status, err)
	}

	c.start(followers...)
	plain.Command = with(plain.Command, "--link-disk-mib", "0")
	c.start(plain.Node)
	must.Do(t, plain.Await(func() error {
		if cold, err := plain.monitor.Metric("atajo_edge_cold_links"); cold > 0 || err != nil {
			return fmt.Errorf("%v links are cold: %w", cold, err)
		}
		return nil
	}))
	c.kill(followers...)
	c.served(plain.Node)
}

// loadsFromTheStore has new edges, with and without a budget, load from a link store. manifest reads the store's.
func loadsFromTheStore(t *testing.T, flags, env []string, manifest func(own snapshot.Manifest) (snapshot.Manifest, error)) (*cluster, coldEdge) {
	c := layOut(t, 1, 0)
	core, cold, whole := c.Cores[0], c.addColdEdge(flags...), c.addColdEdge(flags...)
	core.Command, whole.Command = core.Command.WithArgs(flags...), with(whole.Command, "--link-disk-mib", "0")
	for _, n := range c.Nodes() {
		n.Command = n.Command.WithEnv(env...)
	}
	c.start(core)
	c.create(core, 30)
	own := c.flush(core)
	must.Do(t, core.Await(func() error {
		m, err := manifest(own)
		if err == nil && m.Flushed < own.Flushed {
			err = fmt.Errorf("the store has change %d of %d", m.Flushed, own.Flushed)
		}
		return err
	}))
	c.start(c.Edges...)
	for _, e := range []coldEdge{cold, whole} {
		if c.metric(e, `atajo_edge_downloads_total{source="core"}`) > 0 || c.metric(e, `atajo_edge_downloads_total{source="store"}`) == 0 {
			t.Errorf("%s has not loaded from the store alone", e.Name)
		}
	}
	c.kill(core)
	for range 2 {
		c.awaitServed(c.Edges...)
		if reads := c.metric(cold, storeReads); reads != float64(len(c.links)) || c.metric(whole, storeReads) > 0 {
			t.Errorf("%v reads for %d links", reads, len(c.links))
		}
	}
	return c, cold
}

func TestIntegrationNewEdgesLoadFromTheStoreAndHaveItsDamageMended(t *testing.T) {
	t.Parallel()
	place, dir := t.TempDir(), ""
	c, cold := loadsFromTheStore(t, []string{"--link-store", place}, nil, func(own snapshot.Manifest) (snapshot.Manifest, error) {
		dir = epochFolder(place, own)
		return snapshot.ReadManifest(dir)
	})
	c.kill(cold.Node)
	c.wipe(c.Edges[1])
	for _, finder := range c.Edges { // by a read, and by a download
		segments, _ := filepath.Glob(filepath.Join(dir, "links-*.seg"))
		for _, path := range segments {
			info, err := os.Stat(path)
			must.Do(t, err)
			must.Do(t, os.WriteFile(path, []byte(strings.Repeat("x", int(info.Size()))), 0o600))
		}
		c.start(c.Cores[0], finder)
		if c.awaitServed(finder); finder == cold.Node && c.metric(cold, "atajo_edge_cold_damage_total") == 0 {
			t.Error("the damage has gone unnoticed")
		}
		must.Do(t, rig.Until(func() error {
			m, err := snapshot.ReadManifest(dir)
			if err != nil {
				return err
			}
			return m.Check(dir, m.LinkSegment(0).Name)
		}))
		c.kill(c.Cores[0], finder)
	}
}

func TestIntegrationColdLinksAreTakenBackAfterARestore(t *testing.T) {
	t.Parallel()
	c, place := layOut(t, 1, 0), t.TempDir()
	core, stored, plain := c.Cores[0], c.addColdEdge("--link-store", place), c.addColdEdge()
	core.Command = with(core.Command, "--link-store", place)
	must.Do(t, c.Start())
	codes := c.create(core, 30)
	file := c.backup(core)
	c.edit(core, codes[0], newDestination())
	c.delete(core, codes[1])
	earlier := epochFolder(place, c.flush(core))
	c.awaitCold(stored, plain)
	must.Do(t, stored.Await(func() error {
		m, err := snapshot.ReadManifest(filepath.Join(stored.Data, "edge", "snapshot"))
		if theirs, _ := snapshot.ReadManifest(earlier); err == nil && (theirs.Flushed < m.Flushed || theirs.LinkSegment(0) != m.LinkSegment(0)) {
			err = fmt.Errorf("the edge has %v, and the store %v", m.Links, theirs.Links)
		}
		return err
	}))

	c.restore(core, file)
	c.awaitEdge(core, stored.Name, admin.EdgeHeld)
	c.awaitEdge(core, plain.Name, admin.EdgeHeld)
	c.awaitServed(stored.Node)
	must.Contain(t, c.fails(client(core, "cluster", "accept")), "revive 1 and revert 1", "cannot read 30 cold links")
	must.Contain(t, c.fails(client(core, "cluster", "reclaim", plain.Name), "30 links could not"), "cannot read")
	must.Contain(t, c.succeeds(client(core, "cluster", "reclaim", stored.Name)), "Took back 2 links")
	for _, e := range c.Edges {
		c.awaitEdge(core, e.Name, admin.EdgeLive)
	}
	c.awaitServed(c.Edges...)

	c.erasesFrom(place, core, codes[2])
	must.Do(t, rig.Until(func() error {
		if files, err := os.ReadDir(earlier); err == nil {
			return fmt.Errorf("the earlier epoch has %v", files)
		}
		return nil
	}))
}

func TestIntegrationNodesTellWhileTheLinkStoreIsOfNoUse(t *testing.T) {
	t.Parallel()
	c, place := layOut(t, 1, 1), filepath.Join(t.TempDir(), "store")
	for _, n := range c.Nodes() {
		n.Command = with(n.Command, "--link-store", place)
	}
	awaitErrors := func(want bool) {
		must.Do(t, rig.Until(func() error {
			status, err := c.Cores[0].Admin.Cluster()
			if err == nil && (len(status.Edges) == 0 || (status.Cores[0].Vitals.LinkStoreError != "") != want || (status.Edges[0].Vitals.LinkStoreError != "") != want) {
				err = fmt.Errorf("the cluster is %+v", status)
			}
			return err
		}))
	}
	must.Do(t, os.WriteFile(place, nil, 0o600))
	must.Do(t, c.Start())
	awaitErrors(true)
	must.Do(t, os.Remove(place))
	awaitErrors(false)
}

func TestIntegrationColdFlagsThatMakeNoSenseAreRefused(t *testing.T) {
	t.Parallel()
	c := layOut(t, 1, 1)
	for flags, reason := range map[string]string{
		"--cold-reads 0":                "1 or more",
		"--link-store s3://links":       "needs --link-store-endpoint",
		"--link-store-region moon-1":    "need --link-store s3://",
		"--link-store ftp://a.example/": "a folder, or s3://",
	} {
		c.fails(c.Edges[0].Command.WithArgs(strings.Fields(flags)...), reason)
	}
	c.fails(atajo.Command("edge", "--data", c.Edges[0].Data, "--listen", c.Edges[0].Visitor.Addr, "--folder", c.Dir, "--link-disk-mib", "1"), "holds every link")
}
