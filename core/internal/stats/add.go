package stats

import (
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"atajo/internal/clicks"
)

const (
	// maxAge is the oldest that a batch may be. A spool's mark outlives it, so that no
	// repeat can arrive after the mark has been forgotten.
	maxAge       = 30 * 24 * time.Hour
	markLifetime = 2 * maxAge
	maxSpools    = 50_000
	// maxLead is how far an edge's clock may be ahead. What it dates later would never be tidied away.
	maxLead = 24 * time.Hour
	// maxQuarters is the most different quarter hours of a batch. An edge's have one or two.
	maxQuarters = 512
)

var (
	// ErrMisdated reports a batch that can no longer be told from a repeat, or is from the future.
	ErrMisdated = fmt.Errorf("by the core's clocks the batch is over %d days old, or over a day ahead", maxAge/(24*time.Hour))
	// ErrTooManySpools reports a batch of a new spool for whose mark there is no room.
	ErrTooManySpools = fmt.Errorf("edges have started more than %d times in %d days", maxSpools, markLifetime/(24*time.Hour))
)

// Add counts a batch, and returns it and true, unless it has been counted before.
// The batch is durable when Add returns.
func (s *Store) Add(raw []byte, locate Locate) (b clicks.Batch, fresh bool, err error) {
	if b, err = clicks.ParseBatch(raw); err != nil {
		return b, false, err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	mark, known := s.marks[b.ID.Spool]
	switch {
	case s.Has(b.ID):
		return b, false, nil
	case !timely(b, s.cfg.Now()):
		return b, false, ErrMisdated
	case !known && len(s.marks) >= maxSpools:
		return b, false, ErrTooManySpools
	}
	mark = mark.with(b)
	err = s.change(func(db *pebble.DB, batch *pebble.Batch, h *head) error {
		rest, had, err := h.withoutErased(db, b)
		if err != nil {
			return err
		}
		if had {
			b, raw = rest, rest.Bytes()
		}
		if !b.ByHour {
			h.Format = secondVersion
		}
		homes, err := h.homesOf(db, batch, b, locate)
		if err != nil {
			return err
		}
		h.Added++
		return errors.Join(s.count(db, batch, b, homes), batch.Set(numberKey(tableMark, mark.Spool), mark.bytes(), nil),
			h.log(batch, numberKey(tableLogOrder, h.Added), logEntry{ID: b.ID, Time: s.cfg.Now().UnixMilli()}, raw))
	})
	if err != nil {
		return b, false, err
	}
	s.marksMu.Lock()
	defer s.marksMu.Unlock()
	s.marks[mark.Spool], s.batches = mark, s.head.Added
	return b, true, nil
}

func timely(b clicks.Batch, now time.Time) bool {
	quarters, latest := map[clicks.Quarter]bool{}, now.Add(maxLead)
	for row := range b.Rows() {
		if quarters[row.Quarter] = true; len(quarters) > maxQuarters || row.Quarter.Hour() > clicks.HourOf(latest) {
			return false
		}
	}
	return now.Add(-maxAge).UnixMilli() <= b.Sealed && b.Sealed <= latest.UnixMilli()
}

// count adds each row to its total, its quarter and its day, and to the last two of everything and of its home.
func (s *Store) count(db *pebble.DB, batch *pebble.Batch, b clicks.Batch, homes map[uint64]uint32) error {
	merge := func(row clicks.Row) error {
		fine := period{tableQuarter, dayOf(row.Quarter)}
		if b.ByHour {
			fine = period{tableHour, row.Quarter.Hour().Start()}
		}
		return errors.Join(
			batch.Merge(fine.key(row.Subject, row.Quarter), row.Tally, nil),
			batch.Merge(period{tableDay, dayOf(row.Quarter)}.key(row.Subject, 0), row.Tally, nil))
	}
	type place struct {
		subject clicks.Subject
		quarter clicks.Quarter
	}
	sums, days, begun := map[place]*clicks.Tally{}, map[clicks.Quarter]bool{}, map[clicks.Quarter]bool{}
	for row := range b.Rows() {
		total, err := clicks.TotalOf(row.Tally)
		if err = errors.Join(err, batch.Merge(allTime().key(row.Subject, 0), total.Append(nil), nil)); err != nil {
			return err
		}
		if _, known := begun[row.Quarter]; s.cfg.TotalsOnly && !known {
			if begun[row.Quarter], err = holds(db, row.Quarter); err != nil {
				return err
			}
		}
		if s.cfg.TotalsOnly && !begun[row.Quarter] {
			continue
		}
		if home, divided := homes[row.Subject.Link()]; divided {
			days[dayOf(row.Quarter)], err = true, tallyIn(sums, place{sumOf(home), row.Quarter}).AddBytes(row.Tally)
		}
		if err := errors.Join(err, tallyIn(sums, place{everything, row.Quarter}).AddBytes(row.Tally), merge(row)); err != nil {
			return err
		}
	}
	for start := range days {
		if err := split(db, batch, start); err != nil {
			return err
		}
	}
	for at, sum := range sums {
		if err := merge(clicks.Row{Subject: at.subject, Quarter: at.quarter, Tally: sum.Append(nil)}); err != nil {
			return err
		}
	}
	return nil
}

// tallyIn returns the tally that a map has under a key, which it begins if need be.
func tallyIn[Key comparable, Tally any](tallies map[Key]*Tally, key Key) *Tally {
	if tallies[key] == nil {
		tallies[key] = new(Tally)
	}
	return tallies[key]
}
