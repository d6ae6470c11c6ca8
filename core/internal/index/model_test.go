package index

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The model's words are short and plain, so its candidates are exactly the
// matches, and it needs none of the package's code to find them.
type model map[uint64]*Entry

func (m model) search(q Query, from Cursor) (found []Cursor) {
	for _, e := range m {
		words := strings.Fields(strings.Join(e.Texts, " "))
		lacksWord := func(prefix string) bool {
			return !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, prefix) })
		}
		has := func(term Term) bool { return slices.Contains(e.Terms, term) }
		switch {
		case from != Cursor{} && (e.CreatedAt > from.CreatedAt || e.CreatedAt == from.CreatedAt && e.ID >= from.ID):
		case slices.ContainsFunc(strings.Fields(q.Text), lacksWord):
		case slices.ContainsFunc(q.Terms, func(term Term) bool { return !has(term) }):
		case len(q.AnyOf) > 0 && !slices.ContainsFunc(q.AnyOf, has):
		case slices.ContainsFunc(q.NoneOf, has):
		case q.Kind != 0 && !slices.ContainsFunc(e.Terms, func(term Term) bool { return term.kind == q.Kind }):
		default:
			found = append(found, e.cursor())
		}
	}
	slices.SortFunc(found, Cursor.compare)
	return found
}

func drawText(t *rapid.T, maxWords int) string {
	word := rapid.StringOfN(rapid.RuneFrom([]rune("abя")), 1, 3, -1)
	return strings.Join(rapid.SliceOfN(word, 0, maxWords).Draw(t, "words"), " ")
}

func drawTerms(t *rapid.T, most int) []Term {
	terms := []Term{Exact('t', "a"), Exact('t', "ab"), Exact('d', "a"), Exact('d', "")}
	return rapid.SliceOfN(rapid.SampledFrom(terms), 0, most).Draw(t, "terms")
}

// drawCursor favours ties in time, and IDs at the edges of groups, chunks and partitions.
func drawCursor(t *rapid.T) Cursor {
	partition := rapid.SampledFrom([]uint64{0, 1, 2, 3, 255, 1 << 27}).Draw(t, "partition")
	slot := rapid.SampledFrom([]uint64{0, 1, groupSize - 1, groupSize, chunkSize - 1, chunkSize, partitionSize - 1}).Draw(t, "slot")
	time := rapid.OneOf(rapid.Int64Range(1, 4), rapid.Int64Range(math.MinInt64, -1), rapid.Int64Min(1)).Draw(t, "time")
	return Cursor{time, partition*partitionSize + slot}
}

func TestSearchAgreesWithModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, links := newFixture(t), model{}
		f.inboxSize = rapid.Int64Range(1, 300).Draw(t, "inboxSize")
		f.pageSize = rapid.OneOf(rapid.IntRange(1, 40), rapid.Just(defaultPageSize)).Draw(t, "pageSize")
		f.capacity = rapid.IntRange(1, 20).Draw(t, "capacity")
		for range rapid.IntRange(1, 12).Draw(t, "batches") {
			var batch []update
			for range rapid.IntRange(0, 20).Draw(t, "updates") {
				at := drawCursor(t)
				u := update{old: links[at.ID]}
				if delete(links, at.ID); rapid.IntRange(0, 3).Draw(t, "delete") < 3 {
					u.next = &Entry{ID: at.ID, CreatedAt: at.CreatedAt, Texts: []string{drawText(t, 4), drawText(t, 2)}, Terms: drawTerms(t, 3)}
					links[at.ID] = u.next
				}
				batch = append(batch, u)
			}
			if f.commit(batch...); rapid.Bool().Draw(t, "pack") {
				f.pack()
			}

			for _, q := range []Query{{}, {Text: drawText(t, 2)}, {Text: drawText(t, 1), Terms: drawTerms(t, 1), AnyOf: drawTerms(t, 2)}, {NoneOf: drawTerms(t, 2)}, {NoneOf: drawTerms(t, 1), Kind: 'd'}} {
				for _, from := range []Cursor{{}, drawCursor(t)} {
					got, want := f.all(q, from, rapid.IntRange(1, 50).Draw(t, "limit")), links.search(q, from)
					if !slices.Equal(got, want) {
						t.Fatalf("%+v after %v: got %v, want %v", q, from, got, want)
					}
				}
			}
		}

		for _, id := range slices.Sorted(maps.Keys(links)) {
			f.commit(update{old: links[id]})
		}
		f.eachRow(func(key, row []byte) {
			if key[1] != tableHead && key[1] != tableSpan {
				t.Fatalf("%q = %q outlived every link", key, row)
			}
		})
	})
}
