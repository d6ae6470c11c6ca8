package snapshot

import (
	"encoding/binary"
	"math/bits"
	"runtime/debug"
)

// occupancy has a bit for each slot of each block, set if the slot had a record when its
// segment was opened. A record vouches for the index entry and the sizes that led to it. An
// empty slot has no checksum to do that, so it is believed only if this agrees.
type occupancy []uint16

func readOccupancy(m *mapping) (o occupancy, err error) {
	defer m.guard(debug.SetPanicOnFault(true), &err)
	o = make(occupancy, m.spans())
	var count uint64
	for i := range o {
		block, err := m.span(uint64(i))
		if err != nil {
			return nil, err
		}
		o[i] = filledSlots(block)
		count += uint64(bits.OnesCount16(o[i]))
	}
	if count != m.header.Count {
		return nil, damaged("%d records, and should be %d", count, m.header.Count)
	}
	return o, nil
}

// filledSlots stops at a size that cannot be read, as that of an empty block.
func filledSlots(block []byte) (filled uint16) {
	if len(block) >= blockSize {
		// Most blocks have 16 sizes from 1 to 127. Any other byte has its top bit set, before or after taking 1 away.
		const ones = 0x0101010101010101
		a, b := binary.LittleEndian.Uint64(block), binary.LittleEndian.Uint64(block[8:])
		if (a|b|(a-ones)|(b-ones))&(0x80*ones) == 0 {
			return 1<<blockSize - 1
		}
	}
	for slot := range blockSize {
		size, n := binary.Uvarint(block)
		if n <= 0 {
			break
		}
		if block = block[n:]; size > 0 {
			filled |= 1 << slot
		}
	}
	return filled
}

func (o occupancy) has(block, slot uint64) bool {
	return block < uint64(len(o)) && o[block]>>slot&1 != 0
}

func (o occupancy) size() int { return 2 * len(o) }
