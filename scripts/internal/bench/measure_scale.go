package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"atajo/internal/admin"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/testkit/rig"
	"atajo/snapshot"
)

// measureScale loads links through one core node, and stops to measure at each power of ten
// from a million on. At the end it compares an edge of all those links with one of a million.
func measureScale(ctx context.Context, b *bench) (figures []figure, err error) {
	s, err := b.newTestbed(b.scale)
	if err != nil {
		return nil, err
	}
	var disk float64
	for links := min(1_000_000, b.scale); len(s.links.entries) < b.scale && err == nil; links = min(10*links, b.scale) {
		var more []figure
		more, err = b.milestone(ctx, s, links, &disk)
		for _, f := range more {
			f.name = fmt.Sprintf("%g million: %s", float64(links)/1e6, f.name)
			figures = append(figures, f)
			progress("  %s: %.*f  %s", f.name, f.decimals, f.value, f.note)
		}
	}
	if err = cmp.Or(err, b.giveWay(s.core.Process)); err != nil {
		return figures, err
	}
	served, err := b.serveMany(ctx, s)
	if figures = append(figures, served...); err != nil {
		return figures, err
	}
	held, err := b.serveWithin(ctx, s)
	return append(figures, held...), errors.Join(err, s.checkClicks(), s.Close())
}

// milestone loads links until there are so many, and measures. disk has the core's MiB at the latest one.
func (b *bench) milestone(ctx context.Context, s *testbed, links int, disk *float64) (figures []figure, err error) {
	added, began := links-len(s.links.entries), time.Now()
	memory := sample(ctx, s.core.Process)
	for len(s.links.entries) < links && err == nil {
		from, since := len(s.links.entries), time.Now()
		err = cmp.Or(s.links.grow(s.core.Admin, b.urls, min(from+2_000_000, links)), ctx.Err())
		progress("  %d links, %.0f a second", len(s.links.entries), float64(len(s.links.entries)-from)/time.Since(since).Seconds())
	}
	figures = []figure{{name: "links written a second", value: float64(added) / time.Since(began).Seconds()}, memoryFigure("the core's memory, MiB", memory())}
	figures[0].target, figures[1].target = atLeast(100_000), atMost(2048)
	var built admin.Snapshot
	if err == nil {
		built, err = s.core.Admin.Snapshot()
	}
	if err != nil {
		return nil, err
	}
	timed := func(name string, f func() error) {
		if began := time.Now(); err == nil {
			err = f()
			figures = append(figures, figure{name: name + ", s", value: time.Since(began).Seconds(), decimals: 1})
		}
	}
	before := *disk
	*disk = diskOf(s.core.Data)
	figures = append(figures, figure{name: "the core's disk, MiB", value: *disk, note: fmt.Sprintf("of which segments %d", built.Bytes>>20)})
	if before > 0 {
		figures = append(figures, figure{name: "its bytes for each further link", value: (*disk - before) * (1 << 20) / float64(added), target: atMost(70)})
	}
	timed("building one full segment", func() error { _, err := s.rebuildFirst(); return err })

	var edge, joiner *rig.Node
	timed("a new edge is ready", func() (err error) { edge, err = b.startEdge(s); return err })
	if err == nil {
		err = retire(edge)
	}
	timed("a new core node has joined", func() (err error) { joiner, err = s.join(); return err })
	if err == nil {
		err = errors.Join(s.core.Admin.Call(http.MethodDelete, "/api/v1/cluster/cores/"+joiner.Name, nil, nil), joiner.Kill(), os.RemoveAll(joiner.Data))
		s.Cores = s.Cores[:1]
	}
	file, restored := filepath.Join(b.dir, "links.bak"), filepath.Join(b.dir, "restored")
	timed("a backup, with its check", func() error { return b.finish(ctx, "backup", file, "--data", s.core.Data) })
	timed("a restore", func() error { return b.finish(ctx, "restore", file, "--data", restored) })
	if err = errors.Join(err, os.RemoveAll(file), os.RemoveAll(restored)); err != nil {
		return figures, err
	}
	page, err := timeList(s.core.Admin)
	return append(figures, page), err
}

