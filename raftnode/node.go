// Package raftnode is one member of a Raft cluster: its log, its snapshots, its
// connections and its membership. It knows nothing of what the commands mean.
//
// The invariant is that a command whose Propose succeeded is applied exactly
// once on every member, and survives the loss of any minority. The log is synced
// before a command counts, and a command is sent again only when it is certain not
// to have arrived. The state machine stores its index with its data, so replaying
// the log skips what it has and redoes what it lost. And the log is cut only
// behind a durable snapshot, which replaces a state machine that is older.
package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/errgroup"

	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/fault"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/loglimit"
)

const (
	// electionTimeout is how long a follower bears silence, and Raft draws each
	// wait from between it and its double.
	electionTimeout = 400 * time.Millisecond
	// commitTimeout is how late a follower of a quiet cluster learns of a commit,
	// and so how late its edges do.
	commitTimeout = 4 * time.Millisecond
	appendEntries = 128
)

// Config says how to run a member.
type Config struct {
	Name    string // as operators know the member
	Dir     string // holds the log and the snapshots
	Machine StateMachine
	Level   int          // the highest feature level that Machine supports
	Logger  *slog.Logger // slog.Default() if nil

	// Address is where the others reach this member's Handler, and Dial is how it
	// reaches theirs. A member without them stays alone.
	Address string
	Dial    Dial

	// A member with an empty Dir looks for a cluster at the addresses of Join,
	// which may include its own. If there is none, it founds one with the nodes
	// there once they number BootstrapExpect and a majority of Join. With neither
	// field set it founds one alone. Without Join, it first listens for a cluster that calls it.
	Join            []string
	BootstrapExpect int

	// snapshotEntries is the most entries between two snapshots; 16,384 if zero.
	snapshotEntries uint64
}

// Node is a member of a cluster.
type Node struct {
	storage
	cfg      Config
	self     peer
	log      *slog.Logger
	logLimit loglimit.Limiter
	raft     *raft.Raft
	entries  raft.LogStore // the log as Raft uses it
	client   *http.Transport
	incoming *listen.Queue // Raft's streams

	stopped context.Context // ends when Raft is about to shut down
	stop    context.CancelFunc

	leader     ctxsync.Value[leader]
	openedTerm atomic.Uint64 // the latest term in which this leader committed an entry
	handover   sync.RWMutex  // held by each command in flight, and locked to hand over
	changing   sync.Mutex    // one change of members at a time

	reader atomic.Uint64 // see Reading

	clock atomic.Pointer[clockReading] // the cluster's; nil until a majority has been heard from
	alone atomic.Bool                  // the cluster's clock is this member's

	awaited   atomic.Bool           // a cluster has called for an earlier member at this address
	objection atomic.Pointer[error] // to founding one

	mu     sync.Mutex
	id     identity
	heard  map[raft.ServerID]peer
	polls  map[raft.ServerID]*poll
	pledge pledge
}

// leader is the member that leads; its ID is empty while none is known.
type leader struct {
	peer
	reign context.Context // ends soon after it stops leading
}

// New opens the member's folder and starts it. The caller must call Run, which
// is also what stops it.
func New(cfg Config) (_ *Node, err error) {
	cfg.snapshotEntries = cmp.Or(cfg.snapshotEntries, fault.Shrink[uint64](defaultSnapshotEntries, 16))
	if len(cfg.Join) == 0 {
		cfg.BootstrapExpect = max(cfg.BootstrapExpect, 1)
	}
	n := &Node{
		cfg: cfg, log: cmp.Or(cfg.Logger, slog.Default()), incoming: listen.NewQueue(),
		heard: map[raft.ServerID]peer{}, polls: map[raft.ServerID]*poll{},
	}
	n.client = &http.Transport{
		DialContext:         func(ctx context.Context, _, address string) (net.Conn, error) { return n.dial(ctx, address) },
		DisableCompression:  true,
		MaxIdleConnsPerHost: 512,
		MaxConnsPerHost:     512,
		IdleConnTimeout:     listen.IdleTimeout / 2, // never race the server to close one
	}
	if n.storage, err = openStorage(cfg.Dir, cfg.Machine); err != nil {
		return nil, err
	}
	n.stopped, n.stop = context.WithCancel(context.Background())
	if err := n.start(); err != nil {
		n.stop()
		return nil, errors.Join(fmt.Errorf("start Raft: %w", err), n.logs.Close())
	}
	return n, nil
}

