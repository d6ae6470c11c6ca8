package faulttest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// farBehind is more writes than the log and the feed of a "faults" build keep.
const farBehind = 180

// nemesis injects faults in rounds. Those of one round overlap, and may well take
// the quorum away.
type nemesis struct {
	*cluster
	random   *rand.Rand
	history  *history
	watchers map[*rig.Node]*watcher

	transfers sync.WaitGroup

	anchor *rig.Node // a core node that must keep its release and its data
	extra  []fault
	deck   []fault
	counts map[string]int
	total  int
	diary  []string

	// Of the present round.
	leading *rig.Node
	struck  []*rig.Node // whose processes are dead or paused
	repairs []func()
}

type fault struct {
	name   string
	target func() *rig.Node
	inject func(*rig.Node)
	alone  bool // it needs a healthy cluster, and has a round to itself
}

func (n *nemesis) faults() []fault {
	return append([]fault{
		{name: "kill a core", target: n.core, inject: n.kill},
		{name: "kill the leader", target: n.lead, inject: n.kill},
		{name: "stop a core", target: n.core, inject: n.stop},
		{name: "pause a core", target: n.core, inject: n.pause},
		{name: "isolate a core", target: n.core, inject: n.isolate},
		{name: "isolate the leader", target: n.lead, inject: n.isolate},
		{name: "cut a core one way", target: n.core, inject: n.cutOneWay},
		{name: "cut two cores apart", target: n.core, inject: n.cutPair},
		{name: "refuse a core's calls", target: n.core, inject: n.cutOff},
		{name: "transfer the lead", target: n.core, inject: n.transfer},
		{name: "kill every core", target: n.lead, inject: n.killCores},
		{name: "leave a core far behind", target: n.core, inject: n.leaveBehind, alone: true},
		{name: "wipe a core", target: n.unanchored, inject: n.wipeCore, alone: true},
		{name: "kill an edge", target: n.edge, inject: n.kill},
		{name: "stop an edge", target: n.edge, inject: n.stop},
		{name: "pause an edge", target: n.edge, inject: n.pause},
		{name: "isolate an edge", target: n.edge, inject: n.isolate},
		{name: "cut an edge one way", target: n.edge, inject: n.cutOneWay},
		{name: "restart an edge alone", target: n.edge, inject: n.restartAlone},
		{name: "wipe an edge", target: n.edge, inject: n.wipeEdge},
		{name: "skew a core's clock", target: n.core, inject: n.skew},
		{name: "skew the leader's clock", target: n.lead, inject: n.skew},
	}, n.extra...)
}

// next deals from a shuffled deck, so that even a short run has every kind.
func (n *nemesis) next() fault {
	if len(n.deck) == 0 {
		n.deck = n.faults()
		n.random.Shuffle(len(n.deck), func(i, j int) { n.deck[i], n.deck[j] = n.deck[j], n.deck[i] })
	}
	return n.deck[0]
}

func (n *nemesis) run(count int) {
	for n.total < count && !n.t.Failed() {
		n.awaitWrites(20)
		n.leading = n.leader()
		if n.next().alone {
			n.awaitHealth()
			n.strike()
		} else {
			for left := 1 + n.random.IntN(4); left > 0 && !n.next().alone; left-- {
				n.strike()
				n.last(0, 150)
			}
			n.last(100, 1300) // on either side of an election
		}
		n.checkAlive()
		n.heal()
		for _, repair := range n.repairs {
			repair()
		}
		n.struck, n.repairs = nil, nil
	}
	n.checkAlive()
}

func (n *nemesis) strike() {
	n.checkAlive()
	f := n.next()
	n.deck = n.deck[1:]
	target := f.target()
	if target == nil {
		return
	}
	n.diary = append(n.diary, fmt.Sprintf("%.3f %s: %s, while %s led", n.history.now().Seconds(), f.name, target.Name, n.leading.Name))
	f.inject(target)
	n.counts[f.name]++
	n.total++
}

// last lets the faults go on for a seeded number of milliseconds.
func (n *nemesis) last(least, most int) {
	time.Sleep(time.Duration(least+n.random.IntN(most-least)) * time.Millisecond)
}

func (n *nemesis) awaitWrites(count int64) {
	goal := n.history.written.Load() + count
	must.Do(n.t, rig.Until(func() error {
		if n.checkAlive(); n.history.written.Load() < goal {
			return fmt.Errorf("the cluster does not take %d more writes", count)
		}
		return nil
	}))
}

