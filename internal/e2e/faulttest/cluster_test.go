package faulttest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// installedLine is what a core node logs when it has taken the leader's snapshot.
const installedLine = "Installed remote snapshot"

// cluster is a running cluster on a network that can fail. Only the test's own
// goroutine may use its methods.
type cluster struct {
	*rig.Cluster
	*network
	t       *testing.T
	retired map[*rig.Node]string // the logs of a node's earlier processes
}

func startCluster(t *testing.T, cores, edges int, prepare ...func(*cluster)) *cluster {
	layout, err := atajo.NewCluster(t.TempDir(), cores, edges)
	must.Do(t, err)
	c := &cluster{Cluster: layout, network: newNetwork(layout.Nodes()), t: t, retired: map[*rig.Node]string{}}
	logs := t.ArtifactDir()
	t.Cleanup(func() {
		err := c.Close()
		c.close()
		must.Do(t, err)
		for _, n := range c.Nodes() {
			log := c.log(n)
			must.Do(t, os.WriteFile(filepath.Join(logs, n.Name+".log"), []byte(log), 0o600))
			if t.Failed() {
				t.Logf("the log of %s ends:\n%s", n.Name, log[max(0, len(log)-1500):])
			}
		}
	})
	for _, from := range c.Nodes() {
		var routes []string
		for _, to := range c.Cores {
			proxy, err := c.proxy(path{from, to})
			must.Do(t, err)
			routes = append(routes, to.Addr+"="+proxy)
		}
		from.Command = from.Command.WithEnv("ATAJO_FAULT_ROUTES=" + strings.Join(routes, ","))
	}
	for _, change := range prepare {
		change(c)
	}
	must.Do(t, c.Start())
	c.awaitHealth()
	return c
}

// log returns what all of a node's processes have logged.
func (c *cluster) log(n *rig.Node) string {
	if n.Process == nil {
		return c.retired[n]
	}
	return c.retired[n] + n.Stderr()
}

// launch starts a node that has ended, with more variables for this once.
func (c *cluster) launch(n *rig.Node, variables ...string) {
	c.retired[n] = c.log(n) + "-- restart\n"
	process, err := n.Command.WithEnv(variables...).Start()
	must.Do(c.t, err)
	n.Process = process
}

// restart returns once the node answers, ready or not. By then it handles signals.
func (c *cluster) restart(n *rig.Node, variables ...string) {
	c.t.Helper()
	c.launch(n, variables...)
	must.Do(c.t, n.Await(func() error {
		if n.Addr != "" {
			return n.Admin.Call(http.MethodGet, "/healthz", nil, nil)
		}
		_, err := n.Visitor.Get("/.health")
		return err
	}))
}

// terminate stops a node. One that hangs is made to show its goroutines.
func (c *cluster) terminate(n *rig.Node) {
	c.t.Helper()
	pid := n.PID()
	defer time.AfterFunc(rig.Patience/3, func() { _ = syscall.Kill(pid, syscall.SIGQUIT) }).Stop()
	must.Do(c.t, n.Stop())
}

// awaitHealth waits until every core node is ready and knows the others as voters.
func (c *cluster) awaitHealth() {
	c.t.Helper()
	for _, n := range c.Cores {
		must.Do(c.t, n.Await(func() error {
			if err := n.Admin.Ready(); err != nil {
				return err
			}
			status, err := n.Admin.Cluster()
			unfit := slices.ContainsFunc(status.Cores, func(m admin.Core) bool { return !m.Voter || !m.Reachable })
			if err == nil && (unfit || len(status.Cores) != len(c.Cores)) {
				err = fmt.Errorf("%s sees the members %+v", n.Name, status.Cores)
			}
			return err
		}))
	}
}

func (c *cluster) leader() *rig.Node {
	c.t.Helper()
	leader, err := c.Leader()
	must.Do(c.t, err)
	return leader
}

func (c *cluster) otherCores(n *rig.Node) []*rig.Node {
	return slices.DeleteFunc(slices.Clone(c.Cores), func(other *rig.Node) bool { return other == n })
}

// cutOff keeps a node from reaching any core node until the network heals.
func (c *cluster) cutOff(n *rig.Node) {
	for _, core := range c.otherCores(n) {
		c.refused[path{n, core}].Set(true)
	}
}

// folder returns the path of a part of a node's data.
func folder(n *rig.Node, name string) string {
	if n.Addr != "" {
		return filepath.Join(n.Data, "core", name)
	}
	return filepath.Join(n.Data, "edge", name)
}

// erase removes a folder, which must be there for that to prove anything.
func (c *cluster) erase(dir string) {
	c.t.Helper()
	_, err := os.Stat(dir)
	must.Do(c.t, err)
	must.Do(c.t, os.RemoveAll(dir))
}

// listLinks returns, by code, every link in a core node's own store.
func listLinks(core *rig.Node) (map[string]admin.Link, error) {
	links := map[string]admin.Link{}
	for cursor := new(""); cursor != nil; {
		var page admin.LinkPage
		if err := core.Admin.Call(http.MethodGet, "/api/v1/urls?limit=1000&cursor="+*cursor, nil, &page); err != nil {
			return nil, err
		}
		for _, l := range page.Items {
			if _, twice := links[l.Code]; twice {
				return nil, fmt.Errorf("%s lists the code %s twice", core.Name, l.Code)
			}
			links[l.Code] = l
		}
		cursor = page.NextCursor
	}
	return links, nil
}

// position is how far a node has got.
type position struct{ Change, Links uint64 }

func edgePosition(edge *rig.Node) (at position, err error) {
	reply, err := edge.Visitor.Get("/.health")
	if err != nil {
		return at, err
	}
	if reply.Status != http.StatusOK {
		return at, fmt.Errorf("%s is not ready: %s", edge.Name, reply.Body)
	}
	err = json.Unmarshal(reply.Body, &at)
	return at, err
}

// awaitEdge waits until an edge is where a core node is, which must be idle.
func (c *cluster) awaitEdge(edge, core *rig.Node) {
	c.t.Helper()
	must.Do(c.t, edge.Await(func() error {
		status, err := core.Admin.Cluster()
		if err != nil {
			return err
		}
		at, err := edgePosition(edge)
		if want := (position{status.Change, status.Links}); err == nil && at != want {
			err = fmt.Errorf("%s is at %+v, and %s at %+v", edge.Name, at, core.Name, want)
		}
		return err
	}))
}

// destination returns where an answer leads, which is "" if the edge has no such link.
func destination(reply rig.Reply) (string, error) {
	to := reply.Header.Get("Location")
	if reply.Status == http.StatusNotFound || unsure(reply) || reply.Status == http.StatusFound && to != "" {
		return to, nil
	}
	return "", fmt.Errorf("a visit got %d %.200s", reply.Status, reply.Body)
}

// unsure reports the answer of an edge that cannot tell whether a link exists.
func unsure(reply rig.Reply) bool {
	return reply.Status == http.StatusServiceUnavailable && reply.Header.Get("Retry-After") != ""
}
