package clustertest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func TestTheNextLeaderGoesOnWithTheBackup(t *testing.T) {
	t.Parallel()
	c, place := layOut(t, 3, 0), t.TempDir()
	for _, n := range c.Cores {
		n.Command = n.Command.WithArgs("--backup-to", place)
	}
	must.Do(t, c.Start())
	var keys []string
	for _, n := range c.Cores {
		must.Do(t, n.Await(func() error { return lacks(n.Stdout(), "is running") }))
		keys = append(keys, regexp.MustCompile(`AGE-SECRET-KEY-\w+`).FindAllString(n.Stdout(), -1)...)
	}
	if keys = slices.Compact(keys); len(keys) != 1 { // nodes that start together may each show it
		t.Fatalf("%d different keys were shown", len(keys))
	}
	made := 0
	write := func(at *rig.Node) {
		made++
		must.Do(t, rig.Until(func() error {
			_, err := at.Admin.Create(admin.NewLink{Options: link.Options{LongURL: fmt.Sprint("https://example.com/", made)}, ReuseExisting: true})
			return err
		}))
	}
	leader, followers := c.roles()
	write(leader)
	c.awaitStatus(followers[0], "a backup", func(s admin.Cluster) bool { return !s.Backup.SavedAt.IsZero() })
	write(leader)
	c.kill(leader)
	write(followers[0])
	written := time.Now()
	must.Do(t, rig.Until(func() error {
		for _, n := range followers {
			if c.status(n).Backup.SavedAt.After(written) {
				return nil
			}
		}
		return fmt.Errorf("the backup stands at %+v", c.status(followers[0]).Backup)
	}))
	c.kill(followers...)
	restore := atajo.Command("restore", "--from", place, "--data", filepath.Join(t.TempDir(), "data")).WithEnv("ATAJO_BACKUP_KEY=" + keys[0])
	must.Contain(t, c.succeeds(restore), "Restored 3 links")
}
