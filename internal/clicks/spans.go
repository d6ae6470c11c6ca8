package clicks

import "slices"

// Span is the time from one quarter hour until before another.
type Span struct{ From, To Quarter }

// Spans is some times, in order and with gaps between them.
type Spans []Span

// Add adds a span that begins no earlier than the last one does.
func (s *Spans) Add(more Span) {
	switch last := len(*s) - 1; {
	case more.From >= more.To:
	case last >= 0 && more.From <= (*s)[last].To:
		(*s)[last].To = max((*s)[last].To, more.To)
	default:
		*s = append(*s, more)
	}
}

// Within returns what they have of a span.
func (s Spans) Within(outer Span) (inside Spans) {
	for _, span := range s {
		inside.Add(Span{max(span.From, outer.From), min(span.To, outer.To)})
	}
	return inside
}

// Has reports whether they have all of a span.
func (s Spans) Has(inner Span) bool {
	return slices.ContainsFunc(s, func(span Span) bool { return span.From <= inner.From && inner.To <= span.To })
}

// Without returns the time that is not in the others.
func (s Spans) Without(others Spans) (rest Spans) {
	for _, span := range s {
		for _, other := range others.Within(span) {
			rest.Add(Span{span.From, other.From})
			span.From = other.To
		}
		rest.Add(span)
	}
	return rest
}
