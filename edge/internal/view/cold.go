package view

import (
	"errors"
	"sync"

	"atajo/internal/link"
	"atajo/internal/wire"
	"atajo/snapshot"
)

const (
	// coldCache is for busy cold links, on an edge with no budget of memory.
	coldCache = 128 << 20
	// longCache is for those that are too long for a bucket. Unlike links on disk, they have no kernel to cache them.
	longCache = 16 << 20
)

var (
	// ErrCold reports a record that the edge does not hold. After [Lookup.Fetch], the same lookup gets further.
	ErrCold = errors.New("the link is not on this edge")
	// ErrLost reports cold links of an epoch that the core has left, and whose objects are gone.
	ErrLost = errors.New("neither the link store nor the core has the link as the edge knew it")
)

// ColdQuery says where a cold record is.
type ColdQuery struct {
	wire.RecordQuery
	Segment string
	// Offset and Size are of its block.
	Offset int64
	Size   int
	// Damaged says that the link store's copy of that block has failed its check.
	Damaged bool
}

// ColdAnswer is the block from the link store, which has yet to be checked, or else the record from the core.
// Lookups may share it.
type ColdAnswer struct{ Block, Record []byte }

// ColdReader waits for the network.
type ColdReader func(ColdQuery) (ColdAnswer, error)

// coldRead is the latest that a lookup has wanted, and the answer until that is in the cache.
type coldRead struct {
	query  ColdQuery
	answer *ColdAnswer
}

// Fetch reads what the latest ErrCold was about. It needs no view, and the caller should hold none:
// a swap would wait for the network, and the feed for the swap. The lookup that follows also sees a
// takedown that has come meanwhile.
func (l *Lookup) Fetch(read ColdReader) error {
	answer, err := read(l.wanted.query)
	if err == nil {
		l.wanted.answer = &answer
	}
	return err
}

// The first byte of a cold record in the cache tells its form.
const (
	formStored = iota
	formPlain
)

func (l *Lookup) readCold(v *View, segment *part, id uint64) ([]byte, error) {
	if segment == l.borrowedFor {
		return l.borrowed.Append(l.record[:0], id)
	}
	for {
		record, err := l.tryCold(v, segment, id)
		if l.Patient == nil || !errors.Is(err, ErrCold) {
			return record, err
		}
		if err := l.Fetch(l.Patient); err != nil {
			return record, err
		}
	}
}

func (l *Lookup) tryCold(v *View, segment *part, id uint64) (record []byte, err error) {
	busy, key := v.segments.cache, segment.key(id)
	var cached bool
	if l.stored, cached = busy.get(l.stored, key); cached {
		return l.decodeCold(segment.cold, id)
	}
	offset, size, err := segment.cold.Locate(id)
	if size == 0 {
		return l.record[:0], err
	}
	if l.stored, cached = busy.long.get(l.stored, key); cached {
		return l.decodeCold(segment.cold, id)
	}
	if l.InMemory {
		return l.record[:0], ErrCold
	}
	query := ColdQuery{Segment: segment.about.Name, Offset: offset, Size: size}
	if last := l.wanted; last != nil && last.answer != nil && last.query.ID == id && last.query.Segment == query.Segment {
		l.wanted = nil
		if record, err = l.check(segment.cold, id, *last.answer); err == nil {
			busy.put(key, l.stored)
			busy.long.put(key, l.stored)
		}
		if err == nil || last.answer.Block == nil {
			return record, err
		}
		query.Damaged = true
	}
	query.RecordQuery = wire.RecordQuery{ID: id, At: wire.Point{Origin: v.Origin(), Position: v.Overlay.Position()}, Through: segment.about.Through}
	l.wanted = &coldRead{query: query}
	return l.record[:0], ErrCold
}

// check returns the record of an answer, and leaves in l.stored its form for the cache.
func (l *Lookup) check(segment *snapshot.ColdLinks, id uint64, answer ColdAnswer) (record []byte, err error) {
	form, value := byte(formPlain), answer.Record
	if answer.Block == nil {
		_, err = link.ParseRecord(value)
	} else {
		form = formStored
		value, err = segment.Stored(answer.Block, id)
	}
	if err != nil {
		return l.record[:0], err
	}
	l.stored = append(append(l.stored[:0], form), value...)
	return l.decodeCold(segment, id)
}

func (l *Lookup) decodeCold(segment *snapshot.ColdLinks, id uint64) ([]byte, error) {
	if l.stored[0] == formPlain {
		return append(l.record[:0], l.stored[1:]...), nil
	}
	return segment.Decode(l.record[:0], id, l.stored[1:])
}

// longRecords keeps values that are over maxCached, in two halves. When the newer is full, it
// replaces the older, so what has not been asked for since the last time is dropped.
type longRecords struct {
	mu           sync.Mutex
	newer, older map[uint64]string
	size         int // of newer
}

func (c *longRecords) get(b []byte, key uint64) (value []byte, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	text, found := c.newer[key]
	if !found {
		if text, found = c.older[key]; found {
			c.add(key, text)
		}
	}
	return append(b[:0], text...), found
}

func (c *longRecords) put(key uint64, value []byte) {
	if len(value) > maxCached {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.add(key, string(value))
	}
}

func (c *longRecords) add(key uint64, text string) {
	if c.size += len(text); c.newer == nil || c.size > longCache/2 {
		c.newer, c.older, c.size = map[uint64]string{}, c.newer, len(text)
	}
	c.newer[key] = text
}
