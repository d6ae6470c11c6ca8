//go:build integration

package clustertest

import (
	"crypto/sha256"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func buildReleased(t *testing.T) rig.Binary {
	released, err := rig.BuildReleased(t.TempDir())
	must.Do(t, err)
	return released
}

// asReleased makes a node run the release, with a token that the release made.
func (c *cluster) asReleased(released rig.Binary, n *rig.Node) {
	n.Command.Path = string(released)
	if n.Addr == "" {
		token, err := released.Token(rig.ClusterSecret, n.Name)
		must.Do(c.t, err)
		n.Command = n.Command.WithEnv("ATAJO_TOKEN=" + token)
	}
}

func fileSums(t *testing.T, dir string) map[string][sha256.Size]byte {
	sums := map[string][sha256.Size]byte{}
	must.Do(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		contents, err := os.ReadFile(path)
		sums[path] = sha256.Sum256(contents)
		return err
	}))
	return sums
}

func (u *upgrade) releaseRefusesTheFolders() {
	for _, n := range []*rig.Node{u.Edges[0], u.Cores[0]} {
		must.Do(u.t, n.Stop())
		before, old := fileSums(u.t, n.Data), n.Command
		old.Path = string(u.released)
		u.fails(old, n.Data, "is in format 2", "reads up to format 1")
		if !maps.Equal(before, fileSums(u.t, n.Data)) {
			u.t.Errorf("the release changed the folder of %s", n.Name)
		}
		u.start(n)
	}
}

func (u *upgrade) releasedCoreCannotJoin() {
	members := u.Cores
	n := u.addCore()
	u.Cores = members
	u.asReleased(u.released, n)
	u.launch(n)
	defer u.kill(n)
	u.awaitLog(n, "too old for the cluster")
	u.awaitVoters(members[0], members...)
}

func (u *upgrade) releasedEdgeKeepsEveryRestriction() {
	core, old := u.Cores[0], u.addEdge()
	u.asReleased(u.released, old)
	u.addLaterKinds("early-")
	for _, n := range u.Cores {
		u.flush(n)
	}
	u.start(old)
	u.awaitStatus(core, "the edge as too old", func(status admin.Cluster) bool { return len(status.Outdated) == 1 })
	must.Contain(u.t, u.succeeds(client(core, "cluster", "status")), "edge edge3 is too old for the cluster")
	u.fails(client(core, "doctor", "--resolver", u.Responders[0].DNS), "to fix")

	// It has the links so far from segments, and gets these changes through the feed.
	u.succeeds(client(core, "delete", "password"))
	u.succeeds(client(core, "restore", "password"))
	u.succeeds(client(core, "erase", "permanent", "--wait"))
	u.answers["permanent"] = visitAnswer{status: http.StatusNotFound}
	u.addKinds("late-")
	u.addLaterKinds("late-")
	u.succeeds(client(core, "cluster", "wait"))
	for _, edge := range u.Edges {
		must.Do(u.t, u.answers.on(edge))
	}
	for _, prefix := range []string{"early-", "late-"} {
		refused := visitAnswer{status: http.StatusServiceUnavailable}
		must.Do(u.t, visitAnswers{
			prefix + "limited": refused, prefix + "limited-too": refused, prefix + "once": refused, prefix + "campaign": {http.StatusFound, kindPage},
		}.on(old))
	}
	u.awaitServed(old)
	if level := u.status(core).Level; level != 2 {
		u.t.Errorf("the old edge took the level to %d", level)
	}
}
