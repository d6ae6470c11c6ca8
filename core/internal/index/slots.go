package index

import (
	"encoding/binary"
	"math/bits"
)

// shelfSize is how many consecutive IDs share a shelf. An ID's slot is its
// remainder.
const shelfSize = 1 << 14

// A word's slots are stored as a list of gaps, unless that would take as much
// room as a bitmap. So the size tells which it is.
const bitmapSize = shelfSize / 8

// appendPostings encodes slots, which are sorted and distinct.
func appendPostings(b []byte, slots []uint16) []byte {
	start, next := len(b), uint16(0)
	for _, slot := range slots[:min(len(slots), bitmapSize)] {
		b, next = binary.AppendUvarint(b, uint64(slot-next)), slot+1
	}
	if len(b)-start < bitmapSize {
		return b
	}
	b = b[:start+bitmapSize]
	clear(b[start:])
	for _, slot := range slots {
		b[start+int(slot/8)] |= 1 << (slot % 8)
	}
	return b
}

// parsePostings shows visit the slots in order.
func parsePostings(postings []byte, visit func(slot uint16)) error {
	if len(postings) == bitmapSize {
		for i := 0; i < bitmapSize; i += 8 {
			for rest := binary.LittleEndian.Uint64(postings[i:]); rest != 0; rest &= rest - 1 {
				visit(uint16(8*i + bits.TrailingZeros64(rest)))
			}
		}
		return nil
	}
	for f, next := (fields{rest: postings}), uint64(0); f.more(); next++ {
		gap := f.uvarint()
		if f.err != nil || gap >= shelfSize-next {
			return errDamaged
		}
		next += gap
		visit(uint16(next))
	}
	return nil
}

// slotSet is a set of one shelf's slots.
type slotSet [shelfSize / 64]uint64

func (s *slotSet) has(slot uint16) bool { return s[slot/64]&(1<<(slot%64)) != 0 }

func (s *slotSet) add(slot uint16) { s[slot/64] |= 1 << (slot % 64) }

func (s *slotSet) addPostings(postings []byte) error {
	if len(postings) != bitmapSize {
		return parsePostings(postings, s.add)
	}
	for i := range s {
		s[i] |= binary.LittleEndian.Uint64(postings[8*i:])
	}
	return nil
}

func (s *slotSet) fill() {
	for i := range s {
		s[i] = ^uint64(0)
	}
}

// intersect keeps the slots that are also in t, and reports whether any are left.
func (s *slotSet) intersect(t *slotSet) bool {
	var left uint64
	for i := range s {
		s[i] &= t[i]
		left |= s[i]
	}
	return left != 0
}

// touches reports whether the set has a slot in a chunk of times.
func (s *slotSet) touches(chunk int) bool {
	const size = chunkSize / 64
	return [size]uint64(s[chunk*size:]) != [size]uint64{}
}
