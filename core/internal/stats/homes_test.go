package stats

import (
	"context"
	"errors"
	"testing"
	"time"

	"atajo/internal/clicks"
	"atajo/internal/testkit/must"
)

// places stands for a state: the workspace of each link that is not in the default one.
type places map[uint64]uint32

func (p places) locate(links []uint64) (workspaces []uint32, _ error) {
	for _, link := range links {
		workspaces = append(workspaces, p[link])
	}
	return workspaces, nil
}

func (f *fixture) clickOn(number uint32, links ...uint64) {
	events := clicks.Events{Batch: clicks.BatchID{Spool: 9, Number: number}}
	for _, link := range links {
		events.List = append(events.List, clicks.Event{Subject: clicks.SubjectOf(link, 0), Time: f.now.UnixMilli()})
	}
	must.Do(f.t, f.add(f.seal(events)))
}

// in returns today's clicks of a workspace by its sums, and how many links it ranks.
func (f *fixture) in(workspace uint32) (counts [2]int) {
	start := dayOf(clicks.QuarterOf(f.now))
	report, err := f.In(workspace).Report(f.t.Context(), nil, []clicks.Quarter{start, start + day})
	must.Do(f.t, errors.Join(err, f.In(workspace).Each(f.t.Context(), 0, 0, func(clicks.Subject, clicks.Total) error {
		counts[1]++
		return nil
	})))
	counts[0] = int(report.Clicks)
	return counts
}

func TestTheDefaultWorkspaceIsWholeWhileAStoreIsBeingDivided(t *testing.T) {
	f, state := newFixture(t, Config{}), places{}
	links := make([]uint64, 3*FilingStep)
	for i := range links {
		links[i] = uint64(2 * i)
	}
	f.locate, f.byHour = state.locate, true
	f.clickOn(0, links...)
	f.equal("with one workspace", []any{f.Filing(), f.head.Format}, []any{Filing{}, uint64(firstVersion)})

	state[1], state[3001], state[2] = 7, 7, 7
	f.clickOn(1, 1, 3001)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := f.Divide(ended, 1, 0, f.locate); !errors.Is(err, context.Canceled) || f.Filing().complete() {
		t.Fatalf("one step gave %+v: %v", f.Filing(), err)
	}
	for range 2 {
		f.restart()
		must.Do(t, f.Recount(t.Context(), nil))
		f.equal("the workspaces", [][2]int{f.in(0), f.in(7)}, [][2]int{{len(links) - 1, len(links) - 1}, {3, 3}})
		must.Do(t, f.Divide(t.Context(), 1, 0, f.locate))
	}
	f.equal("the filing", f.Filing(), Filing{Divided: true, Epoch: 1, Checked: noLink})
}

// Links 1, 2 and 3 have 1, 2 and 4 clicks. The last has moved from workspace 7 to 8, whose sums are yet to be added up again.
func TestTheGoldenRowsOfADividedStoreOpen(t *testing.T) {
	f := withGoldenRows(t, "testdata/rows-v2-divided.hex")
	f.now = time.Date(2030, 3, 17, 19, 0, 0, 0, time.UTC)
	f.equal("the filing", f.Filing(), Filing{Divided: true, Epoch: 9, Checked: noLink, Moves: 1})
	must.Do(t, f.Recount(t.Context(), nil))
	f.clickOn(1, 3) // only its stored home tells where this counts
	f.equal("the workspaces", [][2]int{f.in(0), f.in(7), f.in(8)}, [][2]int{{1, 1}, {2, 1}, {5, 1}})
}

func TestACopyKeepsMovesThatTheStateLacksUntilANewEpoch(t *testing.T) {
	ahead, behind, ctx := newFixture(t, Config{}), newFixture(t, Config{}), t.Context()
	ahead.locate, behind.locate = places{1: 8}.locate, places{1: 7}.locate
	must.Do(t, errors.Join(ahead.Divide(ctx, 1, 1, ahead.locate), ahead.Move(1, []uint64{1}, ahead.locate)))
	behind.clickOn(0, 1)
	must.Do(t, behind.Adopt(ahead.Checkpoint, behind.locate))
	behind.clickOn(1, 1)
	must.Do(t, errors.Join(behind.Divide(ctx, 1, 0, behind.locate), behind.Recount(ctx, nil)))
	behind.equal("the workspaces", [][2]int{behind.in(7), behind.in(8)}, [][2]int{{}, {2, 1}})

	must.Do(t, errors.Join(behind.Divide(ctx, 2, 0, behind.locate), behind.Recount(ctx, nil)))
	behind.equal("after a recovery", []any{behind.in(7), behind.in(8), behind.Filing().Moves}, []any{[2]int{2, 1}, [2]int{}, uint64(0)})
}

func TestAPurgeLeavesNoTraceInTheSumsOfWorkspaces(t *testing.T) {
	for name, steps := range map[string]string{"divided after the erasure": "ec", "moved": "cmre", "erased during a move": "cme"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, start := marked(t, (*fixture).flush)
			state := places{}
			f.locate = state.locate
			for _, step := range steps {
				switch step {
				case 'c':
					must.Do(t, errors.Join(f.Divide(t.Context(), 1, 0, f.locate), f.add(f.both(3, start))))
				case 'm':
					state[doomed.Link()] = 7
					must.Do(t, f.Move(1, []uint64{doomed.Link()}, f.locate))
				case 'r':
					must.Do(t, f.Recount(t.Context(), nil))
				case 'e':
					must.Do(t, f.CarryOut(1, doomed))
				}
				f.flush()
			}
			f.purged(start, 4)
			report, err := f.In(0).Report(t.Context(), nil, []clicks.Quarter{start - 5*day, start + day})
			_, found, firstErr := f.In(7).First(t.Context())
			f.equal("what is left", []any{report.Clicks, found, errors.Join(err, firstErr)}, []any{uint64(4), false, nil})
		})
	}
}
