//go:build integration

package faulttest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
	"atajo/snapshot"
)

func (c *cluster) linkStore() string { return filepath.Join(c.Dir, "link-store") }

// withColdLinks leaves two edges no room for any segment of links: the tag "faults" makes the unit of their budget
// 512 bytes. The last reads from a link store, and the one before it from the core. The first release has neither.
func withColdLinks(c *cluster) {
	if *mixedCount > 0 {
		return
	}
	for _, n := range c.Edges[1:] {
		n.Command = n.Command.WithArgs("--link-disk-mib", "1")
	}
	for _, n := range append([]*rig.Node{c.Edges[len(c.Edges)-1]}, c.Cores...) {
		n.Command = n.Command.WithArgs("--link-store", c.linkStore())
	}
}

func hasBudget(edge *rig.Node) bool { return slices.Contains(edge.Command.Args, "--link-disk-mib") }

// coldFaults are those of the link store, if there is one.
func (n *nemesis) coldFaults() []fault {
	if *mixedCount > 0 {
		return nil
	}
	return []fault{
		{name: "damage the link store", target: n.lead, inject: n.spoil(damage)},
		{name: "empty the link store", target: n.lead, inject: n.spoil(os.Remove)},
	}
}

func (n *nemesis) spoil(how func(path string) error) func(*rig.Node) {
	return func(*rig.Node) {
		paths, err := filepath.Glob(filepath.Join(n.linkStore(), "*", "*", "*"))
		must.Do(n.t, err)
		for _, path := range paths {
			if err := how(path); !errors.Is(err, fs.ErrNotExist) { // the leader removes objects too
				must.Do(n.t, err)
			}
		}
	}
}

// damage changes one byte in fifty, so that some records fail their check and others pass.
func damage(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for i := 25; i < len(content); i += 50 {
		content[i]++
	}
	return os.WriteFile(path, content, 0o600)
}

// awaitCold waits until the edges with a budget have cold links, so that the faults meet some.
func (c *cluster) awaitCold() {
	for _, edge := range c.Edges {
		must.Do(c.t, edge.Await(func() error {
			m, err := snapshot.ReadManifest(folder(edge, "snapshot"))
			if err == nil && hasBudget(edge) && m.ColdBelow == 0 {
				err = fmt.Errorf("%s holds every link", edge.Name)
			}
			return err
		}))
	}
}
