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
	"path/filepath"
	"sync"

	"atajo/edge/internal/front"
	"atajo/edge/internal/replica"
	"atajo/edge/internal/visit"
	"atajo/internal/disk"
	"atajo/internal/wire"
)

// Config says how to run an edge.
type Config struct {
	Dir      string       // its cache, which it can rebuild
	Listener net.Listener // where it answers visitors; Run closes it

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
	client  *wire.Client
	replica *replica.Replica
}

// New opens an edge's cache. The caller must call Run, which closes it.
func New(cfg Config) (_ *Edge, err error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	e := &Edge{cfg: cfg, client: wire.NewClient(cfg.DialCore)}
	if e.lock, err = disk.Lock(cfg.Dir); err != nil {
		return nil, err
	}
	e.replica, err = replica.New(filepath.Join(cfg.Dir, "snapshot"), e.client, replica.DefaultLimits(), cfg.Logger)
	if err != nil {
		return nil, errors.Join(err, e.lock.Close())
	}
	return e, nil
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

	decider := visit.NewDecider(e.replica, e.cfg.Logger)
	err := front.NewServer(decider, e.cfg.Logger).Serve(ctx, e.cfg.Listener)

	stopFollowing()
	tasks.Wait()
	e.client.Close()
	return errors.Join(err, e.replica.Close(), e.lock.Close())
}
