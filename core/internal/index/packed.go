package index

import (
	"bytes"
	"math/bits"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/klauspost/compress/zstd"

	"atajo/core/internal/database"
	"atajo/internal/fields"
)

// A packed page has the same entries as a plain one in about three fifths of the room. It takes longer to read and to write, so
// only partitions that seldom change are packed, and a change writes its page back plain.

// packedMark begins a packed page. A plain one begins with the size of a word.
const packedMark = 0

// These are the parameters of the Rice codes.
const (
	sharedBits = 1
	suffixBits = 2
)

// maxLetters is more than the words of any page have.
const maxLetters = 1 << 20

// The options are constant, and the only error is for invalid ones.
var (
	letterEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1))
		return e
	})
	letterDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxLetters))
		return d
	})
)

// Pack packs the pages of the first partition that has any from one ID until before another, and returns the ID to go on from.
func Pack(batch *pebble.Batch, from, before uint64) (next uint64, err error) {
	next = before
	var p packer
	span := Between(from, before)
	err = database.Scan(batch, database.Between(span.From, span.Before), func(key, page []byte) error {
		partition, part := parsePartitionKey(key)
		if partition*partitionSize >= next {
			return database.ErrStop
		}
		if next = (partition + 1) * partitionSize; part != partWords || isPacked(page) {
			return nil
		}
		packed, err := p.pack(page)
		if err != nil || len(packed) >= len(page) {
			return err
		}
		return batch.Set(key, packed, nil)
	})
	return next, err
}

func isPacked(page []byte) bool { return len(page) > 0 && page[0] == packedMark }

// packer packs and unpacks pages. Each result is valid until the next call.
type packer struct {
	numbers         bitWriter
	letters, result []byte
	word, postings  []byte
	slots           []uint16
}

// gapBits returns the parameter that suits the gaps between so many slots.
func gapBits(slots int) int { return max(bits.Len(uint(partitionSize*2/3/slots))-1, 0) }

func (p *packer) pack(page []byte) (_ []byte, err error) {
	p.numbers, p.letters = bitWriter{bytes: p.numbers.bytes[:0]}, p.letters[:0]
	var previous []byte
	for f := (fields.Reader{Rest: page}); f.More(); {
		word, postings := f.Sized(), f.Sized()
		if p.slots, err = parsePostings(p.slots[:0], postings); f.Bad || err != nil || len(p.slots) == 0 || bytes.Compare(word, previous) <= 0 {
			return nil, errDamaged
		}
		shared := 0
		for shared < len(previous) && previous[shared] == word[shared] {
			shared++
		}
		p.numbers.rice(shared, sharedBits)
		p.numbers.rice(len(word)-shared-1, suffixBits)
		p.letters, previous = append(p.letters, word[shared:]...), word

		p.numbers.gamma(len(p.slots))
		k, next := gapBits(len(p.slots)), 0
		for _, slot := range p.slots {
			p.numbers.rice(int(slot)-next, k)
			next = int(slot) + 1
		}
	}
	p.result = letterEncoder().EncodeAll(p.letters, fields.AppendSized(append(p.result[:0], packedMark), p.numbers.finish()))
	return p.result, nil
}

// plain returns a page as it was before it was packed, if it was.
func (p *packer) plain(page []byte) (_ []byte, err error) {
	if !isPacked(page) {
		return page, nil
	}
	f := fields.Reader{Rest: page[1:]}
	numbers := bitReader{bytes: f.Sized()}
	if p.letters, err = letterDecoder().DecodeAll(f.Rest, p.letters[:0]); err != nil || f.Bad {
		return nil, errDamaged
	}
	p.result, p.word = p.result[:0], p.word[:0]
	for letters := (fields.Reader{Rest: p.letters}); letters.More(); {
		shared, suffix, count := numbers.rice(sharedBits), letters.Take(uint64(numbers.rice(suffixBits)+1)), numbers.gamma()
		if numbers.bad || letters.Bad || shared > len(p.word) || shared+len(suffix) > maxWordSize || count > partitionSize {
			return nil, errDamaged
		}
		p.word, p.slots = append(p.word[:shared], suffix...), p.slots[:0]
		for k, next := gapBits(count), 0; len(p.slots) < count; next++ {
			if next += numbers.rice(k); numbers.bad || next >= partitionSize {
				return nil, errDamaged
			}
			p.slots = append(p.slots, uint16(next))
		}
		p.postings = appendPostings(p.postings[:0], p.slots)
		p.result = fields.AppendSized(fields.AppendSized(p.result, p.word), p.postings)
	}
	return p.result, nil
}
