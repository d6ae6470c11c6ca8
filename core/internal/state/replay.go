package state

import (
	"time"

	"github.com/fxamacker/cbor/v2"
)

// TimeOf returns when a command was proposed.
func TimeOf(command []byte) (time.Time, error) {
	var c struct {
		Time int64 `cbor:"2,keyasint"`
	}
	err := cbor.Unmarshal(command, &c)
	return time.UnixMilli(c.Time), err
}

// CeilingAt returns how high the ceiling on IDs can be at a time.
func (h Head) CeilingAt(at time.Time) uint64 { return h.ceilingAt(at.UnixMilli()).ID }

// RaiseCeiling tells a store that is being restored how high its cluster's ceiling was at a later time. The
// store cannot work that out if another restore has come between. No Raft member may be using it.
func (s *Store) RaiseCeiling(id uint64, at time.Time) error {
	return s.write(func(t *txn) error {
		t.head.Ceiling, t.sync = t.head.ceilingAt(at.UnixMilli()), true
		t.head.Ceiling.ID = max(t.head.Ceiling.ID, id)
		return nil
	})
}
