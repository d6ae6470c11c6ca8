package edge

import (
	"errors"
	"fmt"

	"atajo/edge/internal/cold"
	"atajo/edge/internal/replica"
	"atajo/internal/sys/metrics"
	"atajo/internal/sys/objects"
)

// openCold sets up the ways to the links that the edge does not hold, and contacts none. An edge with no
// budget has them too, since its cache may be from a run that had one.
func (e *Edge) openCold(limits *replica.Limits) (err error) {
	var core cold.Core
	if e.cores != nil {
		core = e.cores
	} else if e.cfg.LinkDisk > 0 || e.cfg.LinkStore != nil {
		return errors.New("an edge that is fed from a folder holds every link, and has no use for a disk budget or a link store")
	}
	if e.cfg.LinkStore != nil {
		if e.linkStore, err = objects.Open(*e.cfg.LinkStore); err != nil {
			return fmt.Errorf("the link store: %w", err)
		}
	}
	if e.cold = cold.NewReader(e.linkStore, core, e.cfg.ColdReads, e.cfg.Logger); e.linkStore != nil {
		limits.Store = &cold.Store{Objects: e.linkStore, Reaches: e.cores.Reaches, Damaged: e.cold.Damage.Note}
	}
	limits.Disk, limits.ReadCold = e.cfg.LinkDisk, e.cold.ReadUnlimited
	return nil
}

func (e *Edge) addColdMetrics(m metrics.Set) {
	e.cold.AddMetrics(m)
	m.Gauge("cold_links", "Links and tombstones that the edge does not hold.", metrics.Value(func() uint64 {
		current := e.replica.Acquire()
		if current == nil {
			return 0
		}
		defer current.Release()
		return current.ColdRecords()
	}))
	m.Counter("downloads_total", `Files of the snapshot asked of the "store" or the "core".`, func(emit metrics.Emit) {
		store, core := e.replica.Downloads()
		emit(float64(store), "store")
		emit(float64(core), "core")
	}, "source")
}
