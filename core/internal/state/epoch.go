package state

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"atajo/internal/shortcode"
	"atajo/internal/sys/release"
	"atajo/snapshot"
)

// BeginEpoch starts a new history from the present state, for a store that may
// lack writes that the cluster once had. No Raft member may be using the store.
// This node is then all of the cluster, so the feature level becomes its own.
func (s *Store) BeginEpoch(now time.Time) error {
	return s.write(func(t *txn) (err error) {
		head := &t.head
		if !head.Initialised() {
			return errors.New("the store holds no cluster")
		}
		t.now, t.sync = now.UnixMilli(), true
		t.rights, _ = t.rows.rights(*head, &Actor{Local: true}, t.now) // only a stored key can fail
		head.SavedAt = max(1, int64(head.Origin.Epoch/1e6))            // if all of the trail has expired
		if err := t.Trail(0, func(e *Entry) bool { head.SavedAt = e.Time; return false }); err != nil {
			return err
		}
		if err := t.startBeyondIDs(now); err != nil {
			return err
		}
		head.Fork = snapshot.Fork{Epoch: head.Origin.Epoch, Change: head.Position.Change}
		if head.DivergedAt != 0 {
			head.Fork.Change = 0 // the last epoch gave some numbers to two changes, so edges must compare everything
		}
		head.PartedAt, head.DivergedAt, head.Reclaimed = head.DivergedAt, 0, Reach{}
		head.Origin.Epoch = uint64(now.UnixNano())
		// The data does not know which shared reports have been revoked since, or which jobs cancelled.
		return errors.Join(t.raise(release.Level), t.suspendCredentials(), t.deleteUnder([]byte{tableShare}), t.endJobs(ErrRestored),
			t.audit(Entry{Action: "cluster.restore"}))
	})
}

func (t *txn) startBeyondIDs(now time.Time) error {
	head := &t.head
	// At level 1 a node whose clock was ahead could date the ceiling, which has stood still since.
	if head.Level() == 1 && head.Ceiling.Time > t.now && head.SavedAt != 0 {
		head.Ceiling.Time = head.SavedAt
	}
	if latest := max(time.UnixMilli(head.Ceiling.Time).UnixNano(), int64(head.Origin.Epoch)); now.UnixNano() <= latest {
		return fmt.Errorf("this machine's clock says %s, but the data is from %s; set the clock first",
			now.UTC().Format(time.RFC3339), time.Unix(0, latest).UTC().Format(time.RFC3339))
	}
	head.Ceiling = head.ceilingAt(t.now)
	if head.Ceiling.ID >= shortcode.Count {
		return fmt.Errorf("the data is so old that %w since; check this machine's clock", ErrNoIDs)
	}
	head.NextID, head.MinID, head.EpochID = head.Ceiling.ID, head.Ceiling.ID, head.Ceiling.ID
	return nil
}

// followPredecessor makes a new store an epoch that shares no change with the one before. The edge that
// told of that one may have lacked its latest IDs.
func (t *txn) followPredecessor(old Predecessor) {
	t.head.Fork, t.head.RestoredAt, t.head.EpochID = snapshot.Fork{Epoch: old.Epoch}, t.now, old.IDsBelow+idHeadroom
	t.skipIDs(t.head.EpochID)
	t.head.Ceiling = ceiling{t.head.EpochID + idHeadroom, t.now}
}

// diverge leaves behind every ID that the lost part of the epoch may have issued.
func (t *txn) diverge(since int64) {
	if t.head.DivergedAt == 0 {
		t.head.DivergedAt, t.head.Ceiling = since, t.head.ceilingAt(t.now)
		t.skipIDs(t.head.Ceiling.ID)
	}
}

func (t *txn) accept(epoch uint64) error {
	if epoch != t.head.Origin.Epoch {
		return ErrOtherEpoch
	}
	t.head.Fork.Accepted = t.head.Fork.Epoch != 0
	return nil
}

// Verify reads every row, which checks it against Pebble's checksums, and counts
// the links against the position.
func (r *Reader) Verify() error {
	var links uint64
	err := cmp.Or(r.scan(nil, func(_, _ []byte) error { return nil }), r.eachLink(0, allIDs, func(l *Link) error {
		if l.counted() {
			links++
		}
		return nil
	}))
	if err == nil && links != r.Position.Links {
		err = fmt.Errorf("the store has %d links and should have %d", links, r.Position.Links)
	}
	return err
}
