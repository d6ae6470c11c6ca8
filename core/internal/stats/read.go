package stats

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/errgroup"

	"atajo/core/internal/database"
	"atajo/internal/clicks"
)

// seriesParts is how many pieces of a series are added up at once.
const seriesParts = 4

// reader sees the store at one moment. It is an iterator, since a snapshot would make
// compactions keep what has been erased.
type reader struct {
	it *pebble.Iterator
	// cancelled says why a long read should stop, or nil.
	cancelled func() error

	workspace *uint32 // the one that it keeps to, if any
	filing    Filing
	members   *members
	filter    *clicks.Filter
}

// view implements clicks.View.
type view struct {
	store     *Store
	workspace *uint32
	filter    clicks.Filter
}

// In returns the clicks of the links whose home is a workspace.
func (s *Store) In(workspace uint32) clicks.View { return view{store: s, workspace: &workspace} }

// Where implements clicks.View.
func (v view) Where(filter clicks.Filter) clicks.View { return view{v.store, v.workspace, filter} }

// read fails rather than wait for a copy to be put in place. Its caller may hold the state,
// whose own replacement waits for another reader here.
func (v view) read(ctx context.Context, f func(reader) error) error {
	s := v.store
	return s.db.TryUse(func(db *pebble.DB) error {
		filing := s.Filing() // first, so that it claims no more than the iterator sees
		it, err := db.NewIter(nil)
		if err != nil {
			return err
		}
		err = f(reader{it: it, workspace: v.workspace, filing: filing, filter: &v.filter, cancelled: func() error {
			if s.db.Wanted() {
				return database.ErrUnavailable
			}
			return ctx.Err()
		}})
		return errors.Join(err, it.Close())
	})
}

func (r reader) walk(from, before []byte, step func(*pebble.Iterator) bool, visit database.Visit) error {
	if err := r.cancelled(); err != nil {
		return err
	}
	r.it.SetBounds(from, before)
	return database.Follow(r.it, (*pebble.Iterator).First, step, visit)
}

// tallies shows visit the rows that some subjects have in a part.
func (r reader) tallies(p part, subjects []clicks.Subject, visit database.Visit) error {
	if len(subjects) == 0 {
		return nil
	}
	// The rows and the subjects leap over each other, so the shorter list sets the cost.
	leap := func(it *pebble.Iterator) bool {
		next, wanted := slices.BinarySearch(subjects, subjectOf(it.Key()))
		if wanted && p.table == tableQuarter && timeOf(it.Key()) < p.to {
			return it.Next()
		} else if wanted {
			next++
		}
		return next < len(subjects) && it.SeekGE(p.key(subjects[next], p.from))
	}
	return r.walk(p.key(subjects[0], p.from), append(p.key(subjects[len(subjects)-1], p.to-1), 0), leap, func(key, value []byte) error {
		if _, wanted := slices.BinarySearch(subjects, subjectOf(key)); !wanted || !p.has(key) {
			return nil
		}
		return visit(key, value)
	})
}

// First implements clicks.View.
func (v view) First(ctx context.Context) (first clicks.Quarter, found bool, err error) {
	err = v.read(ctx, func(r reader) (err error) {
		for ; ; first += day {
			if first, found, err = r.next(tableDay, first); !found || r.workspace == nil {
				return err
			}
			var sum clicks.Tally
			err = r.own(part{period{tableDay, first}, first, first + day}, nil, func(_, value []byte) error { return sum.AddHead(value) })
			if err != nil || sum.Total != (clicks.Total{}) {
				return err
			}
		}
	})
	return first, found, err
}

// own is tallies, for which nil stands for all of the reader's links together.
func (r reader) own(p part, subjects []clicks.Subject, visit database.Visit) error {
	if subjects == nil {
		overall, err := r.overall(dayOf(p.start))
		if subjects = []clicks.Subject{overall}; err != nil {
			return err
		}
	}
	return r.tallies(p, subjects, visit)
}

// Report implements clicks.View.
func (v view) Report(ctx context.Context, subjects []clicks.Subject, bounds []clicks.Quarter) (report clicks.Report, err error) {
	last := len(bounds) - 1
	report.Series = make([]clicks.Count, last)
	var lacksVisitors atomic.Bool
	err = v.read(ctx, func(r reader) error {
		var pieces errgroup.Group
		for first, size := 0, last/seriesParts+1; first < last; first += size {
			it, err := r.it.Clone(pebble.CloneOptions{})
			pieces.Go(func() error {
				if err != nil {
					return err
				}
				piece := r
				piece.it = it
				err := piece.sum(subjects, bounds[first:min(first+size, last)+1], true, func(i int, sum *clicks.Sum) {
					if report.Series[first+i] = countOf(sum); sum.LacksVisitors {
						lacksVisitors.Store(true)
					}
				})
				return errors.Join(err, it.Close())
			})
		}
		err := r.sum(subjects, []clicks.Quarter{bounds[0], bounds[last]}, false, func(_ int, whole *clicks.Sum) {
			report.Count, report.Facets, report.Untested, report.LacksVisitors = countOf(whole), whole.Facets(), whole.Untested, whole.LacksVisitors
		})
		return cmp.Or(err, pieces.Wait())
	})
	if report.LacksVisitors = report.LacksVisitors || lacksVisitors.Load(); report.LacksVisitors {
		report.Visitors = 0
		for i := range report.Series {
			report.Series[i].Visitors = 0
		}
	}
	return report, err
}

