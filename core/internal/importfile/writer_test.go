package importfile

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"atajo/internal/admin"
	"atajo/internal/export"
	"atajo/internal/link"
	"atajo/internal/routing"
	"atajo/internal/testkit/must"
)

func exported(tb testing.TB, format string, rows []Row) string {
	tb.Helper()
	var out strings.Builder
	w := NewWriter(&out, format)
	for _, row := range rows {
		if err := w.Write(&row.Line); err != nil {
			tb.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func TestGoldenExport(t *testing.T) {
	golden, err := os.ReadFile("testdata/export-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	_, rows := read(t, string(golden), admin.Reading{})
	if got := exported(t, "jsonl", rows); !sameLines(t, got, string(golden)) || !slices.ContainsFunc(rows, func(r Row) bool { return r.Own }) || strings.Contains("\n"+show(rows), "\n!") {
		t.Errorf("got\n%s", got)
	}
	var later string // samples of the keys that were added since
	for _, name := range []string{"exact", "presets", "preview", "qr", "teams", "visits"} {
		sample, err := os.ReadFile("testdata/export-v1-" + name + ".jsonl")
		if _, rows := read(t, string(sample), admin.Reading{}); err != nil || !sameLines(t, exported(t, "jsonl", rows), string(sample)) {
			t.Errorf("got %s, %v", show(rows), err)
		}
		later += string(sample)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[export.Line]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" && !field.Anonymous && !strings.Contains(string(golden)+later, `"`+key+`":`) {
			t.Errorf("no sample has %s", key)
		}
	}
	sheet := exported(t, "csv", rows)
	if _, links := read(t, sheet, admin.Reading{}); len(links) != 2 || strings.Contains(sheet, "argon") {
		t.Errorf("got\n%s", sheet)
	}
}

func TestGoldenExportOfARemovedDomain(t *testing.T) {
	golden, err := os.ReadFile("testdata/export-v1-removed.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	_, rows := read(t, string(golden), admin.Reading{})
	if got := exported(t, "jsonl", rows); !sameLines(t, got, string(golden)) || rows[0].Settings == nil || !rows[0].Settings.Removed {
		t.Errorf("got\n%s", got)
	}
}

func TestGoldenCSVExportsAreRead(t *testing.T) {
	for name, want := range map[string]string{
		"export-v1.csv": `s.example/aB3xYz9 https://example.com/?a=1&b=<2> exactCase:true,aliases:[메뉴,https://go.example/mail+],owner:ana,title:Spring \sale\,tags:[a|b,c],` +
			"startsAt:2026-03-01T00:00:00Z,expiresAt:2027-03-01T00:00:00Z,disabled:true,createdAt:2026-01-02T03:04:05.678Z,updatedAt:2026-02-01T00:00:00Z," +
			"clicks:1204,bots:31,review:held,blocked:true,withheld:yes\ns.example/plain https://example.com/ tags:[a,b],createdAt:2026-01-02T00:00:00Z,clicks:7",
		"export-v1-teams.csv": "s.example/offer https://example.com/ workspace:sales,withheld:yes\n" +
			"s.example/aB https://example.com/ workspace:default,exactCase:true,exactAliases:true,aliases:[cD]",
	} {
		golden, err := os.ReadFile("testdata/" + name)
		must.Do(t, err)
		_, rows := read(t, string(golden), admin.Reading{})
		rows[0].LostGuard = when(rows[0].LostGuard != "", "yes") // its words may change
		if got := show(rows); got != want || !rows[0].Own {
			t.Errorf("%s gives\n%s\nand counts as our own: %t", name, got, rows[0].Own)
		}
	}
}

func TestCutOffExportOpensNoLink(t *testing.T) {
	sheet := exported(t, "csv", []Row{{Line: export.Line{Domain: "s.example", Code: "a", Options: link.Options{LongURL: "http://a"}, PasswordHash: "x"}}})
	for end := len(csvHeader(false)) + 1; end < len(sheet); end++ {
		if _, rows := read(t, sheet[:end], admin.Reading{}); rows[0].Err == nil && rows[0].LostGuard == "" {
			t.Fatalf("%q is public", sheet[len(csvHeader(false)):end])
		}
	}
}

func anyLine(t *rapid.T) Row {
	text := rapid.Map(rapid.StringOfN(rapid.RuneFrom([]rune("a0é資 ,;|\\\"'=+-@[]\t")), 0, 8, -1), strings.TrimSpace)
	slug := rapid.StringMatching(`[a0é,;|'=+@-]{1,4}(/[a0]{1,2})?`)
	moment := rapid.Map(rapid.Int64Range(1e9, 4e12), func(n int64) string { return time.UnixMilli(n).UTC().Format(time.RFC3339Nano) })
	line := export.Line{
		Format: export.Format, Domain: "s.example", Code: slug.Draw(t, "code"), Options: link.Options{LongURL: "http://a/" + text.Draw(t, "path"), Title: text.Draw(t, "title"), Owner: text.Draw(t, "owner"), ExpiresAt: link.ParseTime(moment.Draw(t, "expires")), Tags: rapid.SliceOfN(text.Filter(func(s string) bool { return s != "" }), 0, 3).Draw(t, "tags"), Disabled: rapid.Bool().Draw(t, "disabled"), Rules: make([]routing.Rule, rapid.IntRange(0, 1).Draw(t, "rules"))}, ExactCase: rapid.Bool().Draw(t, "exact"), CreatedAt: link.ParseTime(moment.Draw(t, "created")),
		Clicks: rapid.Uint64().Draw(t, "clicks"), Blocked: rapid.Bool().Draw(t, "blocked"),
		Review:       rapid.SampledFrom([]string{"", export.Held, export.TakenDown}).Draw(t, "review"),
		PasswordHash: rapid.SampledFrom([]string{"", "hash"}).Draw(t, "password"),
	}
	if alias := slug.Draw(t, "alias"); alias != line.Code {
		line.Aliases = []string{alias, address{"go.example", alias}.String()}
	}
	return Row{Line: line}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rows := rapid.SliceOfN(rapid.Custom(anyLine), 1, 4).Draw(r, "rows")
		if _, back := read(t, exported(t, "jsonl", rows), admin.Reading{}); show(back) != show(rows) {
			r.Fatalf("got\n%s\nwant\n%s", show(back), show(rows))
		}
		sheet := exported(t, "csv", rows)
		f, back := read(t, sheet, admin.Reading{})
		refused := refusals(f, back)
		if _, again := read(t, refused, admin.Reading{}); show(again) != show(back) || len(back) > 0 && !back[0].Own {
			r.Fatalf("got\n%s\nwant\n%s", show(again), show(back))
		}
		for i, row := range rows {
			want, got := row.Line, back[i].Line
			if guarded := want.PasswordHash != "" || len(want.Rules) > 0 || want.Blocked; guarded != (got.LostGuard != "") {
				r.Fatalf("%+v came back as %+v", want, got)
			}
			if len(want.Tags) == 0 {
				want.Tags = nil
			}
			want.Format, want.PasswordHash, want.Rules, want.LostGuard = 0, "", nil, got.LostGuard
			if back[i].Err != nil || asJSON(got) != asJSON(want) {
				r.Fatalf("got %s (%v), want %s", asJSON(got), back[i].Err, asJSON(want))
			}
		}
		for _, text := range []string{sheet, refused} {
			records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
			if err != nil {
				r.Fatal(err)
			}
			for _, cells := range records {
				for _, cell := range cells {
					if strings.IndexAny(cell, "=+-@\t\r") == 0 {
						r.Fatalf("%q is a formula", cell)
					}
				}
			}
		}
	})
}

// sameLines compares lines of JSON, whose fields may be in any order.
func sameLines(t *testing.T, a, b string) bool {
	return slices.EqualFunc(slices.Collect(strings.Lines(a)), slices.Collect(strings.Lines(b)), func(a, b string) bool {
		var first, second any
		must.Do(t, errors.Join(json.Unmarshal([]byte(a), &first), json.Unmarshal([]byte(b), &second)))
		return reflect.DeepEqual(first, second)
	})
}
