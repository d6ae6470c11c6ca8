package clickhouse

import (
	"fmt"
	"math"
)

// The rollups count visitors with a Flajolet-Martin sketch. A visitor sets one bit of a matrix: in a column
// chosen at random, and in each row half as often as in the one before. The server unites such
// bitmaps many times faster than its own HyperLogLog states, and a report unites hundreds.
const (
	sketchBits = 13 // for a standard error of 0.8%
	// fewVisitors is how many are counted exactly, if none of them comes from a sum.
	fewVisitors = 100
)

// sketchBit returns the expression for the number of the bit that a click's visitor sets.
func sketchBit() string {
	return fmt.Sprintf("toUInt32((bitCount(bitXor(%[1]s, %[1]s + 1)) - 1) * %[2]d + intHash64(visitor) %% %[2]d)",
		fmt.Sprintf("bitShiftRight(intHash64(visitor), %d)", sketchBits), 1<<sketchBits)
}

// visitorsOf returns how many visitors are expected to set so many bits, by Newton's method.
func visitorsOf(bits uint64) uint64 {
	const columns, rows = 1 << sketchBits, 40
	target := float64(min(bits, columns*(rows-8)))
	for visitors := target; ; {
		var set, slope float64
		for row := range rows {
			chance := math.Ldexp(1.0/columns, -row-1)
			missed := math.Expm1(-visitors * chance)
			set, slope = set-columns*missed, slope+columns*chance*(1+missed)
		}
		step := (target - set) / slope
		if visitors += step; step <= visitors/1e6 {
			return uint64(math.Round(visitors))
		}
	}
}
