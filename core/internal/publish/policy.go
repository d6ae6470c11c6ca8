package publish

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"atajo/internal/link"
	"atajo/internal/sys/fault"
	"atajo/snapshot"
)

// Policy trades the work and traffic of rebuilding a segment against the memory
// that its pending changes take on every edge.
type Policy struct {
	Interval time.Duration // between looks at the store
	// A range is rebuilt when its changes number BusyChanges and as many as its
	// records, so that a growing segment is sent about twice in all.
	BusyChanges uint64
	// A segment of Trained records has a table as good as more would give it, and is
	// extended where it can be.
	Trained uint64
	// After Quiet without a write, an eighth of its records is enough.
	Quiet time.Duration
	// Past MaxBacklog bytes of changes, the ranges with the most are rebuilt
	// until half of that is left. An edge's overlay must hold several times this.
	MaxBacklog uint64
	// KeepChanges is how far behind the manifest the feed is kept.
	KeepChanges uint64
	// The store packs a range that has Full records, or a sixteenth of that once there is a later one.
	Full uint64
}

// DefaultPolicy returns the policy that a core node runs with.
func DefaultPolicy() Policy {
	return Policy{
		Interval:    250 * time.Millisecond,
		BusyChanges: fault.Shrink[uint64](192<<10, 24), // so a bulk load learns one table for each range
		Trained:     fault.Shrink[uint64](192<<10, 48),
		Quiet:       5 * time.Second,
		MaxBacklog:  32 << 20,
		KeepChanges: fault.Shrink[uint64](512<<10, 48),
		Full:        fault.Shrink[uint64](1<<20, 128),
	}
}

// backlog counts, by range, the changes that no segment holds yet.
type backlog struct {
	through snapshot.Position
	grew    time.Time
	ranges  map[uint64]load
}

type load struct {
	changes, bytes uint64
	lowest         uint64 // of the IDs that changed
	deletes        bool
}

// weight is about how many bytes an edge spends on a change.
func weight(c snapshot.Change) uint64 { return uint64(len(c.Value)) + 64 }

func (b *backlog) add(f snapshot.Frame) error {
	for _, c := range f.Changes {
		if c.Kind == link.KindRecord {
			first := snapshot.RangeStart(c.ID)
			l := cmp.Or(b.ranges[first], load{lowest: c.ID})
			record, err := link.ParseRecord(c.Value)
			if err != nil {
				return err
			}
			b.ranges[first] = load{l.changes + 1, l.bytes + weight(c), min(l.lowest, c.ID), l.deletes || record.Deleted}
		}
	}
	b.through, b.grew = f.Position, time.Now()
	return nil
}

const rangesPerStep = 8

// due returns the first IDs of the ranges that should be rebuilt now.
func (p Policy) due(m snapshot.Manifest, b backlog) []uint64 {
	var left uint64
	for _, l := range b.ranges {
		left += l.bytes
	}
	overfull, quiet := left > p.MaxBacklog, time.Since(b.grew) >= p.Quiet
	heaviestFirst := func(x, y uint64) int { return cmp.Compare(b.ranges[y].bytes, b.ranges[x].bytes) }

	var due []uint64
	for _, first := range slices.SortedFunc(maps.Keys(b.ranges), heaviestFirst) {
		// Edges get relief only with the manifest, so it must not wait for hundreds of ranges.
		if len(due) >= rangesPerStep && left <= 2*p.MaxBacklog {
			break
		}
		l, records := b.ranges[first], m.LinkSegment(first).Count
		if l.changes >= max(p.BusyChanges, records) || quiet && 8*l.changes >= records || overfull && left > p.MaxBacklog/2 {
			due, left = append(due, first), left-l.bytes
		}
	}
	// Once IDs have moved on from a range, its segment gets the last of them. It is then packed, and seldom touched again.
	for _, first := range slices.Sorted(maps.Keys(b.ranges)) {
		if next := snapshot.RangeEnd(first); slices.Contains(due, next) && m.LinkSegment(next).Name == "" && !slices.Contains(due, first) {
			due = append(due, first)
		}
	}
	return due
}
