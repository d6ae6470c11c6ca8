package clicks

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"atajo/internal/fields"
)

const (
	// maxNames is how many names of one dimension a stored tally keeps. Every
	// country fits.
	maxNames = 256
	// maxOpen bounds the facets of all dimensions while tallies are added up.
	maxOpen = 1 << 16
	// unindexed is how many facets are quicker to search than to hash. Most tallies have fewer.
	unindexed = 32
)

// facets is the clicks of each facet. Its zero value is empty.
type facets struct {
	shares []share
	index  map[string]int // by key; nil until it is needed, and after shares have moved
}

type share struct {
	key    string // the facet as it is stored: its dimension, and its sized name
	clicks uint64
}

func (s share) facet() Facet { return Facet{Dimension(s.key[0]), s.key[2:]} }

func keyOf(f Facet) []byte { return fields.AppendSized([]byte{byte(f.Dimension)}, f.Name) }

func appendFacet(b []byte, f Facet, clicks uint64) []byte {
	return binary.AppendUvarint(fields.AppendSized(append(b, byte(f.Dimension)), f.Name), clicks)
}

func readFacet(r *fields.Reader) (key []byte, clicks uint64) {
	if len(r.Rest) < 2 || r.Rest[0] >= Dimensions || r.Rest[1] > MaxName {
		r.Bad = true
		return nil, 0
	}
	return r.Take(2 + uint64(r.Rest[1])), r.Uvarint()
}

// find returns the share with a key, or nil.
func (f *facets) find(key []byte) *share {
	if len(f.shares) <= unindexed {
		for i := range f.shares {
			if f.shares[i].key == string(key) {
				return &f.shares[i]
			}
		}
		return nil
	}
	if f.index == nil {
		f.index = make(map[string]int, len(f.shares))
		for i, s := range f.shares {
			f.index[s.key] = i
		}
	}
	if i, found := f.index[string(key)]; found {
		return &f.shares[i]
	}
	return nil
}

func (f *facets) add(key []byte, clicks uint64) {
	if known := f.find(key); known != nil {
		known.clicks += clicks
		return
	}
	f.insert(share{string(key), clicks})
}

func (f *facets) insert(s share) {
	if f.shares == nil {
		f.shares = make([]share, 0, Dimensions)
	}
	if f.shares = append(f.shares, s); f.index != nil {
		f.index[s.key] = len(f.shares) - 1
	}
	if len(f.shares) > maxOpen {
		f.trim(maxOpen / Dimensions / 2)
	}
}

// rank puts the commonest first.
func (f *facets) rank() {
	slices.SortFunc(f.shares, func(a, b share) int {
		if a.clicks != b.clicks {
			return cmp.Compare(b.clicks, a.clicks)
		}
		return strings.Compare(a.key, b.key)
	})
	f.index = nil
}

// trim folds all but the commonest names of each dimension into the empty one.
func (f *facets) trim(keep int) {
	if len(f.shares) <= keep {
		return
	}
	var kept [Dimensions]int
	var rest [Dimensions]uint64
	f.rank()
	f.shares = slices.DeleteFunc(f.shares, func(s share) bool {
		facet := s.facet()
		if facet.Name != "" && kept[facet.Dimension] < keep {
			kept[facet.Dimension]++
			return false
		}
		rest[facet.Dimension] += s.clicks
		return true
	})
	for dimension, clicks := range rest {
		if clicks > 0 {
			f.shares = append(f.shares, share{string(keyOf(Facet{Dimension: Dimension(dimension)})), clicks})
		}
	}
}

func (f *facets) append(b []byte) []byte {
	f.trim(maxNames)
	for _, s := range f.shares {
		if s.clicks > 0 {
			b = binary.AppendUvarint(append(b, s.key...), s.clicks)
		}
	}
	return b
}

// remove keeps the sum of each dimension right, though the two may have folded
// different names away.
func (f *facets) remove(part facets) {
	var owed [Dimensions]uint64
	take := func(from *share, clicks uint64) (left uint64) {
		if from == nil {
			return clicks
		}
		taken := min(clicks, from.clicks)
		from.clicks -= taken
		return clicks - taken
	}
	for _, s := range part.shares {
		owed[s.facet().Dimension] += take(f.find([]byte(s.key)), s.clicks)
	}
	for dimension := range owed {
		owed[dimension] = take(f.find(keyOf(Facet{Dimension: Dimension(dimension)})), owed[dimension])
	}
	f.rank()
	for i, s := range slices.Backward(f.shares) {
		dimension := s.facet().Dimension
		owed[dimension] = take(&f.shares[i], owed[dimension])
	}
}
