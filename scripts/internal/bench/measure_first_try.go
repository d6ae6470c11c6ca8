package main

import (
	"context"
	"errors"
	"fmt"
)

func measureFirstTry(ctx context.Context, c cluster) ([]figure, error) {
	c.pairEdges()
	if _, err := c.whole(); err != nil {
		return nil, err
	}
	return c.firstTries(ctx)
}

// firstTries creates through each core node in turn, with and without an alias.
// The edges are visited at once, on open connections, so none gains time.
func (c cluster) firstTries(ctx context.Context) ([]figure, error) {
	apis, closeAPIs := clientsOf(c.Cores, apiClient)
	defer closeAPIs()
	visitors, closeVisitors := clientsOf(c.Edges, edgeClient)
	defer closeVisitors()
	var tries tally
	for i := range c.samples {
		alias, location := "", newDestination()
		if i/len(apis)%2 == 1 {
			alias = newAlias()
		}
		slug, err := apis[i%len(apis)].create(alias, location)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		tries.count(func() error {
			var failure error
			for edge, err := range together(visitors, func(_ int, v *client) error { return v.visit(slug, location) }) {
				if err != nil {
					failure = fmt.Errorf("/%s from %s on %s: %w", slug, c.Cores[i%len(apis)].Name, c.Edges[edge].Name, err)
				}
			}
			return failure
		})
	}
	return []figure{tries.failures("new links that some edge missed on the first try")}, nil
}
