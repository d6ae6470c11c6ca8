package continuous

import "slices"

// maxWriters bounds a lineage. The changes from before its first writer are taken on trust.
const maxWriters = 1000

// lineage is the terms whose changes make up the backup, each of which has gone on from the one before.
// A term learns only at its next beat that a copy of its data has taken the place. The head's
// lineage disowns what it has written meanwhile, so a restore never mixes the two histories.
type lineage []writer

type writer struct {
	ID    uint64 `cbor:"1,keyasint"` // random, and never 0
	Epoch uint64 `cbor:"2,keyasint"`
	After uint64 `cbor:"3,keyasint"` // the index from which it has gone on
}

func (l lineage) with(next writer) lineage {
	return append(slices.Clone(l[max(0, len(l)-maxWriters+1):]), next)
}

// latest returns the ID of the head's own writer, or 0.
func (l lineage) latest() uint64 {
	if len(l) == 0 {
		return 0
	}
	return l[len(l)-1].ID
}

// has takes every change for the empty lineage, which is that of a restore without its damaged head.
func (l lineage) has(c Change) bool {
	for i, w := range slices.Backward(l) {
		if w.ID == c.Writer {
			return i == len(l)-1 || l[i+1].Epoch != c.Epoch || c.Index <= l[i+1].After
		}
	}
	return len(l) == 0 || c.Epoch < l[0].Epoch || c.Epoch == l[0].Epoch && c.Index <= l[0].After
}
