package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/database"
	"atajo/core/internal/index"
	"atajo/internal/link"
	"atajo/internal/sys/release"
	"atajo/internal/testkit/must"
	"atajo/snapshot"
)

// pack builds the segment of the first range and packs with it. The store is left with the only copy.
func (f *fixture) pack(ctx context.Context) (segment snapshot.Segment, err error) {
	dir := f.t.TempDir()
	f.read(func(r *Reader) error {
		segment, err = snapshot.WriteLinks(dir, r.Origin, 0, r.Position.Change, r.Records(0))
		return err
	})
	return segment, errors.Join(f.Pack(ctx, dir, segment), os.RemoveAll(dir))
}

func (f *fixture) mustPack() snapshot.Segment {
	f.t.Helper()
	segment, err := f.pack(f.t.Context())
	must.Do(f.t, err)
	return segment
}

// digest returns the sum by which nodes compare their states.
func (f *fixture) digest() (sum uint64) {
	f.read(func(r *Reader) error {
		it, err := r.from.NewIter(nil)
		if err != nil {
			return err
		}
		sum, err = r.sum(it)
		return errors.Join(err, it.Close(), r.Verify())
	})
	return sum
}

func (f *fixture) segmentFiles() []string {
	files, err := filepath.Glob(filepath.Join(f.dir, "*.seg"))
	must.Do(f.t, err)
	return files
}

// withLinks returns a store whose destinations have every size of CBOR header, and whose IDs have gaps.
func withLinks(t testing.TB, count int) *fixture {
	f, items := founded(t), make([]Item, count)
	f.expect(nil, Command{Lease: uint64(3 * count)})
	for i := range items {
		url := []string{"tel:", elsewhere + "words/of/page/", elsewhere + strings.Repeat("long/", 60)}[i%3] + fmt.Sprint(i)
		items[i].Link = Link{ID: uint64(i + i/50*70), Domain: link.DefaultDomain, Alias: fmt.Sprint("link-", i), NoCode: true, Options: link.Options{LongURL: url}}
	}
	f.expect(nil, Command{Create: &Create{Items: items}})
	f.nextID = uint64(3 * count)
	return f
}

func TestPackingChangesNoResultAndNoDigest(t *testing.T) {
	plain, packed := blank(t), blank(t)
	for i, entry := range goldenLog(t, release.Level) {
		want, err1 := plain.Apply(uint64(i+1), [][]byte{entry})
		got, err2 := packed.Apply(uint64(i+1), [][]byte{entry})
		if must.Do(t, errors.Join(err1, err2)); !bytes.Equal(got[0], want[0]) {
			t.Fatalf("entry %d gives %x, want %x", i, got[0], want[0])
		}
		if head := packed.Head(); head.Level() >= 2 && head.Migration == "" && i%4 == 0 {
			packed.mustPack()
		}
		if packed.digest() != plain.digest() {
			t.Fatalf("the stores differ after entry %d", i)
		}
	}
	if packed.mustPack(); packed.dump(database.Table(tableLink)) != "" || len(packed.segmentFiles()) != 1 {
		t.Errorf("rows were left unpacked, or segments kept: %v", packed.segmentFiles())
	}
}

func TestPackingLeavesNoReplacedPageOnDisk(t *testing.T) {
	f := withLinks(t, 3*rowsPerStep)
	span := index.Between(0, snapshot.RangeEnd(0))
	size := func() (size uint64) {
		must.Do(t, f.db.Use(func(db *pebble.DB) (err error) {
			if err = db.Flush(); err == nil {
				size, err = db.EstimateDiskUsage(span.From, span.Before)
			}
			return err
		}))
		return size
	}
	plain := size()
	if f.mustPack(); size() >= plain {
		t.Errorf("the index took %d bytes, and takes %d packed", plain, size())
	}
}

