package view_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"atajo/edge/internal/view"
	"atajo/edge/internal/view/viewtest"
	"atajo/internal/link"
	"atajo/snapshot"
)

func read(v *view.View, slug string) (string, error) {
	var lookup view.Lookup
	r, _, err := lookup.Exact(v, link.DefaultDomain, []byte(slug))
	return string(r.URL), err
}

func TestSwapsUnderReaders(t *testing.T) {
	links := viewtest.New(t)
	var written atomic.Int64
	edit := func(n int64) {
		links.Put(1, link.Record{Alias: []byte("sale"), URL: fmt.Append(nil, n)})
		written.Store(n)
	}
	edit(0)
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for _, slug := range []string{"sale", viewtest.Code(1), "sale"} {
		readers.Go(func() {
			for ctx.Err() == nil {
				atLeast, v := written.Load(), links.Acquire()
				runtime.Gosched() // lets a swap begin while the view is held
				url, err := read(v, slug)
				v.Release()
				if n, bad := strconv.ParseInt(url, 10, 64); err != nil || bad != nil || n < atLeast {
					t.Errorf("%s: got %q, %v after edit %d", slug, url, err, atLeast)
					return
				}
			}
		})
	}
	for n := range int64(25) {
		edit(n + 1)
		links.Flush()
	}
}

func TestHeldViewOutlivesItsSwap(t *testing.T) {
	links := viewtest.New(t)
	links.Put(1, link.Record{URL: []byte("tel:1")})
	links.Flush()
	held, swapped := links.Acquire(), make(chan error)
	go func() { swapped <- links.Swap(nil, nil) }()
	for v := links.Acquire(); v != nil; v = links.Acquire() {
		v.Release()
		runtime.Gosched()
	}
	if url, err := read(held, viewtest.Code(1)); url != "tel:1" {
		t.Errorf("got %q, %v", url, err)
	}
	held.Release()
	if err := <-swapped; err != nil {
		t.Fatal(err)
	}
}

func TestFailedMapLeavesSharedSegmentsMapped(t *testing.T) {
	links := viewtest.New(t)
	links.Put(1, link.Record{URL: []byte("tel:1")})
	links.Flush()
	m := links.Manifest
	mapped, err := view.Map(links.Dir, m, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	m.Names = append(slices.Clone(m.Names), snapshot.Segment{Name: "missing.seg"})
	if _, err := view.Map(links.Dir, m, mapped, 0); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	// Unmapping twice is an error.
	if err := mapped.CloseExcept(nil); err != nil {
		t.Error(err)
	}
}
