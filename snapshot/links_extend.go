package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime/debug"
)

// ErrNoExtension reports records for which a segment must be written anew.
var ErrNoExtension = errors.New("the segment cannot be extended")

// poorShare is the share of their size above which URLs want a table of their own.
// Real URLs that a table has not seen keep a little under half.
const poorShare = 0.6

// ExtendLinks is [WriteLinks] for a range that has only gained records after the last
// of an older segment in dir. It copies that one's bytes and keeps its table, so the
// work goes with the new records. It returns [ErrNoExtension] if one is not after the
// last, or if the table does not suit them.
func ExtendLinks(dir string, origin Origin, older Segment, through uint64, added Records) (Segment, error) {
	old, err := OpenLinks(dir, origin, older)
	if err != nil {
		return Segment{}, err
	}
	defer old.Close()
	h := old.m.header
	if h.Through = through; h.Encoding != encodingSubstrings {
		return Segment{}, ErrNoExtension
	}
	file, err := newSegmentWriter(dir, h)
	if err != nil {
		return Segment{}, err
	}
	defer file.draft.Discard()
	w := linksWriter{file: file, castagnoli: castagnoli(), digest: recordDigest{h.Count, h.Digest}}
	if err := w.resume(old); err != nil {
		return Segment{}, err
	}
	err = added(func(id uint64, record []byte) error {
		if id < w.next {
			return ErrNoExtension
		}
		return w.add(id, record)
	})
	if err != nil {
		return Segment{}, err
	}
	if float64(w.tokenBytes) > poorShare*float64(w.urlBytes) {
		return Segment{}, ErrNoExtension
	}
	return w.finish()
}

// resume puts the writer where that of a segment stood after its last record.
func (w *linksWriter) resume(old *Links) (err error) {
	defer old.m.guard(debug.SetPanicOnFault(true), &err)
	if w.encoder, err = old.substrings.Encoder(); err != nil || old.m.spans() == 0 {
		return ErrNoExtension // another release may lay out its tables otherwise
	}
	var block []byte
	for i := range old.m.spans() {
		if i > 0 {
			w.file.writeSpan(block)
		}
		if block, err = old.m.span(i); err != nil {
			return err
		}
	}
	w.block = uint64(old.m.header.IndexBase) + old.m.spans() - 1
	for i := range w.sizes {
		size, n := binary.Uvarint(block)
		if n <= 0 {
			return damaged("the last block is cut short")
		}
		if w.sizes[i], block = int(size), block[n:]; size > 0 {
			w.next = old.m.header.First + w.block*blockSize + uint64(i) + 1
		}
	}
	w.stored = bytes.Clone(block)
	return nil
}
