package substring

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// An Encoder turns texts into tokens. It keeps no part of the sample that it was
// trained on, beyond its table, and is safe for concurrent use.
type Encoder struct {
	tokens *trie
	table  []byte

	// A table does better on the texts it was learned from than on others, so the
	// share of bytes saved is measured for each.
	learnedSize   int64
	learnedSaving float64
	unseenSaving  float64
}

// newEncoder returns an encoder for entries, which must include the literals. It
// reorders them.
func newEncoder(entries [][]byte) *Encoder {
	slices.SortFunc(entries, bytes.Compare)
	e := &Encoder{tokens: newTrie(countPrefixes(entries))}
	slices.SortStableFunc(entries, func(a, b []byte) int { return len(a) - len(b) })
	table, tokens := layOut(entries)
	for i, entry := range entries {
		e.tokens.add(entry, int(tokens[i]))
	}
	e.table = table
	return e
}

// Encoder returns an encoder whose tokens the table decodes. It keeps none of the
// table's bytes, and its Gain means nothing.
func (t Table) Encoder() (*Encoder, error) {
	var entries [][]byte
	single := map[byte]bool{}
	for token := range len(t.groups) / groupSize * groupEntries {
		if entry, ok := t.Append(nil, binary.LittleEndian.AppendUint16(nil, uint16(token))); ok {
			if entries = append(entries, entry); len(entry) == 1 {
				single[entry[0]] = true
			}
		}
	}
	if len(single) != literals || size(entries) > 1<<16*maxLength {
		return nil, ErrTable
	}
	// The same entries are always laid out alike, so they get the same tokens again.
	e := newEncoder(entries)
	if !bytes.Equal(e.table[headerSize:], slices.Concat(t.groups, t.text)) {
		return nil, ErrTable
	}
	return e, nil
}

// Append appends the tokens of any text to dst: at worst two bytes for each one.
func (e *Encoder) Append(dst, text []byte) []byte {
	for len(text) > 0 {
		token, n := e.tokens.longest(text)
		dst, text = binary.LittleEndian.AppendUint16(dst, uint16(token)), text[n:]
	}
	return dst
}

// Table returns the stored form of the table, for [ParseTable]. The caller must
// not modify it.
func (e *Encoder) Table() []byte { return e.table }

// Gain estimates the bytes saved, after paying for the table, on the total bytes
// of text that the sample was drawn from. Unless it is positive, the text is
// better stored raw.
func (e *Encoder) Gain(total int64) int64 {
	learned := min(total, e.learnedSize)
	saved := float64(learned)*e.learnedSaving + float64(total-learned)*e.unseenSaving
	return int64(saved) - int64(len(e.table))
}

// saving returns the share of their size that texts lose by being encoded.
func (e *Encoder) saving(texts [][]byte) float64 {
	var tokens []byte
	saved := 0
	for _, text := range texts {
		tokens = e.Append(tokens[:0], text)
		saved += len(text) - len(tokens)
	}
	return float64(saved) / float64(max(size(texts), 1))
}

func size(texts [][]byte) (n int) {
	for _, text := range texts {
		n += len(text)
	}
	return n
}
