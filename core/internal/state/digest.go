package state

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/database"
	"atajo/internal/sys/ctxsync"
)

// Digest sums up the whole state as it was at a command. Nodes that agree have equal sums for a number.
type Digest struct {
	Epoch, Number, Sum uint64
}

// digestRest is how many times longer than a digest has taken a node is left without one, also if a scrub has ended it.
const digestRest = 50

// keptDigests lets a node be compared with one that is still busy with the next.
const keptDigests = 2

type digests struct {
	busy   sync.Mutex
	rested time.Time // guarded by busy
	latest ctxsync.Value[[]Digest]
}

// Digests returns those that this node has made since it started, the latest first.
func (s *Store) Digests() []Digest { return s.digests.latest.Get() }

// ReadyForDigest reports whether this node is neither making one nor resting after one.
func (s *Store) ReadyForDigest() bool {
	if !s.digests.busy.TryLock() {
		return false
	}
	defer s.digests.busy.Unlock()
	return !time.Now().Before(s.digests.rested)
}

// beginDigest sums up what a transaction sees now, beside later writes. The batch that Apply
// goes on with cannot be shared, so the reader gets a copy. A node that is busy leaves one out.
func (s *Store) beginDigest(t *txn) {
	if !s.digests.busy.TryLock() {
		return
	}
	m, held, began := t.head.meta, t.segments, time.Now()
	opened := make(chan struct{})
	go func() {
		defer s.digests.busy.Unlock()
		defer func() { s.digests.rested = time.Now().Add(digestRest * time.Since(began)) }()
		open := sync.OnceFunc(func() { close(opened) })
		defer open()
		// A store that cannot be read has no digest, and Apply or a reader reports why.
		_ = s.db.TryUse(func(db *pebble.DB) error {
			r := &Reader{rows: rows{segments: held}, meta: m, store: s} // so that a scrub knows of the old files that it keeps
			s.readers.Store(r, nil)
			defer s.readers.Delete(r)
			moment := db.NewIndexedBatch()
			defer moment.Close()
			if err := moment.Apply(t.batch, nil); err != nil {
				return err
			}
			it, err := moment.NewIter(nil)
			if open(); err != nil {
				return err
			}
			defer it.Close()
			sum, err := r.sum(it)
			if err == nil {
				all := slices.Insert(slices.Clone(s.Digests()), 0, Digest{m.Origin.Epoch, m.Digests, sum})
				s.digests.latest.Set(all[:min(len(all), keptDigests)])
			}
			return err
		})
	}()
	<-opened
}

// sum leaves out what equal states need not share: the feed, which each node trims for itself and
// whose checksum is in the meta row; the index, whose layout depends on where batches end; and the local rows.
func (r *Reader) sum(it *pebble.Iterator) (uint64, error) {
	m := r.meta
	m.Applied = 0
	row, err := encode(m)
	if err != nil {
		return 0, err
	}
	sum := xxhash.New()
	_, _ = sum.Write(row) // it never fails
	add := func(key, value []byte) error {
		if r.unwanted() {
			return database.ErrUnavailable
		}
		row = append(binary.AppendUvarint(binary.AppendUvarint(row[:0], uint64(len(key))), uint64(len(value))), key...)
		_, _ = sum.Write(row)
		_, _ = sum.Write(value)
		return nil
	}
	tables := func(from, before byte) error {
		it.SetBounds([]byte{from}, []byte{before})
		return database.Follow(it, (*pebble.Iterator).First, (*pebble.Iterator).Next, add)
	}
	err = cmp.Or(
		tables(0, tableFeed), tables(tableFeed+1, tableLink),
		r.segments.scanLinks(it, 0, allIDs, func(id uint64, value []byte) error { return add(linkKey(id), value) }),
		tables(tableMeta+1, 'w'), tables('w'+1, tableLocal),
	)
	return sum.Sum64(), err
}
