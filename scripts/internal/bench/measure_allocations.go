package main

import (
	"context"
	"fmt"
	"time"
)

// measureAllocations counts for the whole process, which also accepts connections,
// runs Raft and answers /metrics. That much is far below one per redirect.
func measureAllocations(_ context.Context, b *bench) ([]figure, error) {
	const counter = "go_memstats_mallocs_total"
	d, err := b.dataset(generated)
	if err != nil {
		return nil, err
	}
	s, err := b.serve(d.dir, b.serverCPU)
	if err != nil {
		return nil, err
	}
	links := b.newCatalog(len(d.slugs))
	links.entries = links.entries[:len(d.slugs)]
	for i, slug := range d.slugs {
		links.set(i, slug)
	}
	visitors, err := newCrowd(links, uniform)
	if err != nil {
		return nil, err
	}
	l := load{crowd: visitors, address: s.visitor.Addr}
	if _, err := l.run(time.Second); err != nil { // fills the pools
		return nil, err
	}
	before, err := s.admin.Metric(counter)
	if err != nil {
		return nil, err
	}
	requests, err := l.run(5 * time.Second)
	if err != nil {
		return nil, err
	}
	after, err := s.admin.Metric(counter)
	if err != nil {
		return nil, err
	}
	return []figure{{
		name: "allocations per redirect", value: (after - before) / float64(requests), decimals: 2,
		target: target{"0 (under 0.1)", func(value float64) bool { return value < 0.1 }},
		note:   fmt.Sprintf("%.0f in the whole process during %d redirects", after-before, requests),
	}}, s.Stop()
}
