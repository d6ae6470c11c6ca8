package raftnode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/fault"
)

// followerWait is how long the log is kept for a member that is away or behind, which then needs a snapshot.
// One that is being sent a snapshot would have to begin again, and gets transferWait, or the time that it takes at transferRate.
const (
	followerWait = 5 * time.Minute
	transferWait = 20 * time.Minute
	transferRate = 25 << 20 // bytes a second
)

// Forget leaves nothing in the member's folder of the entries before an index that it has applied,
// or of the state machine as it was before the call.
func (n *Node) Forget(ctx context.Context, before uint64) error {
	cut := n.awaitMembers(ctx, before)
	err := n.snapshot(ctx)
	if err != nil {
		return fmt.Errorf("take a Raft snapshot: %w", err)
	}
	if latest, _ := n.snapshots.List(); latest[0].Index < cut { // it never fails
		return errors.New("the member is still replaying its log")
	}
	// The entry at the cut stays: the next one cannot be sent to a follower without it.
	if err := n.entries.DeleteRange(0, cut-1); err != nil {
		return err
	}
	if err = n.logs.rewrite(); errors.Is(err, errLogClosed) {
		n.fsm.fail(err)
	}
	return err
}

// awaitMembers returns an index that is at least before, and that every member has applied
// which got that far in time. The higher it is, the less of the log there is to rewrite.
func (n *Node) awaitMembers(ctx context.Context, before uint64) (applied uint64) {
	for began := time.Now(); ; {
		behind := false
		applied = n.fsm.applied.Get()
		for _, m := range n.Members(ctx) {
			if m.Applied < before {
				behind = true
			} else {
				applied = min(applied, m.Applied)
			}
		}
		if read := n.reader.Load(); read >= before {
			applied = min(applied, read)
		} else if read != 0 {
			behind = true
		}
		patience := fault.Shrink(followerWait, 2*time.Second)
		if latest, _ := n.snapshots.List(); len(latest) > 0 && n.snapshots.Sending() { // List never fails
			patience = max(transferWait, time.Duration(latest[0].Size/transferRate)*time.Second)
		}
		if !behind || time.Since(began) > patience || !ctxsync.Sleep(ctx, joinInterval) {
			return applied
		}
	}
}
