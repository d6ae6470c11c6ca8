package view

import "encoding/binary"

const (
	chunkSize = 64 << 10
	// An entry begins with its change number, of 8 bytes, and its size, of 4.
	entryHead = 12
)

// arena packs entries into chunks, so that the collector has a pointer to follow for
// each chunk and not for each link. No byte is written twice.
type arena struct {
	chunks [][]byte
	open   uint32 // 1 more than the index of the chunk that is being filled, or 0
}

// place is where an entry lies. One that has a chunk to itself has the offset alone.
type place struct{ chunk, offset uint32 }

const alone = 1<<32 - 1

func (a *arena) add(e entry) place {
	size := entryHead + len(e.value)
	if size > chunkSize/16 { // or the ends of chunks could waste more than a sixteenth
		return a.addAlone(e)
	}
	if a.open == 0 || len(a.chunks[a.open-1])+size > chunkSize {
		a.chunks = append(a.chunks, make([]byte, 0, chunkSize))
		a.open = uint32(len(a.chunks))
	}
	at := place{a.open - 1, uint32(len(a.chunks[a.open-1]))}
	a.chunks[at.chunk] = e.pack(a.chunks[at.chunk])
	return at
}

func (a *arena) addAlone(e entry) place {
	a.chunks = append(a.chunks, nil)
	return a.replace(place{uint32(len(a.chunks) - 1), alone}, e)
}

// replace gives the new entry a chunk to itself, which the next one frees. So however
// often a link is edited, only its first entry stays behind.
func (a *arena) replace(at place, e entry) place {
	if at.offset != alone {
		return a.addAlone(e)
	}
	a.chunks[at.chunk] = e.pack(make([]byte, 0, entryHead+len(e.value)))
	return at
}

func (a *arena) get(at place) entry {
	b := a.chunks[at.chunk]
	if at.offset != alone {
		b = b[at.offset:]
	}
	end := entryHead + binary.LittleEndian.Uint32(b[8:])
	return entry{binary.LittleEndian.Uint64(b), b[entryHead:end:end]}
}

func (e entry) pack(b []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(b, e.number), uint32(len(e.value))), e.value...)
}
