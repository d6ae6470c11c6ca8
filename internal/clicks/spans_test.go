package clicks

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSpansAgreeWithSetsOfQuarters(t *testing.T) {
	spansOf := func(set uint16) (spans Spans) {
		for q := range Quarter(16) {
			if set>>q&1 == 0 {
				continue
			}
			if last := len(spans) - 1; last >= 0 && spans[last].To == q {
				spans[last].To++
			} else {
				spans = append(spans, Span{q, q + 1})
			}
		}
		return spans
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		a, b, from := uint16(random.Uint32()), uint16(random.Uint32()), Quarter(random.IntN(12))
		span := Span{from, from + 1 + Quarter(random.IntN(4))}
		inside := uint16(1<<span.To - 1<<span.From)
		if s := spansOf(a); !slices.Equal(s.Without(spansOf(b)), spansOf(a&^b)) || !slices.Equal(s.Within(span), spansOf(a&inside)) || s.Has(span) != (a&inside == inside) {
			t.Fatalf("%v goes wrong with %v or %v", s, spansOf(b), span)
		}
	}
}
