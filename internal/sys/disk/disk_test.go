package disk

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"atajo/internal/testkit/must"
)

// wantFiles checks that dir holds exactly some files, for its owner only.
func wantFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must.Do(t, err)
	got := map[string]string{}
	for _, entry := range entries {
		b, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must.Do(t, err)
		got[entry.Name()] = string(b)
		if info, err := entry.Info(); err != nil || info.Mode() != FileMode {
			t.Fatalf("%s: %v, %v", entry.Name(), info, err)
		}
	}
	if !maps.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestOnlyCommittedDraftsRemain(t *testing.T) {
	dir := t.TempDir()
	must.Do(t, WriteFile(filepath.Join(dir, "a"), []byte("the first")))
	must.Do(t, WriteFile(filepath.Join(dir, "a"), []byte("second")))
	draft, err := NewDraft(dir)
	must.Do(t, err)
	draft.Discard()
	wantFiles(t, dir, map[string]string{"a": "second"})
}

func TestCopyAndPrune(t *testing.T) {
	dir := t.TempDir()
	a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	must.Do(t, errors.Join(WriteFile(a, []byte("text")), Copy(a, b), os.MkdirAll(filepath.Join(dir, "c", "d"), DirMode)))
	if err := Copy(a, b); !errors.Is(err, os.ErrExist) {
		t.Errorf("copying over a file: got %v", err)
	}
	must.Do(t, Prune(dir, func(name string) bool { return name == "b" }))
	wantFiles(t, dir, map[string]string{"b": "text"})
}

func TestUsedCountsAFileWithManyNamesOnce(t *testing.T) {
	dir := t.TempDir()
	a := filepath.Join(dir, "a")
	must.Do(t, errors.Join(WriteFile(a, make([]byte, 600)), Copy(a, a+"-copy"), os.Mkdir(a+"-folder", DirMode), Link(a, a+"-link"), Link(a, a+"-folder/link")))
	if used := Used(dir); used != 1200 {
		t.Errorf("got %d bytes, want 1200", used)
	}
}

func TestLock(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	for range 2 {
		lock, err := Lock(dir)
		must.Do(t, err)
		if _, err := Lock(dir); !errors.Is(err, ErrLocked) {
			t.Errorf("got %v", err)
		}
		must.Do(t, lock.Close())
	}
}
