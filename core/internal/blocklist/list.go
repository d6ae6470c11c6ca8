package blocklist

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// A List is an immutable set of entries. The nil List is empty.
//
// It keeps a 64-bit hash of each entry and not the text: eight bytes an entry,
// with no pointer for the collector to follow. A listed host always matches. With
// a full list, about one other name in 10^12 does too. The hash need not resist
// forgery, since a collision can only block more.
type List struct {
	hashes   []uint64 // sorted and distinct
	digest   string
	skipped  int
	firstBad string
}

func newList(hashes []uint64) *List {
	slices.Sort(hashes)
	hashes = slices.Clone(slices.Compact(hashes)) // the copy has no spare capacity
	return &List{hashes: hashes, digest: digestOf(hashes)}
}

func hashOf(host string) uint64 { return xxhash.Sum64String(host) }

func digestOf(hashes []uint64) string {
	if len(hashes) == 0 {
		return ""
	}
	sum := sha256.New()
	var encoded [8]byte
	for _, hash := range hashes {
		binary.BigEndian.PutUint64(encoded[:], hash)
		sum.Write(encoded[:])
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// Match returns the entry that blocks a canonical host: the host itself, or the
// nearest listed domain above it.
func (l *List) Match(host string) (entry string, ok bool) {
	if l.Len() == 0 {
		return "", false
	}
	for name := range Parents(host) {
		if _, found := slices.BinarySearch(l.hashes, hashOf(name)); found {
			return name, true
		}
	}
	return "", false
}

// Len returns the number of distinct entries.
func (l *List) Len() int {
	if l == nil {
		return 0
	}
	return len(l.hashes)
}

// Digest identifies the set of entries, whatever their order, spelling and
// repeats, and on whichever machine. It is "" for an empty list.
func (l *List) Digest() string {
	if l == nil {
		return ""
	}
	return l.digest
}

// Skipped returns how many lines of the file held something unreadable, and
// describes the first of them by number, text and reason.
func (l *List) Skipped() (count int, first string) {
	if l == nil {
		return 0, ""
	}
	return l.skipped, l.firstBad
}
