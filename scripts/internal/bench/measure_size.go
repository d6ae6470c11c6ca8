package main

import (
	"context"
	"fmt"
)

func measureSize(_ context.Context, b *bench) ([]figure, error) {
	plain, err := b.dataset(generated)
	if err != nil {
		return nil, err
	}
	named, err := b.dataset(aliased)
	if err != nil {
		return nil, err
	}
	perLink := func(d *dataset) float64 { return float64(d.mappedBytes) / float64(len(d.slugs)) }
	total := func(d *dataset) string { return fmt.Sprintf("%d bytes of segments", d.mappedBytes) }
	return []figure{
		{name: "mapped bytes per link", value: perLink(plain), decimals: 1, target: atMost(36), note: total(plain)},
		{name: "further bytes for an 8-character alias", value: perLink(named) - perLink(plain), decimals: 1, target: atMost(20), note: total(named)},
	}, nil
}
