package snapshot

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
)

// A mapped page may have left memory, and whoever touches it then waits for the disk with
// no way to tell beforehand. A segment that is held has its index in memory that the kernel
// cannot drop, and reads the rest only when asked to.

// hold replaces the mapping of the file, from an offset on, by a copy.
func (m *mapping) hold(from uint64) (err error) {
	defer m.guard(debug.SetPanicOnFault(true), &err)
	kept, err := syscall.Mmap(-1, 0, max(len(m.file)-int(from), 1), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return fmt.Errorf("take memory: %w", err)
	}
	file := m.file
	m.file = kept
	defer func() { _ = syscall.Munmap(file) }()
	copy(kept, file[from:])
	h := &m.header
	m.index, m.table, m.data = kept[h.IndexOffset-from:h.TableOffset-from], kept[h.TableOffset-from:h.Size-from], nil
	if from == headerSize {
		m.data = kept[:h.IndexOffset-from]
	}
	return nil
}

// Hold copies the segment into memory, and returns how much that takes. It must come before
// any lookup. After an error the segment must be closed.
func (n *Names) Hold() (size int, err error) {
	err = n.m.hold(headerSize)
	return len(n.m.file), err
}

// Hold is [Names.Hold] for the index and the table alone. From then on records come from
// [Links.Read], and not from Append.
func (l *Links) Hold() (size int, err error) {
	if l.disk, err = os.Open(l.m.path); err != nil {
		return 0, err
	}
	if err := l.m.hold(l.m.header.IndexOffset); err != nil {
		return 0, err
	}
	return len(l.m.file), l.readTable()
}

// Read returns in b the stored form of an ID's record, which is empty if the segment has
// none. It waits for the disk.
func (l *Links) Read(b []byte, id uint64) (stored []byte, err error) {
	defer l.m.guard(debug.SetPanicOnFault(true), &err)
	block, found := l.blockOf(id)
	if !found {
		return b[:0], nil
	}
	start, end, err := l.m.bounds(block, l.m.header.IndexOffset-headerSize)
	if err != nil {
		return b[:0], err
	}
	b = slices.Grow(b[:0], int(end-start))[:end-start]
	if _, err := l.disk.ReadAt(b, int64(headerSize+start)); err != nil {
		return b[:0], damaged("cut off or unreadable while in use: %v", err)
	}
	stored, err = storedIn(b, id)
	return append(b[:0], stored...), err
}

// Decode appends to b the record that Read gave for an ID.
func (l *Links) Decode(b []byte, id uint64, stored []byte) (out []byte, err error) {
	defer l.m.guard(debug.SetPanicOnFault(true), &err)
	return l.appendChecked(b, id, stored)
}
