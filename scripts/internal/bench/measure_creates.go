package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"atajo/internal/testkit/rig"
)

// measureCreates counts from the first connection to the last reply, with the
// edges following. Afterwards each edge must redirect every link, which also shows
// that no code was issued twice.
func measureCreates(ctx context.Context, c cluster) ([]figure, error) {
	if _, err := c.whole(); err != nil {
		return nil, err
	}
	writers, closeWriters := clientsOf(slices.Repeat(c.Cores, c.writers), apiClient)
	defer closeWriters()
	made := make([]links, len(writers))
	var requests tally

	loading, stop := context.WithTimeout(ctx, 10*time.Second)
	defer stop()
	nodesBefore, err := cpuTimes(c.Cores)
	if err != nil {
		return nil, err
	}
	began, cpuBefore := time.Now(), ownCPUTime()
	together(writers, func(i int, api *client) error {
		for loading.Err() == nil {
			requests.count(func() error { return made[i].create(api) })
		}
		return nil
	})
	took, cpu := time.Since(began), ownCPUTime()-cpuBefore
	nodes, err := cpuTimes(c.Cores)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	var busiest time.Duration
	for i := range nodes {
		busiest = max(busiest, nodes[i]-nodesBefore[i])
	}

	var all links
	for _, l := range made {
		all.addAll(l)
	}
	return []figure{{
		name: "single creates a second over three nodes", value: float64(len(all.slugs)) / took.Seconds(), target: atLeast(8000),
		note: fmt.Sprintf("%d writers for %.1f s, who used %.2f of a core", len(writers), took.Seconds(), cpu.Seconds()/took.Seconds()),
	}, {
		name: "µs of CPU for each, on the busiest core node", value: float64(busiest.Microseconds()) / float64(len(all.slugs)),
	}, requests.failures("failed creates")}, c.awaitOnEdges(all)
}

func cpuTimes(nodes []*rig.Node) ([]time.Duration, error) {
	times, errs := make([]time.Duration, len(nodes)), make([]error, len(nodes))
	for i, node := range nodes {
		times[i], errs[i] = node.CPUTime()
	}
	return times, errors.Join(errs...)
}

func ownCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