func countOf(tally *clicks.Sum) clicks.Count {
	return clicks.Count{Total: tally.Total, Visitors: tally.Visitors.Count()}
}

// sum adds up the tallies from each of some bounds to the next, and shows done each sum by its number.
func (r reader) sum(subjects []clicks.Subject, bounds []clicks.Quarter, headless bool, done func(int, *clicks.Sum)) error {
	parts, err := r.cover(bounds)
	open, next := map[int]*clicks.Sum{}, 0
	finish := func(before clicks.Quarter) {
		for ; next < len(bounds)-1 && bounds[next+1] <= before; next++ {
			done(next, tallyIn(open, next))
			delete(open, next)
		}
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		finish(dayOf(parts[i].start))
		err = r.own(parts[i], subjects, func(key, value []byte) error {
			after, _ := slices.BinarySearch(bounds, timeOf(key)+1)
			sum := tallyIn(open, after-1)
			sum.Headless = headless
			return sum.AddPassing(r.filter, subjectOf(key), value)
		})
	}
	finish(bounds[len(bounds)-1])
	return err
}

// Totals returns the total of each subject over all time.
func (s *Store) Totals(ctx context.Context, subjects []clicks.Subject) ([]clicks.Total, error) {
	totals := make([]clicks.Total, len(subjects))
	return totals, s.db.TryUse(func(db *pebble.DB) (err error) {
		for i := 0; i < len(subjects) && err == nil; i++ {
			_, err = database.Get(db, allTime().key(subjects[i], 0), func(_, tally []byte) (err error) {
				totals[i], err = clicks.TotalOf(tally)
				return err
			})
		}
		return cmp.Or(err, ctx.Err())
	})
}

// Each implements clicks.View. It goes through the subjects in ascending order, a window at a time, so
// its memory does not grow with their number.
func (v view) Each(ctx context.Context, from, to clicks.Quarter, visit func(clicks.Subject, clicks.Total) error) error {
	each := func(r reader) (err error) {
		parts := []part{{allTime(), 0, day}}
		if to != 0 {
			parts, err = r.cover([]clicks.Quarter{from, to})
		} else if r.filters() { // the totals have no facets
			parts, err = r.cover([]clicks.Quarter{0, math.MaxInt32})
		}
		for start := clicks.Subject(0); start != everything && err == nil; {
			var totals map[clicks.Subject]clicks.Total
			totals, start, err = r.window(parts, start)
			for _, subject := range slices.Sorted(maps.Keys(totals)) {
				if err = cmp.Or(err, r.cancelled()); err == nil {
					err = visit(subject, totals[subject])
				}
			}
		}
		return err
	}
	return v.read(ctx, func(r reader) error { return r.withMembers(each) })
}

// window adds up some subjects from one on, and returns the next that has a tally.
func (r reader) window(parts []part, start clicks.Subject) (totals map[clicks.Subject]clicks.Total, next clicks.Subject, err error) {
	const links = 1 << 16
	totals, next = map[clicks.Subject]clicks.Total{}, everything
	for _, p := range parts {
		err := r.rows(p.period, start, func(key, value []byte) error {
			subject := subjectOf(key)
			if subject.Link() >= start.Link()+links {
				next = min(next, subject)
				return database.ErrStop
			}
			if !p.has(key) {
				return nil
			}
			total, err := r.totalOf(subject, value)
			if total.Add(totals[subject]); !r.filters() || total != (clicks.Total{}) {
				totals[subject] = total
			}
			return err
		})
		if err != nil {
			return nil, next, err
		}
	}
	return totals, next, nil
}

func (r reader) filters() bool { return len(r.filter.Names) > 0 || r.filter.Domain.Splits() }

// totalOf returns what passes the reader's filter of a tally.
func (r reader) totalOf(subject clicks.Subject, tally []byte) (clicks.Total, error) {
	if !r.filters() {
		return clicks.TotalOf(tally)
	}
	sum := clicks.Sum{Headless: true}
	err := sum.AddPassing(r.filter, subject, tally)
	return sum.Total, err
}
