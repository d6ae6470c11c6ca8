// Package database keeps a Pebble database that can be copied whole, and replaced by
// a copy, while it is in use.
package database

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"atajo/internal/sys/disk"
	"atajo/internal/sys/fault"
)

// ErrUnavailable reports a use of a database that is closed or being replaced.
var ErrUnavailable = errors.New("the store is closed or being replaced")

// DB is safe for concurrent use.
type DB struct {
	dir     string
	options pebble.Options
	log     *logger
	opened  func(*pebble.DB) error

	// mu is held for writing only to replace or close db.
	mu      sync.RWMutex
	db      *pebble.DB
	closing atomic.Bool

	damage atomic.Pointer[FileError]
}

// Open opens or creates the database in dir. It calls opened before any other use,
// and again after each Replace.
func Open(dir string, options pebble.Options, log *slog.Logger, opened func(*pebble.DB) error) (*DB, error) {
	d := &DB{dir: dir, options: options, log: &logger{log: log}, opened: opened}
	d.options.Logger, d.options.FormatMajorVersion = d.log, pebble.FormatTableFormatV6
	d.options.FS = measuringFS{cmp.Or(options.FS, vfs.Default)}
	d.options.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // the other levels inherit it
	d.options.Levels[6].FilterPolicy = pebble.NoFilterPolicy  // Pebble would not read it
	if err := errors.Join(os.RemoveAll(d.Incoming()), os.RemoveAll(d.outgoing())); err != nil {
		return nil, err
	}
	return d, d.open()
}

func (d *DB) open() error {
	if err := checkManifest(d.options.FS, d.dir); err != nil {
		return err
	}
	db, err := pebble.Open(d.dir, &d.options)
	if pebble.IsCorruptionError(err) || errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is %w: %w", d.dir, ErrDamaged, err)
	}
	if err != nil {
		return fmt.Errorf("open the store in %s: %w", d.dir, err)
	}
	if err := d.opened(db); err != nil {
		return errors.Join(fmt.Errorf("read the store in %s: %w", d.dir, err), db.Close())
	}
	d.db = db
	d.damage.Store(nil)
	return nil
}

// Use calls f, which must not call Use, with the database.
func (d *DB) Use(f func(*pebble.DB) error) error {
	d.mu.RLock()
	return d.use(f)
}

// TryUse is Use, but does not wait for Replace.
func (d *DB) TryUse(f func(*pebble.DB) error) error {
	if !d.mu.TryRLock() {
		return ErrUnavailable
	}
	return d.use(f)
}

func (d *DB) use(f func(*pebble.DB) error) error {
	defer d.mu.RUnlock()
	if d.db == nil {
		return ErrUnavailable
	}
	defer d.log.exitOnDiskPanic()
	return d.Note(f(d.db))
}

// Wanted reports that Replace or Close is waiting, so a long use should give up.
func (d *DB) Wanted() bool { return d.closing.Load() }

// Checkpoint makes a durable copy in dir, mostly of hard links.
func (d *DB) Checkpoint(dir string) error {
	return d.Use(func(db *pebble.DB) error { return db.Checkpoint(dir, pebble.WithFlushedWAL()) })
}

// Incoming is the folder in which to make the copy that Replace takes.
func (d *DB) Incoming() string { return d.dir + ".incoming" }

func (d *DB) outgoing() string { return d.dir + ".outgoing" }

// Replace puts the Incoming copy in place. A crash leaves the old database, the new
// one or none.
func (d *DB) Replace() error {
	if err := checkManifest(d.options.FS, d.Incoming()); err != nil {
		return err
	}
	defer d.exclude()()
	if err := d.close(); err != nil {
		return err
	}
	if err := disk.Rename(d.dir, d.outgoing()); err != nil {
		return err
	}
	if err := disk.Rename(d.Incoming(), d.dir); err != nil {
		return err
	}
	err := d.open()
	fault.Step("remove " + d.outgoing())
	return errors.Join(err, os.RemoveAll(d.outgoing()))
}

// Close closes the database once its users have left.
func (d *DB) Close() error {
	defer d.exclude()()
	return d.close()
}

func (d *DB) close() error {
	db := d.db
	if d.db = nil; db == nil {
		return nil
	}
	return db.Close()
}

func (d *DB) exclude() (release func()) {
	d.closing.Store(true)
	d.mu.Lock()
	return func() {
		d.closing.Store(false)
		d.mu.Unlock()
	}
}
