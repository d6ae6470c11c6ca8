package state

import (
	"encoding/hex"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
)

// These files stand for data folders in the field: add others, never change them.
// The log has every operation and every field, one command to a line.
const (
	goldenLog  = "testdata/log-v1.hex"
	goldenRows = "testdata/rows-v1.hex"
)

// readHexLines returns a file's byte strings, which newlines or = separate.
func readHexLines(t testing.TB, path string) (all [][]byte) {
	text, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		for field := range strings.SplitSeq(strings.TrimSpace(line), "=") {
			b, err := hex.DecodeString(field)
			must(t, err)
			all = append(all, b)
		}
	}
	return all
}

func TestGoldenLogGivesGoldenRows(t *testing.T) {
	f, log := blank(t), readHexLines(t, goldenLog)
	_, err := f.Apply(uint64(len(log)), log)
	must(t, err)
	want, err := os.ReadFile(goldenRows)
	must(t, err)
	if got := f.dump(nil); got != string(want) {
		t.Errorf("the rows differ from %s:\n%s", goldenRows, got)
	}
}

func TestGoldenRowsOpen(t *testing.T) {
	f, fields := blank(t), readHexLines(t, goldenRows)
	for i := 0; i < len(fields); i += 2 {
		must(t, f.db.Set(fields[i], fields[i+1], pebble.NoSync))
	}
	must(t, f.Close())
	f.open(f.dir)

	want := &Link{
		ID: 1, Domain: 1, URL: elsewhere + "edited", Alias: "Straße", NoCode: true, CreatedAt: f.now.UnixMilli(), Change: 8,
		Title: "Title", Tags: []string{"a", "b"}, Status: 308, DropQuery: true, Disabled: true, ExpiresAt: 2e12,
	}
	if got := f.stored("Straße"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if hosts := f.Head().Hosts; hosts["go.example"] != 1 || hosts["new.example"] != 1 || hosts["b.example"] != 2 {
		t.Errorf("the hosts are %v", hosts)
	}
	f.nextID = 100
	if again := f.expect(nil, f.repeatable(1, 1)); again.ID != 0 || f.stored(codeKey().Code(0)) == nil {
		t.Errorf("the remembered request gave link %d", again.ID)
	}
	f.expect(ErrAliasRetired, f.create("deleted", elsewhere))
	f.expect(nil, f.create("released", elsewhere))
	must(t, f.Read(func(r *Reader) error {
		if _, found, err := r.APIKey(Hash{5}); !found {
			t.Errorf("the admin key is gone: %v", err)
		}
		if frame, err := r.Feed(meta{}.Position); frame.Position != r.Position {
			t.Errorf("the feed ends at %+v, want %+v: %v", frame.Position, r.Position, err)
		}
		return nil
	}))
}
