package core

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"

	"atajo/core/internal/backup"
	"atajo/core/internal/continuous"
	"atajo/internal/admin"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func newBackup(t *testing.T, retention time.Duration) *Backup {
	identity, err := age.GenerateX25519Identity()
	must.Do(t, err)
	return &Backup{Place: objects.Config{Location: t.TempDir()}, Key: identity.String(), Retention: retention}
}

// backedUp is a cluster of one that can be stopped.
type backedUp struct {
	*Core
	t    *testing.T
	stop func()
}

// startBackedUp may be given changes to the settings of the backup.
func startBackedUp(t *testing.T, dir string, backup *Backup, changes ...func(*continuous.Config)) backedUp {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Do(t, err)
	c, err := New(Config{
		ID: "one", Dir: dir, API: listener, BaseURL: "https://go.example",
		AdminKey: adminKey, LocalKey: localKey, Backup: backup, Logger: slog.New(slog.DiscardHandler),
	})
	must.Do(t, err)
	for _, change := range changes {
		cfg, err := backup.config()
		must.Do(t, err)
		change(&cfg)
		c.backup = continuous.New(c.db, c.stats, cfg)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- c.Run(ctx) }()
	select {
	case <-c.started:
	case err := <-ended:
		t.Fatal(err)
	}
	stop := sync.OnceFunc(func() { cancel(); must.Do(t, <-ended) })
	t.Cleanup(stop)
	return backedUp{c, t, stop}
}

func restored(t *testing.T, backup *Backup, at time.Time) (dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "core")
	_, err := backup.Restore(t.Context(), at, dir)
	must.Do(t, err)
	return dir
}

func (b backedUp) add(alias string) {
	b.t.Helper()
	ask(b.t, b.Core, http.MethodPost, "/urls", object{"longUrl": "https://example.com/" + alias, "customAlias": alias})
}

func (b backedUp) has(want ...string) {
	b.t.Helper()
	var got []string
	for _, l := range decoded[admin.LinkPage](b.t, ask(b.t, b.Core, http.MethodGet, "/urls", nil)).Items {
		got = append(got, l.Code)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		b.t.Errorf("the links are %q, want %q", got, want)
	}
}

func (b backedUp) await(done func(admin.Backup) bool) {
	b.t.Helper()
	must.Do(b.t, rig.Until(func() error {
		if status := *b.backup.Status(); !done(status) {
			return fmt.Errorf("the backup stands at %+v", status)
		}
		return nil
	}))
}

// saved waits until the backup has every write so far, and returns a time after those and before any other.
func (b backedUp) saved() time.Time {
	b.t.Helper()
	now := time.Now()
	b.await(func(s admin.Backup) bool {
		b.backup.Flush(b.t.Context())
		return s.SavedAt.After(now.Add(time.Millisecond))
	})
	return now
}

func (b backedUp) refused(why string) {
	b.t.Helper()
	b.await(func(s admin.Backup) bool { return strings.Contains(s.Error, why) })
}

func awaitGone(t *testing.T, paths ...string) {
	t.Helper()
	must.Do(t, rig.Until(func() error {
		for _, path := range paths {
			if _, err := os.Stat(path); err == nil {
				return fmt.Errorf("%s is still there", path)
			}
		}
		return nil
	}))
}

func objectsOf(t *testing.T, backup *Backup, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(backup.Place.Location, pattern))
	must.Do(t, err)
	return paths
}

func TestRestoresAtTimesAndAcrossEpochsNeverShareIDs(t *testing.T) {
	t.Parallel()
	backup, dir := newBackup(t, time.Hour), t.TempDir()
	first := startBackedUp(t, dir, backup)
	first.saved()
	empty := first.saved()
	first.add("a")
	early := first.saved()
	first.add("b")
	first.stop() // which stores the last change

	first = startBackedUp(t, dir, backup)
	first.add("c")
	late := first.saved()
	if first.stop(); len(objectsOf(t, backup, "bases/*")) != 1 {
		t.Errorf("a restart has made a base: %q", objectsOf(t, backup, "bases/*"))
	}

	used := first.store.Head().NextID
	for _, c := range []struct {
		at   time.Time
		want []string
	}{{empty, nil}, {late, []string{"a", "b", "c"}}, {early, []string{"a"}}, {time.Time{}, []string{"a", "new"}}} {
		next := startBackedUp(t, restored(t, backup, c.at), backup)
		if next.has(c.want...); next.store.Head().MinID < used {
			t.Errorf("the restore of %q begins at ID %d, and those below %d are used", c.want, next.store.Head().MinID, used)
		}
		if !c.at.IsZero() {
			next.add("new")
			next.saved()
		}
		next.stop()
		used = next.store.Head().NextID
	}

	other := *backup
	other.Key = newBackup(t, 0).Key
	if _, err := other.Restore(t.Context(), time.Time{}, filepath.Join(t.TempDir(), "core")); !errors.Is(err, continuous.ErrWrongKey) {
		t.Errorf("with another key: %v", err)
	}
}

