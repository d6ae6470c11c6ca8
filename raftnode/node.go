// Package raftnode is one member of a Raft cluster: its log, its snapshots and
// its part in elections. It knows nothing of what the commands mean.
//
// The invariant is that a command whose Propose succeeded is applied exactly
// once, and survives any crash. The log is synced before a command counts. The
// state machine stores its index with its data, so replaying the log skips what
// it has and redoes what it lost. And the log is cut only behind a durable
// snapshot, which replaces a state machine that is found to be older.
package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"atajo/internal/disk"
	"atajo/internal/watch"
	"atajo/raftnode/internal/checkpoints"
)

const (
	// electionTimeout is how long a follower bears silence, and Raft draws each
	// wait from between it and its double.
	electionTimeout = 400 * time.Millisecond
	appendEntries   = 256
)

// Config says how to run a member.
type Config struct {
	ID      string // the member's name
	Dir     string // holds the log and the snapshots
	Machine StateMachine
	Logger  *slog.Logger // slog.Default() if nil

	// SnapshotEntries is the most entries between two snapshots; 16,384 if zero.
	SnapshotEntries uint64
}

// Node is a member of a cluster.
type Node struct {
	cfg  Config
	log  *slog.Logger
	raft *raft.Raft
	logs *raftboltdb.BoltStore
	fsm  *fsm

	leader     watch.Value[raft.ServerID] // empty while none is known
	openedTerm atomic.Uint64              // the latest term in which this leader committed an entry
}

// New opens the member's folder and starts it. The caller must call Run, which
// is also what stops it.
func New(cfg Config) (*Node, error) {
	cfg.SnapshotEntries = cmp.Or(cfg.SnapshotEntries, defaultSnapshotEntries)
	n := &Node{cfg: cfg, log: cmp.Or(cfg.Logger, slog.Default())}
	if err := os.MkdirAll(cfg.Dir, disk.DirMode); err != nil {
		return nil, err
	}
	var err error
	n.logs, err = raftboltdb.New(raftboltdb.Options{
		Path:                    filepath.Join(cfg.Dir, "log.db"),
		BoltOptions:             &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
		MsgpackUseNewTimeFormat: true,
	})
	if err != nil {
		return nil, fmt.Errorf("open the Raft log in %s: %w", cfg.Dir, err)
	}
	if err := n.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start Raft in %s: %w", cfg.Dir, err), n.logs.Close())
	}
	return n, nil
}

func (n *Node) start() error {
	snapshots, err := checkpoints.Open(filepath.Join(n.cfg.Dir, "snapshots"))
	if err != nil {
		return err
	}
	if n.fsm, err = newFSM(n.cfg.Machine, snapshots); err != nil {
		return err
	}
	// The machine would skip a new log's first entries as already applied.
	if exists, err := raft.HasExistingState(n.logs, n.logs, snapshots); err != nil {
		return err
	} else if applied := n.cfg.Machine.Applied(); !exists && applied > 0 {
		return fmt.Errorf("the log is gone but the state has %d of its entries; put the whole data folder back", applied)
	}
	cache, err := raft.NewLogCache(appendEntries, n.logs)
	if err != nil {
		return err
	}
	settings := n.settings()
	address, transport := raft.NewInmemTransport(raft.ServerAddress(n.cfg.ID))
	alone := raft.Configuration{Servers: []raft.Server{{ID: settings.LocalID, Address: address}}}
	err = raft.BootstrapCluster(settings, cache, n.logs, snapshots, transport, alone)
	if err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	n.raft, err = raft.NewRaft(settings, n.fsm, cache, n.logs, snapshots, transport)
	return err
}

func (n *Node) settings() *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID = raft.ServerID(n.cfg.ID)
	c.Logger = raftLogger(n.log)
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = electionTimeout, electionTimeout, electionTimeout/2
	c.MaxAppendEntries, c.BatchApplyCh = appendEntries, true
	c.NoSnapshotRestoreOnStart = true    // newFSM restores, and only when it must
	c.SnapshotThreshold = math.MaxUint64 // compact decides
	return c
}

// Run keeps the member going until ctx ends or the state machine fails, and
// then closes it.
func (n *Node) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.fsm.failed, cancel)()

	n.campaign()
	var tasks sync.WaitGroup
	tasks.Go(func() { n.observe(ctx) })
	tasks.Go(func() { n.compact(ctx) })
	tasks.Wait()
	return errors.Join(context.Cause(n.fsm.failed), n.raft.Shutdown().Error(), n.logs.Close())
}

// campaign spares a lone member the wait for a leader that cannot exist. Raft has
// no call for that, but a follower looks at once when its timeout is lowered.
func (n *Node) campaign() {
	settings := n.raft.ReloadableConfig()
	settings.HeartbeatTimeout--
	if err := n.raft.ReloadConfig(settings); err != nil {
		n.log.Warn("cannot call an early election", "error", err)
	}
}

// observe keeps n.leader current.
func (n *Node) observe(ctx context.Context) {
	// One slot is enough: an event is only a hint to look again.
	events := make(chan raft.Observation, 1)
	observer := raft.NewObserver(events, false, func(o *raft.Observation) bool {
		_, ok := o.Data.(raft.LeaderObservation)
		return ok
	})
	n.raft.RegisterObserver(observer)
	defer n.raft.DeregisterObserver(observer)
	for {
		_, id := n.raft.LeaderWithID()
		n.leader.Set(id)
		select {
		case <-events:
		case <-ctx.Done():
			return
		}
	}
}

// Leader returns the leader's ID, or "" while none is known.
func (n *Node) Leader() string { return string(n.leader.Get()) }
