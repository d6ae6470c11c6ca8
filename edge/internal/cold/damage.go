package cold

import (
	"slices"
	"sync"
	"time"

	"atajo/internal/wire"
)

// toldFor is longer than the leader leaves between two looks at the link store.
const toldFor = 2 * time.Minute

// Damage is the objects of the link store that have lately failed a check. The edge's
// reports name them, and the leader replaces them. It is safe for concurrent use.
type Damage struct {
	mu    sync.Mutex
	found []finding // the latest last
	count uint64
}

type finding struct {
	object string
	at     time.Time
}

// Note adds an object, if need be in place of the one that was found longest ago.
func (d *Damage) Note(object string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.found = append(slices.DeleteFunc(d.found, func(f finding) bool { return f.object == object }), finding{object, time.Now()})
	d.found = d.found[max(0, len(d.found)-wire.MaxDamaged):]
	d.count++
}

// Objects returns those to report.
func (d *Damage) Objects() (objects []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range d.found {
		if time.Since(f.at) < toldFor {
			objects = append(objects, f.object)
		}
	}
	return objects
}

func (d *Damage) total() uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.count
}