func TestOnlyOneClusterWritesIntoAPlace(t *testing.T) {
	t.Parallel()
	backup, dir, copied := newBackup(t, time.Hour), t.TempDir(), t.TempDir()
	owner := startBackedUp(t, dir, backup)
	owner.saved()
	owner.stop()
	must.Do(t, os.CopyFS(copied, os.DirFS(dir)))
	rehearsal := restored(t, backup, time.Time{})
	owner = startBackedUp(t, dir, backup)
	owner.add("mine")
	owner.saved()

	ownKey := *backup
	ownKey.Key = ""
	for _, c := range []struct {
		dir, why string
		backup   *Backup
	}{
		{t.TempDir(), "belongs to cluster", backup}, {t.TempDir(), "belongs to cluster", &ownKey},
		{copied, "another copy", backup}, {rehearsal, "has written there since", backup},
	} {
		intruder := startBackedUp(t, c.dir, c.backup)
		intruder.add("theirs")
		intruder.refused(c.why)
		intruder.stop()
	}
	owner.stop()

	successor := startBackedUp(t, restored(t, backup, time.Time{}), backup)
	successor.has("mine")
	successor.saved()
	startBackedUp(t, dir, backup).refused("has taken it over")
	if epochs, claims := objectsOf(t, backup, "changes/*"), objectsOf(t, backup, "claims/*"); len(epochs) != 2 || len(claims) != 1 {
		t.Errorf("the place has %q and %q", epochs, claims)
	}
}

// opened returns a folder with all that a place holds, decrypted and unpacked.
func opened(t *testing.T, place *Backup) (dir string) {
	identity, err := age.ParseX25519Identity(place.Key)
	must.Do(t, err)
	decrypt := func(paths ...string) io.Reader {
		var sealed []byte
		for _, path := range paths {
			content, err := os.ReadFile(path)
			must.Do(t, err)
			sealed = append(sealed, content...)
		}
		plain, err := age.Decrypt(bytes.NewReader(sealed), identity)
		must.Do(t, err)
		return plain
	}
	dir = t.TempDir()
	for _, parts := range objectsOf(t, place, "parts/*") {
		// The folder of a base that was stopped may be empty.
		if id := filepath.Base(parts); len(objectsOf(t, place, "parts/"+id+"/*")) > 0 {
			into := filepath.Join(dir, "base-"+id)
			must.Do(t, errors.Join(os.Mkdir(into, 0o700), backup.Unpack(decrypt(objectsOf(t, place, "parts/"+id+"/*")...), into)))
		}
	}
	for _, path := range objectsOf(t, place, "changes/*/*/*") {
		plain, err := io.ReadAll(decrypt(path))
		must.Do(t, err)
		plain, err = zstd.DecodeTo(nil, plain[len("ATAJOLOG")+2:])
		must.Do(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "change-"+filepath.Base(path)), plain, 0o600)))
	}
	return dir
}

// kindsWith says whether a text is in a "base", a "change" or both, in a folder from opened.
func kindsWith(t *testing.T, dir, text string) string {
	paths, err := clickstest.FilesWith(dir, []byte(text))
	must.Do(t, err)
	for i, path := range paths {
		paths[i], _, _ = strings.Cut(path[len(dir)+1:], "-")
	}
	return strings.Join(slices.Compact(paths), " ")
}

