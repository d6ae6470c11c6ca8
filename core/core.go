// Package core is a core node: it owns the writes, through Raft, serves the admin
// API, and publishes links to edges.
//
// A create goes from internal/api to internal/service, which checks it and
// proposes it to raftnode. Raft hands it to internal/state, which stores the link
// and its change. internal/peer streams the change to edges at once, and
// internal/publish later folds it into a segment.
package core

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/core/internal/api"
	"atajo/core/internal/peer"
	"atajo/core/internal/publish"
	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/destination"
	"atajo/internal/disk"
	"atajo/internal/link"
	"atajo/internal/listen"
	"atajo/raftnode"
)

// Config says how to run a core node.
type Config struct {
	ID      string       // the node's name
	Dir     string       // its data folder
	API     net.Listener // where it serves the admin API; Run closes it
	BaseURL string       // names the default domain

	// AdminKey becomes the first API key if this node founds the cluster.
	AdminKey string
	// LocalKey, if set, is an admin key that only this run of this node accepts.
	LocalKey string

	AllowSchemes  []string // for destinations, besides the built-in ones
	ReservedSlugs []string // besides the built-in ones

	// OnStart, if set, is called once the node can take writes.
	OnStart func(Started)
	Logger  *slog.Logger // slog.Default() if nil

	policy publish.Policy
}

// Started tells how a node found its cluster.
type Started struct {
	Founded       bool // this node gave the cluster its identity
	AdminKeyWorks bool // Config.AdminKey is one of the cluster's keys
}

// Core is a core node.
type Core struct {
	cfg  Config
	home link.Domain
	lock io.Closer

	store     *state.Store
	node      *raftnode.Node
	service   *service.Service
	publisher *publish.Publisher
	local     *listen.Queue
	started   chan struct{}
}

// New opens a node's data folder. The caller must call Run, which closes it.
func New(cfg Config) (_ *Core, err error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.policy = cmp.Or(cfg.policy, publish.DefaultPolicy())
	c := &Core{cfg: cfg, local: listen.NewQueue(), started: make(chan struct{})}
	if c.home, err = link.ParseBaseURL(cfg.BaseURL); err != nil {
		return nil, err
	}
	rules, err := destination.NewRules(cfg.AllowSchemes)
	if err != nil {
		return nil, err
	}
	if c.lock, err = disk.Lock(cfg.Dir); err != nil {
		return nil, err
	}
	if c.store, err = state.Open(filepath.Join(cfg.Dir, "state"), cfg.Logger); err != nil {
		return nil, errors.Join(err, c.lock.Close())
	}
	c.node, err = raftnode.New(raftnode.Config{
		ID: cfg.ID, Dir: filepath.Join(cfg.Dir, "raft"), Machine: c.store, Logger: cfg.Logger,
	})
	if err != nil {
		return nil, errors.Join(err, c.store.Close(), c.lock.Close())
	}
	c.service = &service.Service{
		Node: c.node, Store: c.store, Destinations: rules, Reserved: cfg.ReservedSlugs, LocalKey: cfg.LocalKey,
	}
	c.publisher = publish.New(filepath.Join(cfg.Dir, "snapshot"), c.store, cfg.policy, cfg.Logger)
	return c, nil
}

// Dial connects an edge in this process to the node. The edge speaks the same
// protocol as one on another machine.
func (c *Core) Dial(ctx context.Context) (net.Conn, error) { return c.local.Dial(ctx) }

// Run serves until ctx ends or the node fails. It lets API requests finish
// before it stops what they need.
func (c *Core) Run(ctx context.Context) error {
	inner, stopInner := context.WithCancel(context.WithoutCancel(ctx))
	defer stopInner()
	group, inner := errgroup.WithContext(inner)
	outer, stopOuter := context.WithCancel(ctx)
	defer stopOuter()
	defer context.AfterFunc(inner, stopOuter)()

	peers := &peer.Server{Node: c.node, Store: c.store, Publisher: c.publisher}
	peerServer := listen.NewServer(peers.Handler(), c.cfg.Logger)
	peerServer.BaseContext = func(net.Listener) context.Context { return inner }
	admins := &api.API{
		Service: c.service, Publisher: c.publisher, Metrics: c.metrics(), Started: c.started, Log: c.cfg.Logger,
	}

	group.Go(func() error { return c.node.Run(inner) })
	group.Go(func() error { return listen.Serve(inner, peerServer, c.local) })
	group.Go(func() error {
		defer stopInner()
		return listen.Serve(outer, listen.NewServer(admins.Handler(), c.cfg.Logger), c.cfg.API)
	})
	group.Go(func() error {
		if err := c.start(inner); err != nil || inner.Err() != nil {
			return err
		}
		group.Go(func() error { peers.Run(inner); return nil })
		group.Go(func() error { c.service.Sweep(inner); return nil })
		return c.publisher.Run(inner)
	})
	return errors.Join(group.Wait(), c.store.Close(), c.lock.Close())
}

// start waits for a quorum, however long that takes.
func (c *Core) start(ctx context.Context) error {
	const pause = 50 * time.Millisecond
	for ctx.Err() == nil {
		founded, err := c.service.Start(ctx, c.cfg.AdminKey, c.home)
		if errors.Is(err, raftnode.ErrNoQuorum) || errors.Is(err, raftnode.ErrUnknownOutcome) {
			time.Sleep(pause)
			continue
		}
		if err != nil {
			return err
		}
		close(c.started)
		if c.cfg.OnStart != nil {
			_, err := c.service.Authenticate(c.cfg.AdminKey)
			c.cfg.OnStart(Started{Founded: founded, AdminKeyWorks: err == nil})
		}
		break
	}
	return nil
}
