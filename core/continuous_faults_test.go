package core

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"atajo/core/internal/continuous"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// guarded is a store whose puts may be refused.
type guarded struct {
	objects.Store
	admit func(name string) error
}

func (g guarded) Put(ctx context.Context, name string, content objects.Content) error {
	if err := g.admit(name); err != nil {
		return err
	}
	return g.Store.Put(ctx, name, content)
}

func guard(admit func(name string) error) func(*continuous.Config) {
	return func(cfg *continuous.Config) { cfg.Store = guarded{cfg.Store, admit} }
}

// redate returns the path that a base, or its parts, would have with another time.
func redate(path string, at time.Time) string {
	fields := strings.Split(filepath.Base(path), "-")
	fields[1] = fmt.Sprint(at.UnixNano())
	return filepath.Join(filepath.Dir(path), strings.Join(fields, "-"))
}

func TestAFullPlaceIsPrunedAndRecovers(t *testing.T) {
	t.Parallel()
	backup, dir := newBackup(t, time.Hour), t.TempDir()
	c := startBackedUp(t, dir, backup)
	c.saved()
	c.stop()
	whole, parts := objectsOf(t, backup, "bases/*")[0], objectsOf(t, backup, "parts/*")[0]
	old, now := time.Now().Add(-2*time.Hour), time.Now()
	litter := []string{redate(whole, old), redate(parts, old), redate(parts, now)} // the last was never finished
	must.Do(t, errors.Join(os.WriteFile(litter[0], nil, 0o600), os.CopyFS(litter[1], os.DirFS(parts)), os.CopyFS(litter[2], os.DirFS(parts))))

	c = startBackedUp(t, dir, backup, guard(func(string) error {
		for _, path := range litter {
			if _, err := os.Stat(path); err == nil {
				return syscall.ENOSPC
			}
		}
		return nil
	}))
	c.add("a")
	c.saved()
	c.stop()
	startBackedUp(t, restored(t, backup, time.Time{}), nil).has("a")
}

func TestAPlaceThatHangsDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	backup := newBackup(t, time.Hour)
	pipe := filepath.Join(backup.Place.Location, "head")
	must.Do(t, syscall.Mkfifo(pipe, 0o600))
	c := startBackedUp(t, t.TempDir(), backup)
	var writer *os.File
	must.Do(t, rig.Until(func() (err error) { // which fails until the node has it open, and then leaves that waiting for bytes
		writer, err = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err
	}))
	defer writer.Close()
	c.add("a")
	c.stop()
}

// The copy has the latest beat, and a longer log than the original.
func TestACopyDoesNotGoOnFromChangesThatItLacks(t *testing.T) {
	t.Parallel()
	backup := newBackup(t, time.Hour)
	c := startBackedUp(t, t.TempDir(), backup)
	c.await(func(s admin.Backup) bool { return !s.VerifiedAt.IsZero() })
	c.saved()
	copied := c.copyFolder()
	c.add("mine")
	c.stop()

	twin := startBackedUp(t, copied, nil)
	for i := range 10 {
		twin.add(fmt.Sprint("theirs", i))
	}
	twin.stop()
	startBackedUp(t, copied, backup).refused("another copy")
	startBackedUp(t, restored(t, backup, time.Time{}), nil).has("mine")
}

func TestAFolderThatWasPutBackIssuesNoCodeAgain(t *testing.T) {
	t.Parallel()
	backup, dir, earlier := newBackup(t, time.Hour), t.TempDir(), t.TempDir()
	shorten := func(b backedUp, page string) string {
		return decoded[admin.Link](t, ask(t, b.Core, "POST", "/urls", object{"longUrl": "https://example.com/" + page})).Code
	}
	c := startBackedUp(t, dir, backup)
	shorten(c, "shared")
	c.saved()
	c.stop()
	must.Do(t, os.CopyFS(earlier, os.DirFS(dir)))
	c = startBackedUp(t, dir, backup)
	printed := shorten(c, "first")
	c.saved()
	c.stop()

	c = startBackedUp(t, earlier, backup)
	c.refused("atajo restore --from")
	if shorten(c, "second") == printed {
		t.Errorf("%s was issued twice", printed)
	}
}

func TestACopyThatTakesThePlaceDisownsWhatTheOriginalAdds(t *testing.T) {
	t.Parallel()
	backup := newBackup(t, time.Hour)
	var stalling atomic.Bool
	stalled, resume := make(chan struct{}), make(chan struct{})
	original := startBackedUp(t, t.TempDir(), backup, guard(func(name string) error {
		if strings.HasPrefix(name, "changes/") && stalling.Swap(false) {
			close(stalled)
			select {
			case <-resume:
			case <-t.Context().Done():
			}
		}
		return nil
	}))
	original.saved()
	stalling.Store(true)
	original.add("shared")
	<-stalled // so it has no beat while the copy starts
	twin := startBackedUp(t, original.copyFolder(), backup)
	twin.add("theirs")
	twin.saved()
	for i := range 10 {
		original.add(fmt.Sprint("mine", i))
	}
	close(resume)
	original.stop()
	twin.stop()
	startBackedUp(t, restored(t, backup, time.Time{}), nil).has("shared", "theirs")
}

