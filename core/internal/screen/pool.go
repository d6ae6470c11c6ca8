package screen

import (
	"context"
	"sync"
	"sync/atomic"
)

// shares is how many large calls it takes to fill a pool, so that one import
// leaves room for other requests.
const shares = 4

// A pool bounds the requests in flight to one service, over all calls of Check.
type pool chan struct{}

func newPool(perCall int) pool { return make(pool, shares*perCall) }

// each calls job for every number below n, and waits for them all. Once ctx has
// ended, the remaining jobs run without a slot: all they can do is record that.
func (p pool) each(ctx context.Context, n int, job func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, cap(p)/shares) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				select {
				case p <- struct{}{}:
					job(i)
					<-p
				case <-ctx.Done():
					job(i)
				}
			}
		})
	}
	workers.Wait()
}
