package replica

import (
	"testing"

	"atajo/edge/internal/view"
	"atajo/edge/internal/view/viewtest"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/snapshot"
)

func TestWhatARestoreWouldUndo(t *testing.T) {
	type records = map[uint64]link.Record
	url, alias := []byte("tel:1"), []byte("twin")
	plain, held, down := link.Record{URL: url}, link.Record{URL: url, Review: link.Held}, link.Record{URL: url, Review: link.TakenDown}
	pointer := func(target uint64) link.Record {
		return link.Record{Alias: alias, NoCode: true, Pointer: true, Target: target}
	}
	remade := link.Record{Alias: []byte(viewtest.Code(1)), NoCode: true, URL: url}
	for name, c := range map[string]struct {
		before, after records
		want          string
	}{
		"a takedown":                    {records{1: down}, records{1: plain}, "revived tel:1"},
		"a takedown after a hold":       {records{1: down}, records{1: held}, "revived tel:1"},
		"a takedown of a disabled link": {records{1: down}, records{1: {URL: url, Disabled: true}}, "revived tel:1"},
		"a hold":                        {records{1: held}, records{1: plain}, "revived tel:1"},
		"a password":                    {records{1: {URL: url, Password: []byte("?")}}, records{1: plain}, "revived tel:1"},
		"an approval":                   {records{1: plain}, records{1: held}, "reverted tel:1"},
		"a deletion after a takedown":   {records{1: {Deleted: true, Review: link.TakenDown}}, records{1: down}, ""},
		"a further alias":               {records{1: plain, 2: pointer(1)}, records{1: plain}, "lost tel:1"},
		"the removal of an alias":       {records{1: plain, 2: {Alias: alias, NoCode: true, Deleted: true}}, records{1: plain, 2: pointer(1)}, "revived tel:1"},
		"what has been made again":      {records{1: plain, 2: pointer(1)}, records{3: remade, 4: pointer(3)}, ""},
	} {
		acquire := func(all records) *view.View {
			links := viewtest.New(t)
			for id, r := range all {
				links.Put(id, r)
			}
			v := links.Acquire()
			t.Cleanup(v.Release)
			return v
		}
		var l losses
		_, err := view.Compare(acquire(c.before), acquire(c.after), snapshot.Manifest{}, 0, view.Lender{}, l.add)
		must.Do(t, err)
		var got string
		for _, loss := range append(l.revived, l.Links...) {
			got += loss.Effect + " " + loss.LongURL
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
