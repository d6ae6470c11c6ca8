package clickhouse_test

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"atajo/internal/clickhouse"
)

func TestVisitorsFollowFromTheBitsOfASketch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var columns [8192]uint64
	var visitors, set uint64
	for want := uint64(1); want <= 10_000_000; want *= 10 {
		for ; visitors < want; visitors++ {
			column, row := &columns[random.IntN(len(columns))], uint64(1)<<bits.TrailingZeros64(random.Uint64())
			if *column&row == 0 {
				*column, set = *column|row, set+1
			}
		}
		if got := clickhouse.VisitorsOf(set); max(got, want)-min(got, want) > want/40 {
			t.Errorf("%d visitors set %d bits, which give %d", want, set, got)
		}
	}
	if got := clickhouse.VisitorsOf(math.MaxUint64); got < 1<<40 || got > 1<<50 {
		t.Errorf("more bits than a sketch has give %d", got)
	}
}
