package publish

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"atajo/core/internal/state"
	"atajo/internal/testkit/must"
	"atajo/snapshot"
)

func TestFlushRebuildsOnlyChangedRangesAndRetiresTheirFiles(t *testing.T) {
	f := newFixture(t, idle())
	f.create(rangeStart(0), 20)
	f.create(rangeStart(3), 20)
	before := f.flush()
	f.edit(rangeStart(3))
	after := f.flush()

	f.verify()
	if after.Flushed != f.store.Head().Position.Change || len(f.journal()) != 0 {
		t.Errorf("flushed through %d, with %d records left in the journal", after.Flushed, len(f.journal()))
	}
	if after.Links[0] != before.Links[0] {
		t.Error("the range without changes was rebuilt")
	}
	if _, err := f.Open(before.Links[1].Name); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("opening the retired segment gave %v", err)
	}
	if f.restart(); f.look().Journal != after.Journal {
		t.Error("a restart published again with nothing new")
	}
}

func TestRunBuildsWithoutBeingAsked(t *testing.T) {
	policy := idle()
	policy.Interval, policy.Quiet = 1, 0
	f := newFixture(t, policy)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- f.Run(ctx) }()

	f.create(0, 10)
	_, err := f.published.Wait(ctx, func(m snapshot.Manifest) bool { return m.LinkSegment(0).Count == 10 })
	stop()
	must.Do(t, errors.Join(err, <-done))
	f.verify()
}

func TestGrowingRangeIsRebuiltAsItDoubles(t *testing.T) {
	policy := idle()
	policy.BusyChanges = 10
	f := newFixture(t, policy)
	var sizes []uint64
	for id := range uint64(100) {
		f.create(id, 1)
		sizes = append(sizes, f.look().LinkSegment(0).Count)
	}
	if got, want := slices.Compact(sizes), []uint64{0, 10, 20, 40, 80}; !slices.Equal(got, want) {
		t.Errorf("the segment held %v records, want %v", got, want)
	}
	f.verify()
}

func TestTrainedSegmentKeepsItsTableUntilARecordChanges(t *testing.T) {
	policy := idle()
	policy.Trained, policy.MaxBacklog = 300, 1
	f := newFixture(t, policy)
	table := func() []byte {
		file, err := os.ReadFile(filepath.Join(f.dir, f.look().Links[0].Name))
		must.Do(t, err)
		f.verify()
		return file[binary.LittleEndian.Uint64(file[80:]):]
	}
	f.create(0, 300)
	trained := table()
	if f.create(300, 300); !bytes.Equal(table(), trained) {
		t.Error("new links alone had the table learned again")
	}
	f.create(600, 300)
	if f.edit(7); bytes.Equal(table(), trained) {
		t.Error("the table outlived an edit")
	}
}

func TestNameGenerationsMergeAsTheyAge(t *testing.T) {
	f := newFixture(t, idle())
	f.create(0, minGeneration+1000)
	oldest := f.flush().Names[0]
	for i := range uint64(3) {
		f.create(rangeStart(1)+i, 1)
		if names := f.flush().Names; len(names) != 2 || names[0] != oldest {
			t.Fatalf("a new alias left the generations %+v", names)
		}
	}
	f.verify()
	f.create(rangeStart(2), int(oldest.Count/mergeRatio))
	if names := f.flush().Names; len(names) != 1 || names[0].Count != f.store.Head().Position.Links {
		t.Errorf("the generations are %+v, want one with every alias", names)
	}
	f.verify()
}

func TestScatteredEditsLeaveABoundedJournal(t *testing.T) {
	const ranges, each = 8, 50
	policy := idle()
	policy.MaxBacklog = 40 * weight(snapshot.Change{})
	f := newFixture(t, policy)
	for n := range ranges {
		f.create(rangeStart(n), each)
	}
	f.flush()
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		f.edit(rangeStart(random.IntN(ranges)) + random.Uint64N(each))
		behind := f.store.Head().Position.Change - f.look().Position.Change
		if pending := uint64(len(f.journal())) + behind; pending*weight(snapshot.Change{}) > policy.MaxBacklog {
			t.Fatalf("%d changes are in no segment", pending)
		}
	}
	f.verify()
}

func TestFeedIsTrimmedBehindTheManifest(t *testing.T) {
	policy := idle()
	policy.KeepChanges = 8
	f := newFixture(t, policy)
	f.create(0, 1)
	var positions []snapshot.Position
	for range 50 {
		f.edit(0)
		f.look()
		positions = append(positions, f.store.Head().Position)
	}
	f.verify()
	published := f.published.Get().Position.Change
	must.Do(t, f.store.Read(func(r *state.Reader) error {
		for _, from := range positions {
			_, err := r.Feed(from)
			if from.Change+policy.KeepChanges >= published && err != nil ||
				from.Change+3*policy.KeepChanges < r.Position.Change && !errors.Is(err, state.ErrTrimmed) {
				t.Errorf("with the manifest at %d, the feed after %d gave %v", published, from.Change, err)
			}
		}
		return nil
	}))
}

func TestFullRangesArePackedAndFollowTheirSegments(t *testing.T) {
	policy := idle()
	policy.Full = 160
	f := newFixture(t, policy)
	f.create(rangeStart(0), 160)
	f.create(rangeStart(1), 9)
	f.create(rangeStart(2), 10)
	f.create(rangeStart(3), 159)
	check := func(m snapshot.Manifest, ranges ...int) {
		t.Helper()
		want := map[uint64]snapshot.Segment{}
		for _, i := range ranges {
			want[rangeStart(i)] = m.Links[i]
		}
		if got := f.packed(); !maps.Equal(got, want) {
			t.Errorf("the packed ranges are %v, want %v", got, want)
		}
		f.verify()
	}
	check(f.flush()) // at level 1
	f.raiseLevel()
	check(f.look(), 0, 2)
	f.edit(0)
	check(f.flush(), 0, 2)

	must.Do(t, os.RemoveAll(f.dir))
	f.restart()
	check(f.look(), 0, 2)
}

func TestFirstSegmentOfARangeCompletesTheOneBefore(t *testing.T) {
	policy := idle()
	policy.BusyChanges = 10
	f := newFixture(t, policy)
	f.create(rangeStart(0), 10)
	f.look()
	f.create(rangeStart(0)+10, 2)
	f.create(rangeStart(1), 10)
	if m := f.look(); m.Links[0].Count != 12 {
		t.Errorf("the segments are %+v", m.Links)
	}
	f.edit(0)
	f.create(rangeStart(1)+10, 10)
	if m := f.look(); m.Links[1].Count != 20 || m.Links[0].Through == m.Position.Change {
		t.Errorf("after an edit the segments are %+v", m.Links)
	}
}

func TestAStepPacksOnlyTheLatestBuiltRanges(t *testing.T) {
	f := newFixture(t, idle())
	f.raiseLevel()
	for i := range rangesPerStep + 2 {
		f.create(rangeStart(i), 1)
	}
	f.flush()
	f.policy.Full = 1
	f.edit(rangeStart(rangesPerStep + 1))
	f.flush()
	if packed := f.packed(); len(packed) != rangesPerStep || packed[rangeStart(rangesPerStep+1)].Name == "" {
		t.Errorf("the packed ranges are %v", packed)
	}
}
