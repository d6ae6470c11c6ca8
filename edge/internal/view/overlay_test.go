package view_test

import (
	"errors"
	"slices"
	"testing"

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
	edited, fresh := view.NewOverlay(snapshot.Cluster{}), view.NewOverlay(snapshot.Cluster{})
	unknown := snapshot.Change{Kind: link.KindRequired - 1, ID: 1}
	if err := errors.Join(edited.Apply(frame(put(1, "tel:123456"), unknown, put(1, "tel:2"))), fresh.Apply(frame(put(1, "tel:2")))); err != nil {
		t.Fatal(err)
	}
	var numbers []uint64
	for c := range edited.Changes() {
		numbers = append(numbers, c.Number)
	}
	if slices.Sort(numbers); !slices.Equal(numbers, []uint64{2, 3}) {
		t.Errorf("kept changes %v", numbers)
	}
	if edited.Size() != fresh.Size() || fresh.Size() == 0 {
		t.Errorf("size %d after an edit, and %d without", edited.Size(), fresh.Size())
	}
}
