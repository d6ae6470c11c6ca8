package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// measureCPU compares CPU per request and not requests a second, because wrk
// often fills its core first. Speed drifts from minute to minute, so each round
// is a pair, and the order within a pair alternates.
func measureCPU(ctx context.Context, b *bench) ([]figure, error) {
	d, err := b.dataset(generated)
	if err != nil {
		return nil, err
	}
	slugs, locations := nginxCanHold(d.slugs, b.urls)
	nginx, err := b.startNginx(slugs, locations)
	if err != nil {
		return nil, err
	}
	atajo, err := b.serve(d.dir, b.serverCPU)
	if err != nil {
		return nil, err
	}
	l, err := b.newLoad(slugs)
	if err != nil {
		return nil, err
	}
	servers := [2]*server{atajo, nginx}
	for _, s := range servers { // which also warms them
		if err := s.visitor.Expect(slugs, locations); err != nil {
			return nil, err
		}
	}

	var costs [2][]float64
	var ratios []float64
	for round := range b.rounds {
		for turn := range servers {
			i := (round + turn) % len(servers)
			cost, err := microsecondsPerRequest(l, servers[i], b.seconds)
			if err = errors.Join(err, ctx.Err()); err != nil {
				return nil, err
			}
			costs[i] = append(costs[i], cost)
		}
		ratios = append(ratios, costs[0][round]/costs[1][round])
		progress("  round %d: atajo %.1f µs, nginx %.1f µs", round+1, costs[0][round], costs[1][round])
	}
	return []figure{{
		name: "CPU per redirect, keep-alive, × nginx", value: quantile(ratios, 0.5), decimals: 2, target: atMost(1.15),
		note: fmt.Sprintf("quartiles %.2f to %.2f in %d rounds; %.1f µs against %.1f µs; %d links",
			quantile(ratios, 0.25), quantile(ratios, 0.75), b.rounds, quantile(costs[0], 0.5), quantile(costs[1], 0.5), len(slugs)),
	}}, errors.Join(atajo.Stop(), nginx.Stop())
}

func microsecondsPerRequest(l *load, s *server, seconds int) (float64, error) {
	before, err := s.CPUTime()
	if err != nil {
		return 0, err
	}
	requests, err := l.run(s, seconds)
	if err != nil {
		return 0, err
	}
	after, err := s.CPUTime()
	return float64((after-before)/time.Microsecond) / float64(requests), err
}
