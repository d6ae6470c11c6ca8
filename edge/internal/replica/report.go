package replica

import (
	"context"
	"time"

	"atajo/internal/wire"
)

const (
	reportRetry    = 400 * time.Millisecond
	farewellWait   = 500 * time.Millisecond
	awaitedTimeout = time.Second
)

// Report tells one core node where the edge stands until ctx ends, and then that
// it is leaving. The node paces it, by holding each reply back. describe gives the parts
// of a report that are not about links.
func (r *Replica) Report(ctx context.Context, core *wire.Client, describe func() wire.Report) {
	for ctx.Err() == nil {
		reply, err := core.Report(ctx, r.withProgress(describe()))
		if err == nil {
			r.steered.Store(core, reply.Steered)
		}
		pause, done := awaitedTimeout, func(at wire.Point) bool { return at.Position.Change >= reply.Awaited }
		if err != nil { // the feed's own failure says why
			pause, done = reportRetry, func(wire.Point) bool { return false }
		}
		waiting, cancel := context.WithTimeout(ctx, pause)
		_, _ = r.point.Wait(waiting, done)
		cancel()
	}
	farewell, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellWait)
	defer cancel()
	last := describe()
	last.At, last.Leaving = r.point.Get(), true
	_, _ = core.Report(farewell, last) // a node that misses this finds the edge gone a few seconds later
}

// Steered reports whether DNS could send the edge's visitors to another. It might,
// unless every core node that has answered says no.
func (r *Replica) Steered() bool {
	steered := true
	r.steered.Range(func(_, said any) bool {
		steered = said == true
		return !steered
	})
	return steered
}

func (r *Replica) withProgress(report wire.Report) wire.Report {
	// Arriving is read first, because it is cleared only after the point is set.
	report.Arriving = r.arriving.Load()
	report.At, report.IDsBelow = r.point.Get(), r.idsBelow.Load()
	report.Vitals.LinkStoreError = r.storeLeftFor.Get()
	if h := r.held.Load(); h != nil {
		report.Held = &h.losses
	}
	return report
}
