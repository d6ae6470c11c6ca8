package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/fxamacker/cbor/v2"

	"atajo/core/internal/database"
	"atajo/core/internal/index"
	"atajo/internal/link"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/fault"
	"atajo/snapshot"
)

// Each node packs old ranges for itself, so that it stores a destination once and not twice. The store
// then has the range's segment among its own files, as a hard link, and copies of the store include it.
// Packing changes no row as readers see it. It goes in small steps, and after any of them the store is whole.

// segments is those that packs may name. A set never changes.
type segments map[string]*snapshot.Destinations

// rowsPerStep keeps a step from holding up writes for more than a few milliseconds.
const rowsPerStep = 4096

// segmentKey lists a segment as one of the store's files. Its value tells whether its range is packed with it alone.
func segmentKey(name string) []byte { return append([]byte{tableLocal, 's'}, name...) }

// listedSegments returns the value of each segmentKey.
func (r rows) listedSegments() (done map[string]bool, err error) {
	done = map[string]bool{}
	return done, r.scan(database.Prefixed(segmentKey("")), func(key, value []byte) error {
		var d bool
		err := decode(value, &d)
		done[string(key[len(segmentKey("")):])] = d
		return err
	})
}

// loadSegments maps the listed segments that are not yet, and removes any other.
func (s *Store) loadSegments(db *pebble.DB, mapped segments) error {
	listed, err := rows{from: db}.listedSegments()
	if err != nil {
		return err
	}
	held := segments{}
	for name := range listed {
		if held[name] = mapped[name]; held[name] == nil {
			held[name], err = snapshot.OpenDestinations(s.dir, name)
		}
		if errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%s is %w: %w", s.dir, database.ErrDamaged, err)
		} else if err != nil { // Raft's snapshot has the same file, and so is no remedy
			return fmt.Errorf("%s: %w; copy an edge's file of that name over it, or restore a backup", s.dir, err)
		}
	}
	s.segments.Store(&held)
	return disk.Prune(s.dir, func(name string) bool { return filepath.Ext(name) != ".seg" || held[name] != nil })
}

// moment returns the store as it is now, with every segment that it names.
func (s *Store) moment(db *pebble.DB) (*pebble.Snapshot, segments) {
	for {
		held, moment := s.segments.Load(), db.NewSnapshot()
		if held == s.segments.Load() {
			return moment, *held
		}
		_ = moment.Close() // it never fails
	}
}

// Packed returns, by first ID, the ranges whose packing has begun, each with the segment that it is packed
// with. That is the zero Segment until the packing has ended.
func (r *Reader) Packed() (map[uint64]snapshot.Segment, error) {
	ranges := map[uint64]snapshot.Segment{}
	listed, err := r.listedSegments()
	for name, done := range listed {
		segment := r.segments[name].Segment
		if _, another := ranges[segment.First]; done && !another {
			ranges[segment.First] = segment
		} else {
			ranges[segment.First] = snapshot.Segment{}
		}
	}
	return ranges, err
}

// Share puts into dir a segment that a range is packed with, as one of the reader's origin.
func (r *Reader) Share(dir string, packed snapshot.Segment) (snapshot.Segment, error) {
	return snapshot.ShareLinks(r.store.dir, dir, r.Origin, packed)
}

// ChangesAfter shows visit the records that are newer than the segment which their range is packed with,
// until it returns false. It reads no pack.
func (r *Reader) ChangesAfter(packed snapshot.Segment, visit func(snapshot.Change) bool) error {
	return r.scan(database.Between(linkKey(packed.First), linkKey(snapshot.RangeEnd(packed.First))), func(key, row []byte) error {
		l, err := decodeLink(lastNumber(key), row)
		if err == nil && l.Change > packed.Through && !visit(snapshot.Change{Number: l.Change, Kind: link.KindRecord, ID: l.ID, Value: l.published().Append(nil)}) {
			return database.ErrStop
		}
		return err
	})
}

