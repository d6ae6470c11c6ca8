package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"atajo/internal/testkit/rig"
)

// measureCPU compares an edge with nginx and with the textbook design, in each way of visiting without TLS.
func measureCPU(ctx context.Context, b *bench) (figures []figure, err error) {
	s, err := b.standard()
	if err != nil {
		return nil, err
	}
	links := s.links.forNginx()
	id, err1 := b.newIdentity()
	even, err2 := newCrowd(links, uniform)
	busy, err3 := newCrowd(links, skewed)
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	edge, err := b.startEdge(s)
	if err != nil {
		return nil, err
	}
	n, err := b.startNginx(links, id, "")
	if err != nil {
		return nil, err
	}
	textbook, processes, err := b.startTextbook(links)
	if err != nil {
		return nil, err
	}

	compare := func(way string, l load, ours string, peers ...peer) error {
		contenders := []contender{b.counting(s, "atajo", edge, l.at(ours).run)}
		for _, p := range peers {
			contenders = append(contenders, b.visited(p.name, l.at(p.address).run, p.processes...))
		}
		costs, err := b.compareCPU(ctx, contenders...)
		for i := 1; i < len(costs); i++ {
			figures = append(figures, costs[0].against(costs[i], fmt.Sprintf("µs per redirect, %s, × %s", way, peers[i-1].name), peers[i-1].goal))
		}
		return err
	}
	logging, plain := peer{"nginx with a log", n.logging, []*rig.Process{n.Process}, atMost(0.85)}, edge.Visitor.Addr
	kept := []peer{logging, {"nginx with none", n.silent, logging.processes, target{}}, {"Redis", textbook, processes, atMost(0.2)}}
	err = b.asLoad(func() error {
		return errors.Join(
			compare("80/20", load{crowd: busy}, plain, kept...),
			compare("uniform", load{crowd: even}, plain, kept...),
			compare("a connection each", load{crowd: busy, once: true}, plain, peer{logging.name, n.logging, logging.processes, atMost(0.9)}),
		)
	})
	if err = errors.Join(err, s.checkClicks(), n.Stop(), processes[0].Kill(), processes[1].Kill()); err != nil {
		return nil, err
	}
	restart, err := measureRestart(s, edge, n.startTime)
	return append(figures, restart), errors.Join(err, retire(edge))
}

// peer is another server, and what the edge should cost beside it.
type peer struct {
	name, address string
	processes     []*rig.Process
	goal          target
}

func measureRestart(s *testbed, edge *rig.Node, nginx time.Duration) (figure, error) {
	var times []float64
	slug, location := s.links.link(0)
	for range 5 {
		if err := edge.Stop(); err != nil {
			return figure{}, err
		}
		began := time.Now()
		err := errors.Join(edge.Start(), edge.Await(func() error {
			reply, err := edge.Visitor.Do(http.MethodHead, "/"+string(slug)) // which is no click
			return cmp.Or(err, reply.RedirectsTo(location))
		}))
		if times = append(times, millisecondsSince(began)); err != nil {
			return figure{}, err
		}
	}
	median := quantile(times, 0.5)
	return figure{
		name: "nginx's start to its first redirect, × an edge's", value: float64(nginx.Milliseconds()) / median, target: atLeast(30),
		note: fmt.Sprintf("%d ms against %.0f ms, the median of %d", nginx.Milliseconds(), median, len(times)),
	}, nil
}

// measureClicks compares an edge that counts with one that does not.
func measureClicks(ctx context.Context, b *bench) ([]figure, error) {
	s, err := b.standard()
	if err != nil {
		return nil, err
	}
	counting, err1 := b.startEdge(s)
	silent, err2 := b.startEdge(s, "--no-clicks")
	visitors, err3 := newCrowd(s.links, skewed)
	before, err4 := s.core.CPUTime()
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	var cost []costs
	err = b.asLoad(func() (err error) {
		l := load{crowd: visitors}
		cost, err = b.compareCPU(ctx, b.counting(s, "counting", counting, l.at(counting.Visitor.Addr).run), b.visited("with --no-clicks", l.at(silent.Visitor.Addr).run, silent.Process))
		return err
	})
	after, timeErr := s.core.CPUTime()
	if err := errors.Join(err, timeErr, s.checkClicks(), retire(counting, silent)); err != nil {
		return nil, err
	}
	return []figure{
		cost[0].against(cost[1], "µs per redirect with counting, × without", atMost(1.15)),
		{name: "core's CPU per click, µs", value: float64((after-before)/time.Microsecond) / float64(s.sent[counting]), decimals: 1},
	}, nil
}