// finish runs atajo until it succeeds or fails, however long that takes.
func (b *bench) finish(ctx context.Context, args ...string) error {
	process, err := b.start(b.binary.Command(args...))
	if err != nil {
		return err
	}
	for process.Running() {
		if !ctxsync.Sleep(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
	status, err := process.Wait()
	if err == nil && status != 0 {
		err = fmt.Errorf("atajo %s: %s", args[0], process.Stderr())
	}
	return err
}

// join returns a new core node once it votes, and has a snapshot for edges of all but the latest range of links.
func (s *testbed) join() (*rig.Node, error) {
	joiner, err := s.AddCore()
	if err != nil {
		return nil, err
	}
	if err := joiner.Start(); err != nil {
		return nil, err
	}
	return joiner, patiently(joiner, func() error {
		time.Sleep(50 * time.Millisecond)
		status, err := s.core.Admin.Cluster()
		if !slices.ContainsFunc(status.Cores, func(n admin.Core) bool { return n.ID == joiner.Name && n.Voter }) {
			return errors.Join(err, errors.New("it does not vote"))
		}
		m, err := snapshot.ReadManifest(filepath.Join(joiner.Data, "core", "snapshot"))
		if lacks := len(s.links.entries) - int(m.Position.Links); lacks > 1<<20 { // the feed has the latest
			return errors.Join(err, fmt.Errorf("its snapshot lacks %d links", lacks))
		}
		return joiner.Admin.Ready()
	})
}

func timeList(api rig.Admin) (figure, error) {
	dashboard, err := api.SignIn("UTC")
	times := make([]float64, 11)
	for i := 0; i < len(times) && err == nil; i++ {
		began := time.Now()
		var reply rig.Reply
		if reply, err = dashboard.Get("links"); err == nil && reply.Status != http.StatusOK {
			err = fmt.Errorf("the list of links answers %d", reply.Status)
		}
		times[i] = millisecondsSince(began)
	}
	return figure{name: "the dashboard's list, ms", value: quantile(times, 0.5), decimals: 1, note: fmt.Sprintf("the first %.0f", times[0])}, err
}

func (b *bench) serveMany(ctx context.Context, many *testbed) ([]figure, error) {
	few, err := b.standard()
	if err != nil {
		return nil, err
	}
	var contenders []contender
	var edges []*rig.Node
	for _, s := range []*testbed{many, few} {
		edge, err1 := b.startEdge(s)
		visitors, err2 := newCrowd(s.links, skewed)
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		edges = append(edges, edge)
		contenders = append(contenders, b.counting(s, fmt.Sprint(len(s.links.entries), " links"), edge, load{crowd: visitors, address: edge.Visitor.Addr}.run))
	}
	memory := sample(ctx, edges[0].Process)
	var cost []costs
	err = b.asLoad(func() (err error) { cost, err = b.compareCPU(ctx, contenders...); return err })
	heap := memoryFigure("an edge's memory beyond its mappings, MiB", memory())
	if err = errors.Join(err, retire(edges...)); err != nil {
		return nil, err
	}
	heap.target = atMost(256)
	return []figure{cost[0].against(cost[1], fmt.Sprintf("µs per redirect, × that with %d links", b.links), atMost(1.25)), heap}, nil
}

// sample notes a process's anonymous memory, in MiB, until the result is called.
func sample(ctx context.Context, p *rig.Process) (result func() []float64) {
	ctx, stop := context.WithCancel(ctx)
	var sizes []float64
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for running := true; running; running = ctxsync.Sleep(ctx, 100*time.Millisecond) {
			size, _ := p.Memory("RssAnon") // it may have just ended
			sizes = append(sizes, float64(size>>20))
		}
	})
	return func() []float64 {
		stop()
		sampler.Wait()
		return sizes
	}
}

// diskOf returns the MiB in a folder. A checkpoint's hard links count once.
func diskOf(dir string) (size float64) {
	result, _ := rig.Command{Path: "du", Args: []string{"--summarize", "--block-size=1M", dir}}.Run() // it complains of files that go meanwhile
	_, _ = fmt.Sscan(result.Stdout, &size)
	return size
}