func (n *nemesis) checkAlive() {
	for _, node := range n.Nodes() {
		if !node.Running() && !slices.Contains(n.struck, node) {
			n.t.Fatalf("%s died by itself:\n%s", node.Name, node.Stderr())
		}
	}
}

// spared returns one of the nodes whose processes are untouched, or nil.
func (n *nemesis) spared(nodes ...*rig.Node) *rig.Node {
	first := n.random.Uint32()
	for i := range nodes {
		if node := nodes[(int(first>>1)+i)%len(nodes)]; !slices.Contains(n.struck, node) {
			return node
		}
	}
	return nil
}

func (n *nemesis) edge() *rig.Node { return n.spared(n.Edges...) }
func (n *nemesis) lead() *rig.Node { return n.spared(n.leading) }

// core gives the leader twice the odds of a follower.
func (n *nemesis) core() *rig.Node { return n.spared(append(slices.Clone(n.Cores), n.leading)...) }

func (n *nemesis) unanchored() *rig.Node {
	if n.anchor == nil {
		return n.core()
	}
	return n.spared(n.otherCores(n.anchor)...)
}

func (n *nemesis) until(node *rig.Node, repair func()) {
	n.struck, n.repairs = append(n.struck, node), append(n.repairs, repair)
}

func (n *nemesis) kill(node *rig.Node) {
	must.Do(n.t, node.Kill())
	n.until(node, func() { n.restart(node) })
}

// skew restarts a core node with a clock that is wrong until its next restart.
func (n *nemesis) skew(node *rig.Node) {
	by := pick(n.random, []string{"-1h", "-11m", "-3s", "3s", "11m", "1h"})
	must.Do(n.t, node.Kill())
	n.until(node, func() { n.restart(node, "ATAJO_FAULT_CLOCK="+by) })
}

func (n *nemesis) stop(node *rig.Node) {
	n.terminate(node)
	n.until(node, func() { n.restart(node) })
}

func (n *nemesis) pause(node *rig.Node) {
	must.Do(n.t, node.Pause())
	n.until(node, func() { must.Do(n.t, node.Resume()) })
}

func (n *nemesis) killCores(*rig.Node) {
	for _, core := range n.Cores {
		if !slices.Contains(n.struck, core) {
			n.kill(core)
		}
	}
}

// isolate leaves a core node its edges and its clients, whom it can then mislead.
func (n *nemesis) isolate(node *rig.Node) {
	for _, core := range n.otherCores(node) {
		n.stalled[path{node, core}].Set(true)
		n.stalled[path{core, node}].Set(true)
	}
}

func (n *nemesis) cutOneWay(node *rig.Node) {
	deaf := n.random.IntN(2) == 0
	for _, core := range n.otherCores(node) {
		n.stalled[path{core, node}].Set(deaf || n.stalled[path{core, node}].Get())
		n.stalled[path{node, core}].Set(!deaf || n.stalled[path{node, core}].Get())
	}
}

func (n *nemesis) cutPair(node *rig.Node) {
	other := pick(n.random, n.otherCores(node))
	n.stalled[path{node, other}].Set(true)
	n.stalled[path{other, node}].Set(true)
}

// transfer goes on beside the round's other faults, which may make it fail.
func (n *nemesis) transfer(via *rig.Node) {
	to := pick(n.random, n.otherCores(n.leading)).Name
	n.transfers.Go(func() {
		reply, _ := via.Admin.Do(http.MethodPost, "/api/v1/cluster/transfer", admin.Transfer{To: to})
		if reply.Status == http.StatusInternalServerError {
			n.t.Errorf("a transfer via %s: %s", via.Name, reply.Body)
		}
	})
}

// leaveBehind takes an edge down too, which the feed will have passed by.
func (n *nemesis) leaveBehind(core *rig.Node) {
	n.kill(core)
	n.kill(n.edge())
	n.awaitWrites(farBehind)
}

func (n *nemesis) wipeCore(core *rig.Node) {
	must.Do(n.t, core.Kill())
	n.erase(core.Data)
	n.restart(core)
	n.awaitHealth()
}

func (n *nemesis) wipeEdge(edge *rig.Node) {
	n.kill(edge)
	n.erase(edge.Data)
	n.watchers[edge].life.Add(1)
}

// restartAlone makes an edge answer from nothing but its disk.
func (n *nemesis) restartAlone(edge *rig.Node) {
	n.cutOff(edge)
	must.Do(n.t, edge.Kill())
	n.restart(edge)
}

func (n *nemesis) summary() (text string) {
	for _, name := range slices.Sorted(maps.Keys(n.counts)) {
		text += fmt.Sprintf("\n\t%4d %s", n.counts[name], name)
	}
	return text
}
