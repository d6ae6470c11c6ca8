package state

import (
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/database"
	"atajo/internal/link"
	"atajo/snapshot"
)

// Reader sees the state at one moment, however long it is used.
type Reader struct {
	rows
	meta
	store *Store
	// evicted is set when the reader has held up the scrubbing of an erased link for too long.
	evicted atomic.Bool
}

// unwanted reports that a long read should give up, with database.ErrUnavailable.
func (r *Reader) unwanted() bool { return r.store.db.Wanted() || r.evicted.Load() }

// Read calls f with a Reader that is valid until f returns. It does not hold up
// writes. f must not call Read.
func (s *Store) Read(f func(*Reader) error) error {
	return s.db.Use(func(db *pebble.DB) (err error) {
		r := &Reader{store: s}
		s.readers.Store(r, nil)
		defer s.readers.Delete(r)
		moment, held := s.moment(db)
		defer func() { err = errors.Join(err, moment.Close()) }()
		r.rows = rows{moment, held}
		if r.meta, err = r.readMeta(); err != nil {
			return err
		}
		return f(r)
	})
}

// Link returns the link at exactly an address, or ErrNotFound.
func (r *Reader) Link(address Address) (*Link, error) { return r.live(&r.meta, address) }

// LinkOrTombstone is Link, but also finds one that was deleted.
func (r *Reader) LinkOrTombstone(address Address) (*Link, error) {
	return r.linkOrTombstone(&r.meta, address)
}

func (r rows) linkOrTombstone(m *meta, address Address) (*Link, error) {
	l, err := r.find(m, address)
	// A deleted link goes by its generated code too, since its alias may have been released.
	if id, isCode := m.CodeKey.ID([]byte(address.Slug)); err == nil && l == nil && isCode && m.Level() >= 2 {
		if l, err = r.link(id); l != nil && (!l.Deleted || l.Target != nil || l.Domain != address.Domain) {
			l = nil
		}
	}
	switch {
	case err == nil && l == nil:
		return nil, ErrNotFound
	case err == nil && l.Target != nil:
		return r.link(*l.Target)
	}
	return l, err
}

// Records returns the records from an ID to the end of its range.
func (r *Reader) Records(first uint64) snapshot.Records {
	return func(visit func(id uint64, record []byte) error) error {
		var record []byte
		return r.eachRow(first, snapshot.RangeEnd(first), func(l *Link) error {
			record = l.published().Append(record[:0])
			return visit(l.ID, record)
		})
	}
}

// Record returns what edges know of an ID, and the number of its latest change. It is nil if there is no such row.
func (r *Reader) Record(id uint64) (record []byte, change uint64, err error) {
	l, err := r.link(id)
	if err != nil || l == nil {
		return nil, 0, err
	}
	return l.published().Append(nil), l.Change, nil
}

// Head returns the head of the reader's moment.
func (r *Reader) Head() (Head, error) { return r.readHead() }

// ByID returns the link or tombstone with an ID, or nil.
func (r *Reader) ByID(id uint64) (*Link, error) { return r.link(id) }

// Rows shows visit every link, tombstone and further alias, in the order of their IDs.
func (r *Reader) Rows(visit func(*Link) error) error { return r.eachRow(0, allIDs, visit) }

func (r *Reader) eachRow(from, before uint64, visit func(*Link) error) error {
	return r.eachLink(from, before, func(l *Link) error {
		if r.unwanted() {
			return database.ErrUnavailable
		}
		return visit(l)
	})
}

// Aliases shows visit every alias that a row has, with that row's ID. The alias is valid only during the call.
func (r *Reader) Aliases(visit func(domain uint32, alias []byte, id uint64) error) error {
	return r.scan(database.Table(tableAlias), func(key, value []byte) error {
		if r.unwanted() {
			return database.ErrUnavailable
		}
		var id uint64
		if err := decode(value, &id); err != nil {
			return err
		}
		domain, alias := parseAliasKey(key)
		return visit(domain, alias, id)
	})
}

// Preamble returns all that an edge needs besides records, as changes at the
// reader's position.
func (r *Reader) Preamble() ([]snapshot.Change, error) {
	head, err := r.readHead()
	if err != nil {
		return nil, err
	}
	now := r.Position.Change
	changes := []snapshot.Change{{Number: now, Kind: link.KindCodeKey, Value: r.CodeKey[:]}}
	if r.Level() > 1 {
		changes = append(changes, r.levelChange())
	}
	for id, domain := range head.Domains {
		value, err := json.Marshal(domain)
		if err != nil {
			return nil, err
		}
		changes = append(changes, snapshot.Change{Number: now, Kind: link.KindDomain, ID: uint64(id), Value: value})
	}
	return changes, nil
}