func TestAnErasedLinkLeavesTheBackupWithTheRetention(t *testing.T) {
	t.Parallel()
	backup, dir := newBackup(t, time.Hour), t.TempDir()
	c := startBackedUp(t, dir, nil)
	c.add("kept")
	c.add("secret")
	c.stop()
	c = startBackedUp(t, dir, backup)
	c.saved()
	ask(t, c.Core, http.MethodPatch, "/urls/secret", object{"longUrl": "https://example.com/secret/too"})
	before := c.saved()
	ask(t, c.Core, http.MethodPost, "/urls/secret/erase", nil)
	must.Do(t, rig.Until(func() error {
		if purged, err := c.store.Purged("one"); purged == 0 {
			return errors.Join(errors.New("the link is still in the node's files"), err)
		}
		return nil
	}))
	c.stop()
	if got := kindsWith(t, opened(t, backup), "example.com/secret"); got != "base change" {
		t.Fatalf("within the retention, the search finds the link in %q", got)
	}

	old := slices.Concat(objectsOf(t, backup, "bases/*"), objectsOf(t, backup, "parts/*/*"), objectsOf(t, backup, "changes/*/*/*"))
	backup.Retention = time.Second
	c = startBackedUp(t, dir, backup)
	awaitGone(t, old...)
	c.stop()
	left := opened(t, backup)
	if got := kindsWith(t, left, "example.com/secret"); got != "" {
		t.Errorf("after the retention, the link is in %q", got)
	}
	must.Contain(t, kindsWith(t, left, "example.com/kept"), "base")
	if _, err := backup.Verify(t.Context(), before, t.TempDir()); err == nil || !strings.Contains(err.Error(), "goes back only to") {
		t.Errorf("a time before the erasure gives %v", err)
	}
	next := startBackedUp(t, restored(t, backup, time.Time{}), nil)
	must.Contain(t, string(ask(t, next.Core, http.MethodGet, "/urls/kept", nil)), "example.com/kept")
}

func TestVerificationFindsDamageAndANewBaseMendsIt(t *testing.T) {
	t.Parallel()
	backup, dir := newBackup(t, time.Hour), t.TempDir()
	c := startBackedUp(t, dir, backup)
	c.add("a")
	c.await(func(s admin.Backup) bool { return !s.VerifiedAt.IsZero() })
	c.stop()
	part := objectsOf(t, backup, "parts/*/*")[0]
	content, err := os.ReadFile(part)
	must.Do(t, err)
	content[len(content)/2]++
	must.Do(t, os.WriteFile(part, content, 0o600))
	if _, err := backup.Verify(t.Context(), time.Time{}, t.TempDir()); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("the check gives %v", err)
	}

	// Under another name the place has yet to be verified.
	backup.Place.Location += "/."
	c = startBackedUp(t, dir, backup)
	c.refused("failed its verification")
	c.saved()
	c.stop()
	startBackedUp(t, restored(t, backup, time.Time{}), nil).has("a")
}

func TestABackupCatchesUpAfterItsPlaceFailedOrTheLogWasCut(t *testing.T) {
	t.Parallel()
	backup, dir := newBackup(t, time.Hour), t.TempDir()
	c := startBackedUp(t, dir, backup)
	c.saved()
	place := backup.Place.Location
	away := filepath.Join(t.TempDir(), "away")
	c.stop()
	must.Do(t, errors.Join(os.Rename(place, away), os.WriteFile(place, nil, 0o600)))
	c = startBackedUp(t, dir, backup)
	c.add("a")
	c.refused("not a directory")
	must.Do(t, errors.Join(os.Remove(place), os.Rename(away, place)))
	c.saved()
	if c.stop(); len(objectsOf(t, backup, "bases/*")) != 1 {
		t.Error("an outage has made a base")
	}

	c = startBackedUp(t, dir, nil)
	c.add("b")
	c.add("c")
	must.Do(t, c.node.Forget(t.Context(), c.store.Applied()))
	c.stop()
	c = startBackedUp(t, dir, backup)
	c.saved()
	c.stop()
	startBackedUp(t, restored(t, backup, time.Time{}), nil).has("a", "b", "c")
}

// The sample is never made again. Each of its links has three clicks. The first of its two writers adds "first" and deletes "base".
// The other restores that, and adds "second" in a new workspace.
func TestGoldenContinuousBackupRestores(t *testing.T) {
	t.Parallel()
	key, err := os.ReadFile("testdata/continuous-v1.key")
	must.Do(t, err)
	c := startBackedUp(t, restored(t, &Backup{Place: objects.Config{Location: "testdata/continuous-v1"}, Key: string(key)}, time.Time{}), nil)
	var got []string
	for _, alias := range []string{"second", "first", "base"} {
		l := decoded[admin.Link](t, ask(t, c.Core, http.MethodGet, "/urls/"+alias, nil))
		got = append(got, fmt.Sprint(l.LongURL, " ", l.Workspace, " ", l.MaxVisits, *l.Clicks))
	}
	if want := []string{"https://example.com/second sales 5 3", "https://example.com/first default 0 3", "https://example.com/base default 0 3"}; !slices.Equal(got, want) {
		t.Errorf("the links are %q, want %q", got, want)
	}
}