// copyFolder copies the data of a node that runs, and is idle.
func (b backedUp) copyFolder() (dir string) {
	must.Do(b.t, rig.Until(func() error {
		dir = b.t.TempDir()
		return os.CopyFS(dir, os.DirFS(b.cfg.Dir))
	}))
	return dir
}

func TestAClockThatWasAheadSuspendsNothing(t *testing.T) {
	t.Parallel()
	backup, dir := newBackup(t, time.Hour), t.TempDir()
	c := startBackedUp(t, dir, backup)
	c.saved()
	c.stop()
	whole, parts, future := objectsOf(t, backup, "bases/*")[0], objectsOf(t, backup, "parts/*")[0], time.Now().AddDate(9, 0, 0)
	must.Do(t, errors.Join(os.Rename(whole, redate(whole, future)), os.Rename(parts, redate(parts, future))))

	began := time.Now()
	c = startBackedUp(t, dir, backup)
	c.await(func(s admin.Backup) bool { return s.VerifiedAt.After(began) })
	c.add("a")
	between := c.saved()
	c.add("b")
	c.stop()
	for at, want := range map[time.Time]uint64{between: 1, {}: 2} {
		if got, err := backup.Verify(t.Context(), at, t.TempDir()); err != nil || got.Links != want || got.Time.After(time.Now()) {
			t.Errorf("at %v, the backup has %+v: %v", at, got, err)
		}
	}
	backup.Retention = 200 * time.Millisecond
	startBackedUp(t, dir, backup)
	awaitGone(t, redate(whole, future), redate(parts, future))
}

func TestAPlaceThatComesBackOlderGetsANewBase(t *testing.T) {
	t.Parallel()
	backup, dir, older := newBackup(t, time.Hour), t.TempDir(), t.TempDir()
	first, mount := backup.Place.Location, filepath.Join(t.TempDir(), "mount")
	swap := func(to string) { must.Do(t, errors.Join(os.Symlink(to, mount+".new"), os.Rename(mount+".new", mount))) }
	swap(first)
	backup.Place.Location = mount
	c := startBackedUp(t, dir, backup)
	c.await(func(s admin.Backup) bool { return !s.VerifiedAt.IsZero() }) // so that no verification finds the gap
	c.saved()
	c.stop()
	must.Do(t, os.CopyFS(older, os.DirFS(first)))

	c = startBackedUp(t, dir, backup)
	c.add("a")
	c.saved()
	swap(filepath.Join(first, "head"))
	c.add("b")
	c.backup.Flush(t.Context())
	c.refused("not a directory")
	swap(older)
	must.Do(t, rig.Until(func() error {
		c.saved()
		contents, err := backup.Verify(t.Context(), time.Time{}, t.TempDir())
		if err == nil && contents.Links != 2 {
			err = fmt.Errorf("the backup has %d links", contents.Links)
		}
		return err
	}))
}

func TestAClusterWithNoAuditTrailLeftKeepsItsPlaceAfterARestore(t *testing.T) {
	t.Parallel()
	backup := newBackup(t, time.Hour)
	c := startBackedUp(t, t.TempDir(), backup)
	c.add("a")
	ask(t, c.Core, http.MethodPatch, "/retention", object{"auditDays": 1})
	later := time.Now().AddDate(0, 0, 2).UnixMilli()
	for {
		sweep := state.Sweep{Limit: 100}
		must.Do(t, c.store.Read(func(r *state.Reader) (err error) { sweep.From, err = r.Outdated(later, nil); return err }))
		if sweep.From == nil {
			break
		}
		_, err := c.db.Propose(t.Context(), state.Command{Time: later, Sweep: &sweep})
		must.Do(t, err)
	}
	must.Do(t, c.store.Read(func(r *state.Reader) error {
		return r.Trail(0, func(e *state.Entry) bool { t.Errorf("the trail has %+v", e); return true })
	}))
	c.saved()
	c.stop()
	c = startBackedUp(t, restored(t, backup, time.Time{}), backup)
	c.saved()
}

func TestAKeyIsOfferedAtEachStartUntilItHasBeenShown(t *testing.T) {
	t.Parallel()
	backup, dir := newBackup(t, time.Hour), t.TempDir()
	backup.Key = ""
	c := startBackedUp(t, dir, backup)
	key := c.backup.UnshownKey()
	c.saved()
	c.stop()
	if c = startBackedUp(t, dir, backup); key == "" || c.backup.UnshownKey() != key {
		t.Fatal("the second start does not have the key of the first to show")
	}
	c.backup.KeyShown()
	must.Do(t, rig.Until(func() error {
		if c.backup.UnshownKey() != "" {
			return errors.New("the key would be shown again")
		}
		return nil
	}))
	backup.Key = key
	_, err := backup.Verify(t.Context(), time.Time{}, t.TempDir())
	must.Do(t, err)
}
