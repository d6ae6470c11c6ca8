package snapshot

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/cespare/xxhash/v2"

	"atajo/internal/testkit/must"
)

const goldenOutlines = "testdata/outlines"

// readCold reads a record as an edge does, from the bytes of the segment's file.
func readCold(cold *ColdLinks, file []byte, id uint64) ([]byte, error) {
	offset, size, err := cold.Locate(id)
	if size == 0 {
		return nil, err
	}
	if offset < 0 || size < 0 || size > len(file) || offset > int64(len(file)-size) {
		return nil, damaged("past the end")
	}
	stored, err := cold.Stored(file[offset:][:size], id)
	if err != nil {
		return nil, err
	}
	return cold.Decode(nil, id, stored)
}

func TestGoldenOutlinesFindEveryRecordAndNoOther(t *testing.T) {
	for _, s := range goldenManifest(t).Links {
		outline, err := Outline(goldenDir, testOrigin(), s)
		if must.Do(t, err); !bytes.Equal(outline, readFile(t, goldenOutlines, s.OutlineName())) {
			t.Errorf("the outline of %s has changed", s.Name)
		}
		whole, err := OpenLinks(goldenDir, testOrigin(), s)
		must.Do(t, err)
		cold, err := OpenColdLinks(goldenOutlines, testOrigin(), s)
		must.Do(t, err)
		file, count := readFile(t, goldenDir, s.Name), uint64(0)
		for id := s.First; id < RangeEnd(s.First); id++ {
			want, _ := whole.Append(nil, id)
			_, size, _ := cold.Locate(id)
			if got, err := readCold(cold, file, id); err != nil || !bytes.Equal(got, want) || (size > 0) != (len(want) > 0) {
				t.Fatalf("ID %d: got %q from %d bytes, %v; want %q", id, got, size, err, want)
			}
			count += uint64(min(size, 1))
		}
		if count != s.Count {
			t.Errorf("%s has %d records, want %d", s.Name, count, s.Count)
		}
		must.Do(t, whole.Close())
		must.Do(t, cold.Close())
	}
}

func TestNoDamageToAnOutlineOrABlockGivesAnotherRecord(t *testing.T) {
	dir, records := t.TempDir(), recordSet{}
	for id := range uint64(3) {
		records[9*id] = recordOf(fmt.Sprint("tel:", id))
	}
	s, links := buildLinks(t, dir, 0, records)
	must.Do(t, links.Close())
	outline, err := Outline(dir, testOrigin(), s)
	must.Do(t, err)
	for what, harmed := range harms(outline) {
		overwrite(t, dir, s.OutlineName(), harmed)
		_, err := OpenColdLinks(dir, testOrigin(), s)
		wantError(t, what, err, ErrDamaged)
	}
	overwrite(t, dir, s.OutlineName(), outline)
	_, err = OpenColdLinks(dir, Origin{}, s)
	wantError(t, "another origin", err, ErrDamaged)
	cold, err := OpenColdLinks(dir, testOrigin(), s)
	must.Do(t, err)
	defer cold.Close()
	for what, harmed := range flips(readFile(t, dir, s.Name)) {
		for id, want := range records {
			if got, err := readCold(cold, harmed, id); !refused(t, err) && !bytes.Equal(got, want) {
				t.Fatalf("%s: ID %d is %q", what, id, got)
			}
		}
	}
}

func FuzzOutline(f *testing.F) {
	for _, s := range goldenManifest(f).Links {
		f.Add(readFile(f, goldenOutlines, s.OutlineName()), readFile(f, goldenDir, s.Name))
	}
	f.Fuzz(func(t *testing.T, outline, file []byte) {
		var h header
		outline, dir := bytes.Clone(outline), t.TempDir()
		if _, err := binary.Decode(outline, binary.LittleEndian, &h); err == nil {
			h.Origin = testOrigin()
			copy(outline, h.seal())
			end := len(outline) - outlineSumSize
			binary.LittleEndian.PutUint64(outline[end:], xxhash.Sum64(outline[:end]))
		}
		overwrite(t, dir, h.segment().OutlineName(), outline)
		cold, err := OpenColdLinks(dir, testOrigin(), h.segment())
		if refused(t, err) {
			return
		}
		defer cold.Close()
		for i := range blockSize*cold.links.m.spans() + 2 {
			if record, err := readCold(cold, file, h.First+blockSize*uint64(h.IndexBase)-1+i); refused(t, err) && len(record) > 0 {
				t.Fatalf("got %q with %v", record, err)
			}
		}
	})
}
