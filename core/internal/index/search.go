package index

import (
	"context"
	"errors"
	"math"

	"github.com/cockroachdb/pebble/v2"
)

// A search works in passes, each over as many links as its queue holds. The first
// is small because most callers want one page. The largest bounds the memory.
const (
	firstCapacity = 1 << 11
	maxCapacity   = 1 << 18
)

// Search shows visit the candidates for a query that come after a cursor, newest
// first by time and then ID, until visit wants no more or fails. It sees the
// index at one moment.
//
// Every link that matches is a candidate. So are a few that do not, which the
// caller must reject: the index keeps only the start of a long word, pairs of
// characters from text without spaces, and a hash of a term.
func Search(ctx context.Context, reader pebble.Reader, q Query, from Cursor, visit func(Cursor) (more bool, err error)) error {
	s := search{filter: newFilter(q), visit: visit, queue: queue{start: from, capacity: firstCapacity}}
	return s.run(ctx, reader)
}

type search struct {
	filter filter
	visit  func(Cursor) (more bool, err error)
	queue  queue

	// Partitions are opened in the middle of a scan of the spans, so each needs an
	// iterator of its own.
	spans, rows *pebble.Iterator
	slotTimes   []slotTime
	pages       packer
}

func (s *search) run(ctx context.Context, reader pebble.Reader) (err error) {
	if s.rows, err = reader.NewIter(nil); err != nil {
		return err
	}
	defer closeInto(&err, s.rows)
	if s.spans, err = s.rows.Clone(pebble.CloneOptions{}); err != nil {
		return err
	}
	defer closeInto(&err, s.spans)
	if s.queue.start == (Cursor{}) {
		s.queue.start = Cursor{math.MaxInt64, math.MaxUint64}
	}
	for {
		if err := s.queuePartitions(ctx); err != nil {
			return err
		}
		if err := s.queueInbox(); err != nil {
			return err
		}
		if more, err := s.drain(ctx); err != nil || !more || !s.queue.cut {
			return err
		}
		s.queue = queue{start: s.queue.end, capacity: min(8*s.queue.capacity, maxCapacity), heap: s.queue.heap}
	}
}

// queuePartitions queues the partitions that lie wholly after the start, and opens
// those that lie across it.
func (s *search) queuePartitions(ctx context.Context) error {
	return scan(s.spans, numberKey(tableSpan), numberKey(tableSpan+1), func(key, row []byte) error {
		partition, keyErr := lastNumber(key)
		times, err := parseSpan(row)
		if err := errors.Join(keyErr, err, ctx.Err()); err != nil {
			return err
		}
		top, bottom := Cursor{times.newest, (partition+1)*partitionSize - 1}, Cursor{times.oldest, partition * partitionSize}
		if top.after(s.queue.start) {
			s.queue.push(item{top, true})
		} else if bottom.after(s.queue.start) {
			return s.open(ctx, partition)
		}
		return nil
	})
}

func (s *search) queueInbox() error {
	var in inbox
	err := scanKey(s.rows, headKey(), func(row []byte) (err error) {
		in, err = parseInbox(row)
		return err
	})
	if err != nil {
		return err
	}
	return in.scan(s.rows, func(group uint64, row []byte) error {
		return parseDocuments(group, row, func(c document) {
			if s.queue.wants(c.Cursor) && s.filter.admits(&c) {
				s.queue.push(item{Cursor: c.Cursor})
			}
		})
	})
}

// drain empties the queue, unless the visitor wants no more.
func (s *search) drain(ctx context.Context) (more bool, err error) {
	for more, err = true, ctx.Err(); more && err == nil && len(s.queue.heap) > 0; {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if next := s.queue.pop(); next.partition {
			err = s.open(ctx, next.ID/partitionSize)
		} else {
			more, err = s.visit(next.Cursor)
		}
	}
	return more, err
}

// open queues a partition's candidates. It begins at the high IDs, which are usually
// the newest, so that a full queue can turn the others away.
func (s *search) open(ctx context.Context, partition uint64) error {
	var slots slotSet
	if err := s.filter.match(ctx, s.rows, &s.pages, partition, &slots); err != nil {
		return err
	}
	for chunk := partitionSize/chunkSize - 1; chunk >= 0; chunk-- {
		if !slots.touches(chunk) {
			continue
		}
		s.slotTimes = s.slotTimes[:0]
		err := scanKey(s.rows, timesKey(partition, chunk), func(row []byte) (err error) {
			s.slotTimes, err = parseTimes(s.slotTimes, chunk, row)
			return err
		})
		if err != nil {
			return err
		}
		for _, stamp := range s.slotTimes {
			if slots.has(stamp.slot) {
				s.queue.push(item{Cursor: Cursor{stamp.time, partition*partitionSize + uint64(stamp.slot)}})
			}
		}
	}
	return nil
}
