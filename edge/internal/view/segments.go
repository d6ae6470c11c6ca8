package view

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"atajo/snapshot"
)

// leastCache is what busy links get even where the indexes alone are over the budget.
const leastCache = 1 << 20

// Segments is the open segments of a manifest. While they fit the budget they are mapped whole.
// Past it only their indexes are in memory, beside a cache of records. A cold one has only its outline.
type Segments struct {
	origin snapshot.Origin
	links  map[uint64]*part // by the first ID of the range
	names  []*snapshot.Names
	parts  map[partKey]*part
	// idsBelow is the end of the last range.
	idsBelow uint64

	cache *cache // nil while all segments are mapped whole
	// serials counts the segments that have been opened, also for views that were given up.
	serials *uint64
	// Indexes is how much of the budget is not left for the cache.
	Indexes int
	// ColdRecords is how many records the edge does not hold.
	ColdRecords uint64
}

type partKey struct {
	name   string
	pinned bool
}

// part is one segment, which views share.
type part struct {
	io.Closer
	links    *snapshot.Links
	disk     *snapshot.DiskLinks // instead of links, past the budget
	cold     *snapshot.ColdLinks // instead of either
	names    *snapshot.Names
	about    snapshot.Segment
	resident int
	serial   uint64
}

// Map opens a manifest's segments in dir, within a budget of bytes unless that is 0. It shares
// those that mapped, which may be nil, has already. Calls that share must not overlap.
func Map(dir string, m snapshot.Manifest, mapped *Segments, budget int) (_ *Segments, err error) {
	s := &Segments{origin: m.Origin, links: map[uint64]*part{}, parts: map[partKey]*part{}}
	mapped = cmp.Or(mapped, &Segments{})
	defer func() {
		if err != nil {
			err = errors.Join(err, s.CloseExcept(mapped))
		}
	}()
	var size uint64
	for _, segment := range slices.Concat(m.Links, m.Names) {
		size += segment.Size
	}
	pinned := budget > 0 && (size > uint64(budget) || m.ColdBelow > 0)
	s.serials = cmp.Or(mapped.serials, new(uint64))
	for i, segment := range slices.Concat(m.Links, m.Names) {
		key, open := partKey{segment.Name, pinned}, openNames
		if i < len(m.Links) {
			if key.name, open = m.LinkFile(segment), openLinks; m.Cold(segment) {
				open, s.ColdRecords = openCold, s.ColdRecords+segment.Count
			}
		}
		p := mapped.parts[key]
		if p == nil {
			if p, err = open(dir, m.Origin, segment, pinned); err != nil {
				return nil, err
			}
			*s.serials++
			p.serial, p.about = *s.serials, segment
		}
		if s.parts[key], s.Indexes = p, s.Indexes+p.resident; p.names == nil {
			s.links[segment.First], s.idsBelow = p, max(s.idsBelow, snapshot.RangeEnd(segment.First))
		} else {
			s.names = append(s.names, p.names)
		}
	}
	if pinned {
		s.cache, err = mapped.cacheFor(max(budget-s.Indexes, leastCache))
	} else if m.ColdBelow > 0 {
		s.cache, err = mapped.cacheFor(coldCache)
	}
	return s, err
}

// key names a record in the cache. Its 28 bits of serial outlast eight years of a new segment
// every second.
func (p *part) key(id uint64) uint64 { return p.serial<<20 | (id - snapshot.RangeStart(id)) }

// cacheFor returns the cache of s if that still suits the room. A new one leaves the indexes
// space to grow, since it begins empty.
func (s *Segments) cacheFor(room int) (*cache, error) {
	if s.cache != nil && len(s.cache.buckets) <= room && len(s.cache.buckets) >= room/4*3 {
		return s.cache, nil
	}
	return newCache(room / 8 * 7)
}

func openLinks(dir string, origin snapshot.Origin, segment snapshot.Segment, pinned bool) (*part, error) {
	if !pinned {
		links, err := snapshot.OpenLinks(dir, origin, segment)
		return &part{Closer: links, links: links}, err
	}
	disk, err := snapshot.OpenDiskLinks(dir, origin, segment)
	if err != nil {
		return nil, err
	}
	return &part{Closer: disk, disk: disk, resident: disk.Resident()}, nil
}

func openCold(dir string, origin snapshot.Origin, segment snapshot.Segment, _ bool) (*part, error) {
	cold, err := snapshot.OpenColdLinks(dir, origin, segment)
	if err != nil {
		return nil, err
	}
	return &part{Closer: cold, cold: cold, resident: cold.Resident()}, nil
}

func openNames(dir string, origin snapshot.Origin, segment snapshot.Segment, pinned bool) (*part, error) {
	names, err := snapshot.OpenNames(dir, origin, segment)
	p := &part{Closer: names, names: names}
	if err != nil || !pinned {
		return p, err
	}
	if p.resident, err = names.Pin(); err != nil {
		return nil, errors.Join(err, names.Close())
	}
	return p, nil
}

// CloseExcept closes what is not shared with others, which may be nil.
func (s *Segments) CloseExcept(others *Segments) (err error) {
	others = cmp.Or(others, &Segments{})
	for key, p := range s.parts {
		if others.parts[key] != p {
			err = errors.Join(err, p.Close())
		}
	}
	if s.cache != nil && s.cache != others.cache {
		err = errors.Join(err, s.cache.Close())
	}
	return err
}
