package clickhouse

import (
	"context"
	"fmt"
	"slices"

	"atajo/internal/clicks"
)

// The stages of a round, which only rise.
const (
	begun = iota
	ready
	retired
)

// Filing says how far the links had moved between workspaces at some time.
type Filing struct{ Epoch, Moves uint64 }

// round is the rollups of some quarter hours of one day in UTC. It is made once, from the
// raw clicks without their repeats, and never added to.
type round struct {
	clicks.Span
	Filing
	id      uint64 // higher in later ones
	stage   int
	arrived uint64 // the sum of its rollup_arrivals before it was made
	oldest  uint32 // the time of its first click, or 0
	expires uint32 // when it may be dropped, unless it is ready
	// current says that no click of its time has arrived, or been erased or moved, since it was begun.
	current bool
}

const roundsSQL = `SELECT round, since, until, any(step), arrived, oldest, epoch, any(moved), any(expiry), sum(counted) = arrived
FROM (
	SELECT round, since, until, arrived, oldest, epoch, max(stage) AS step, max(moves) AS moved, argMax(expires, stage) AS expiry, arrayJoin(range(since, until)) AS quarter
	FROM rollup_rounds WHERE since < %[2]d AND until > %[1]d GROUP BY ALL
) AS rounds LEFT JOIN (SELECT quarter, sum(arrived) AS counted FROM rollup_arrivals WHERE quarter + 96 > %[1]d GROUP BY quarter) AS arrivals USING quarter
GROUP BY ALL ORDER BY round DESC`

// rounds returns those that overlap a span, newest first.
func (s *Store) rounds(ctx context.Context, span clicks.Span) (all []round, err error) {
	var r round
	var current int
	columns := []any{&r.id, &r.From, &r.To, &r.stage, &r.arrived, &r.oldest, &r.Epoch, &r.Moves, &r.expires, &current}
	err = s.query(ctx, fmt.Sprintf(roundsSQL, span.From, span.To), columns, func() error {
		r.current = current == 1
		all = append(all, r)
		return nil
	})
	return all, err
}

// usable returns, in order of time, the rounds that reports may read. Of two that overlap it takes the newer.
func usable(newestFirst []round, fits func(round) bool) (chosen []round) {
	for _, r := range newestFirst {
		at, _ := slices.BinarySearchFunc(chosen, r.From, func(other round, from clicks.Quarter) int { return int(other.To) - 1 - int(from) })
		if r.stage == ready && r.current && fits(r) && (at == len(chosen) || r.To <= chosen[at].From) {
			chosen = slices.Insert(chosen, at, r)
		}
	}
	return chosen
}

func spansOf(rounds []round) (spans clicks.Spans) {
	for _, r := range rounds {
		spans.Add(r.Span)
	}
	return spans
}

func idsOf(rounds []round) (ids []uint64) {
	for _, r := range rounds {
		ids = append(ids, r.id)
	}
	return ids
}

// record stores rounds as they are now.
func (s *Store) record(ctx context.Context, rounds ...round) error {
	if len(rounds) == 0 {
		return nil
	}
	var rows []byte
	for _, r := range rounds {
		rows = fmt.Appendf(rows, "%d,%d,%d,%d,%d,%d,%d,%d,%d\n", r.id, r.stage, r.From, r.To, r.arrived, r.oldest, r.Epoch, r.Moves, r.expires)
	}
	return s.insertCSV(ctx, "rollup_rounds", rows)
}
