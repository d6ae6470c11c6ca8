package stats

import (
	"encoding/hex"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"atajo/internal/clicks"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/testkit/must"
)

// fixture is a store and its clock.
type fixture struct {
	*Store
	t   testing.TB
	dir string
	now time.Time
	// byHour has it seal batches as the first release did.
	byHour bool
	locate Locate
}

func newFixture(t testing.TB, cfg Config) *fixture {
	f := &fixture{t: t, dir: filepath.Join(t.TempDir(), "clicks"), now: time.Now()}
	cfg.Now, cfg.Logger = func() time.Time { return f.now }, slog.New(slog.DiscardHandler)
	f.open(cfg)
	t.Cleanup(func() { must.Do(t, f.Close()) })
	return f
}

func (f *fixture) open(cfg Config) {
	var err error
	f.Store, err = Open(f.dir, cfg)
	must.Do(f.t, err)
}

func (f *fixture) restart() {
	must.Do(f.t, f.Close())
	f.open(f.cfg)
}

func (f *fixture) seal(events clicks.Events) []byte {
	counter := clicks.Counter{ByHour: f.byHour}
	for i := range events.List {
		counter.Add(&events.List[i])
	}
	return counter.Seal(events.Batch, f.now).Bytes()
}

// click returns a batch of one click, now, on link 1.
func (f *fixture) click(spool uint64, number uint32) []byte {
	event := clicks.Event{Subject: clicks.SubjectOf(1, 0), Time: f.now.UnixMilli(), Visitor: clickstest.Visitor(int(number))}
	return f.seal(clicks.Events{Batch: clicks.BatchID{Spool: spool, Number: number}, List: []clicks.Event{event}})
}

func (f *fixture) add(raw []byte) error {
	_, _, err := f.Add(raw, f.locate)
	return err
}

func (f *fixture) total() uint64 {
	totals, err := f.Totals(f.t.Context(), []clicks.Subject{clicks.SubjectOf(1, 0)})
	must.Do(f.t, err)
	return totals[0].Clicks
}

func (f *fixture) series(bounds ...clicks.Quarter) (counts []uint64) {
	report, err := f.Report(f.t.Context(), nil, bounds)
	must.Do(f.t, err)
	for _, count := range report.Series {
		counts = append(counts, count.Clicks)
	}
	return counts
}