// Pack packs a range with its segment in dir, in place of any earlier one. Only one call may
// run at a time, and only at level 2, since a copy of the store may go to any node.
func (s *Store) Pack(ctx context.Context, dir string, segment snapshot.Segment) error {
	opened := s.opened.Load()
	step := func(f func(*txn) error) error {
		fault.Step("pack " + segment.Name)
		return s.write(func(t *txn) error {
			if s.opened.Load() != opened {
				return database.ErrUnavailable
			}
			if err := cmp.Or(ctx.Err(), t.head.Require(2)); err != nil {
				return err
			}
			return f(t)
		})
	}
	if err := s.addSegment(dir, segment.Name); err != nil {
		return err
	}
	err := step(func(t *txn) error { return t.put(segmentKey(segment.Name), false) })
	end := snapshot.RangeEnd(segment.First)
	inSteps := func(pack func(t *txn, from uint64) (next uint64, err error)) {
		for from := segment.First; from < end && err == nil; {
			err = step(func(t *txn) (err error) {
				from, err = pack(t, from)
				return err
			})
		}
	}
	inSteps(func(t *txn, from uint64) (uint64, error) { return t.packRows(segment.Name, from, end) })
	inSteps(func(t *txn, from uint64) (uint64, error) { return index.Pack(t.batch, from, end) })
	if err == nil {
		err = step(func(t *txn) error { return t.listOnly(segment) })
	}
	if err = errors.Join(err, s.dropUnlisted()); err != nil {
		return err
	}
	// This frees the pages that were replaced. Besides, Pebble leaves files that overlap few others in level 0 until
	// there are 500, and from then on would compact the busiest keys at every flush.
	return s.db.Compact(ctx, index.Between(segment.First, end), database.Span{From: packKey(segment.First), Before: packKey(end)})
}

func (s *Store) dropUnlisted() error {
	s.files.Lock()
	defer s.files.Unlock()
	return s.db.Use(func(db *pebble.DB) error { return s.loadSegments(db, *s.segments.Load()) })
}

// addSegment makes a segment one of the store's files, before any row names it.
func (s *Store) addSegment(dir, name string) error {
	s.files.Lock()
	defer s.files.Unlock()
	return s.db.Use(func(*pebble.DB) (err error) {
		held := maps.Clone(*s.segments.Load())
		if held[name] != nil {
			return nil
		}
		path := filepath.Join(s.dir, name)
		if err := cmp.Or(os.RemoveAll(path), disk.Link(filepath.Join(dir, name), path), disk.Sync(s.dir)); err != nil {
			return err
		}
		if held[name], err = snapshot.OpenDestinations(s.dir, name); err == nil {
			s.segments.Store(&held)
		}
		return err
	})
}

// packRows packs some rows from an ID on, and returns the ID to go on from. Those that are newer than
// the segment stay under their own keys too, where ChangesAfter finds them.
func (t *txn) packRows(segment string, from, end uint64) (next uint64, err error) {
	w, next := packWriter{segment: t.segments[segment]}, end
	var count int
	var last uint64
	newer := map[uint64][]byte{}
	finish := func() error {
		if count == 0 {
			return nil
		}
		return t.batch.Set(packKey(last), w.pack, nil)
	}
	err = t.scanLinks(from, end, func(id uint64, row []byte) error {
		if count == 0 || id/packSize != last/packSize {
			if count >= int(fault.Shrink[int64](rowsPerStep, packSize)) {
				next = id - id%packSize
				return database.ErrStop
			}
			if err := finish(); err != nil {
				return err
			}
			w.begin(segment)
		}
		count, last = count+1, id
		change, err := changeOf(row)
		if change > w.segment.Through {
			newer[id] = slices.Clone(row)
		}
		return cmp.Or(err, w.add(id, row))
	})
	err = cmp.Or(err, finish(), t.batch.DeleteRange(linkKey(from), linkKey(next), nil))
	for id, row := range newer {
		err = cmp.Or(err, t.batch.Set(linkKey(id), row, nil))
	}
	return next, err
}

// changeOf returns the Change of a link's row, without decoding the rest.
func changeOf(row []byte) (uint64, error) {
	var l struct {
		Change uint64 `cbor:"7,keyasint"`
	}
	err := cbor.Unmarshal(row, &l)
	return l.Change, err
}

// listOnly lets go of the earlier segments of a range. Their files go next, so it must be durable.
func (t *txn) listOnly(segment snapshot.Segment) (err error) {
	for name, other := range t.segments {
		if other.First == segment.First {
			err = cmp.Or(err, t.batch.Delete(segmentKey(name), nil))
		}
	}
	t.sync = true
	return cmp.Or(err, t.put(segmentKey(segment.Name), true))
}
