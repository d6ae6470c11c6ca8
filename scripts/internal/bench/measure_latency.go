package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/internal/admin"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/testkit/rig"
	"atajo/snapshot"
)

// measureLatency visits an edge at half the most that it has answered in a second, in turns
// with nothing else going on, and with links written and a segment swapped.
func measureLatency(ctx context.Context, b *bench) ([]figure, error) {
	s, err := b.standard()
	if err != nil {
		return nil, err
	}
	edge, err1 := b.startEdge(s)
	visitors, err2 := newCrowd(s.links, skewed)
	// The load's core leaves the core node too little time to build a segment, so it gets the edge's idle time too.
	if err := errors.Join(err1, err2, confine(s.core.PID(), b.serverCPU+","+b.loadCPU)); err != nil {
		return nil, err
	}
	l := load{crowd: visitors, address: edge.Visitor.Addr}
	var quiet, busy costs
	var rate int
	err = b.asLoad(func() (err error) {
		if rate, err = s.halfPeak(edge, l); err != nil {
			return err
		}
		for range (b.rounds + 1) / 2 {
			still, err1 := s.tail(ctx, edge, l, rate, idle)
			stirred, err2 := s.tail(ctx, edge, l, rate, func(ctx context.Context) error { return s.stir(ctx, edge) })
			if err := errors.Join(err1, err2); err != nil {
				return err
			}
			quiet, busy = append(quiet, still), append(busy, stirred)
			progress("  99th percentile: %.2f ms quiet, %.2f ms with writes and a swap", still, stirred)
		}
		return nil
	})
	if err := errors.Join(err, s.checkClicks(), retire(edge), b.giveWay(s.core.Process)); err != nil {
		return nil, err
	}
	return []figure{
		{
			name: "99th percentile with writes and swaps, ms", value: quantile(busy, 1), decimals: 1, target: atMost(10),
			note: fmt.Sprintf("the worst of %d rounds; median %.1f; %d visits a second", len(busy), quantile(busy, 0.5), rate),
		},
		busy.against(quiet, "the same, × a quiet edge's", atMost(1.5)),
	}, nil
}

func (s *testbed) halfPeak(edge *rig.Node, l load) (perSecond int, err error) {
	for range 3 {
		visits, err := l.run(time.Second)
		if s.sent[edge] += uint64(visits); err != nil {
			return 0, err
		}
		perSecond = max(perSecond, visits/2)
	}
	return perSecond, s.awaitDelivery(edge)
}

func idle(ctx context.Context) error {
	ctxsync.Sleep(ctx, 8*time.Second)
	return ctx.Err()
}

// tail returns the 99th percentile, in milliseconds, of the visits during something.
func (s *testbed) tail(ctx context.Context, edge *rig.Node, l load, rate int, meanwhile func(context.Context) error) (float64, error) {
	var ended atomic.Bool
	var waits []float64
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer ended.Store(true)
		return meanwhile(ctx)
	})
	group.Go(func() (err error) {
		waits, err = l.pace(rate, ended.Load)
		return err
	})
	if err := group.Wait(); err != nil {
		return 0, err
	}
	s.sent[edge] += uint64(len(waits))
	return quantile(waits, 0.99), s.awaitDelivery(edge)
}

// stir writes up to 1,200 links a second until the edge has swapped its fullest segment.
func (s *testbed) stir(ctx context.Context, edge *rig.Node) error {
	writing, stop := context.WithCancel(ctx)
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for next := time.Now(); err == nil && ctxsync.Sleep(writing, time.Until(next)); next = next.Add(50 * time.Millisecond) {
			batch := make([]admin.NewLink, 60)
			for i := range batch {
				batch[i].LongURL = newDestination()
			}
			_, err = s.core.Admin.Load(batch)
		}
		return err
	})
	built, err := s.rebuildFirst()
	if err == nil {
		err = edge.Await(func() error {
			time.Sleep(100 * time.Millisecond)
			m, err := snapshot.ReadManifest(filepath.Join(edge.Data, "edge", "snapshot"))
			if err == nil && m.Flushed < built.Change {
				err = errors.New("the edge has not swapped")
			}
			return err
		})
	}
	stop()
	return errors.Join(err, writer.Wait())
}

// rebuildFirst has the core build the segment of the first link anew. It changes nothing that
// a visitor of the load would see.
func (s *testbed) rebuildFirst() (admin.Snapshot, error) {
	slug, _ := s.links.link(0)
	expiry := map[string]any{"expiresIn": int((100 * 24 * time.Hour).Seconds())}
	if err := s.core.Admin.Call(http.MethodPatch, rig.LinkPath(string(slug)), expiry, nil); err != nil {
		return admin.Snapshot{}, err
	}
	return s.core.Admin.Snapshot()
}
