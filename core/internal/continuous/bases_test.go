package continuous

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"atajo/core/internal/service"
	"atajo/internal/testkit/must"
	"atajo/raftnode"
)

// A machine that wakes from a suspension stores a base before its next beat tells it of the takeover.
func TestAClusterThatHasLostItsPlacePrunesNothing(t *testing.T) {
	t.Parallel()
	p, ctx := newPlace(t), t.Context()
	successors, own := base{2, second(10), 5, 1}, base{1, second(20), 9, 1}
	must.Do(t, errors.Join(p.put(ctx, headName, head{Epoch: 2, Lineage: lineage{{1, 1, 0}, {2, 2, 0}}}),
		p.Store.Put(ctx, successors.name(), bytes.NewReader(nil)), p.Store.Put(ctx, own.name(), bytes.NewReader(nil))))
	original := &term{Writer: &Writer{cfg: Config{Retention: time.Hour}, db: &service.DB{Node: new(raftnode.Node)}}, place: p, id: 1, epoch: 1}
	original.holder.Store(1)
	if err := original.prune(ctx); !errors.Is(err, ErrTaken) {
		t.Errorf("got %v", err)
	}
	if left, err := p.bases(ctx, 2); err != nil || !successors.among(left) {
		t.Errorf("the place has the bases %v: %v", left, err)
	}
}

func TestBasesLeaveWithTheRetentionWhateverAClockHasSaid(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		days       []int64 // from now, in the order of the log
		unverified bool
		kept       int
	}{
		"in order":                      {[]int64{-9, -8, -6, 0}, false, 2},
		"all old":                       {[]int64{-10, -9, -8}, false, 1},
		"the latest may be damaged":     {[]int64{-10, -9, -8}, true, 2},
		"ahead, within the retention":   {[]int64{900, -6, 0}, false, 3},
		"ahead, and past the retention": {[]int64{900, 901, -8, -6, 0}, false, 2},
		"the clock is behind":           {[]int64{900, 901, 0}, false, 3},
		"the clock was behind":          {[]int64{-2, -900, 0}, false, 3},
	} {
		const day = 24 * time.Hour
		leader := &term{Writer: &Writer{cfg: Config{Retention: 7 * day}, db: &service.DB{Node: new(raftnode.Node)}}}
		if c.unverified {
			leader.verifyError.Set("damaged")
		}
		var bases []base
		for i, days := range c.days {
			bases = append(bases, base{index: uint64(i), time: leader.now() + days*int64(day)})
		}
		if kept := leader.kept(bases); len(kept) != c.kept {
			t.Errorf("%s: %d are kept, want %d", name, len(kept), c.kept)
		}
	}
}
