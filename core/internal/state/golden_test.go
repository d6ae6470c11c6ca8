package state

import (
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"atajo/core/internal/database"
	"atajo/internal/link"
	"atajo/internal/routing"
	"atajo/internal/sys/release"
	"atajo/internal/testkit/must"
)

// The files in testdata stand for data folders in the field: add others, never change them.
// Only those of a level above releasedLevel may change: add entries to its log, and renew its rows with -update.
const releasedLevel = 2

var update = flag.Bool("update", false, "renew the golden rows of a level that is not released yet")

// goldenLog returns a log that rises to a level, with every operation up to there. schema.txt has the fields that it lacks.
func goldenLog(t testing.TB, level int) (log [][]byte) {
	for part := range level {
		log = append(log, readHexLines(t, fmt.Sprintf("testdata/log-v%d.hex", part+1))...)
	}
	return log
}

func goldenRows(level int) string { return fmt.Sprintf("testdata/rows-v%d.hex", level) }

func withGoldenRows(t *testing.T, level int) *fixture {
	f, fields := blank(t), readHexLines(t, goldenRows(level))
	for i := 0; i < len(fields); i += 2 {
		must.Do(t, f.setRow(fields[i], fields[i+1]))
	}
	must.Do(t, f.Close())
	f.open(f.dir)
	return f
}

// readHexLines returns a file's byte strings, which newlines or = separate.
func readHexLines(t testing.TB, path string) (all [][]byte) {
	text, err := os.ReadFile(path)
	must.Do(t, err)
	for line := range strings.Lines(string(text)) {
		for field := range strings.SplitSeq(strings.TrimSpace(line), "=") {
			b, err := hex.DecodeString(field)
			must.Do(t, err)
			all = append(all, b)
		}
	}
	return all
}

func TestGoldenLogGivesGoldenRows(t *testing.T) {
	if *update && release.Level <= releasedLevel {
		t.Fatalf("level %d is released, so its rows must stay as they are", release.Level)
	}
	for level := 1; level <= release.Level; level++ {
		f, log := blank(t), goldenLog(t, level)
		_, err := f.Apply(uint64(len(log)), log)
		must.Do(t, err)
		if *update && level > releasedLevel {
			must.Do(t, os.WriteFile(goldenRows(level), []byte(f.dump(nil)), 0o600))
		}
		want, err := os.ReadFile(goldenRows(level))
		must.Do(t, err)
		if got := f.dump(nil); got != string(want) {
			t.Errorf("the rows differ from %s:\n%.2000s", goldenRows(level), got)
		}
	}
}

func TestGoldenLogHasEveryOperation(t *testing.T) {
	used := map[string]bool{}
	for _, entry := range goldenLog(t, release.Level) {
		var c Command
		must.Do(t, decode(entry, &c))
		for field, value := range reflect.ValueOf(c).Fields() {
			used[field.Name] = used[field.Name] || !value.IsZero()
		}
	}
	for name, found := range used {
		if !found {
			t.Errorf("no entry has %s", name)
		}
	}
}

// No short log leaves these: R takes a hundred audit entries, and ~p is each node's own.
func TestGoldenRowsOfAnUnfinishedErasureOpen(t *testing.T) {
	f := withGoldenRows(t, 2)
	must.Do(t, f.setRow([]byte("~p"), []byte("\xa3\x01\x02\x02\x01\x03\x63one")))
	if got, err := f.purged(); got != (purged{Store: 2, All: 1, Node: "one"}) {
		t.Errorf("the purge stands at %+v, %v", got, err)
	}
	const redaction = "R\x00\x00\x00\x00\x00\x00\x02\x59" // of link 601
	must.Do(t, f.setRow([]byte(redaction), []byte("\x1b\x00\x07\x00\x00\x00\x00\x00\x00")))
	f.expect(nil, Command{Sweep: &Sweep{Limit: 1, From: []byte("R")}})
	if erased := f.dump(database.Table(tableErased)); !strings.HasSuffix(erased, "=190259\n") {
		t.Errorf("the erased links are %s", erased)
	}
}

