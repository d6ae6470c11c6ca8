package state

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/database"
	"atajo/snapshot"
)

// A link's row is written under its own key, and may later be moved into a pack. One under
// its own key is newer than one in a pack.

// allIDs is beyond every ID, and the end of a pack.
const allIDs = math.MaxUint64 - packSize + 1

// link returns the link or tombstone with an ID, or nil.
func (r rows) link(id uint64) (*Link, error) {
	l, err := r.linkAt(linkKey(id))
	if l != nil || err != nil || len(r.segments) == 0 {
		return l, err
	}
	_, err = database.Get(r.from, packKey(id), func(key, pack []byte) error {
		var rows packReader
		if err := rows.begin(r.segments, key, pack); err != nil {
			return err
		}
		for {
			if more, err := rows.step(); !more || rows.id > id {
				return err
			}
			if rows.id == id {
				row, err := rows.value()
				if err == nil {
					l, err = decodeLink(id, row)
				}
				return err
			}
		}
	})
	return l, err
}

func decodeLink(id uint64, row []byte) (*Link, error) {
	l := new(Link)
	if err := decode(row, l); err != nil {
		return nil, fmt.Errorf("the row of ID %d: %w", id, err)
	}
	return l, nil
}

// visitRow is shown a link's row, which is valid only during the call. It may return database.ErrStop.
type visitRow func(id uint64, row []byte) error

// eachLink shows visit the links, tombstones and further aliases from one ID until before another.
func (r rows) eachLink(from, before uint64, visit func(*Link) error) error {
	return r.scanLinks(from, before, func(id uint64, row []byte) error {
		l, err := decodeLink(id, row)
		if err != nil {
			return err
		}
		return visit(l)
	})
}

// scanLinks is eachLink for the rows' bytes.
func (r rows) scanLinks(from, before uint64, visit visitRow) error {
	it, err := r.from.NewIter(nil)
	if err != nil {
		return err
	}
	return errors.Join(r.segments.scanLinks(it, from, before, visit), it.Close())
}

// scanLinks merges the two places of rows, as an iterator sees them.
func (held segments) scanLinks(own *pebble.Iterator, from, before uint64, visit visitRow) error {
	if from >= before {
		return nil
	}
	packs, err := own.Clone(pebble.CloneOptions{IterOptions: database.Between(packKey(from), packKey(before+packSize-1))})
	if err != nil {
		return err
	}
	own.SetBounds(linkKey(from), linkKey(before))
	own.First()
	// catchUp visits the rows under their own keys up to an ID, and reports whether that was one of them.
	catchUp := func(through uint64) (met bool, err error) {
		for ; own.Valid() && lastNumber(own.Key()) <= through; own.Next() {
			met = lastNumber(own.Key()) == through
			if err := visit(lastNumber(own.Key()), own.Value()); err != nil {
				return met, err
			}
		}
		return met, own.Error()
	}
	var rows packReader
	for packs.First(); packs.Valid() && err == nil; packs.Next() {
		err = rows.begin(held, packs.Key(), packs.Value())
		for more, newer := true, false; more && err == nil; {
			if more, err = rows.step(); !more || rows.id < from || rows.id >= before {
				continue
			}
			if newer, err = catchUp(rows.id); newer || err != nil {
				continue
			}
			var row []byte
			if row, err = rows.value(); err == nil {
				err = visit(rows.id, row)
			}
		}
	}
	if err = cmp.Or(err, packs.Close()); err == nil {
		_, err = catchUp(allIDs)
	}
	if errors.Is(err, database.ErrStop) {
		return nil
	}
	return err
}

// Ranges returns the first ID of every range that has a record.
func (r *Reader) Ranges() (firsts []uint64, err error) {
	for _, keyOf := range []func(uint64) []byte{linkKey, packKey} {
		nextRange := func(it *pebble.Iterator) bool { return it.SeekGE(keyOf(snapshot.RangeEnd(lastNumber(it.Key())))) }
		err = errors.Join(err, database.Walk(r.from, database.Between(keyOf(0), keyOf(allIDs)), (*pebble.Iterator).First, nextRange, func(key, _ []byte) error {
			firsts = append(firsts, snapshot.RangeStart(lastNumber(key)))
			return nil
		}))
	}
	slices.Sort(firsts)
	return slices.Compact(firsts), err
}
