package core

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
)

func TestADamagedStoreDoesNotReplaceTheBasesOfItsBackup(t *testing.T) {
	t.Parallel()
	const retention = time.Second
	backup, dir := newBackup(t, retention), t.TempDir()
	c := startBackedUp(t, dir, backup)
	c.add("a")
	m, err := c.publisher.Flush(t.Context())
	must.Do(t, err)
	segment := m.Links[0]
	must.Do(t, c.store.Pack(t.Context(), filepath.Join(dir, snapshotFolder), segment))
	c.saved()

	// The store goes on reading the file that it has mapped, so only a check finds this.
	path := filepath.Join(dir, stateFolder, segment.Name)
	content, err := os.ReadFile(path)
	must.Do(t, err)
	content[len(content)-1] ^= 1
	must.Do(t, errors.Join(os.WriteFile(path+".new", content, 0o600), os.Rename(path+".new", path)))
	c.refused(segment.Name + " is damaged")
	must.Contain(t, decoded[admin.Cluster](t, ask(t, c.Core, http.MethodGet, "/cluster", nil)).Cores[0].Vitals.Damage, segment.Name)

	latest := slices.Max(objectsOf(t, backup, "bases/*"))
	time.Sleep(retention)
	c.add("b")
	c.saved()
	c.stop()
	if now := slices.Max(objectsOf(t, backup, "bases/*")); now != latest {
		t.Errorf("the latest base was %s, and is %s", latest, now)
	}
	startBackedUp(t, restored(t, backup, time.Time{}), nil).has("a", "b")
}
