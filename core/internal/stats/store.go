// Package stats is the embedded store of statistics: a second Pebble database,
// outside Raft, into which each core node adds the same batches.
//
// A batch counts once however often it arrives, and tallies add up in any order, so
// nodes that have the same batches have the same totals. A node keeps recent batches
// to fill the others' gaps. One that is further behind takes a copy of a whole store.
package stats

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/database"
	"atajo/snapshot"
)

// A store has the first version until it takes a batch of quarter hours or is divided. Neither
// happens before every node can read the second.
const (
	firstVersion  = 1
	secondVersion = 2
)

// Config says what a store keeps.
type Config struct {
	// Days is how long it keeps clicks by their time, or 0 for ever. Totals are always kept.
	Days int
	// TotalsOnly makes it add nothing else, for a cluster that has the rest elsewhere. It still finishes the times that it has begun.
	TotalsOnly bool
	// Now is the time by which it deletes and refuses what is old. It is time.Now if nil.
	Now    func() time.Time
	Logger *slog.Logger

	logBytes uint64 // maxLogBytes if 0
}

// Store implements clicks.Source.
type Store struct {
	view // of all links

	cfg Config
	db  *database.DB

	purging sync.Mutex // held across a purge or an adoption, and taken before writing
	writing sync.Mutex // held across each change, and guards head
	head    head
	flushed uint64 // head.Added at the latest flush

	committed atomic.Pointer[head] // lets the head be read during a long change

	marksMu sync.RWMutex // lets marks be read during a long change
	marks   map[uint64]Mark
	batches uint64 // head.Added, under marksMu
}

// head is the store's one row of counters.
type head struct {
	Format   uint64
	Erasures uint64 // how many of the cluster's have been carried out
	Erased   uint64 // count of erased subjects
	Added    uint64 // count of batches ever added
	LogBytes uint64
	// Listed is how many of the erased subjects have been listed for a purge. A release
	// that does not purge writes the row without it.
	Listed uint64
	Filing
}

// Open opens or creates the store in dir.
func Open(dir string, cfg Config) (s *Store, err error) {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	s = &Store{cfg: cfg}
	s.view = view{store: s}
	options := pebble.Options{
		CacheSize: 128 << 20, MemTableSize: 32 << 20, // the memtables are charged to the cache
		Merger: &pebble.Merger{Name: "atajo.tally", Merge: new(mergers).start},
	}
	database.AllowScrub(&options)
	s.db, err = database.Open(dir, options, cfg.Logger, s.load)
	return s, err
}

func (s *Store) load(db *pebble.DB) error {
	h, marks := head{Format: firstVersion}, map[uint64]Mark{}
	_, err := database.Get(db, []byte{tableHead}, func(_, value []byte) error {
		_, err := binary.Decode(slices.Concat(value, make([]byte, binary.Size(h))), binary.BigEndian, &h)
		return err
	})
	if err == nil && h.Format != firstVersion && h.Format != secondVersion {
		err = fmt.Errorf("format %d: %w", h.Format, snapshot.ErrVersion)
	}
	if err != nil {
		return err
	}
	err = database.Scan(db, database.Table(tableMark), func(key, value []byte) error {
		mark, err := parseMark(key, value)
		marks[mark.Spool] = mark
		return err
	})
	s.marksMu.Lock()
	defer s.marksMu.Unlock()
	s.head, s.marks, s.batches = h, marks, h.Added
	s.committed.Store(&h)
	return err
}

// change commits what f writes, with the head as f leaves it. The caller holds writing.
func (s *Store) change(f func(db *pebble.DB, batch *pebble.Batch, h *head) error) error {
	return s.db.Use(func(db *pebble.DB) error {
		batch, h := db.NewBatch(), s.head
		defer batch.Close()
		if err := f(db, batch, &h); err != nil {
			return err
		}
		row, err := binary.Append(nil, binary.BigEndian, h)
		if err = errors.Join(err, batch.Set([]byte{tableHead}, row, nil)); err != nil {
			return err
		}
		if err = batch.Commit(pebble.Sync); err == nil {
			s.head = h
			s.committed.Store(&h)
		}
		return err
	})
}

// locked is change for a caller that does not hold writing.
func (s *Store) locked(f func(db *pebble.DB, batch *pebble.Batch, h *head) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.change(f)
}

// Checkpoint makes a durable copy of the store in dir, mostly of hard links.
func (s *Store) Checkpoint(dir string) error { return s.db.Checkpoint(dir) }

// CheckFile is [database.DB.CheckFile].
func (s *Store) CheckFile(path string) error { return s.db.CheckFile(path) }

// Damage returns what has been found in one of the store's files, or nil.
func (s *Store) Damage() error { return s.db.Damage() }

// Verify reads every row, which checks it against Pebble's checksums.
func (s *Store) Verify() error {
	return s.db.Use(func(db *pebble.DB) error { return database.Scan(db, nil, func(_, _ []byte) error { return nil }) })
}

// Close closes the store once its readers have left.
func (s *Store) Close() error { return s.db.Close() }
