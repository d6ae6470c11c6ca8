package doctor

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"atajo/internal/admin"
	"atajo/internal/trust"
	"atajo/internal/wire"
)

const (
	// A report takes a moment to arrive, so a smaller skew cannot be told from none.
	warnSkew, failSkew = 2 * time.Second, time.Minute
	// A disk is low with less than a tenth free, unless that is still this much.
	ampleDisk = 50 << 30
)

// node is a running process of any role.
type node struct {
	name   string
	vitals wire.Vitals
	seen   time.Time // by the clock of the core node that was asked
}

func nodesOf(cluster admin.Cluster) (nodes []node) {
	for _, core := range cluster.Cores {
		if core.Reachable && !core.SeenAt.IsZero() {
			nodes = append(nodes, node{"core " + core.ID, core.Vitals, core.SeenAt})
		}
	}
	for _, edge := range cluster.Edges {
		if edge.State != admin.EdgeLost && edge.State != admin.EdgeStopped {
			nodes = append(nodes, node{edgeName(cluster, edge), edge.Vitals, edge.SeenAt})
		}
	}
	for _, responder := range cluster.LiveResponders() {
		nodes = append(nodes, node{"responder " + responder.Name, responder.Vitals, responder.SeenAt})
	}
	return nodes
}

// checkClocks compares with the median, since the node that was asked may be the wrong one.
func checkClocks(nodes []node) (problems []Finding) {
	ahead := func(n node) time.Duration { return n.vitals.Clock.Sub(n.seen) }
	if len(nodes) == 0 {
		return nil
	}
	median := slices.SortedFunc(slices.Values(nodes), func(a, b node) int { return cmp.Compare(ahead(a), ahead(b)) })[len(nodes)/2]
	for _, n := range nodes {
		skew, verdict, side := ahead(n)-ahead(median), Warning, "ahead of"
		if skew < 0 {
			side = "behind"
		}
		if skew.Abs() >= failSkew {
			verdict = Failed
		}
		if skew.Abs() >= warnSkew {
			problems = append(problems, found(verdict, "the clock of %s is %v %s that of %s", n.name, skew.Abs().Round(time.Second), side, median.name).
				fix("run NTP on both; links start and expire, and clicks are dated, by each node's own clock"))
		}
	}
	return orElse(problems, "all agree within %v", warnSkew)
}

func checkDisks(nodes []node) (problems []Finding) {
	for _, n := range nodes {
		if damage := n.vitals.Damage; damage != "" {
			problems = append(problems, found(Failed, "%s has a damaged file, in %s", n.name, damage).
				fix("follow \"Repairing the data folder\" in the manual; after a mere restart the node may not start, or may hide the damage"))
		}
		switch space := n.vitals.Disk; {
		case space.Total == 0:
			problems = append(problems, found(Warning, "%s cannot measure its disk", n.name).fix("check that its data folder is still there"))
		case space.Free < space.Reserve():
			problems = append(problems, found(Failed, "%s has only %d MiB of disk free", n.name, space.Free>>20).
				fix("free some now; a core node makes no new link like this, and an edge may lose its cache"))
		case space.Free < min(space.Total/10, ampleDisk) || space.Free < 2*space.Reserve():
			problems = append(problems, found(Warning, "%s has %d of %d MiB of disk free", n.name, space.Free>>20, space.Total>>20).fix("free some, or enlarge the disk"))
		}
	}
	return orElse(problems, "every node has room")
}

// checkLinkStore finds nothing in a cluster that has none.
func checkLinkStore(nodes []node) (problems []Finding) {
	for _, n := range nodes {
		if why := n.vitals.LinkStoreError; why != "" {
			problems = append(problems, found(Warning, "%s cannot use the link store: %s", n.name, why).
				fix("check the store, and that every core node and edge has the same --link-store and keys that work; meanwhile edges need the core"))
		}
	}
	return problems
}

func checkReleases(cluster admin.Cluster) (problems []Finding) {
	level := max(cluster.Level, 1) // a core node of level 1 tells none
	for _, n := range cluster.Outdated {
		verdict, mend := Warning, "upgrade it; the level rises by itself once every node supports the next"
		switch {
		case n.Level == 0:
			mend = `start it with the new release; if it is gone for good, use "atajo cluster remove"`
		case n.Level < level:
			verdict, mend = Failed, "upgrade it"
		case n.Role == "edge":
			mend += `; if it is gone for good, use "atajo cluster forget"`
		}
		problems = append(problems, found(verdict, "%s", n.Explain(level)).fix("%s", mend))
	}
	releases := map[string]bool{}
	for _, n := range nodesOf(cluster) {
		releases[n.vitals.Release] = true
	}
	all := strings.Join(slices.Sorted(maps.Keys(releases)), ", ")
	if len(problems) == 0 && len(releases) > 1 {
		problems = append(problems, found(Warning, "nodes run different releases: %s", all).fix(`finish the upgrade; "atajo cluster status" shows which runs what`))
	}
	return orElse(problems, "all run %s, at feature level %d", all, level)
}

func checkTokens(cluster admin.Cluster) (problems []Finding) {
	warn := func(node, token string, role trust.Role) {
		if !slices.Contains(cluster.Revoked, token) {
			problems = append(problems, found(Warning, "%s has a token without a role, which opens every link, certificate key and DNS check-in", node).
				fix(`give it one with a new name from %q; when no node has the old one, run "atajo cluster revoke %s"`, role.Command(), token))
		}
	}
	for _, edge := range cluster.Edges {
		if edge.Vitals.RolelessToken {
			warn(edgeName(cluster, edge), edge.Name, trust.Edge)
		}
	}
	for _, responder := range cluster.LiveResponders() {
		if responder.Vitals.RolelessToken {
			warn("responder "+responder.Name, responder.Name, trust.Responder)
		}
	}
	return orElse(problems, "each one in use opens only what its role needs")
}
