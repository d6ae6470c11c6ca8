package view_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"atajo/edge/internal/view"
	"atajo/edge/internal/view/viewtest"
	"atajo/internal/link"
	"atajo/snapshot"
)

func lookUp(links *viewtest.Links, slug string, inMemory bool) (url string, err error) {
	current := links.Acquire()
	defer current.Release()
	found, _, err := (&view.Lookup{InMemory: inMemory}).Exact(current, link.DefaultDomain, []byte(slug))
	return string(found.URL), err
}

func TestABudgetChangesNoAnswer(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		links, want := viewtest.New(t), map[string]string{}
		if rapid.Bool().Draw(r, "compressed") {
			links.Pad()
		}
		for step := range 4 {
			for _, id := range rapid.SliceOfN(rapid.Uint64Range(0, 40), 1, 20).Draw(r, "ids") {
				id *= 60_001 // over three ranges
				url := fmt.Sprint("tel:", step, strings.Repeat("7", rapid.SampledFrom([]int{0, 100, 490, 3000}).Draw(r, "size")))
				links.Put(id, link.Record{Alias: fmt.Append(nil, "a", id), URL: []byte(url)})
				want[viewtest.Code(id)], want[fmt.Sprint("a", id)], want[viewtest.Code(id+1)] = url, url, ""
			}
			links.Budget = rapid.SampledFrom([]int{0, 1, 1, 1 << 30}).Draw(r, "budget")
			links.Flush()
			for range 2 { // from the disk, and from the cache
				for slug, url := range want {
					if got, err := lookUp(links, slug, false); got != url || err != nil {
						r.Fatalf("%s: got %.20q, %v; want %.20q", slug, got, err, url)
					}
				}
			}
		}
	})
}

func TestBusyLinksOutlastACrowdOfOthers(t *testing.T) {
	const all, busy = 60_000, 2000 // the smallest cache has room for a third of all
	links := viewtest.New(t)
	url := func(id uint64) string { return fmt.Sprintf("tel:%x%x", id*0x9e3779b97f4a7c15, id*0xbf58476d1ce4e5b9) }
	for id := range uint64(all) {
		links.Put(id, link.Record{URL: []byte(url(id))})
	}
	links.Budget = 1
	links.Flush()
	visit := func(from, to uint64, inMemory bool) (onDisk int) {
		for id := from; id < to; id++ {
			if got, err := lookUp(links, viewtest.Code(id), inMemory); errors.Is(err, view.ErrOnDisk) {
				onDisk++
			} else if got != url(id) {
				t.Fatalf("link %d: got %q, %v", id, got, err)
			}
		}
		return onDisk
	}
	if n := visit(0, busy, true); n != busy {
		t.Errorf("%d links were on disk before any visit", n)
	}
	visit(0, busy, false)
	visit(busy, all, false)
	if kept, others := busy-visit(0, busy, true), visit(busy, all, true); kept != busy || others < all/2 {
		t.Errorf("%d of the busy links are in memory, and %d others on disk", kept, others)
	}

	if err := os.Truncate(filepath.Join(links.Dir, links.Manifest.Links[0].Name), 200); err != nil {
		t.Fatal(err)
	}
	if visit(0, busy, false); !slices.ContainsFunc([]uint64{30_000, 30_001, 30_002, 30_003}, func(id uint64) bool {
		_, err := lookUp(links, viewtest.Code(id), false)
		return errors.Is(err, snapshot.ErrDamaged)
	}) {
		t.Error("a file that was cut off went unnoticed")
	}
}

func TestAViewThatWasGivenUpLeavesNothingInTheCache(t *testing.T) {
	links := viewtest.New(t)
	links.Budget = 1
	links.Put(1, link.Record{URL: []byte("tel:first")})
	links.Flush()
	base, err := view.Map(links.Dir, links.Manifest, nil, 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{"tel:second", "tel:third"} {
		links.Put(1, link.Record{URL: []byte(url)})
		links.Flush()
		trial, err := view.Map(links.Dir, links.Manifest, base, 1)
		if err != nil {
			t.Fatal(err)
		}
		current := links.Acquire()
		found, _, err := new(view.Lookup).Exact(view.Detached(trial, current.Overlay), link.DefaultDomain, []byte(viewtest.Code(1)))
		current.Release()
		if err := errors.Join(err, trial.CloseExcept(base)); err != nil || string(found.URL) != url {
			t.Errorf("got %q, %v; want %q", found.URL, err, url)
		}
	}
	if err := base.CloseExcept(nil); err != nil {
		t.Fatal(err)
	}
}
