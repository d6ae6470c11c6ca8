package state

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"atajo/core/internal/database"
	"atajo/core/internal/index"
	"atajo/internal/clicks"
	"atajo/internal/sys/ctxsync"
	"atajo/snapshot"
)

const (
	// scrubBatch bounds the erased links whose keys are held at once.
	scrubBatch = 10_000
	// readerPatience is how long an export or a digest may keep an erased link in the files.
	readerPatience = 10 * time.Minute
)

// purged is how far a node has come in removing erased links from its files, as counts of
// ErasedLinks. It is kept in the store, since a copy of the store is as clean as its original.
type purged struct {
	Store uint64 `cbor:"1,keyasint,omitzero"`
	// All includes the files outside the store, which holds only for the node that is named.
	All  uint64 `cbor:"2,keyasint,omitzero"`
	Node string `cbor:"3,keyasint,omitzero"`
}

func purgedKey() []byte { return []byte{tableLocal, 'p'} }

func (s *Store) purged() (p purged, err error) {
	err = s.Read(func(r *Reader) error {
		_, err := r.get(purgedKey(), &p)
		return err
	})
	return p, err
}

func (s *Store) editPurged(edit func(*purged)) error {
	return s.write(func(t *txn) error {
		var p purged
		if _, err := t.get(purgedKey(), &p); err != nil {
			return err
		}
		edit(&p)
		return t.put(purgedKey(), p)
	})
}

// Purged returns how many of the ErasedLinks are in none of a node's files.
func (s *Store) Purged(node string) (uint64, error) {
	p, err := s.purged()
	if p.Node != node {
		return 0, err
	}
	return p.All, err
}

// SetPurged notes that a node has removed from its other files what Scrub has removed from the store.
func (s *Store) SetPurged(node string, through uint64) error {
	return s.editPurged(func(p *purged) { p.All, p.Node = min(through, p.Store), node })
}

// Scrub removes from the store's files the old values of the rows of erased links, through a
// number of ErasedLinks. The feed must have been trimmed past them.
func (s *Store) Scrub(ctx context.Context, through uint64) error {
	opened := s.opened.Load()
	done, err := s.purged()
	if err != nil || done.Store >= through {
		return err
	}
	// Until it is migrated, the memory of a request of level 1 has the whole link.
	if _, err := s.head.Wait(ctx, func(h Head) bool { return h.Migration == "" }); err != nil {
		return err
	}
	if err := s.awaitReaders(ctx); err != nil {
		return err
	}
	for after := done.Store; after < through; after += scrubBatch {
		var spans []database.Span
		err := s.Read(func(r *Reader) (err error) {
			spans, err = r.spansOfErased(after+1, min(after+scrubBatch, through))
			return err
		})
		if err == nil {
			err = s.db.Scrub(ctx, spans, &s.writing)
		}
		if err != nil {
			return err
		}
	}
	if err := s.awaitReaders(ctx); err != nil { // one that began meanwhile keeps the tables that were replaced
		return err
	}
	return s.editPurged(func(p *purged) {
		if s.opened.Load() == opened { // or it is another node's store by now
			p.Store = through
		}
	})
}

// awaitReaders returns once those that are open now have closed, for the store keeps whatever they can see.
func (s *Store) awaitReaders(ctx context.Context) error {
	var open []*Reader
	for r := range s.readers.Range {
		open = append(open, r.(*Reader))
	}
	for began := time.Now(); ; {
		open = slices.DeleteFunc(open, func(r *Reader) bool {
			r.evicted.Store(time.Since(began) > readerPatience)
			_, reading := s.readers.Load(r)
			return !reading
		})
		if len(open) == 0 || !ctxsync.Sleep(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// spansOfErased returns every key under which something of some erased links may have been stored.
func (r *Reader) spansOfErased(first, last uint64) ([]database.Span, error) {
	// These rows cannot be found from a link, or no longer.
	swept := database.Under([]byte{tableEntry})
	err := r.scan(database.Table(tableEntry), func(key, _ []byte) error {
		swept.Before = bytes.Clone(key)
		return database.ErrStop
	})
	spans := []database.Span{swept, database.Under([]byte{tableFeed}), database.Under([]byte{tableOutcome}), database.Under([]byte{tableTag})}
	var ids []uint64
	if err == nil {
		ids, err = collect[uint64](r.rows, database.Between(numberKey(tableErased, first), numberKey(tableErased, last+1)), scrubBatch)
	}
	for i := 0; i < len(ids) && err == nil; i++ {
		id := ids[i]
		images, imagesErr := r.imageSpans(id)
		if spans = append(spans, images...); imagesErr != nil {
			return nil, imagesErr
		}
		if err := r.checkRepacked(id); err != nil {
			return nil, err
		}
		spans = append(append(spans, database.Under(packKey(id))), index.Spans(id)...)
		spans = append(spans, convertedSpan(clicks.SubjectOf(id, 0), clicks.SubjectOf(id+1, 0)))
		for _, table := range []byte{tableLink, tableDeleted, tableCase, tableImported} {
			spans = append(spans, database.Under(numberKey(table, id)))
		}
		err = r.scan(database.Between(historyKey(id, 0), historyKey(id+1, 0)), func(key, _ []byte) error {
			spans = append(spans, database.Under(entryKey(lastNumber(key))))
			return nil
		})
	}
	return spans, err
}

// checkRepacked fails while the store has a segment from before a link's latest change, and so a pack from before it.
func (r *Reader) checkRepacked(id uint64) error {
	l, err := r.link(id)
	for name, held := range r.segments {
		if l != nil && held.First == snapshot.RangeStart(id) && held.Through < l.Change {
			return fmt.Errorf("%s is yet to be replaced", name)
		}
	}
	return err
}
