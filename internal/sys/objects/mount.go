package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// maxStuck bounds the calls that have been given up and have yet to return. Each holds a thread.
	maxStuck = 512
	// grace is how long a change is waited for after its context has ended, so that on
	// a sound file system none is still under way when its caller has returned.
	grace = time.Second
	// syncBytes keeps each sync of a large object short enough to count as progress.
	syncBytes = 32 << 20
)

// mount makes the calls to a file system that may hang. Nothing can stop such a call, so it is
// left behind, and must share no memory with its caller.
type mount struct {
	root     string
	patience time.Duration
	stuck    atomic.Int32
}

// await waits for a call until it has used up the patience, or for linger after ctx ends.
func await[T any](ctx context.Context, m *mount, linger time.Duration, call func() (T, error)) (none T, err error) {
	if m.stuck.Load() >= maxStuck {
		return none, fmt.Errorf("%s: %w", m.root, ErrSilent)
	}
	var result T
	var settled atomic.Bool // by whichever is first: the call's return, or its caller's
	done := make(chan error, 1)
	go func() {
		var err error
		if result, err = call(); settled.Swap(true) {
			m.stuck.Add(-1)
		}
		done <- err
	}()
	limit := time.NewTimer(m.patience)
	defer limit.Stop()
	for ended, cause := ctx.Done(), ErrSilent; ; {
		select {
		case err := <-done:
			return result, err
		case <-ended:
			ended, cause = nil, ctx.Err()
			limit.Reset(linger)
		case <-limit.C:
			if !settled.Swap(true) {
				m.stuck.Add(1)
				return none, fmt.Errorf("%s: %w", m.root, cause)
			}
		}
	}
}

// look makes a call that changes nothing.
func look[T any](ctx context.Context, m *mount, call func() (T, error)) (none T, err error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	return await(ctx, m, 0, call)
}

func (m *mount) change(ctx context.Context, call func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return m.release(ctx, call)
}

// release is change for a call that must be made even after ctx has ended.
func (m *mount) release(ctx context.Context, call func() error) error {
	_, err := await(ctx, m, grace, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// mountedFile is an open file of a mount. After an error it can only be closed, since a call may still have its buffer.
type mountedFile struct {
	ctx      context.Context
	mount    *mount
	file     *os.File
	buffer   []byte
	unsynced int
	err      error
}

func (f *mountedFile) Read(p []byte) (n int, err error) {
	if f.err != nil {
		return 0, f.err
	}
	f.buffer = slices.Grow(f.buffer[:0], len(p))
	buffer := f.buffer[:len(p)]
	n, f.err = look(f.ctx, f.mount, func() (int, error) { return f.file.Read(buffer) })
	return copy(p, buffer[:n]), f.err
}

func (f *mountedFile) Write(p []byte) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	f.buffer, f.unsynced = append(f.buffer[:0], p...), f.unsynced+len(p)
	buffer, sync := f.buffer, f.unsynced >= syncBytes
	if sync {
		f.unsynced = 0
	}
	f.err = f.mount.change(f.ctx, func() error {
		if _, err := f.file.Write(buffer); err != nil || !sync {
			return err
		}
		return f.file.Sync()
	})
	if f.err != nil {
		return 0, f.err
	}
	return len(p), nil
}

func (f *mountedFile) Close() error { return f.mount.release(f.ctx, f.file.Close) }

// readAt opens a file for one read.
func readAt(path string, size int, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	b := make([]byte, size)
	if _, err = file.ReadAt(b, offset); errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s: %w", path, ErrShort)
	}
	return b, err
}