func (n *Node) start() error {
	hasLog, err := raft.HasExistingState(n.logs, n.logs, n.snapshots)
	if err != nil {
		return err
	}
	if n.id, err = loadIdentity(n.cfg.Dir, hasLog); err != nil {
		return err
	}
	if err := n.checkWhole(n.id.Voted); err != nil {
		return err
	}
	n.self = peer{ID: n.id.ID, Name: n.cfg.Name, Address: n.cfg.Address}
	cache, err := raft.NewLogCache(2*appendEntries, watchedLog{n.logs, n.noteVote})
	if err != nil {
		return err
	}
	config := raftConfig(n.self.ID)
	config.Logger = raftLogger(n.log, &n.logLimit)
	transport := newTransport(streams{n.incoming, n})
	n.entries = gaplessLog{cache, n.snapshots, n.cfg.Dir}
	if n.raft, err = raft.NewRaft(config, n.fsm, n.entries, n.logs, n.snapshots, transport); err != nil {
		return errors.Join(err, transport.Close())
	}
	if members := len(n.servers()); members > 1 && n.cfg.Dial == nil {
		n.stop()
		return errors.Join(fmt.Errorf("this node is one of %d in a cluster, and needs --cluster-listen", members), n.raft.Shutdown().Error())
	}
	if len(n.servers()) > 0 {
		if err := n.nameCluster(); err != nil {
			return errors.Join(err, n.raft.Shutdown().Error())
		}
	}
	return nil
}

func raftConfig(id raft.ServerID) *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID = id
	c.HeartbeatTimeout, c.ElectionTimeout = electionTimeout, electionTimeout
	c.LeaderLeaseTimeout = electionTimeout - time.Millisecond // campaign needs room below the timeout
	c.CommitTimeout = commitTimeout
	c.MaxAppendEntries, c.BatchApplyCh = appendEntries, true
	c.NoSnapshotRestoreOnStart = true    // newFSM restores, and only when it must
	c.SnapshotThreshold = math.MaxUint64 // compact decides
	return c
}

// Run keeps the member going until ctx ends, the state machine fails or the
// cluster removes it, and then closes it. A leader hands over first.
func (n *Node) Run(ctx context.Context) error {
	var observer sync.WaitGroup
	observer.Go(n.observe)

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return n.maintainMembership(running) })
	group.Go(func() error { n.compact(running); return nil })
	group.Go(func() error {
		select {
		case <-running.Done():
		case <-n.fsm.failed.Done():
		}
		return context.Cause(n.fsm.failed)
	})
	err := group.Wait()
	if err == nil {
		n.resign(ctx)
	}

	n.stop()
	observer.Wait()
	n.client.CloseIdleConnections()
	return errors.Join(err, n.raft.Shutdown().Error(), n.logs.Close())
}

// resign spares the cluster an election timeout.
func (n *Node) resign(ctx context.Context) {
	if n.raft.State() != raft.Leader || len(n.servers()) == 1 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changeTimeout)
	defer cancel()
	if err := n.handOver(ctx, ""); err != nil {
		n.log.Warn("stopping without a successor", "error", err)
	}
}

// campaign spares a member that has just started the wait for a leader that may
// not exist. Raft has no call for that, but a follower looks at once when its
// timeout is lowered. Pre-vote keeps this from disturbing a leader that does.
func (n *Node) campaign() {
	settings := n.raft.ReloadableConfig()
	settings.HeartbeatTimeout--
	if err := n.raft.ReloadConfig(settings); err != nil {
		n.log.Warn("cannot call an early election", "error", err)
	}
}

// observe keeps n.leader current until the member stops.
func (n *Node) observe() {
	// One slot is enough: an event is only a hint to look again.
	events := make(chan raft.Observation, 1)
	observer := raft.NewObserver(events, false, func(o *raft.Observation) bool {
		_, ok := o.Data.(raft.LeaderObservation)
		return ok
	})
	n.raft.RegisterObserver(observer)
	defer n.raft.DeregisterObserver(observer)

	for n.stopped.Err() == nil {
		address, _ := n.raft.LeaderWithID()
		reign, end := context.WithCancel(n.stopped)
		n.leader.Set(leader{parsePeer(address), reign})
		if address != "" && n.cfg.Address != "" {
			n.log.Info("the cluster has a leader", "leader", n.Leader())
		}
		for current := address; current == address && n.stopped.Err() == nil; current, _ = n.raft.LeaderWithID() {
			select {
			case <-events:
			case <-n.stopped.Done():
			}
		}
		time.AfterFunc(deposedWait, end)
	}
}

// Leader returns the leader's name, or "" while none is known.
func (n *Node) Leader() string { return n.leader.Get().Name }
