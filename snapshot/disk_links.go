package snapshot

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
)

// DiskLinks is a link segment for more links than fit in memory. A mapped page may have left
// memory, and whoever touches it then waits for the disk with no way to tell beforehand. This
// has its index where the kernel cannot drop it, and reads a record only when asked to.
type DiskLinks struct {
	links *Links // without their data
	file  *os.File
}

// OpenDiskLinks is [OpenLinks] for such a segment.
func OpenDiskLinks(dir string, origin Origin, segment Segment) (*DiskLinks, error) {
	links, err := OpenLinks(dir, origin, segment)
	if err != nil {
		return nil, err
	}
	d := &DiskLinks{links: links}
	if d.file, err = os.Open(links.m.path); err != nil {
		return nil, errors.Join(err, links.Close())
	}
	if err = links.m.pin(links.m.header.IndexOffset); err == nil {
		err = links.readTable()
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Resident returns the bytes of memory that the segment takes.
func (d *DiskLinks) Resident() int { return d.links.resident() }

func (l *Links) resident() int { return len(l.m.file) + l.occupied.size() }

// Read returns in b the stored form of an ID's record, which is empty if the segment has
// none. It waits for the disk. Only Decode checks the bytes.
func (d *DiskLinks) Read(b []byte, id uint64) (stored []byte, err error) {
	m := d.links.m
	defer m.guard(debug.SetPanicOnFault(true), &err)
	block, found := d.links.blockOf(id)
	if !found {
		return b[:0], nil
	}
	start, end, err := m.bounds(block, m.header.IndexOffset-headerSize)
	if err != nil {
		return b[:0], err
	}
	b = slices.Grow(b[:0], int(end-start))[:end-start]
	if _, err := d.file.ReadAt(b, int64(headerSize+start)); err != nil {
		return b[:0], damaged("cut off or unreadable while in use: %v", err)
	}
	stored, err = storedIn(b, id)
	return append(b[:0], stored...), err
}

// Decode appends to b the record that Read gave for an ID.
func (d *DiskLinks) Decode(b []byte, id uint64, stored []byte) (out []byte, err error) {
	defer d.links.m.guard(debug.SetPanicOnFault(true), &err)
	return d.links.appendChecked(b, id, stored)
}

// Close must come after the last Read and Decode.
func (d *DiskLinks) Close() error { return errors.Join(d.file.Close(), d.links.Close()) }

// Pin copies the segment to where the kernel cannot drop it, and returns how much memory that
// takes. It must come before any lookup. After an error the segment must be closed.
func (n *Names) Pin() (size int, err error) {
	err = n.m.pin(headerSize)
	return len(n.m.file), err
}

// pin is keep for a segment, from the start of its data or of its index.
func (m *mapping) pin(from uint64) error {
	if err := m.keep(from); err != nil {
		return err
	}
	h, kept := &m.header, m.file
	m.index, m.table, m.data = kept[h.IndexOffset-from:h.TableOffset-from], kept[h.TableOffset-from:h.Size-from], nil
	if from == headerSize {
		m.data = kept[:h.IndexOffset-from]
	}
	return nil
}

// keep replaces the mapping of the file, from an offset on, by a copy.
func (m *mapping) keep(from uint64) (err error) {
	defer m.guard(debug.SetPanicOnFault(true), &err)
	kept, err := syscall.Mmap(-1, 0, max(len(m.file)-int(from), 1), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return fmt.Errorf("take memory: %w", err)
	}
	file := m.file
	m.file = kept
	defer func() { _ = syscall.Munmap(file) }()
	copy(kept, file[from:])
	return nil
}
