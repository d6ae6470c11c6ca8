//go:build integration

package faulttest

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
	"atajo/snapshot"
)

// A killed process leaves what it wrote with the kernel. These tests then take away
// what a power cut could: whatever had not been synced.

func TestIntegrationPowerCutOfEveryCore(t *testing.T) {
	t.Parallel()
	for name, cores := range map[string]int{"one node": 1, "three nodes": 3} {
		t.Run(name, func(t *testing.T) {
			c, promised, random := startCluster(t, cores, 1), newLedger(), rand.New(rand.NewPCG(*seed, 0))
			for round := range 3 {
				must.Do(t, promised.write(c.Cores[round%cores], 60))
				for _, core := range c.Cores {
					must.Do(t, core.Kill())
				}
				for i, core := range c.Cores {
					if state := folder(core, "state"); (round+i)%3 == 2 {
						c.erase(state)
					} else {
						cutWAL(t, state, random)
					}
					c.restart(core)
				}
				for _, core := range c.Cores {
					must.Do(t, promised.checkCore(core))
				}
				// The edge is ahead of the states that were cut, and must find its history in them again.
				c.awaitEdge(c.Edges[0], c.Cores[0])
				must.Do(t, promised.checkEdge(c.Edges[0]))
			}
		})
	}
}

// cutWAL cuts Pebble's newest log at any byte. The Raft log and snapshot must make up
// for it, even if that takes some of what was synced.
func cutWAL(t *testing.T, state string, random *rand.Rand) {
	logs, err := filepath.Glob(filepath.Join(state, "*.log"))
	if err != nil || len(logs) == 0 {
		t.Fatalf("%s has no write-ahead log: %v", state, err)
	}
	newest := logs[len(logs)-1]
	info, err := os.Stat(newest)
	must.Do(t, err)
	must.Do(t, os.Truncate(newest, int64(random.Float64()*float64(info.Size()))))
}

func TestIntegrationPowerCutOfAnEdge(t *testing.T) {
	t.Parallel()
	c, promised := startCluster(t, 1, 1), newLedger()
	core, edge := c.Cores[0], c.Edges[0]
	// killAfterWrites returns the journal, as the edge left it.
	killAfterWrites := func() (string, []byte) {
		must.Do(t, promised.write(core, 3))
		c.awaitEdge(edge, core)
		must.Do(t, promised.checkEdge(edge))
		must.Do(t, edge.Kill())
		cache := folder(edge, "snapshot")
		m, err := snapshot.ReadManifest(cache)
		must.Do(t, err)
		journal, err := os.ReadFile(filepath.Join(cache, m.Journal))
		must.Do(t, err)
		return filepath.Join(cache, m.Journal), journal
	}
	restartAlone := func(name string, journal []byte) {
		must.Do(t, os.WriteFile(name, journal, 0o600))
		c.cutOff(edge)
		c.restart(edge)
	}

	// The edge syncs before it shows a change, so the cut can only tear a later one.
	name, journal := killAfterWrites()
	var old []byte
	var shown *ledger
	must.Do(t, rig.Until(func() error {
		oldName := name
		old, shown = journal, promised.clone()
		c.restart(edge)
		if name, journal = killAfterWrites(); name != oldName {
			return errors.New("a swap replaced the journal, which had to grow")
		}
		return nil
	}))
	for _, tail := range [][]byte{journal[len(old):][:1], journal[len(old) : (len(old)+len(journal))/2], make([]byte, 4096)} {
		restartAlone(name, slices.Concat(old, tail))
		must.Do(t, errors.Join(shown.checkEdge(edge), edge.Kill()))
	}
	// The header, which says how much is committed, is written after the sync.
	restartAlone(name, slices.Concat(old, journal[len(old):]))
	must.Do(t, errors.Join(promised.checkEdge(edge), edge.Kill()))

	// A disk that lied about a sync must not make the edge serve its past.
	restartAlone(name, journal[:len(old)])
	if reply, err := edge.Visitor.Get("/.health"); err != nil || reply.Status != http.StatusServiceUnavailable {
		t.Errorf("with changes missing, the edge's health is %d %s, %v", reply.Status, reply.Body, err)
	}
	c.heal()
	c.awaitEdge(edge, core)
	must.Do(t, promised.checkEdge(edge))
}
