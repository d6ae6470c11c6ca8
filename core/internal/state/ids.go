package state

import (
	"cmp"
	"time"

	"atajo/internal/shortcode"
)

// A restore must start beyond every ID that was issued after its backup, knowing
// nothing but the backup and the time. So leases stay under a ceiling that rises
// at a known rate, and a restore starts where the backup's ceiling has got to. A
// restored cluster is under the same ceiling, so a later restore of the same
// backup starts beyond its IDs too.
const (
	idsPerSecond = 16 << 10
	// idHeadroom is as far as the ceiling gets ahead of the leases: the largest
	// import that never has to wait, and the least that a restore skips.
	idHeadroom = 1 << 30
)

// ceiling is a bound on IDs at a time. A cluster has none before its first lease.
type ceiling struct {
	ID   uint64 `cbor:"1,keyasint"`
	Time int64  `cbor:"2,keyasint"`
}

// ceilingAt returns how high the ceiling can have risen. A clock that is behind
// cannot lower it.
func (m meta) ceilingAt(now int64) ceiling {
	c := cmp.Or(m.Ceiling, ceiling{m.NextID + idHeadroom, int64(m.Origin.Epoch / 1e6)})
	now = max(now, c.Time)
	return ceiling{risen(c.ID, c.stepsUntil(now)), now}
}

func (c ceiling) stepsUntil(now int64) uint64 { return uint64(now-c.Time) * idsPerSecond / 1000 }

// risen returns where some steps take a ceiling. A step is an ID in the first half of all IDs, and half as much in each
// half of the rest. Otherwise a backup of seven years would leave none.
func risen(id, steps uint64) uint64 {
	for cost, end := uint64(1), shortcode.Count/2; cost <= idsPerSecond; cost, end = 2*cost, (end+shortcode.Count)/2 {
		gain := min(end-min(id, end), steps/cost)
		if id, steps = id+gain, steps-gain*cost; id < end {
			return id
		}
	}
	return max(id, shortcode.Count+idHeadroom) // the last few may all be leased
}

func (t *txn) lease(count uint64) (Result, error) {
	first := t.head.NextID
	if first >= shortcode.Count {
		return Result{}, ErrNoIDs
	}
	// A time that a wrong clock left in the future would keep backups from being restored.
	if t.head.Level() >= 2 && t.head.Ceiling.Time > t.now+minute {
		t.head.Ceiling.Time = max(t.now, time.Unix(0, int64(t.head.Origin.Epoch)).UnixMilli())
	}
	limit := t.head.ceilingAt(t.now)
	if t.head.Level() == 1 { // every node must lease the same, and at level 1 it never slows
		old := cmp.Or(t.head.Ceiling, ceiling{first + idHeadroom, t.now})
		limit.Time = max(t.now, old.Time)
		limit.ID = old.ID + old.stepsUntil(limit.Time)
	}
	limit.ID = min(limit.ID, first+idHeadroom)
	// Half of what is left leaves some for the other nodes.
	count = min(count, (limit.ID-first)/2, shortcode.Count-first)
	if count == 0 && t.head.Level() >= 2 { // a slow ceiling would never rise if each retry dropped its part of an ID
		return Result{FirstID: first}, nil
	}
	t.head.NextID, t.head.Ceiling = first+count, limit
	return Result{FirstID: first, IDs: count}, nil
}

// NeedsSkip reports whether an edge of an earlier epoch knows IDs that this one
// might issue. Only a wrong clock at the restore can cause that. A token must not
// be able to use up the codes, so a claim beyond reason is ignored.
func (h Head) NeedsSkip(epoch, idsBelow uint64) bool {
	return epoch < h.Origin.Epoch && h.MinID < idsBelow && idsBelow <= h.EpochID+idHeadroom*4 && h.EpochID > 0
}

func (t *txn) skipIDs(below uint64) {
	t.head.MinID = max(t.head.MinID, below)
	t.head.NextID = max(t.head.NextID, below)
	t.head.Ceiling.ID = max(t.head.Ceiling.ID, below)
}
