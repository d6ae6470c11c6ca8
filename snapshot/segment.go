package snapshot

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"

	"atajo/internal/sys/disk"
)

// Segment describes an immutable segment file. Core nodes build their own, so
// two of them may hold the same records in different bytes: Name identifies the
// bytes, and First, Through and Digest identify the contents.
type Segment struct {
	Name string `json:"name"`
	Size uint64 `json:"size"`
	// First is the first ID of a link segment's range, or the first change
	// whose aliases a name segment holds.
	First uint64 `json:"first"`
	// Through is the change up to which the segment is complete.
	Through uint64 `json:"through"`
	Count   uint64 `json:"count"`
	Digest  uint64 `json:"digest,string"`
}

const (
	segmentMagic = "ATAJOSEG"
	kindLinks    = 1
	kindNames    = 2

	// The magic number, the version and the header's checksum keep their places
	// in every version, so that a newer file can be told from a damaged one.
	headerSize = 112
)

// header begins a segment, which goes on with its data, its index and its table.
type header struct {
	Magic       [8]byte
	Version     uint16
	Kind        uint8
	Encoding    uint8  // links: how URLs are stored; names: the bytes in an ID
	IndexBase   uint32 // links: the first block in the index; names: the bits that pick a bucket
	Origin      Origin
	First       uint64
	Through     uint64
	Count       uint64
	Digest      uint64
	IndexOffset uint64
	TableOffset uint64
	Size        uint64
	BodySum     uint64
	HeaderSum   uint64
}

func (h *header) segment() Segment {
	kind := "links"
	if h.Kind == kindNames {
		kind = "names"
	}
	return Segment{
		Name: fmt.Sprintf("%s-%d-%d-%016x.seg", kind, h.First, h.Through, h.HeaderSum),
		Size: h.Size, First: h.First, Through: h.Through, Count: h.Count, Digest: h.Digest,
	}
}

// seal sets the header's own checksum and returns its bytes.
func (h *header) seal() []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, h) // fails only for a type of no fixed size
	h.HeaderSum = xxhash.Sum64(b[:headerSize-8])
	return binary.LittleEndian.AppendUint64(b[:headerSize-8], h.HeaderSum)
}

// parseSegment checks a whole file against its checksums and returns its header.
func parseSegment(file []byte, kind uint8) (header, error) {
	h, err := parseHeader(file, kind)
	switch {
	case err != nil:
		return h, err
	case h.Size != uint64(len(file)):
		return h, damaged("%d bytes long, and should be %d", len(file), h.Size)
	case xxhash.Sum64(file[headerSize:]) != h.BodySum:
		return h, damaged("the contents do not match their checksum")
	}
	return h, nil
}

// parseHeader checks the header with which a file begins.
func parseHeader(file []byte, kind uint8) (header, error) {
	var h header
	if _, err := binary.Decode(file, binary.LittleEndian, &h); err != nil {
		return h, damaged("%d bytes are too few for a segment", len(file))
	}
	if !bytes.HasPrefix(file, []byte(segmentMagic)) {
		return h, damaged("not a segment")
	}
	if xxhash.Sum64(file[:headerSize-8]) != h.HeaderSum {
		return h, damaged("the header does not match its checksum")
	}
	if err := checkVersion(h.Version); err != nil {
		return h, err
	}
	switch {
	case h.Kind != kind:
		return h, damaged("a segment of kind %d, and should be %d", h.Kind, kind)
	case h.IndexOffset < headerSize || h.TableOffset < h.IndexOffset || h.Size < h.TableOffset:
		return h, damaged("the sections overlap")
	}
	return h, nil
}

// checkIs fails unless the header is that of a manifest's entry.
func (h *header) checkIs(origin Origin, want Segment) error {
	if h.Origin != origin || h.segment() != want {
		return damaged("not the segment that the manifest describes")
	}
	return nil
}

// body is the three sections of a mapped segment.
type body struct {
	data  []byte
	index []byte // 64-bit offsets into data, each the end of one span and the start of the next
	table []byte
}

func (h *header) body(file []byte) body {
	return body{
		data:  file[headerSize:h.IndexOffset],
		index: file[h.IndexOffset:h.TableOffset],
		table: file[h.TableOffset:],
	}
}

// spans returns how many spans of the data the index describes.
func (b *body) spans() uint64 { return uint64(max(len(b.index)/8-1, 0)) }

// span returns the i-th span of the data. i must be below spans().
func (b *body) span(i uint64) ([]byte, error) {
	start, end, err := b.bounds(i, uint64(len(b.data)))
	return b.data[start:end], err
}

// bounds returns where the i-th span lies in data of a size.
func (b *body) bounds(i, size uint64) (start, end uint64, err error) {
	start, end = binary.LittleEndian.Uint64(b.index[8*i:]), binary.LittleEndian.Uint64(b.index[8*i+8:])
	// No span is empty, so the zeros that a cut-off page reads as are no span.
	if start >= end || end > size {
		return 0, 0, damaged("index entry %d does not fit the data", i)
	}
	return start, end, nil
}

// segmentWriter streams a segment's data to disk and keeps only its index in memory.
type segmentWriter struct {
	header header
	draft  disk.Draft
	out    *bufio.Writer // keeps its first error for finish
	sum    *xxhash.Digest
	size   uint64 // of the data so far
	index  []byte
}

// newSegmentWriter starts a segment. The caller defers draft.Discard.
func newSegmentWriter(dir string, h header) (*segmentWriter, error) {
	draft, err := disk.NewDraft(dir)
	if err != nil {
		return nil, err
	}
	h.Magic, h.Version = [8]byte([]byte(segmentMagic)), formatVersion
	w := &segmentWriter{header: h, draft: draft, sum: xxhash.New()}
	w.out = bufio.NewWriterSize(io.MultiWriter(io.NewOffsetWriter(draft, headerSize), w.sum), 256<<10)
	return w, nil
}

func (w *segmentWriter) write(data []byte) {
	_, _ = w.out.Write(data)
	w.size += uint64(len(data))
}

// writeSpan writes the next span, which must not be empty.
func (w *segmentWriter) writeSpan(parts ...[]byte) {
	w.index = binary.LittleEndian.AppendUint64(w.index, w.size)
	for _, part := range parts {
		w.write(part)
	}
}

// spans returns how many spans have been written.
func (w *segmentWriter) spans() uint64 { return uint64(len(w.index) / 8) }

// finish ends the last span and gives the file its name.
func (w *segmentWriter) finish(table []byte) (Segment, error) {
	h := &w.header
	w.index = binary.LittleEndian.AppendUint64(w.index, w.size)
	h.IndexOffset = headerSize + w.size
	h.TableOffset = h.IndexOffset + uint64(len(w.index))
	h.Size = h.TableOffset + uint64(len(table))
	w.write(w.index)
	w.write(table)
	if err := w.out.Flush(); err != nil {
		return Segment{}, err
	}
	h.BodySum = w.sum.Sum64()
	if _, err := w.draft.WriteAt(h.seal(), 0); err != nil {
		return Segment{}, err
	}
	segment := h.segment()
	return segment, w.draft.Commit(segment.Name)
}
