package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

const (
	outlineExt     = ".idx"
	outlineSumSize = 8
)

// OutlineName returns the name of a link segment's outline: a file with all of it but the
// records, and with which IDs have one.
func (s Segment) OutlineName() string { return strings.TrimSuffix(s.Name, ".seg") + outlineExt }

// Outline returns the outline of a link segment in dir.
func Outline(dir string, origin Origin, segment Segment) ([]byte, error) {
	links, err := OpenLinks(dir, origin, segment)
	if err != nil {
		return nil, err
	}
	outline, err := links.outline()
	return outline, errors.Join(err, links.Close())
}

func (l *Links) outline() (b []byte, err error) {
	defer l.m.guard(debug.SetPanicOnFault(true), &err)
	b = slices.Concat(l.m.file[:headerSize], l.m.file[l.m.header.IndexOffset:])
	for _, filled := range l.occupied {
		b = binary.LittleEndian.AppendUint16(b, filled)
	}
	return binary.LittleEndian.AppendUint64(b, xxhash.Sum64(b)), nil
}

// ColdLinks is a link segment whose records are elsewhere. It has the outline in memory, says
// which bytes of the segment to read, and checks them.
type ColdLinks struct {
	links *Links // without their data
}

// OpenColdLinks reads and checks the outline of a link segment in dir.
func OpenColdLinks(dir string, origin Origin, segment Segment) (*ColdLinks, error) {
	m := &mapping{name: segment.OutlineName()}
	var err error
	if m.file, err = mapFile(filepath.Join(dir, m.name)); err != nil {
		return nil, err
	}
	links := &Links{m: m, castagnoli: castagnoli()}
	if err = m.keep(0); err == nil {
		links.occupied, err = m.parseOutline(origin, segment)
	}
	if err == nil {
		err = links.readTable()
	}
	if err != nil {
		return nil, errors.Join(err, m.close())
	}
	return &ColdLinks{links}, nil
}

func (m *mapping) parseOutline(origin Origin, want Segment) (occupied occupancy, err error) {
	defer m.guard(debug.SetPanicOnFault(true), &err)
	h, end := &m.header, len(m.file)-outlineSumSize
	if *h, err = parseHeader(m.file, kindLinks); err != nil {
		return nil, err
	}
	if end < headerSize || xxhash.Sum64(m.file[:end]) != binary.LittleEndian.Uint64(m.file[end:]) {
		return nil, damaged("the contents do not match their checksum")
	}
	rest, index, sections := m.file[headerSize:end], h.TableOffset-h.IndexOffset, h.Size-h.IndexOffset
	if sections > uint64(len(rest)) {
		return nil, damaged("too short for its sections")
	}
	m.index, m.table, rest = rest[:index], rest[index:sections], rest[sections:]
	if occupied = make(occupancy, m.spans()); len(rest) != occupied.size() {
		return nil, damaged("%d bytes for the slots of %d blocks", len(rest), len(occupied))
	}
	for i := range occupied {
		occupied[i] = binary.LittleEndian.Uint16(rest[2*i:])
	}
	return occupied, h.checkIs(origin, want)
}

// Resident returns the bytes of memory that the segment takes.
func (c *ColdLinks) Resident() int { return c.links.resident() }

// Locate returns where in the segment's file the block with an ID's record is. The size
// is 0 if the ID has no record.
func (c *ColdLinks) Locate(id uint64) (offset int64, size int, err error) {
	m := c.links.m
	block, found := c.links.blockOf(id)
	if !found || !c.links.occupied.has(block, id%blockSize) {
		return 0, 0, nil
	}
	start, end, err := m.bounds(block, m.header.IndexOffset-headerSize)
	if err != nil {
		return 0, 0, fmt.Errorf("%s: %w", m.name, err)
	}
	return int64(headerSize + start), int(end - start), nil
}

// Stored returns the stored form of an ID's record, out of the bytes that Locate has named. Only
// Decode checks it.
func (*ColdLinks) Stored(block []byte, id uint64) ([]byte, error) { return storedIn(block, id) }

// Decode appends to b the record that Stored gave for an ID.
func (c *ColdLinks) Decode(b []byte, id uint64, stored []byte) ([]byte, error) {
	return c.links.appendChecked(b, id, stored)
}

// Close must come after the last Locate and Decode.
func (c *ColdLinks) Close() error { return c.links.Close() }
