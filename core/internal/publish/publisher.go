// Package publish keeps a core node's snapshot folder close behind its store.
//
// It builds from a frozen moment of the store, so only packing holds up a write, and briefly. The
// folder is derived data: whatever in it is lost or damaged is built again. The store
// shares the segments of full ranges by hard links, so damage within one of those is damage to the store.
package publish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/objects"
	"atajo/snapshot"
)

const retryInterval = 5 * time.Second

// Publisher builds and retires segments, and trims the feed behind them.
type Publisher struct {
	dir    string
	store  *state.Store
	policy Policy
	log    *slog.Logger

	published ctxsync.Value[snapshot.Manifest]
	flushes   chan flush

	mu      sync.Mutex
	toCheck map[string]bool // files for the next step to check

	// Only Run's goroutine uses these.
	backlog backlog
	trimmed uint64
}

// New returns a publisher for dir.
func New(dir string, store *state.Store, policy Policy, log *slog.Logger) *Publisher {
	return &Publisher{
		dir: dir, store: store, policy: policy, log: log,
		flushes: make(chan flush), toCheck: map[string]bool{},
	}
}

// Run publishes until ctx ends. The store must have caught up with the log.
func (p *Publisher) Run(ctx context.Context) error {
	if err := p.resume(); err != nil {
		return err
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	// A new node's first step takes the segments of packed ranges, which a flush would build again.
	for flushes := chan flush(nil); ; flushes = p.flushes {
		var asked flush
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
		case asked = <-flushes:
		}
		err := p.step(ctx, asked.ranges)
		timer.Reset(p.policy.Interval)
		if asked.done != nil {
			asked.done <- err
		}
		if err != nil && ctx.Err() == nil {
			p.log.Error("cannot build segments; edges go on with the feed", "error", err)
			timer.Reset(retryInterval)
		}
	}
}

// resume takes up the folder as the last run left it, if it can.
func (p *Publisher) resume() error {
	if err := os.MkdirAll(p.dir, disk.DirMode); err != nil {
		return err
	}
	m, err := snapshot.ReadManifest(p.dir)
	switch {
	case errors.Is(err, snapshot.ErrVersion):
		return fmt.Errorf("%s: %w", p.dir, err)
	case errors.Is(err, os.ErrNotExist):
		return nil
	case err != nil:
		p.log.Warn("rebuilding the snapshot", "error", err)
		return nil
	}
	if m.Origin == p.store.Head().Origin {
		p.published.Set(m)
		p.markForCheck(m.Files()...)
	}
	return nil
}

// Manifest returns the current manifest, waiting for the first.
func (p *Publisher) Manifest(ctx context.Context) (snapshot.Manifest, error) {
	return p.published.Wait(ctx, func(m snapshot.Manifest) bool { return m.Journal != "" })
}

// File is an open file of a snapshot.
type File interface {
	io.ReadSeekCloser
	objects.Content
}

type openFile struct {
	*io.SectionReader
	io.Closer
}

// Open opens a file of the current manifest, or the outline of one, which the caller must check. The next step
// checks it too, and replaces it if need be: to do so first could take longer than an edge
// waits. The error wraps os.ErrNotExist for a file that has been retired.
func (p *Publisher) Open(name string) (File, error) {
	m := p.published.Get()
	if s, found := m.Outlined(name); found {
		outline, err := snapshot.Outline(p.dir, m.Origin, s)
		if err != nil {
			p.markForCheck(s.Name)
			return nil, err
		}
		return openFile{io.NewSectionReader(bytes.NewReader(outline), 0, int64(len(outline))), io.NopCloser(nil)}, nil
	}
	if !slices.Contains(m.Files(), name) {
		return nil, fmt.Errorf("%s is not in the manifest: %w", name, os.ErrNotExist)
	}
	p.markForCheck(name)
	f, err := os.Open(filepath.Join(p.dir, name))
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return openFile{io.NewSectionReader(f, 0, info.Size()), f}, nil
}

func (p *Publisher) markForCheck(names ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range names {
		p.toCheck[name] = true
	}
}

// findDamage checks the marked files, and returns those that are damaged or missing.
func (p *Publisher) findDamage(ctx context.Context) (damaged []string) {
	p.mu.Lock()
	toCheck := p.toCheck
	p.toCheck = map[string]bool{}
	p.mu.Unlock()
	m := p.published.Get()
	for _, name := range m.Files() {
		if !toCheck[name] || ctx.Err() != nil {
			continue
		}
		if err := m.Check(p.dir, name); errors.Is(err, snapshot.ErrDamaged) || errors.Is(err, os.ErrNotExist) {
			p.log.Warn("rebuilding a file of the snapshot", "error", err)
			damaged = append(damaged, name)
		}
	}
	return damaged
}

// flush asks for some ranges to be written anew, and for edges to take them however little has changed.
type flush struct {
	ranges func(load) bool
	done   chan error
}

// Flush returns once the segments hold every change that the store had at the call.
func (p *Publisher) Flush(ctx context.Context) (snapshot.Manifest, error) {
	return p.flush(ctx, func(load) bool { return true })
}

// FlushDeleted returns once the folder has nothing of the links that were deleted before the call.
func (p *Publisher) FlushDeleted(ctx context.Context) (snapshot.Manifest, error) {
	return p.flush(ctx, func(l load) bool { return l.deletes })
}

func (p *Publisher) flush(ctx context.Context, ranges func(load) bool) (snapshot.Manifest, error) {
	done := make(chan error, 1)
	select {
	case p.flushes <- flush{ranges, done}:
	case <-ctx.Done():
		return snapshot.Manifest{}, ctx.Err()
	}
	select {
	case err := <-done:
		return p.published.Get(), err
	case <-ctx.Done():
		return snapshot.Manifest{}, ctx.Err()
	}
}
