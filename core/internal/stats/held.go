package stats

import (
	"context"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"atajo/internal/clicks"
)

// holds reports whether the store has any click of a quarter hour, or of its hour as the first release kept that.
func holds(db *pebble.DB, q clicks.Quarter) (bool, error) {
	found, err := has(db, period{tableQuarter, dayOf(q)}.key(everything, q))
	if found || err != nil {
		return found, err
	}
	return has(db, period{tableHour, q.Hour().Start()}.key(everything, q))
}

// Held returns the times of which the store has clicks, in the days that a span touches.
func (s *Store) Held(ctx context.Context, span clicks.Span) (held clicks.Spans, err error) {
	var rows []clicks.Span
	err = s.read(ctx, func(r reader) error {
		for start := dayOf(span.From); ; start += day {
			var found bool
			if start, found, err = r.next(tableDay, start); err != nil || !found || start >= span.To {
				return err
			}
			periods, err := r.pieces(start)
			for i := 0; i < len(periods) && err == nil; i++ {
				p := periods[i]
				err = r.tallies(part{p, start, start + day}, []clicks.Subject{everything}, func(key, _ []byte) error {
					switch p.table {
					case tableQuarter:
						rows = append(rows, clicks.Span{From: timeOf(key), To: timeOf(key) + 1})
					case tableHour:
						rows = append(rows, clicks.Span{From: p.start, To: (p.start.Hour() + 1).Start()})
					default:
						rows = append(rows, clicks.Span{From: start, To: start + day})
					}
					return nil
				})
			}
			if err != nil {
				return err
			}
		}
	})
	slices.SortFunc(rows, func(a, b clicks.Span) int { return int(a.From) - int(b.From) })
	for _, row := range rows {
		held.Add(row)
	}
	return held, err
}