func TestStoreOfLevel1IsNotPacked(t *testing.T) {
	f := foundedAt(t, 1)
	f.expect(nil, f.create("old", elsewhere))
	before := f.dump(nil)
	if _, err := f.pack(t.Context()); err == nil || f.dump(nil) != before || len(f.segmentFiles()) != 0 {
		t.Errorf("got %v, and the files %v", err, f.segmentFiles())
	}
}

// failingAfter is a context that has ended once it has been asked so many times.
type failingAfter struct {
	context.Context
	calls int
}

func (c *failingAfter) Err() error {
	if c.calls--; c.calls < 0 {
		return context.Canceled
	}
	return nil
}

func TestPackingCanStopAfterAnyStep(t *testing.T) {
	f := withLinks(t, rowsPerStep+500)
	f.mustPack()
	for steps := 0; ; steps++ {
		f.expect(nil, edit(fmt.Sprint("link-", steps*601%(rowsPerStep+500)), set("LongURL", fmt.Sprint(elsewhere, "edited/", steps))))
		want := f.digest()
		segment, err := f.pack(&failingAfter{t.Context(), steps})
		must.Do(t, f.Close())
		if f.open(f.dir); f.digest() != want || !slices.Contains(f.search(Filter{Text: "edited"}), "link-0") {
			t.Fatalf("the store changed in %d steps", steps)
		}
		var ranges map[uint64]snapshot.Segment
		f.read(func(r *Reader) (err error) {
			ranges, err = r.Packed()
			return err
		})
		if done := ranges[0] == segment; !done && err == nil {
			t.Fatalf("after %d steps and %v, the packed ranges are %v", steps, err, ranges)
		} else if done {
			if steps < 5 || len(f.segmentFiles()) != 1 {
				t.Errorf("it took %d steps, and left %v", steps, f.segmentFiles())
			}
			if err == nil { // or it was stopped in the compaction, which comes last
				return
			}
		}
	}
}

func TestScanOfAnyIDsMergesPackedAndNewerRows(t *testing.T) {
	plain, packed := withLinks(t, 120), withLinks(t, 120)
	packed.mustPack()
	for _, f := range []*fixture{plain, packed} {
		f.expect(nil, remove("link-0"))
		f.expect(nil, edit("link-119", set("Title", "Last")))
		f.nextID = 70 // in a gap
		f.expect(nil, f.create("", elsewhere))
	}
	rows := func(f *fixture, from, before uint64) (all []string) {
		f.read(func(r *Reader) error {
			return r.scanLinks(from, before, func(id uint64, row []byte) error {
				all = append(all, fmt.Sprintf("%d=%x", id, row))
				return nil
			})
		})
		return all
	}
	bounds := []uint64{0, 1, 49, 50, 63, 64, 70, 71, 120, 128, 259, 260, allIDs}
	for _, from := range bounds {
		for _, before := range bounds {
			if got, want := rows(packed, from, before), rows(plain, from, before); !slices.Equal(got, want) {
				t.Errorf("from %d until %d: got %d rows, want %d", from, before, len(got), len(want))
			}
		}
	}
}

func TestCopiesAndReadersOutliveTheirSegment(t *testing.T) {
	f, other, checkpoint := withLinks(t, 10), founded(t), filepath.Join(t.TempDir(), "checkpoint")
	f.mustPack()
	want, url := f.digest(), f.stored("link-1").LongURL
	must.Do(t, f.Checkpoint(checkpoint))
	f.read(func(r *Reader) error {
		f.expect(nil, edit("link-1", set("LongURL", elsewhere)))
		f.mustPack()
		l, err := r.Link(at("link-1"))
		if err == nil && l.LongURL != url {
			t.Errorf("an earlier reader sees %s", l.LongURL)
		}
		return err
	})
	for _, f := range []*fixture{f, other} {
		if must.Do(t, f.Restore(checkpoint)); f.digest() != want || len(f.segmentFiles()) != 1 {
			t.Errorf("the restored store differs, and has %v", f.segmentFiles())
		}
	}
}

