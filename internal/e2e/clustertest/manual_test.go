package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// A step is a block of shell commands in the manual: the page, the heading above it, and its place there.
type step struct {
	page, heading string
	place         int
}

var (
	backUpToFolder = step{"backup.md", "Backup and recovery", 0}
	backUpToBucket = step{"backup.md", "Continuous backup", 0} // systemtest gives these flags a SeaweedFS
	takeBackup     = step{"backup.md", "A backup in one file", 0}
	restoreLatest  = step{"backup.md", "Restoring a backup", 0}
	restoreBackup  = step{"backup.md", "Restoring a backup", 1}
	compareLogs    = step{"backup.md", "Recovering a survivor", 0}
	recoverNode    = step{"backup.md", "Recovering a survivor", 1}
	recoverCopy    = step{"backup.md", "Recovering from a copied folder", 0}
	listSuspended  = step{"backup.md", "Confirming keys and tokens", 0}
	confirmAll     = step{"backup.md", "Confirming keys and tokens", 1}
	reclaimLinks   = step{"backup.md", "Taking links back from edges", 0}
	acceptLosses   = step{"backup.md", "Taking links back from edges", 1}
	moveDataAway   = step{"cluster.md", "Replacing a node's data", 0}
	moveStateAway  = step{"data.md", "A damaged file", 0}
	moveClicksAway = step{"data.md", "A damaged file", 1}
	recoverLog     = step{"data.md", "A damaged file", 2}
)

// stepsOf returns the commands of a page.
func stepsOf(t *testing.T, page string) map[step]string {
	text, err := os.ReadFile(filepath.Join("../../../docs", page))
	must.Do(t, err)
	steps, at := map[step]string{}, step{page: page}
	for _, match := range regexp.MustCompile("(?sm)^#+ ([^\n]*)|^```sh\n(.*?)^```").FindAllStringSubmatch(string(text), -1) {
		if match[1] != "" {
			at.heading, at.place = match[1], 0
		} else {
			steps[at] = match[2]
			at.place++
		}
	}
	return steps
}

func TestEveryStepOfARecoveryIsRun(t *testing.T) {
	run := []step{
		backUpToFolder, backUpToBucket, restoreLatest, takeBackup, restoreBackup, compareLogs, recoverNode, recoverCopy, listSuspended, confirmAll, reclaimLinks, acceptLosses,
		moveStateAway, moveClicksAway, recoverLog,
	}
	for _, page := range []string{"backup.md", "data.md"} {
		for s, commands := range stepsOf(t, page) {
			if !slices.Contains(run, s) {
				t.Errorf("no test runs %v:\n%s", s, commands)
			}
		}
	}
}

func (c *cluster) secretFile() string { return filepath.Join(c.Dir, "secret") }

// manual returns a step as it is typed on a node's machine, with the test's paths and ports.
func (c *cluster) manual(n *rig.Node, s step) rig.Command {
	c.t.Helper()
	commands, found := stepsOf(c.t, s.page)[s]
	if !found {
		c.t.Fatalf("the manual has no %v", s)
	}
	if _, err := os.Stat(c.secretFile()); err != nil {
		must.Do(c.t, os.WriteFile(c.secretFile(), []byte(rig.ClusterSecret), 0o600))
	}
	program := atajo.Command().Path
	commands = strings.NewReplacer(
		"/mnt/backup/atajo", filepath.Join(c.Dir, "backup"), "/var/lib/atajo", n.Data, "/etc/atajo/secret", c.secretFile(), "core2", n.Name,
		"10.0.0.1:8082,10.0.0.2:8082,10.0.0.3:8082", c.CoreAddresses(), "127.0.0.1:8081", n.Admin.Addr, " :8082", " "+n.Addr, " :80 ", " "+n.Visitor.Addr+" ",
		"atajo serve", "exec "+program+" serve", "atajo core", "exec "+program+" core", "atajo ", program+" ",
	).Replace(commands)
	return rig.Command{Path: "sh", Args: []string{"-ec", commands}, Dir: c.Dir, Env: []string{"ATAJO_DATA=" + n.Data}}
}

func (c *cluster) follow(n *rig.Node, s step) string {
	c.t.Helper()
	return c.succeeds(c.manual(n, s))
}

// resume does steps 2 and 3 of a restore.
func (c *cluster) resume(n *rig.Node, edges ...*rig.Node) {
	c.t.Helper()
	c.start(n)
	for _, edge := range edges {
		must.Do(c.t, rig.Until(func() error { return lacks(c.fails(c.manual(n, listSuspended), "--yes"), edge.Name) }))
	}
	c.follow(n, confirmAll)
}

// restoreByManual replaces a node's core with the backup of takeBackup.
func (c *cluster) restoreByManual(n *rig.Node, edges ...*rig.Node) {
	c.t.Helper()
	c.kill(n)
	must.Do(c.t, os.RemoveAll(filepath.Join(n.Data, "core")))
	c.follow(n, restoreBackup)
	c.resume(n, edges...)
}

// serving returns a cluster of one running "atajo serve".
func serving(t *testing.T) (*cluster, *rig.Node) {
	c := layOut(t, 1, 0)
	c.asServe(c.Cores[0])
	c.start(c.Cores[0])
	return c, c.Cores[0]
}

// refuses starts a node that must end with a reason, and never say that it runs.
func (c *cluster) refuses(n *rig.Node, reason ...string) {
	c.t.Helper()
	c.launch(n)
	if c.exits(n, reason...); strings.Contains(n.Stdout(), "is running") || strings.Contains(n.Stderr(), "goroutine ") {
		c.t.Fatalf("%s says:\n%s%s", n.Name, n.Stdout(), n.Stderr())
	}
}

func (c *cluster) awaitClicks(at *rig.Node, want uint64) {
	c.t.Helper()
	must.Do(c.t, at.Await(func() error {
		stats, err := at.Admin.Stats("", "")
		if err == nil && stats.Clicks+stats.Bots != want {
			err = fmt.Errorf("%s has %d clicks, want %d", at.Name, stats.Clicks+stats.Bots, want)
		}
		return err
	}))
}

func (c *cluster) make(at *rig.Node, body map[string]any) admin.Link {
	c.t.Helper()
	body["longUrl"] = newDestination()
	return c.call(at, "POST", "/api/v1/urls", body)
}

func TestALostDiskIsRestoredAsTheManualSays(t *testing.T) {
	t.Parallel()
	c := layOut(t, 1, 0)
	n := c.Cores[0]
	c.asServe(n)
	n.Command = c.manual(n, backUpToFolder).WithEnv("ATAJO_LISTEN="+n.Visitor.Addr, "ATAJO_API_LISTEN="+n.Admin.Addr, "ATAJO_ADMIN_KEY="+rig.AdminKey)
	c.start(n)
	must.Do(t, n.Await(func() error { return lacks(n.Stdout(), "AGE-SECRET-KEY-") }))
	must.Do(t, os.WriteFile(filepath.Join(c.Dir, "backup.key"), []byte(regexp.MustCompile(`AGE-SECRET-KEY-\w+`).FindString(n.Stdout())), 0o600))
	_, err := n.Admin.Create(admin.NewLink{Options: link.Options{LongURL: "https://example.com/"}})
	must.Do(t, err)
	written := time.Now()
	c.awaitStatus(n, "the link in the backup", func(s admin.Cluster) bool { return s.Backup.SavedAt.After(written) })
	c.kill(n)
	must.Do(t, os.RemoveAll(n.Data))
	must.Contain(t, c.follow(n, restoreLatest), "Restored 1 link")
}
