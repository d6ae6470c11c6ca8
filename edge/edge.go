// Package edge answers visitors from memory, and follows a core to keep that
// memory current.
//
// A visit goes from internal/front, which reads the request, to internal/visit,
// which decides the answer from an internal/view. internal/replica builds the
// views from the core's segments and feed, and caches them on disk.
package edge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"

	"atajo/edge/internal/folder"
	"atajo/edge/internal/front"
	"atajo/edge/internal/replica"
	"atajo/edge/internal/visit"
	"atajo/internal/disk"
	"atajo/internal/trust"
	"atajo/internal/wire"
)

// Config says how to run an edge. Its links come from Core, Folder or DialCore.
type Config struct {
	Dir      string       // its cache, which it can rebuild
	Listener net.Listener // where it answers visitors; Run closes it

	// Core is the cluster addresses of core nodes, and Token what admits the edge.
	Core  []string
	Token string
	// Folder is a copy of the folder that a core node publishes.
	Folder string
	// DialCore connects to a core node in the same process.
	DialCore func(context.Context) (net.Conn, error)

	// OnReady, if set, is called once the edge has links to answer from.
	OnReady func()
	Logger  *slog.Logger // slog.Default() if nil
}

// Edge is an edge.
type Edge struct {
	cfg     Config
	lock    io.Closer
	clients []*wire.Client
	folder  *folder.Source
	replica *replica.Replica
}

// New opens an edge's cache. The caller must call Run, which closes it.
func New(cfg Config) (*Edge, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	e := &Edge{cfg: cfg}
	source, err := e.connect()
	if err != nil {
		return nil, err
	}
	if e.lock, err = disk.Lock(cfg.Dir); err != nil {
		return nil, err
	}
	limits := replica.DefaultLimits()
	limits.KeepHistory = cfg.DialCore == nil // a core in this process cannot be the wrong one
	if e.replica, err = replica.New(filepath.Join(cfg.Dir, "snapshot"), source, limits, cfg.Logger); err != nil {
		return nil, errors.Join(err, e.lock.Close())
	}
	return e, nil
}

func (e *Edge) connect() (replica.Source, error) {
	switch cfg := e.cfg; {
	case cfg.DialCore != nil:
		e.clients = []*wire.Client{wire.NewClient(cfg.DialCore)}
	case cfg.Folder != "":
		e.folder = folder.New(cfg.Folder)
		return e.folder, nil
	case len(cfg.Core) == 0:
		return nil, errors.New("an edge needs core nodes or a folder to follow")
	default:
		identity, err := trust.ParseToken(cfg.Token)
		if err != nil {
			return nil, err
		}
		for _, address := range cfg.Core {
			dial := func(ctx context.Context) (net.Conn, error) { return identity.Dial(ctx, address) }
			e.clients = append(e.clients, wire.NewClient(dial))
		}
	}
	return wire.NewCores(e.clients), nil
}

// Run serves until ctx ends, and lets visits finish before it returns.
func (e *Edge) Run(ctx context.Context) error {
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	tasks.Go(func() { e.replica.Run(following) })
	tasks.Go(func() {
		if e.replica.WaitReady(following) == nil && e.cfg.OnReady != nil {
			e.cfg.OnReady()
		}
	})
	host, _ := os.Hostname() // the listener alone will do
	for _, client := range e.clients {
		tasks.Go(func() { e.replica.Report(following, client, host+" "+e.cfg.Listener.Addr().String()) })
	}
	if e.folder != nil {
		tasks.Go(func() { e.folder.Watch(following, e.cfg.Logger) })
	}

	decider := visit.NewDecider(e.replica, e.cfg.Logger)
	err := front.NewServer(decider, e.cfg.Logger).Serve(ctx, e.cfg.Listener)

	stopFollowing()
	tasks.Wait()
	for _, client := range e.clients {
		client.Close()
	}
	return errors.Join(err, e.replica.Close(), e.lock.Close())
}
