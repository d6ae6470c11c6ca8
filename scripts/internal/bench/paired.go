package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"atajo/internal/rig"
)

// compareCPU returns the first server's CPU per request as a ratio to the second's.
// It does not compare requests a second, because the load generator often fills its
// core first. Speed drifts from minute to minute, so each round is a pair, and the
// order within a pair alternates.
func (b *bench) compareCPU(ctx context.Context, peer string, servers [2]*rig.Process, load func(server int) (requests int, err error)) (figure, error) {
	var costs [2][]float64
	var ratios []float64
	for round := range b.rounds {
		for turn := range servers {
			i := (round + turn) % len(servers)
			before, err1 := servers[i].CPUTime()
			requests, err2 := load(i)
			after, err3 := servers[i].CPUTime()
			if err := errors.Join(err1, err2, err3, ctx.Err()); err != nil {
				return figure{}, err
			}
			costs[i] = append(costs[i], float64((after-before)/time.Microsecond)/float64(requests))
		}
		ratios = append(ratios, costs[0][round]/costs[1][round])
		progress("  round %d: atajo %.1f µs, %s %.1f µs", round+1, costs[0][round], peer, costs[1][round])
	}
	return figure{
		value: quantile(ratios, 0.5), decimals: 2,
		note: fmt.Sprintf("quartiles %.2f to %.2f in %d rounds; %.1f µs against %.1f µs",
			quantile(ratios, 0.25), quantile(ratios, 0.75), b.rounds, quantile(costs[0], 0.5), quantile(costs[1], 0.5)),
	}, nil
}
