package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"

	"atajo/core/internal/database"
	"atajo/internal/fields"
	"atajo/snapshot"
)

// A pack holds the link rows of packSize consecutive IDs, without the destinations that a segment has.
// Unpacking gives back each row's exact bytes, so nodes agree whatever each has packed.
// docs/formats.md has the bytes.
const packSize = 64

func packKey(id uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{tableLocal, 'l'}, id-id%packSize)
}

// packWriter makes one pack of rows that come in the order of their IDs.
type packWriter struct {
	segment *snapshot.Destinations
	pack    []byte

	next           uint64 // the place after the last row's
	url, text      []byte
	rest, previous []byte
}

func (w *packWriter) begin(name string) {
	w.pack, w.next, w.previous = fields.AppendSized(w.pack[:0], name), 0, w.previous[:0]
}

func (w *packWriter) add(id uint64, row []byte) (err error) {
	if w.url, err = w.segment.Append(w.url[:0], id); err != nil {
		return err
	}
	cut := 0
	w.rest, w.text = append(w.rest[:0], row...), appendText(w.text[:0], w.url)
	if at := bytes.Index(row, w.text); at >= 0 && len(w.url) > 0 {
		cut, w.rest = 1+at, append(w.rest[:at], row[at+len(w.text):]...)
	}
	w.pack = binary.AppendUvarint(binary.AppendUvarint(w.pack, id%packSize-w.next), uint64(cut))
	w.pack = fields.AppendSized(w.pack, w.rest)
	// What is left differs little from row to row, and the store's compression does best on the differences.
	stored := w.pack[len(w.pack)-len(w.rest):]
	for i, b := range w.previous[:min(len(w.previous), len(stored))] {
		stored[i] -= b
	}
	w.next, w.rest, w.previous = id%packSize+1, w.previous, w.rest
	return nil
}

// appendText appends a CBOR text string of under 64 KiB, as the rows have it. Any longer one is in no row.
func appendText(b, text []byte) []byte {
	const major, inOneByte, inTwoBytes = 0x60, 24, 25
	switch n := len(text); {
	case n < inOneByte:
		b = append(b, major|byte(n))
	case n < 1<<8:
		b = append(b, major|inOneByte, byte(n))
	default:
		b = binary.BigEndian.AppendUint16(append(b, major|inTwoBytes), uint16(n))
	}
	return append(b, text...)
}

// packReader goes through the rows of a pack.
type packReader struct {
	id uint64 // of the present row

	segment  *snapshot.Destinations
	fields   fields.Reader
	next     uint64
	end      uint64
	cut      uint64
	rest     []byte
	url, row []byte
}

// begin puts the reader before the first row of a pack.
func (r *packReader) begin(held segments, key, pack []byte) error {
	r.fields, r.next, r.rest = fields.Reader{Rest: pack}, lastNumber(key), r.rest[:0]
	r.end = r.next + packSize
	name := r.fields.Sized()
	if r.segment = held[string(name)]; r.segment == nil {
		return fmt.Errorf("the store is %w: it lacks %q", database.ErrDamaged, name)
	}
	return nil
}

// step goes to the next row, if there is one.
func (r *packReader) step() (bool, error) {
	if !r.fields.More() {
		return false, nil
	}
	r.id, r.cut = r.next+r.fields.AtMost(packSize), r.fields.Uvarint()
	stored := r.fields.Sized()
	if r.fields.Bad || r.id >= r.end || r.cut > uint64(len(stored))+1 {
		return false, fmt.Errorf("the store is %w: the pack of ID %d cannot be read", database.ErrDamaged, r.next)
	}
	shared := min(len(r.rest), len(stored))
	r.next, r.rest = r.id+1, append(r.rest[:shared], stored[shared:]...)
	for i, b := range stored[:shared] {
		r.rest[i] += b
	}
	return true, nil
}

// value returns the present row, which is valid until the next step.
func (r *packReader) value() (_ []byte, err error) {
	if r.cut == 0 {
		return r.rest, nil
	}
	// The cause is not wrapped, because a segment that is only damaged gets built again from these rows.
	if r.url, err = r.segment.Append(r.url[:0], r.id); err != nil || len(r.url) == 0 {
		return nil, &database.FileError{Name: r.segment.Name, Reason: "it has lost the destination of ID " + strconv.FormatUint(r.id, 10)}
	}
	r.row = append(appendText(append(r.row[:0], r.rest[:r.cut-1]...), r.url), r.rest[r.cut-1:]...)
	return r.row, nil
}
