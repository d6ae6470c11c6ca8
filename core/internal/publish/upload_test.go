package publish

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/link"
	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/internal/wire"
	"atajo/snapshot"
)

// leader is a node that uploads to a folder, at times that the test chooses.
type leader struct {
	*fixture
	*Uploader
	place    string
	now      time.Time
	followed bool
	damaged  []string
}

func leading(f *fixture, place string) *leader {
	store, err := objects.Open(objects.Config{Location: place})
	must.Do(f.t, err)
	l := &leader{fixture: f, place: place, now: time.Now()}
	l.Uploader = &Uploader{
		Publisher: f.Publisher, Store: store, beats: map[uint64]sighting{}, mended: map[string]time.Time{}, Damaged: func() []string { return l.damaged },
		Confirm: func(context.Context) error { return nil }, Followed: func(snapshot.Origin) bool { return l.followed },
	}
	return l
}

func (l *leader) roundAfter(d time.Duration) error {
	l.now = l.now.Add(d)
	return l.round(l.t.Context(), l.look(), l.now)
}

// settle takes rounds until all that is to go has gone.
func (l *leader) settle() {
	l.t.Helper()
	for _, d := range []time.Duration{0, silentFor, retiredFor} {
		must.Do(l.t, l.roundAfter(d))
	}
}

func (l *leader) folder(origin snapshot.Origin) string {
	return filepath.Join(l.place, wire.ObjectName(origin, ""))
}

// stored checks that an epoch's folder has an intact snapshot and nothing else.
func (l *leader) stored(origin snapshot.Origin) snapshot.Manifest {
	l.t.Helper()
	m, err := snapshot.ReadManifest(l.folder(origin))
	must.Do(l.t, err)
	for _, name := range filesOf(m) {
		must.Do(l.t, m.Check(l.folder(origin), name))
	}
	if files, _ := os.ReadDir(l.folder(origin)); len(files) != len(objectsOf(m)) {
		l.t.Fatalf("the store has %v, want %v", files, objectsOf(m))
	}
	return m
}

func TestANewLeaderSendsOnlyWhatDiffersAndRemovesTheRest(t *testing.T) {
	place := t.TempDir()
	first, second := leading(newFixture(t, idle()), place), leading(newFixture(t, idle()), place)
	for _, l := range []*leader{first, second} {
		l.create(0, 5)
		if l == first {
			l.flush()
		}
		l.create(rangeStart(1), 5)
		l.flush()
	}
	first.settle()
	origin := first.look().Origin
	before := first.stored(origin)
	second.edit(rangeStart(1))
	own := second.flush()

	must.Do(t, second.roundAfter(0))
	must.Do(t, before.Check(second.folder(origin), before.Links[1].Name)) // edges have yet to move on
	second.settle()
	if after := second.stored(origin); own.Links[0] == before.Links[0] || !slices.Equal(after.Links, []snapshot.Segment{before.Links[0], own.Links[1]}) {
		t.Errorf("from %v and %v, the store has %v", before.Links, own.Links, after.Links)
	}

	must.Do(t, os.Remove(filepath.Join(second.folder(origin), before.Links[0].Name)))
	second.settle()
	if after := second.stored(origin); !slices.Equal(after.Links, own.Links) {
		t.Errorf("after a loss, the store has %v", after.Links)
	}
}

func TestWhatEdgesCallDamagedIsReplacedButNotOverAndOver(t *testing.T) {
	l := leading(newFixture(t, idle()), t.TempDir())
	l.create(0, 5)
	m := l.flush()
	l.settle()
	damage := func() {
		for _, file := range filesOf(m) {
			must.Do(t, os.WriteFile(filepath.Join(l.folder(m.Origin), file), []byte("damage"), 0o600))
			l.damaged = append(l.damaged, wire.ObjectName(m.Origin, file), "no such object")
		}
	}
	damage()
	must.Do(t, l.roundAfter(0))
	l.stored(m.Origin)

	damage()
	if must.Do(t, l.roundAfter(mendedFor/2)); m.Check(l.folder(m.Origin), m.Links[0].Name) == nil {
		t.Error("an edge can have an object sent in every round")
	}
	must.Do(t, l.roundAfter(mendedFor/2))
	l.stored(m.Origin)
}

func TestACopyOfTheDataWaitsForTheOtherToStop(t *testing.T) {
	place := t.TempDir()
	original, twin := leading(newFixture(t, idle()), place), leading(newFixture(t, idle()), place)
	original.create(0, 2)
	twin.create(5, 2)
	ours, theirs := original.flush(), twin.flush()
	for range 3 {
		original.settle()
		if err := twin.roundAfter(silentFor); !errors.Is(err, errOtherCopy) || twin.stored(ours.Origin).Journal != ours.Journal {
			t.Fatalf("got %v", err)
		}
	}
	must.Do(t, twin.roundAfter(silentFor))
	if twin.settle(); twin.stored(ours.Origin).Journal != theirs.Journal {
		t.Error("the copy has not taken over")
	}
}

func TestAnEarlierEpochStaysWhileItIsOfUseAndHasNothingErased(t *testing.T) {
	for _, end := range []string{"an erasure", "the last edge"} {
		l := leading(newFixture(t, idle()), t.TempDir())
		l.create(0, 3)
		earlier := l.flush().Origin
		must.Do(t, l.roundAfter(0))
		l.edit(0)
		l.flush()
		must.Do(t, l.roundAfter(0)) // which leaves retired objects
		stranger := filepath.Join(l.place, wire.ObjectName(snapshot.Origin{Cluster: snapshot.Cluster{1}}, "beat"))
		must.Do(t, errors.Join(os.MkdirAll(filepath.Dir(stranger), 0o700), os.WriteFile(stranger, nil, 0o600)))

		must.Do(t, l.store.BeginEpoch(time.Now().Add(time.Second)))
		l.settle()
		l.stored(earlier)
		l.followed, l.now = true, l.now.Add(sparedFor)
		l.settle()
		l.stored(earlier)

		if l.followed = end == "an erasure"; l.followed {
			l.apply(state.Command{Erase: &state.Address{Domain: link.DefaultDomain, Slug: alias(1)}})
		}
		for beat := range 3 { // a cluster that still runs keeps its own
			must.Do(t, os.WriteFile(filepath.Join(l.folder(earlier), beatName), []byte{byte(beat)}, 0o600))
			must.Do(t, l.roundAfter(silentFor))
		}
		l.stored(earlier)
		l.settle()
		l.stored(l.look().Origin)
		if _, err := os.Stat(l.folder(earlier)); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("after %s, the earlier epoch is there: %v", end, err)
		}
		_, err := os.Stat(stranger)
		must.Do(t, err)
	}
}
