package database

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// Span is the keys from one until before another.
type Span struct{ From, Before []byte }

// Under returns the span of the keys that begin with a prefix, whose first byte is below 255.
func Under(prefix []byte) Span {
	before := bytes.Clone(prefix)
	for before[len(before)-1] == 0xff {
		before = before[:len(before)-1]
	}
	before[len(before)-1]++
	return Span{prefix, before}
}

// AllowScrub sets the options without which old values would outlive a Scrub.
func AllowScrub(options *pebble.Options) {
	options.Cleaner = deleter{}
	options.MaxManifestFileSize = 1 // Pebble then begins a new one when its edits outnumber its files
}

// deleter deletes old files, but passes for Pebble's archiver, which is the one way to keep
// write-ahead logs from being used again with their old contents. The shallower Clean is its own.
type deleter struct {
	pebble.DeleteCleaner
	archiver
}

type archiver struct{ pebble.ArchiveCleaner }

// Scrub removes from the files every overwritten or deleted value within some spans. No
// snapshot from before those writes may be open. writers keeps others from writing.
func (d *DB) Scrub(ctx context.Context, spans []Span, writers sync.Locker) error {
	slices.SortFunc(spans, func(a, b Span) int { return bytes.Compare(a.From, b.From) })
	spans = slices.CompactFunc(spans, func(a, b Span) bool { return bytes.Equal(a.From, b.From) && bytes.Equal(a.Before, b.Before) })
	// The first pass brings each key's versions together. The second is for the files that still have
	// several, because a snapshot was open when they met, or that have a deleted key.
	if err := d.Compact(ctx, spans...); err != nil {
		return err
	}
	if err := d.touchTables(spans, writers); err != nil {
		return err
	}
	if err := d.Compact(ctx, spans...); err != nil {
		return err
	}
	return d.replaceManifest(ctx)
}

// Compact brings the versions of each key in some spans together, below level 0.
func (d *DB) Compact(ctx context.Context, spans ...Span) error {
	err := d.Use(func(db *pebble.DB) error {
		flushed, err := db.AsyncFlush()
		if err == nil {
			select {
			case <-flushed:
			case <-ctx.Done(): // Pebble never gives up a flush, even on a full disk
			}
		}
		return cmp.Or(err, ctx.Err())
	})
	for _, span := range spans {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			break
		}
		err = d.Use(func(db *pebble.DB) error { return db.Compact(ctx, span.From, span.Before, false) })
	}
	return err
}

// touchTables writes a key of each unclean table again as it is. Pebble rewrites a table of
// the last level only when something above overlaps it.
func (d *DB) touchTables(spans []Span, writers sync.Locker) error {
	var levels [][]pebble.SSTableInfo
	err := d.Use(func(db *pebble.DB) (err error) {
		levels, err = db.SSTables(pebble.WithProperties())
		return err
	})
	for _, table := range slices.Concat(levels...) {
		if err != nil || table.Properties.SnapshotPinnedKeys+table.Properties.NumDeletions == 0 {
			continue
		}
		i := slices.IndexFunc(spans, func(s Span) bool {
			return bytes.Compare(s.From, table.Largest.UserKey) <= 0 && bytes.Compare(table.Smallest.UserKey, s.Before) < 0
		})
		if i >= 0 {
			err = d.touch(slices.MaxFunc([][]byte{spans[i].From, table.Smallest.UserKey}, bytes.Compare), writers)
		}
	}
	return err
}

// touch takes writers before the database, as they do, or a Replace or Close between the two would never end.
func (d *DB) touch(key []byte, writers sync.Locker) error {
	writers.Lock()
	defer writers.Unlock()
	return d.Use(func(db *pebble.DB) error {
		found, err := Get(db, key, func(_, value []byte) error { return db.Set(key, value, pebble.NoSync) })
		if found || err != nil {
			return err
		}
		return db.Delete(key, pebble.NoSync)
	})
}

// replaceManifest flushes until Pebble has dropped its present manifests, which name the first
// and last key of every table that it has had.
func (d *DB) replaceManifest(ctx context.Context) error {
	manifests := func() ([]string, error) {
		names, err := d.options.FS.List(d.dir)
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, manifestPrefix) }), err
	}
	old, err := manifests()
	for left := old; err == nil && slices.ContainsFunc(left, func(name string) bool { return slices.Contains(old, name) }); {
		err = d.Use(func(db *pebble.DB) error { return cmp.Or(ctx.Err(), db.Delete([]byte{0}, pebble.NoSync), db.Flush()) })
		if err == nil {
			left, err = manifests()
		}
	}
	return err
}
