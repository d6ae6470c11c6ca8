package view_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"atajo/edge/internal/view"
	"atajo/edge/internal/view/viewtest"
	"atajo/internal/link"
)

func TestColdRangesChangeNoAnswerAndAreReadOnce(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		links, want := viewtest.New(t), map[string]string{}
		if rapid.Bool().Draw(r, "compressed") {
			links.Pad()
		}
		source := rapid.SampledFrom([]string{"store", "core", "damaged store"}).Draw(r, "source")
		var read map[uint64]int
		lookup := view.Lookup{Patient: func(query view.ColdQuery) (view.ColdAnswer, error) {
			if source == "core" || query.Damaged {
				read[query.ID]++
				return links.Record(query)
			}
			answer, err := links.Block(query)
			if source == "store" {
				read[query.ID]++
			} else {
				clear(answer.Block[len(answer.Block)/2:])
			}
			return answer, err
		}}
		for step := range 2 {
			for _, id := range rapid.SliceOfN(rapid.Uint64Range(0, 40), 1, 20).Draw(r, "ids") {
				id *= 60_001 // over three ranges
				url := fmt.Sprint("tel:", step, strings.Repeat("7", rapid.SampledFrom([]int{0, 100, 490, 3000}).Draw(r, "size")))
				links.Put(id, link.Record{Alias: fmt.Append(nil, "a", id), URL: []byte(url)})
				want[viewtest.Code(id)], want[fmt.Sprint("a", id)], want[viewtest.Code(id+1)], want[fmt.Sprint("b", id)] = url, url, "", ""
			}
			if step == 0 || rapid.Bool().Draw(r, "flushed") {
				links.Budget, links.ColdBelow = rapid.IntRange(0, 1).Draw(r, "budget"), rapid.Uint64Range(0, 3).Draw(r, "cold ranges")<<20
				links.Flush()
			}
			read = map[uint64]int{}
			current := links.Acquire()
			for slug, url := range want {
				if found, _, err := lookup.Exact(current, link.DefaultDomain, []byte(slug)); string(found.URL) != url || err != nil {
					current.Release()
					r.Fatalf("%s: got %.20q, %v; want %.20q", slug, found.URL, err, url)
				}
			}
			current.Release()
			for id, times := range read {
				if times > 1 || id%60_001 != 0 || id >= links.ColdBelow {
					r.Fatalf("ID %d was read %d times", id, times)
				}
			}
		}
	})
}

func TestCompareSeesAChangeOverAnEqualColdSegment(t *testing.T) {
	before, after := viewtest.New(t), viewtest.New(t)
	for _, links := range []*viewtest.Links{before, after} {
		links.Put(7, link.Record{URL: []byte("tel:7"), Disabled: true})
		links.ColdBelow = 1 << 20
		links.Flush()
	}
	after.Put(7, link.Record{URL: []byte("tel:7")})
	was, is := before.Acquire(), after.Acquire()
	defer was.Release()
	defer is.Release()
	var revived []uint64
	unread, err := view.Compare(was, is, before.Manifest, 0, view.Lender{Read: before.Block}, func(d view.Difference) {
		if d.Before.Disabled && !d.After.Disabled {
			revived = append(revived, d.Own.ID)
		}
	})
	if err != nil || unread != 0 || len(revived) != 1 || revived[0] != 7 {
		t.Errorf("revived %v, with %d unread: %v", revived, unread, err)
	}
}
