package main

import "context"

func measureBatch(_ context.Context, b *bench) (figures []figure, _ error) {
	for _, n := range []naming{generated, aliased} {
		d, err := b.dataset(n)
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{
			name:  "links a second through the batch route, " + string(n),
			value: float64(len(d.slugs)) / d.loadTime.Seconds(), target: atLeast(20_000),
			note: "one client, 1,000 links a request",
		})
	}
	return figures, nil
}
