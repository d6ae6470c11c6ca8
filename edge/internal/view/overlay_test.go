package view_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"atajo/edge/internal/view"
	"atajo/internal/link"
	"atajo/snapshot"
)

func frame(changes ...snapshot.Change) snapshot.Frame {
	for i := range changes {
		changes[i].Number = uint64(i + 1)
	}
	return snapshot.Frame{Changes: changes, Position: snapshot.Position{Change: uint64(len(changes))}}
}

func put(id uint64, url string) snapshot.Change {
	return snapshot.Change{Kind: link.KindRecord, ID: id, Value: link.Record{Domain: 1, Alias: []byte("a"), URL: []byte(url)}.Append(nil)}
}

// A change beyond the overlay's position would make its next journal unreadable.
func TestRefusedFrameChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		change snapshot.Change
		want   error
	}{
		"required kind":   {snapshot.Change{Kind: link.KindRequired}, snapshot.ErrVersion},
		"longer code key": {snapshot.Change{Kind: link.KindCodeKey, Value: make([]byte, 32)}, snapshot.ErrVersion},
		"bad record":      {snapshot.Change{Kind: link.KindRecord}, link.ErrBadRecord},
	} {
		o := view.NewOverlay(snapshot.Cluster{})
		if err := o.Apply(frame(put(1, "tel:1"), c.change)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
		if kept := slices.Collect(o.Changes()); len(kept) > 0 || o.Size() > 0 || o.Position() != (snapshot.Position{}) {
			t.Errorf("%s: kept %+v at %+v", name, kept, o.Position())
		}
	}
}

func TestOverlayKeepsTheLatestOfEachChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o, want := view.NewOverlay(snapshot.Cluster{}), map[uint64]snapshot.Change{}
		changes := []snapshot.Change{{Kind: link.KindRequired - 1, ID: 99, Value: []byte("unknown")}}
		for range rapid.IntRange(1, 150).Draw(t, "changes") {
			size := rapid.SampledFrom([]int{0, 70, 4000, 4100, 70_000}).Draw(t, "size")
			changes = append(changes, put(rapid.Uint64Range(0, 80).Draw(t, "id"), fmt.Sprint("tel:", len(changes), strings.Repeat("0", size))))
		}
		if err := o.Apply(frame(changes...)); err != nil {
			t.Fatal(err)
		}
		for _, c := range changes {
			want[c.ID] = c
		}
		got := map[uint64]snapshot.Change{}
		for c := range o.Changes() {
			got[c.ID] = c
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("kept %d changes that differ from the latest %d", len(got), len(want))
		}
	})
}

func TestEditsOfOneLinkDoNotFillTheOverlay(t *testing.T) {
	o := view.NewOverlay(snapshot.Cluster{})
	var sizes []int
	for range 100 {
		if err := o.Apply(frame(put(1, "tel:1"))); err != nil {
			t.Fatal(err)
		}
		sizes = append(sizes, o.Size())
	}
	if sizes[0] == 0 || sizes[99] > 2*sizes[0] {
		t.Errorf("the overlay grew from %d to %d bytes", sizes[0], sizes[99])
	}
}
