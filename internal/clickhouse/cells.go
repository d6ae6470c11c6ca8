package clickhouse

import (
	"fmt"
	"strings"

	"atajo/internal/clicks"
)

// The rollups are an iceberg cube. A cell is the clicks of one scope and round that pass one filter. A heavy
// cell has many clicks, and is summed up. The sums of a light one would be larger than its clicks, so those
// are copied to where they lie together. Every report thus reads few rows, whatever its filter.

// Each click is in the scope of its link's home. That of a link with many clicks is under its subject too.
const (
	firstHome  uint64 = 1 << 63
	domainBits        = 31
)

// Home is where a link is.
type Home struct{ Workspace, Domain uint32 }

func (h Home) scope() uint64 { return firstHome | uint64(h.Workspace)<<domainBits | uint64(h.Domain) }

// filterable returns the dimensions that a filter can name. A subset of them is a number with a bit
// for each. A click is in one cell for each subset, and its column light has a bit for each that is light.
func filterable() [3]clicks.Dimension {
	return [...]clicks.Dimension{clicks.Device, clicks.Country, clicks.Referrer}
}

const subsets = 8

// A cell's number is the sum of the hashes of its filter's names.
const (
	unfiltered = 0
	// summedCopies holds the clicks of a scope that has sums, for the names of a period that cuts through a round.
	summedCopies = 1
)

func hashOf(dimension clicks.Dimension, name string) string {
	return fmt.Sprintf("CAST(sipHash64('%d', %s) AS UInt64)", dimension, name)
}

// hashColumns selects the hashes of a click's names, which cellOf adds up.
func hashColumns() string {
	var columns []string
	for bit, dimension := range filterable() {
		columns = append(columns, fmt.Sprintf("%s AS hash%d", hashOf(dimension, dimensionColumns()[dimension]), bit))
	}
	return strings.Join(columns, ", ")
}

// cellOf returns the number of a click's cell for a subset.
func cellOf(subset any) string {
	return fmt.Sprintf("(hash0 * bitTest(%v, 0) + hash1 * bitTest(%[1]v, 1) + hash2 * bitTest(%[1]v, 2))", subset)
}

// widestLight has a bit for each light cell of a click that lies in no other. The click is copied to those.
const widestLight = "bitAnd(light, bitNot(toUInt8(bitOr(bitOr(bitAnd(light, 0x55) * 2, bitAnd(light, 0x33) * 4), bitAnd(light, 0x0F) * 16))))"

// cellsAround returns the numbers of the cells that hold a filter's, which is the last, and a bit for the subset of each.
func cellsAround(filter clicks.Filter) (cells []string, mask int) {
	cells, mask = []string{fmt.Sprintf("toUInt64(%d)", unfiltered)}, 1
	for bit, dimension := range filterable() {
		if name, named := filter.Names[dimension]; named {
			for _, cell := range cells {
				cells = append(cells, cell+" + "+hashOf(dimension, literal(name)))
			}
			mask |= mask << (1 << bit)
		}
	}
	return cells, mask
}
