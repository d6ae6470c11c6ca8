package state

import (
	"cmp"

	"atajo/core/internal/database"
)

// Probes tells what some destinations have answered, and how far the search for dead ones has come.
type Probes struct {
	List []Probe `cbor:"1,keyasint,omitempty"`
	Next uint64  `cbor:"2,keyasint,omitzero"` // the link to go on from, or 0 after the last
}

// Probe is a change of a link's mark.
type Probe struct {
	ID     uint64 `cbor:"1,keyasint"`
	Change uint64 `cbor:"2,keyasint"`          // the link's, when it was read
	Dead   string `cbor:"3,keyasint,omitzero"` // why, or "" if it answers again
}

func (t *txn) setProbing(on bool) error {
	if on == t.head.Probing {
		return nil
	}
	t.head.Probing, t.head.ProbedAt = on, 0
	return t.audit(Entry{Action: map[bool]string{true: "checks.enable", false: "checks.disable"}[on]})
}

// noteProbes writes only the links' rows: a mark is no edit, and nothing to an edge.
func (t *txn) noteProbes(c *Probes) error {
	if t.head.ProbeFrom = c.Next; c.Next == 0 {
		t.head.ProbedAt = t.now
	}
	for _, probe := range c.List {
		l, err := t.link(probe.ID)
		if l.counted() && l.Change == probe.Change {
			if l.Dead, l.DeadSince = probe.Dead, cmp.Or(l.DeadSince, t.now); l.Dead == "" {
				l.DeadSince = 0
			}
			err = t.put(linkKey(l.ID), l)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RowsFrom returns some links, tombstones and further aliases, from an ID on.
func (r *Reader) RowsFrom(id uint64, limit int) (rows []Link, err error) {
	err = r.eachLink(id, allIDs, func(l *Link) error {
		if len(rows) == limit {
			return database.ErrStop
		}
		rows = append(rows, *l)
		return nil
	})
	return rows, err
}