func TestGoldenRowsOfLevel2Open(t *testing.T) {
	f := withGoldenRows(t, 2)
	if head := f.Head(); head.Level() != 2 || head.Retention != (Retention{900, 800, 700}) || !head.Confirmed["edge"] {
		t.Errorf("the head is %+v", head)
	}
	if l := f.stored("dormant"); !l.Dormant || l.LongURL != elsewhere {
		t.Errorf("the expired link is %+v", l)
	}
	if roles := f.rolesIn(1, DefaultWorkspace, 1); !slices.Equal(roles, []Role{Editor, Admin}) || f.sessionsOf(1) != 1 || f.stored("offer").Creator != 1 {
		t.Errorf("the first person has the roles %v, %d sessions and the link %+v", roles, f.sessionsOf(1), f.stored("offer"))
	}
	f.expect(ErrHostNotAllowed, f.createIn(1, "", "https://example.net/"))
	f.expect(ErrNotKept, restoreOf("erased"))
	for _, slug := range []string{"deleted", "freed"} {
		if l := f.expect(nil, restoreOf(slug)); l.LongURL == "" || f.stored(slug) == nil {
			t.Errorf("%s came back as %+v", slug, l)
		}
	}
}

func TestGoldenRowsOfLevel1Open(t *testing.T) {
	f := withGoldenRows(t, 1)
	want := &Link{
		ID: 1, Domain: 1, Options: link.Options{LongURL: elsewhere + "edited", Title: "Title", Tags: []string{"a", "b"}, RedirectStatus: 308, DropQuery: true, Disabled: true, ExpiresAt: 2e12, Owner: "team", StartsAt: 1e12, ExpiredURL: elsewhere + "over", CacheSeconds: 60, VisitorQueryWins: true, Rules: []routing.Rule{{
			Devices: []string{"mobile"}, Systems: []string{"ios"}, Countries: []string{"DE"}, Languages: []string{"de"}, URL: elsewhere + "rule",
		}}, Split: []routing.Variant{{Name: "A", URL: elsewhere + "a", Weight: 1}, {Name: "B", URL: elsewhere + "b", Weight: 2}}}, Alias: "Straße", NoCode: true, CreatedAt: f.now.UnixMilli(), Change: 10, Generation: 1, CreationEntry: EntryNumber(f.now.UnixMilli()) + 3, EditedAt: f.now.UnixMilli(), Password: "hash", Aliases: []Alias{{50, Address{2, "street"}}}, Review: link.Held,
	}
	if got := f.stored("Straße"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if hosts := f.Head().Hosts; hosts["go.example"] != 1 || hosts["new.example"] != 1 || hosts["b.example"] != 2 {
		t.Errorf("the hosts are %v", hosts)
	}
	if head := f.Head(); len(head.Keys) != 2 || head.Keys[head.KeyIDs[Hash{5}]].Role != Admin || head.Keys[head.KeyIDs[Hash{6}]].Limit != 9 {
		t.Errorf("the keys are %+v", head.Keys)
	}
	if l := f.stored("bad"); !l.BlockedByAdmin || !l.BlockedByFile || f.queue()["bad"].Count != 1 || len(f.history("bad")) != 3 {
		t.Errorf("the stopped link is %+v, with the history %v", l, f.history("bad"))
	}
	f.nextID = 100
	f.expect(ErrBlocked, f.create("", bad))
	if again := f.expect(nil, f.repeatable(1, 1)); again.ID != 0 || f.stored(codeKey().Code(0)) == nil {
		t.Errorf("the remembered request gave link %d", again.ID)
	}
	f.expect(ErrAliasRetired, f.create("deleted", elsewhere))
	f.expect(nil, f.create("released", elsewhere))
	must.Do(t, f.Read(func(r *Reader) error {
		if frame, err := r.Feed(meta{}.Position); frame.Position != r.Position {
			t.Errorf("the feed ends at %+v, want %+v: %v", frame.Position, r.Position, err)
		}
		return nil
	}))
}
