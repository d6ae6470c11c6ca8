package publish

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"atajo/internal/testkit/must"
	"atajo/snapshot"
)

func flip(path string) error {
	b, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	b[len(b)/2] ^= 1
	return os.WriteFile(path, b, 0o600)
}

func published(t *testing.T) (*fixture, snapshot.Manifest) {
	f := newFixture(t, idle())
	f.create(rangeStart(0), 20)
	f.create(rangeStart(1), 20)
	return f, f.flush()
}

func TestDamagedFileIsRebuiltOnceAskedFor(t *testing.T) {
	for kind, pick := range map[string]func(snapshot.Manifest) string{
		"links":   func(m snapshot.Manifest) string { return m.Links[1].Name },
		"names":   func(m snapshot.Manifest) string { return m.Names[0].Name },
		"journal": func(m snapshot.Manifest) string { return m.Journal },
	} {
		for how, damage := range map[string]func(string) error{
			"flipped": flip, "removed": os.Remove, "cut": func(path string) error { return os.Truncate(path, 60) },
		} {
			t.Run(kind+" "+how, func(t *testing.T) {
				f, m := published(t)
				must.Do(t, damage(filepath.Join(f.dir, pick(m))))
				if file, err := f.Open(pick(m)); err == nil {
					must.Do(t, file.Close())
				}
				m = f.look()
				f.verify()

				must.Do(t, damage(filepath.Join(f.dir, pick(m))))
				f.edit(0)
				f.restart()
				f.look()
				f.verify()
			})
		}
	}
}

func TestDamagedManifestIsRebuilt(t *testing.T) {
	f, _ := published(t)
	must.Do(t, flip(filepath.Join(f.dir, snapshot.ManifestName)))
	f.restart()
	f.look()
	f.verify()
}

func TestDamagedNamesAreNotMerged(t *testing.T) {
	f, m := published(t)
	must.Do(t, flip(filepath.Join(f.dir, m.Names[0].Name)))
	f.create(100, 1)
	if after := f.flush(); after.Links[1] != m.Links[1] {
		t.Errorf("%s was rebuilt as %s", m.Links[1].Name, after.Links[1].Name)
	}
	f.verify()
}

func TestOnlyDamagedNamesAreRebuilt(t *testing.T) {
	for _, damaged := range [][]int{{0}, {1}, {2}, {0, 2}, {0, 1, 2}} {
		f := newFixture(t, idle())
		for i, count := range []int{(mergeRatio + 1) * (minGeneration + 1), minGeneration + 1, 10} {
			f.create(rangeStart(i), count)
			f.flush()
		}
		before := f.published.Get()
		if len(before.Names) != 3 {
			t.Fatalf("the generations are %+v", before.Names)
		}
		files := map[string]os.FileInfo{}
		for _, s := range slices.Concat(before.Links, before.Names) {
			info, err := os.Stat(filepath.Join(f.dir, s.Name))
			must.Do(t, err)
			files[s.Name] = info
		}
		for _, i := range damaged {
			must.Do(t, flip(filepath.Join(f.dir, before.Names[i].Name)))
			delete(files, before.Names[i].Name)
		}
		f.restart()
		if after := f.look(); !slices.Equal(after.Names, before.Names) {
			t.Errorf("with %v damaged, %+v became %+v", damaged, before.Names, after.Names)
		}
		f.verify()
		for name, old := range files {
			if now, err := os.Stat(filepath.Join(f.dir, name)); err != nil || !os.SameFile(old, now) {
				t.Errorf("with %v damaged, %s was written again: %v", damaged, name, err)
			}
		}
	}
}

func TestFolderRemovedWhileRunningIsRebuilt(t *testing.T) {
	f, _ := published(t)
	must.Do(t, os.Rename(f.dir, f.dir+".lost")) // in one step, since the publisher may be writing
	f.edit(0)
	f.flush()
	f.verify()
}

func TestFeedTrimmedPastTheManifestRebuildsEverything(t *testing.T) {
	f, _ := published(t)
	f.edit(0)
	f.create(rangeStart(2), 5)
	must.Do(t, f.store.TrimFeed(f.store.Head().Position.Change))
	f.look()
	f.verify()
}

func TestManifestOfAnotherHistoryIsReplaced(t *testing.T) {
	for name, edits := range map[string]int{"ahead": 0, "level": 1, "behind": 2} {
		t.Run(name, func(t *testing.T) {
			f, _ := published(t)
			checkpoint := filepath.Join(t.TempDir(), "checkpoint")
			must.Do(t, f.store.Checkpoint(checkpoint))
			f.edit(0)
			f.flush()
			must.Do(t, f.store.Restore(checkpoint))
			for range edits {
				f.edit(rangeStart(1))
			}
			f.look()
			f.verify()
		})
	}
}

func TestDamagedSegmentIsRebuiltBeforeItIsPacked(t *testing.T) {
	f := newFixture(t, idle())
	f.raiseLevel()
	f.create(0, 20)
	must.Do(t, flip(filepath.Join(f.dir, f.flush().Links[0].Name)))
	f.policy.Full = 1
	if err := f.step(t.Context(), nil); !errors.Is(err, snapshot.ErrDamaged) {
		t.Errorf("got %v, want ErrDamaged", err)
	}
	m := f.look()
	if packed := f.packed(); packed[0] != m.Links[0] {
		t.Errorf("the packed ranges are %v", packed)
	}
	f.verify()
}

// behindItsPacks returns a node that has lost its folder. Its three ranges are packed, and the first two have changed
// since their segments were built: one before it was packed, and one after.
func behindItsPacks(t *testing.T) (*fixture, snapshot.Manifest) {
	f := newFixture(t, idle())
	f.raiseLevel()
	for i := range 3 {
		f.create(rangeStart(i), 70)
	}
	m := f.flush()
	f.edit(3)
	f.create(70, 1)
	f.policy.Full = 1
	f.look()
	f.edit(rangeStart(1))
	must.Do(t, os.RemoveAll(f.dir))
	f.restart()
	return f, m
}

func TestANewFolderTakesTheSegmentsOfPackedRanges(t *testing.T) {
	f, old := behindItsPacks(t)
	if m := f.look(); !slices.Equal(m.Links, old.Links) || len(f.journal()) != 3 {
		t.Errorf("the segments %v became %v, with %d changes in the journal", old.Links, m.Links, len(f.journal()))
	}
	f.verify()
	f.flush()
	f.verify()
}

func TestARestoredNodeGivesThoseSegmentsItsEpoch(t *testing.T) {
	f, old := behindItsPacks(t)
	must.Do(t, f.store.BeginEpoch(time.Now().Add(time.Second)))
	for i, s := range f.look().Links {
		if s.Name == old.Links[i].Name || s.Through != old.Links[i].Through || f.packed()[s.First] != s {
			t.Errorf("%v became %v, and the store has %v", old.Links[i], s, f.packed()[s.First])
		}
	}
	f.verify()
}

func TestPackedRangesAreBuiltAgainForAFlushOrPastTheBacklog(t *testing.T) {
	f, old := behindItsPacks(t)
	if m := f.flush(); len(f.journal()) != 0 || m.Links[2] != old.Links[2] {
		t.Errorf("a flush leaves %d changes in the journal, and has %v for %v", len(f.journal()), m.Links[2], old.Links[2])
	}
	f.verify()

	f, _ = behindItsPacks(t)
	f.policy.MaxBacklog = 100
	if f.look(); len(f.journal()) != 1 {
		t.Errorf("the journal has %d changes, and room for one", len(f.journal()))
	}
	f.verify()
}
