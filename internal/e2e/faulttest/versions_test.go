//go:build integration

package faulttest

import (
	"flag"
	"slices"

	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

var mixedCount = flag.Int("mixed", 0, "how many of the faults hit a cluster in which some nodes run the first release")

// asReleased lays out a cluster that the first release has made, with its tokens.
func asReleased(c *cluster) {
	if *mixedCount == 0 {
		return
	}
	released, err := rig.BuildReleased(c.t.TempDir(), "faults")
	must.Do(c.t, err)
	for _, n := range c.Nodes() {
		if n.Command.Path = string(released); n.Addr == "" {
			token, err := released.Token(rig.ClusterSecret, n.Name)
			must.Do(c.t, err)
			n.Command = n.Command.WithEnv("ATAJO_TOKEN=" + token)
		}
	}
}

// runMixed has nodes change between the releases among the other faults, and then upgrades them all. The
// first core node stays behind until then, since nothing can go back once the feature level has risen.
func (n *nemesis) runMixed(count int) {
	if count == 0 {
		return
	}
	n.anchor = n.Cores[0]
	released := n.anchor.Command.Path
	swap := func(node *rig.Node) {
		n.kill(node)
		n.changeRelease(node, released)
	}
	n.extra = []fault{
		{name: "change a core's release", target: n.unanchored, inject: swap},
		{name: "change an edge's release", target: n.edge, inject: swap},
	}
	n.run(count)
	n.anchor, n.extra, n.deck = nil, nil, nil
	for _, node := range slices.Concat(n.Edges, n.Cores) {
		if node.Command.Path == released {
			must.Do(n.t, node.Kill())
			n.changeRelease(node, released)
			n.restart(node)
		}
	}
}

// changeRelease gives a node that is not running the other program.
func (n *nemesis) changeRelease(node *rig.Node, released string) {
	if node.Command.Path == released {
		node.Command.Path = string(atajo)
	} else {
		node.Command.Path = released
	}
	if v := n.watchers[node]; v != nil {
		v.released.Add(1)
	}
}
