package view_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"atajo/edge/internal/view"
	"atajo/edge/internal/view/viewtest"
	"atajo/internal/link"
	"atajo/snapshot"
)

func TestViewReadsLikeAMap(t *testing.T) {
	ids := []uint64{0, 1, 17, snapshot.RangeEnd(0)}
	aliases := []string{"", "sale", "Sale", "메뉴"}
	slugs := []string{"sale", "Sale", "SALE", "메뉴"}
	for _, id := range ids {
		slugs = append(slugs, viewtest.Code(id))
	}
	rapid.Check(t, func(rt *rapid.T) {
		links, model := viewtest.New(t), map[uint64]link.Record{}
		steps := rapid.IntRange(1, 12).Draw(rt, "steps")
		for step := range steps {
			id := rapid.SampledFrom(ids).Draw(rt, "id")
			r := link.Record{
				Domain: rapid.Uint32Range(1, 2).Draw(rt, "domain"), Alias: []byte(rapid.SampledFrom(aliases).Draw(rt, "alias")),
				NoCode: rapid.Bool().Draw(rt, "noCode"), Deleted: rapid.Bool().Draw(rt, "deleted"), URL: fmt.Append(nil, "tel:", step),
			}
			for other, held := range model {
				if other != id && held.Domain == r.Domain && bytes.Equal(held.Alias, r.Alias) {
					r.Alias = nil // the core gives an alias to one link at a time
				}
			}
			model[id] = r
			links.Put(id, r)
			if rapid.IntRange(0, 7).Draw(rt, "flush") == 7 {
				links.Flush()
			}
			for _, slug := range slugs {
				compare(rt, links, model, 1, slug)
				compare(rt, links, model, 2, slug)
			}
		}
	})
}

func compare(t *rapid.T, links *viewtest.Links, model map[uint64]link.Record, domain uint32, slug string) {
	var exact, alike []string
	for id, r := range model {
		if r.Domain == domain && (string(r.Alias) == slug || !r.NoCode && viewtest.Code(id) == slug) {
			exact = append(exact, string(r.URL))
		}
		if r.Domain == domain && strings.EqualFold(string(r.Alias), slug) {
			alike = append(alike, string(r.URL))
		}
	}
	v := links.Acquire()
	defer v.Release()
	var lookup view.Lookup
	if r, found, err := lookup.Exact(v, domain, []byte(slug)); err != nil || found != (len(exact) == 1) || found && string(r.URL) != exact[0] {
		t.Fatalf("exactly %d/%s: got %q, %v, %v; want %q", domain, slug, r.URL, found, err, exact)
	}
	if r, found, err := lookup.AnyCase(v, domain, []byte(slug)); err != nil || found != (len(alike) == 1) || found && string(r.URL) != alike[0] {
		t.Fatalf("any case of %d/%s: got %q, %v, %v; want the only one of %q", domain, slug, r.URL, found, err, alike)
	}
}
