package raftnode

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/disk"
)

// Raft counts its log in entries, but an entry is anything from a hundred bytes
// to MaxCommand. The node bounds the log in bytes too.
const (
	defaultSnapshotEntries = 16 << 10
	snapshotBytes          = 64 << 20

	// The log is kept for this many snapshots back, for a follower that was away:
	// nearly two minutes at 1,200 writes a second.
	trailingSnapshots = 8
	// While a snapshot is sent, the log that follows it may grow to this size. Were it cut,
	// the follower would need another snapshot, and a large cluster could never be joined.
	heldBytes = 4 << 30

	compactionInterval = 250 * time.Millisecond
	renewalInterval    = time.Minute
)

// logGrowth counts what has been applied since the latest snapshot.
type logGrowth struct {
	entries, bytes atomic.Uint64
}

func (g *logGrowth) add(size int) {
	g.entries.Add(1)
	g.bytes.Add(uint64(size))
}

// compact takes a snapshot and cuts the log whenever it has grown enough.
func (n *Node) compact(ctx context.Context) {
	var renewed time.Time
	for growth := &n.fsm.growth; ctxsync.Sleep(ctx, compactionInterval); {
		// The machine may have no more use for the damaged file, and then the next snapshot can be sent.
		if n.snapshots.Damaged() && time.Since(renewed) > renewalInterval {
			renewed = time.Now()
			if err := n.snapshot(ctx); err != nil && ctx.Err() == nil {
				n.log.Warn("cannot replace a damaged Raft snapshot", "error", err)
			}
		}
		if growth.entries.Load() < n.cfg.snapshotEntries && growth.bytes.Load() < snapshotBytes {
			continue
		}
		if n.snapshots.Sending() && growth.bytes.Load() < heldBytes && disk.CheckSpace(n.cfg.Dir) == nil {
			continue
		}
		growth.bytes.Store(0)
		settings := n.raft.ReloadableConfig()
		settings.TrailingLogs = trailingSnapshots * min(growth.entries.Swap(0), n.cfg.snapshotEntries)
		err := errors.Join(n.raft.ReloadConfig(settings), wait(ctx, n.raft.Snapshot()))
		if err != nil && ctx.Err() == nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
			n.log.Warn("cannot take a Raft snapshot; the log grows until the next one", "error", err)
		}
	}
}

// snapshot takes one even if the member has applied nothing since it started.
func (n *Node) snapshot(ctx context.Context) error {
	err := wait(ctx, n.raft.Snapshot())
	if errors.Is(err, raft.ErrNothingNewToSnapshot) {
		if _, err = n.Propose(ctx, nil); err == nil {
			err = cmp.Or(n.CatchUp(ctx), wait(ctx, n.raft.Snapshot()))
		}
	}
	return err
}