func (f *fixture) equal(what string, got, want any) {
	f.t.Helper()
	if !reflect.DeepEqual(got, want) {
		f.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestStore(t *testing.T) {
	clickstest.Run(t, func(t *testing.T) clickstest.Store {
		f := newFixture(t, Config{})
		return clickstest.Store{Source: f, Deliver: func(events clicks.Events) error { return f.add(f.seal(events)) }}
	})
}

func TestABatchCountsOnceInAnyOrderAndAcrossRestarts(t *testing.T) {
	f, random := newFixture(t, Config{}), rand.New(rand.NewPCG(1, 2))
	for round := range 2 {
		for _, number := range random.Perm(100) {
			must.Do(t, f.add(f.click(7, uint32(number+50*round))))
		}
		f.restart()
	}
	f.equal("the total", f.total(), uint64(150))
	f.equal("the spans", f.Status().Marks[7].Spans, []Span{{0, 150}})
}

func TestMarksSubtract(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		sets := [2]Marks{{}, {}}
		for range 40 {
			b := clicks.Batch{ID: clicks.BatchID{Spool: random.Uint64N(2), Number: random.Uint32N(20)}}
			set := sets[random.IntN(2)]
			set[b.ID.Spool] = set[b.ID.Spool].with(b)
		}
		rest, count := sets[0].Without(sets[1])
		for i := range uint32(40) {
			id := clicks.BatchID{Spool: uint64(i / 20), Number: i % 20}
			if rest.Has(id) != (sets[0].Has(id) && !sets[1].Has(id)) {
				t.Fatalf("%v without %v is not %v", sets[0], sets[1], rest)
			} else if rest.Has(id) {
				count--
			}
		}
		if count != 0 {
			t.Fatalf("the count of %v is off by %d", rest, int(count))
		}
	}
}

func TestAMarkIsBounded(t *testing.T) {
	var mark Mark
	for number := range uint32(2 * maxSpans) {
		mark = mark.with(clicks.Batch{ID: clicks.BatchID{Number: 2 * number}})
	}
	if marks := (Marks{0: mark}); len(mark.Spans) != maxSpans || !marks.Has(clicks.BatchID{}) || marks.Has(clicks.BatchID{Number: 4*maxSpans - 3}) {
		t.Errorf("the spans are %v", mark.Spans)
	}
}

func TestAClickKeepsItsQuarterUntilOnlyATotalIsLeft(t *testing.T) {
	for days, last := range map[int][]uint64{0: {1, 0}, 100: {0, 0}} {
		f := newFixture(t, Config{Days: days})
		start := dayOf(clicks.QuarterOf(f.now))
		f.now = (start + day - 2).Time()
		batch := f.click(7, 0)
		must.Do(t, f.add(batch))
		passes := func(days int) []uint64 {
			f.now = f.now.AddDate(0, 0, days)
			must.Do(t, f.Tidy())
			return f.series(start+day-2, start+day-1, start+day)
		}
		f.equal("the day after the last", passes(101), []uint64{1, 0})
		f.equal("after that", passes(1), last)
		f.equal("after ten years", passes(3650), last)

		if err := f.add(batch); !errors.Is(err, ErrMisdated) || len(f.marks) > 0 || f.head.LogBytes > 0 || f.total() != 1 {
			t.Errorf("a late repeat gave %v; left are %v, %+v and a total of %d", err, f.marks, f.head, f.total())
		}
	}
}

func TestTheFirstVersionKeepsItsPrecisionBesideTheSecond(t *testing.T) {
	f := newFixture(t, Config{})
	start := dayOf(clicks.QuarterOf(f.now))
	click := func(number uint32, at clicks.Quarter) {
		f.now = at.Time()
		must.Do(t, f.add(f.click(7, number)))
	}
	f.byHour = true
	click(0, start+1)
	click(1, start+day+4)
	// The first release has dropped the hours of the older day.
	must.Do(t, f.locked(func(db *pebble.DB, batch *pebble.Batch, _ *head) error {
		return dropBefore(db, batch, period{tableHour, start + day})
	}))
	f.equal("the version", f.head.Format, uint64(firstVersion))
	f.byHour = false
	click(2, start+day+5)
	f.equal("the version after a quarter", f.head.Format, uint64(secondVersion))

	f.now = f.now.AddDate(10, 0, 0)
	must.Do(t, f.Tidy())
	f.equal("a day at its noon", f.series(start, start+48, start+49, start+day), []uint64{0, 1, 0})
	f.equal("a quarter, and an hour at its middle", f.series(start+day, start+day+5, start+day+6, start+day+7, start+2*day), []uint64{0, 1, 1, 0})
	f.equal("whole days", f.series(start, start+day, start+2*day), []uint64{1, 2})
	must.Do(t, f.Erase(t.Context(), clicks.SubjectOf(1, 0)))
	f.equal("after an erasure", f.series(start+1, start+day+6, start+2*day), []uint64{0, 0})
}

// The rows stand for users' stores. They are never made again.
func withGoldenRows(t *testing.T, path string) *fixture {
	f := newFixture(t, Config{})
	text, err := os.ReadFile(path)
	must.Do(t, err)
	must.Do(t, f.db.Use(func(db *pebble.DB) (err error) {
		for line := range strings.FieldsSeq(string(text)) {
			keyText, valueText, _ := strings.Cut(line, "=")
			key, keyErr := hex.DecodeString(keyText)
			value, valueErr := hex.DecodeString(valueText)
			err = errors.Join(err, keyErr, valueErr, db.Set(key, value, nil))
		}
		return err
	}))
	f.restart()
	return f
}

func TestTheGoldenRowsOfTheSecondVersionOpen(t *testing.T) {
	f := withGoldenRows(t, "testdata/rows-v2.hex")
	must.Do(t, f.Purge(t.Context()))
	at := clicks.QuarterOf(time.Date(2030, 3, 17, 18, 30, 0, 0, time.UTC))
	f.equal("the store", []any{f.series(at-1, at, at+1, at+2), f.total(), f.Erasures(), f.head.Format}, []any{[]uint64{1, 2, 0}, uint64(3), uint64(1), uint64(2)})
}

func TestACopyKeepsWhatOnlyTheOldLogHad(t *testing.T) {
	behind, ahead := newFixture(t, Config{}), newFixture(t, Config{logBytes: uint64(1)})
	for number := range uint32(10) {
		must.Do(t, ahead.add(ahead.click(7, number)))
	}
	must.Do(t, errors.Join(ahead.CarryOut(1, clicks.SubjectOf(2, 0)), ahead.Tidy(), behind.add(behind.click(7, 3)), behind.add(behind.click(8, 0))))
	must.Do(t, ahead.Logged(ahead.Status().Marks, func([]byte) error { return errors.New("the log is over its limit") }))

	if err := behind.Adopt(func(string) error { return errors.New("cut off") }, nil); err == nil || behind.total() != 2 {
		t.Fatalf("a failed copy gave %v, and left %d clicks", err, behind.total())
	}
	must.Do(t, behind.Adopt(ahead.Checkpoint, nil))
	must.Do(t, behind.add(behind.click(7, 9)))
	behind.equal("the clicks and erasures", []uint64{behind.total(), behind.Erasures()}, []uint64{11, 1})
}

func TestAStoreOfTotalsPassesBatchesOnAndKeepsNoDay(t *testing.T) {
	f := newFixture(t, Config{TotalsOnly: true})
	must.Do(t, f.add(f.click(7, 0)))
	var logged [][]byte
	must.Do(t, f.Logged(f.Status().Marks, func(raw []byte) error {
		logged = append(logged, append([]byte(nil), raw...))
		return nil
	}))
	f.equal("the log, the total and the day", []any{logged, f.total(), f.series(0, clicks.QuarterOf(f.now)+day)},
		[]any{[][]byte{f.click(7, 0)}, uint64(1), []uint64{0}})
}

func TestBatchesFromTheFutureOrOfManyHoursAreRefused(t *testing.T) {
	f := newFixture(t, Config{})
	f.now = f.now.Add(2 * maxLead)
	ahead := f.click(7, 0)
	f.now = f.now.Add(-2 * maxLead)
	spread := make([]clicks.Event, maxQuarters+1)
	for i := range spread {
		spread[i].Time = f.now.Add(-time.Duration(i) * time.Hour).UnixMilli()
	}
	late := []clicks.Event{{Time: f.now.AddDate(1, 0, 0).UnixMilli()}}
	for i, raw := range [][]byte{ahead, f.seal(clicks.Events{List: spread}), f.seal(clicks.Events{List: late})} {
		if err := f.add(raw); !errors.Is(err, ErrMisdated) {
			t.Errorf("batch %d gave %v", i, err)
		}
	}
}

func TestWhichStoreNeedsACopy(t *testing.T) {
	a, b, empty := newFixture(t, Config{}), newFixture(t, Config{}), newFixture(t, Config{})
	behind := func(one, other *fixture) [2]bool {
		return [2]bool{one.Status().Behind(other.Status(), false), one.Status().Behind(other.Status(), true)}
	}
	must.Do(t, errors.Join(a.add(a.click(1, 0)), b.add(b.click(2, 0))))
	a.equal("in a tie", behind(a, b), [2]bool{false, true})
	must.Do(t, errors.Join(a.add(a.click(2, 0)), b.add(b.click(1, 0))))
	for range 70 {
		a.now = a.now.AddDate(0, 0, 1)
		must.Do(t, a.Tidy())
		a.equal("while one forgets its marks", [][2]bool{behind(a, b), behind(b, a)}, make([][2]bool, 2))
		b.now = a.now
	}
	a.equal("a new one, when no mark is left", []any{behind(empty, a), behind(a, empty), len(a.marks)}, []any{[2]bool{true, true}, [2]bool{}, 0})
}

func FuzzParseMark(f *testing.F) {
	f.Add(Mark{Sealed: 5, Spans: []Span{{1, 2}}}.bytes())
	f.Fuzz(func(t *testing.T, value []byte) {
		if mark, err := parseMark(numberKey(tableMark, 1), value); err == nil && string(mark.bytes()) != string(value[:len(value)/8*8]) {
			t.Errorf("%x was read as %v", value, mark)
		}
	})
}
