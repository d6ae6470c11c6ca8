package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"atajo/core/internal/database"
	"atajo/internal/testkit/must"
)

func TestDamageInACheckpointIsFoundAndRemembered(t *testing.T) {
	f, intact := withLinks(t, 200), filepath.Join(t.TempDir(), "checkpoint")
	f.mustPack()
	must.Do(t, f.Checkpoint(intact))
	files, err := filepath.Glob(filepath.Join(intact, "*"))
	must.Do(t, err)
	for _, path := range files {
		must.Do(t, f.CheckFile(path))
	}
	for _, ending := range []string{".sst", ".seg"} {
		path := files[slices.IndexFunc(files, func(path string) bool { return filepath.Ext(path) == ending })]
		content, err := os.ReadFile(path)
		must.Do(t, err)
		// A copy stands for the hard link, since a store that reads a damaged table ends the process.
		copied := filepath.Join(t.TempDir(), filepath.Base(path))
		for i := 0; i < len(content); i += 1 + len(content)/10 {
			damaged := slices.Clone(content)
			damaged[i] ^= 1
			must.Do(t, errors.Join(os.WriteFile(copied, damaged, 0o600), f.Restore(intact), f.Damage()))
			if err := f.CheckFile(copied); !errors.Is(err, database.ErrDamaged) {
				t.Fatalf("%s with byte %d changed gives %v", copied, i, err)
			}
		}
		if ending == ".seg" { // a table may have been compacted away by now
			must.Contain(t, fmt.Sprint(f.Damage()), filepath.Base(path))
			if f.CheckFile(files[0]) == nil {
				t.Error("the next attempt would send the other files again")
			}
		}
	}
}

func TestAReaderNotesADamagedSegment(t *testing.T) {
	f := withLinks(t, 200)
	segment := f.mustPack()
	file, err := os.OpenFile(filepath.Join(f.dir, segment.Name), os.O_WRONLY, 0)
	must.Do(t, err)
	_, err = file.WriteAt(make([]byte, segment.Size/2), int64(segment.Size/2))
	must.Do(t, errors.Join(err, file.Close(), f.Damage()))
	if err := f.Read((*Reader).Verify); !errors.Is(err, database.ErrDamaged) || !errors.Is(f.Damage(), database.ErrDamaged) {
		t.Errorf("a read gives %v, and the store knows of %v", err, f.Damage())
	}
}
