// Package substring compresses short texts one by one, so that any of them can
// be decoded without the others. A text becomes a run of 16-bit tokens, each
// standing for an entry in a table of substrings learned from a sample. The
// method follows OnPair (arXiv 2508.02280).
//
// # Stored form
//
// Integers are little-endian. A table is:
//
//	offset  size  field
//	0       2     n, the number of groups: 0 to 1,024
//	2       6n    the groups
//	2+6n    rest  the text of the entries
//
// A group describes up to 64 entries of one length, which lie back to back:
//
//	offset  size  field
//	0       4     where its first entry starts, from the start of the text
//	4       1     the length of each entry: 1 to 255
//	5       1     the number of entries
//
// Token t stands for entry t%64 of group t/64. Grouping by length spares an
// offset per entry, and the groups are few enough to stay in the processor's
// cache, so a token costs one distant read rather than two.
package substring

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	tokenSize    = 2
	headerSize   = 2
	groupSize    = 6
	groupEntries = 64
	stride       = 16
	maxGroups    = 1 << 16 / groupEntries
)

// ErrTable means that some bytes are not a stored table.
var ErrTable = errors.New("malformed substring table")

// Table decodes tokens. It is a view of the bytes given to [ParseTable], valid
// for as long as they are, and safe for concurrent use. The zero Table knows no
// token.
type Table struct {
	groups []byte
	text   []byte
}

// ParseTable returns a view of a stored table. It leaves the groups for
// [Table.Append] to check, because mapped bytes can change after any check.
func ParseTable(b []byte) (Table, error) {
	if len(b) < headerSize {
		return Table{}, fmt.Errorf("%w: no header", ErrTable)
	}
	n := int(binary.LittleEndian.Uint16(b))
	end := headerSize + n*groupSize
	if n > maxGroups || end > len(b) {
		return Table{}, fmt.Errorf("%w: %d groups in %d bytes", ErrTable, n, len(b))
	}
	return Table{groups: b[headerSize:end], text: b[end:]}, nil
}

// Append appends the text that tokens stand for, at most 255 bytes for each. It
// does not allocate when dst has room, and may overwrite more of that room than it appends. If a token is cut short, unknown or
// points outside the table, it returns dst and false.
func (t Table) Append(dst, tokens []byte) (out []byte, ok bool) {
	if len(tokens)%tokenSize != 0 {
		return dst, false
	}
	out = dst
	for ; len(tokens) >= tokenSize; tokens = tokens[tokenSize:] {
		token := binary.LittleEndian.Uint16(tokens)
		at, entry := int(token/groupEntries)*groupSize, uint64(token%groupEntries)
		if at+groupSize > len(t.groups) {
			return dst, false
		}
		// Each field is read once, so the value checked is the value used.
		group := t.groups[at : at+groupSize]
		length, count := uint64(group[4]), uint64(group[5])
		start := uint64(binary.LittleEndian.Uint32(group)) + entry*length
		if length == 0 || entry >= count || start+length > uint64(len(t.text)) {
			return dst, false
		}
		// A copy of a fixed size has no branch that waits for the text, so the reads of several
		// tokens can be under way at once.
		if end := len(out); length <= stride && cap(out)-end >= stride && start+stride <= uint64(len(t.text)) {
			*(*[stride]byte)(out[end : end+stride]) = [stride]byte(t.text[start:])
			out = out[:end+int(length)]
		} else {
			out = append(out, t.text[start:start+length]...)
		}
	}
	return out, true
}

// layOut returns the stored form of entries, which must be sorted by length and
// fit in maxGroups, and the token of each.
func layOut(entries [][]byte) (table []byte, tokens []uint16) {
	var groups, text []byte
	var length, count int
	for _, entry := range entries {
		if len(entry) != length || count == groupEntries {
			length, count = len(entry), 0
			groups = binary.LittleEndian.AppendUint32(groups, uint32(len(text)))
			groups = append(groups, byte(length), 0)
		}
		tokens = append(tokens, uint16((len(groups)/groupSize-1)*groupEntries+count))
		text = append(text, entry...)
		count++
		groups[len(groups)-1] = byte(count)
	}
	table = binary.LittleEndian.AppendUint16(nil, uint16(len(groups)/groupSize))
	return append(append(table, groups...), text...), tokens
}