func TestErasureWaitsForTheNextSegment(t *testing.T) {
	f := withLinks(t, 10)
	old := f.mustPack()
	f.expect(nil, remove("link-1"))
	f.expect(nil, eraseOf("link-1"))
	if err := f.Scrub(t.Context(), 1); err == nil {
		t.Error("the store is called clean while it has the link's segment")
	}
	f.mustPack()
	must.Do(t, f.Scrub(t.Context(), 1))
	if _, err := os.Stat(filepath.Join(f.dir, old.Name)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the old segment is still there: %v", err)
	}
}

func TestDamagedSegmentGivesNoWrongDestination(t *testing.T) {
	f := withLinks(t, 3)
	path, want := filepath.Join(f.dir, f.mustPack().Name), f.digest()
	intact, err := os.ReadFile(path)
	must.Do(t, err)
	var refusals int
	for i := 0; i < len(intact); i += 1 + len(intact)/40 {
		damaged := slices.Clone(intact)
		damaged[i] ^= 1
		must.Do(t, errors.Join(f.Close(), os.Remove(path), os.WriteFile(path, damaged, 0o600)))
		s, err := Open(f.dir, slog.New(slog.DiscardHandler))
		if err == nil {
			err = errors.Join(s.Read((*Reader).Verify), s.Close())
		}
		if err != nil && strings.Contains(err.Error(), filepath.Base(path)) {
			refusals++
			must.Do(t, errors.Join(os.Remove(path), os.WriteFile(path, intact, 0o600)))
		} else {
			must.Do(t, err)
		}
		if f.open(f.dir); f.digest() != want {
			t.Fatalf("with byte %d changed, the store has other rows", i)
		}
	}
	if refusals == 0 {
		t.Error("no damage was noticed")
	}
}

// These files stand for data folders in the field: add others, never change them.
const goldenPacked = "testdata/packed-v1"

func TestGoldenPacksOpen(t *testing.T) {
	f := blank(t)
	for row := range slices.Chunk(readHexLines(t, goldenPacked+"/rows.hex"), 2) {
		must.Do(t, f.setRow(row[0], row[1]))
	}
	must.Do(t, errors.Join(f.Close(), os.CopyFS(f.dir, os.DirFS(goldenPacked))))
	f.open(f.dir)
	f.read(func(r *Reader) error {
		links, err := r.RowsFrom(0, 100)
		if len(links) != 52 || links[0].LongURL != "tel:0" || links[49].LongURL != elsewhere+"words/of/page/49" ||
			links[50].ID != 120 || links[50].Alias != "link-50" || links[50].LongURL != elsewhere+strings.Repeat("long/", 60)+"50" {
			t.Errorf("the links are %+v", links)
		}
		return err
	})
}

func FuzzPack(z *testing.F) {
	source := withLinks(z, 5)
	name := source.mustPack().Name
	held := *source.segments.Load()
	source.read(func(r *Reader) error {
		_, err := database.Get(r.from, packKey(0), func(_, pack []byte) error {
			z.Add(slices.Clone(pack[1+len(name):]))
			return nil
		})
		return err
	})
	z.Fuzz(func(t *testing.T, body []byte) {
		unpack := func(pack []byte) (rows map[uint64]string, ids []uint64, err error) {
			var r packReader
			rows, err = map[uint64]string{}, r.begin(held, packKey(0), pack)
			for more := true; more && err == nil; {
				if more, err = r.step(); more {
					var row []byte
					row, err = r.value()
					rows[r.id], ids = string(row), append(ids, r.id)
				}
			}
			return rows, ids, err
		}
		w := packWriter{segment: held[name]}
		w.begin(name)
		rows, ids, err := unpack(slices.Concat(w.pack, body))
		if err != nil {
			if !errors.Is(err, database.ErrDamaged) {
				t.Error(err)
			}
			return
		}
		for _, id := range ids {
			must.Do(t, w.add(id, []byte(rows[id])))
		}
		if again, _, err := unpack(w.pack); err != nil || fmt.Sprint(again) != fmt.Sprint(rows) {
			t.Errorf("%#v became %#v, %v", rows, again, err)
		}
	})
}
