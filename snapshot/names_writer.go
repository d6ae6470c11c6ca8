package snapshot

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"runtime/debug"
	"slices"
)

// WriteNames writes into dir the name segment for the aliases of changes first
// to through. It sorts names in place.
func WriteNames(dir string, origin Origin, first, through uint64, names []Name) (Segment, error) {
	slices.SortFunc(names, compareNames)
	var highest uint64
	for _, name := range names {
		highest = max(highest, name.ID)
	}
	h := header{Origin: origin, First: first, Through: through, Encoding: uint8(bits.Len64(highest|1)+7) / 8}
	w, err := newNamesWriter(dir, h, uint64(len(names)))
	if err != nil {
		return Segment{}, err
	}
	defer w.file.draft.Discard()
	for _, name := range names {
		w.add(name)
	}
	return w.finish()
}

// MergeNames writes into dir one name segment that stands for the given ones,
// which must not be none. It streams: only the new index is held in memory.
func MergeNames(dir string, origin Origin, segments []Segment) (Segment, error) {
	h := header{Origin: origin, First: segments[0].First}
	var sources []*nameCursor
	var count uint64
	for _, segment := range segments {
		names, err := OpenNames(dir, origin, segment)
		if err != nil {
			return Segment{}, err
		}
		defer names.Close()
		source := &nameCursor{names: names}
		if err := source.advance(); err != nil {
			return Segment{}, err
		}
		sources = append(sources, source)
		count += segment.Count
		h.First, h.Through = min(h.First, segment.First), max(h.Through, segment.Through)
		h.Encoding = max(h.Encoding, names.m.header.Encoding)
	}

	w, err := newNamesWriter(dir, h, count)
	if err != nil {
		return Segment{}, err
	}
	defer w.file.draft.Discard()
	for {
		sources = slices.DeleteFunc(sources, func(c *nameCursor) bool { return c.done })
		if len(sources) == 0 {
			return w.finish()
		}
		lowest := slices.MinFunc(sources, func(a, b *nameCursor) int { return compareNames(a.name, b.name) })
		w.add(lowest.name)
		if err := lowest.advance(); err != nil {
			return Segment{}, err
		}
	}
}

func compareNames(a, b Name) int {
	return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.ID, b.ID))
}

// nameCursor walks a name segment in order.
type nameCursor struct {
	names *Names
	next  uint64 // bucket
	rest  []byte
	name  Name
	done  bool
}

func (c *nameCursor) advance() (err error) {
	defer c.names.m.guard(debug.SetPanicOnFault(true), &err)
	size := c.names.entrySize()
	for ; len(c.rest) < size && c.next < c.names.m.spans(); c.next++ {
		if c.rest, err = c.names.bucket(c.next); err != nil {
			return err
		}
	}
	if c.done = len(c.rest) < size; !c.done {
		c.name = Name{Hash: readUint(c.rest[:hashBytes]), ID: readUint(c.rest[hashBytes:size])}
		c.rest = c.rest[size:]
	}
	return nil
}

// namesWriter files sorted names into buckets and drops repeats.
type namesWriter struct {
	file   *segmentWriter
	digest recordDigest
	last   Name
	bucket []byte // the entries of the one being filled
}

func newNamesWriter(dir string, h header, count uint64) (*namesWriter, error) {
	// Eight to sixteen names a bucket span two or three cache lines, and the
	// index and checksums cost about a byte a name.
	h.Kind, h.IndexBase = kindNames, uint32(bits.Len64(count/16))
	file, err := newSegmentWriter(dir, h)
	return &namesWriter{file: file}, err
}

func (w *namesWriter) add(name Name) {
	if w.digest.count > 0 && name == w.last {
		return
	}
	h := &w.file.header
	w.last = name
	w.skipTo(bucketOf(name.Hash, h.IndexBase))
	start := len(w.bucket)
	w.bucket = binary.LittleEndian.AppendUint64(w.bucket, name.Hash)[:start+hashBytes]
	w.digest.add(name.ID, w.bucket[start:])
	w.bucket = binary.LittleEndian.AppendUint64(w.bucket, name.ID)[:start+hashBytes+int(h.Encoding)]
}

// skipTo writes out every bucket before the i-th.
func (w *namesWriter) skipTo(i uint64) {
	for w.file.spans() < i {
		w.file.writeSpan(binary.LittleEndian.AppendUint32(nil, keyedSum(castagnoli(), w.file.spans(), w.bucket)), w.bucket)
		w.bucket = w.bucket[:0]
	}
}

func (w *namesWriter) finish() (Segment, error) {
	h := &w.file.header
	w.skipTo(1 << h.IndexBase)
	h.Count, h.Digest = w.digest.count, w.digest.sum
	return w.file.finish(nil)
}
