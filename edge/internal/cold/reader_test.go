package cold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"atajo/edge/internal/view"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/objects"
	"atajo/internal/wire"
)

// source is a link store and a core that take a while.
type source struct {
	objects.Store
	delay time.Duration
	err   error
	asked atomic.Int64
}

func (s *source) GetRange(ctx context.Context, _ string, _ []byte, _ int64) error {
	if s.asked.Add(1); !ctxsync.Sleep(ctx, s.delay) {
		return ctx.Err()
	}
	return s.err
}

func (s *source) Record(ctx context.Context, query wire.RecordQuery) (wire.Record, error) {
	return wire.Record{ID: query.ID, Value: []byte("record")}, s.GetRange(ctx, "", nil, 0)
}

func newReader(store, core *source, perSecond int) *Reader {
	return NewReader(store, core, perSecond, slog.New(slog.DiscardHandler))
}

// crowd reads at once, and returns how many were refused.
func crowd(t *testing.T, r *Reader, visits int, id func(int) int) int {
	var refused atomic.Int64
	var all sync.WaitGroup
	for i := range visits {
		all.Go(func() {
			if _, err := r.Read(view.ColdQuery{RecordQuery: wire.RecordQuery{ID: uint64(id(i))}, Size: 1}); errors.Is(err, ErrBusy) {
				refused.Add(1)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	return int(refused.Load())
}

func each(i int) int { return i }

func TestReadsAreSharedAndBounded(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond, visits int
		id                func(int) int
		refused, reads    int
	}{
		"one link":         {10, maxWaiting + 5, func(int) int { return 1 }, 5, 1},
		"past the rate":    {10, 100, each, 90, 10},
		"too many at once": {10_000, 2*maxReads + 5, each, 5, 2 * maxReads},
	} {
		synctest.Test(t, func(t *testing.T) {
			both := &source{delay: time.Second}
			r := newReader(both, both, c.perSecond)
			for round := range 2 {
				if refused := crowd(t, r, c.visits, c.id); refused != c.refused || int(both.asked.Swap(0)) != c.reads {
					t.Errorf("%s, round %d: %d were refused", name, round, refused)
				}
			}
		})
	}
}

func TestBackgroundReadsLeaveHalfOfTheRateToVisits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReader(&source{}, &source{}, 10)
		for id := range uint64(100) {
			if _, err := r.ReadSpare(view.ColdQuery{RecordQuery: wire.RecordQuery{ID: id}, Size: 1}); err != nil {
				t.Fatalf("read %d: %v", id, err)
			}
		}
		if refused := crowd(t, r, 10, each); refused != 6 {
			t.Errorf("%d of 10 visits were refused", refused)
		}
	})
}

func TestASilentStoreIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, core := &source{delay: time.Hour}, &source{}
		r, began := newReader(store, core, 0), time.Now()
		for range 5 {
			crowd(t, r, 1, each)
		}
		if took := time.Since(began); took != storeTimeout || core.asked.Load() != 5 {
			t.Errorf("the core was asked %d times in %v", core.asked.Load(), took)
		}
		time.Sleep(storeRest)
		store.delay = 0
		if crowd(t, r, 1, each); core.asked.Load() != 5 {
			t.Error("the store was not asked again")
		}
	})
}

func TestTheLatestDamageIsToldForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &source{err: objects.ErrShort}
		r, want := newReader(store, &source{}, 0), []string{}
		for i := range 2 * wire.MaxDamaged {
			query := view.ColdQuery{Segment: fmt.Sprint(i)}
			for _, query.Damaged = range []bool{false, true} {
				if answer, err := r.Read(query); err != nil || answer.Record == nil {
					t.Fatalf("got %+v: %v", answer, err)
				}
			}
			want = append(want, wire.ObjectName(query.At.Origin, query.Segment))
		}
		if got := r.Damage.Objects(); !slices.Equal(got, want[wire.MaxDamaged:]) || int(store.asked.Load()) != len(want) {
			t.Errorf("after %d reads of the store, the damage is %q", store.asked.Load(), got)
		}
		if time.Sleep(toldFor); r.Damage.Objects() != nil {
			t.Error("it is told for ever")
		}
	})
}

func TestALinkIsLostOnlyIfBothSourcesSaySo(t *testing.T) {
	for _, c := range []struct {
		store, core error
		lost        bool
	}{
		{fs.ErrNotExist, wire.ErrDiverged, true},
		{objects.ErrSilent, wire.ErrDiverged, false},
		{fs.ErrNotExist, wire.ErrUnavailable, false},
	} {
		_, err := newReader(&source{err: c.store}, &source{err: c.core}, 0).Read(view.ColdQuery{})
		if err == nil || errors.Is(err, view.ErrLost) != c.lost {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
