package edge

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"time"

	"atajo/edge/internal/clicks/spool"
	"atajo/edge/internal/priority"
	"atajo/edge/internal/view"
	"atajo/internal/clicks"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/fault"
)

// maxGenerations bounds the links whose generations a purge remembers.
const maxGenerations = 1 << 16

// purgeClicks takes the clicks of erased statistics out of the spools, until ctx ends.
func (e *Edge) purgeClicks(ctx context.Context) {
	priority.Lower()
	for running := e.replica.WaitReady(ctx) == nil; running; running = ctxsync.Sleep(ctx, fault.Shrink(clicks.PurgePause, time.Second)) {
		if err := e.purgeSpools(ctx); err != nil && ctx.Err() == nil {
			e.cfg.Logger.Warn("erased statistics may still be in this edge's spool", "error", err)
		}
	}
}

// purgeSpools also goes over the spools of places that the edge no longer sends to.
func (e *Edge) purgeSpools(ctx context.Context) error {
	places, err := os.ReadDir(e.spoolDir())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	known := generations{acquire: e.replica.Acquire, readCold: e.cold.ReadSpare, byLink: map[uint64]uint32{}}
	for _, place := range places {
		var s *spool.Spool
		var failure error
		if at := slices.IndexFunc(e.outputs, func(o clickOutput) bool { return o.name == place.Name() }); at >= 0 {
			s = e.outputs[at].spool
		} else if place.IsDir() {
			s, failure = spool.Open(e.spoolDir(), place.Name(), math.MaxInt64, e.cfg.Logger)
		}
		if s != nil && failure == nil {
			failure = s.Purge(ctx, known.erased, e.replica.Level.Get())
		}
		err = cmp.Or(err, failure)
	}
	return cmp.Or(err, known.err)
}

// generations tells erased subjects by their links, which have begun a later generation.
type generations struct {
	acquire  func() *view.View
	readCold view.ColdReader
	lookup   view.Lookup
	byLink   map[uint64]uint32
	err      error // of the first lookup that failed
}

func (e *generations) erased(subject clicks.Subject) bool {
	generation, known := e.byLink[subject.Link()]
	if known {
		return subject.Generation() < generation
	}
	if len(e.byLink) == maxGenerations {
		clear(e.byLink)
	}
	generation, err := e.generation(subject.Link())
	for errors.Is(err, view.ErrCold) && e.err == nil { // after one failure, the rest wait for the next purge
		if err = e.lookup.Fetch(e.readCold); err == nil {
			generation, err = e.generation(subject.Link())
		}
	}
	e.byLink[subject.Link()], e.err = generation, cmp.Or(e.err, err)
	return subject.Generation() < generation
}

func (e *generations) generation(id uint64) (uint32, error) {
	current := e.acquire()
	if current == nil {
		return 0, nil
	}
	defer current.Release()
	return e.lookup.Generation(current, id)
}
