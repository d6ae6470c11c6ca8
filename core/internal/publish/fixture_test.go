package publish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/snapshot"
)

// fixture is a store and a publisher whose steps the test takes itself.
type fixture struct {
	*Publisher
	t *testing.T
}

// idle is a policy under which nothing is due.
func idle() Policy {
	return Policy{Interval: time.Hour, BusyChanges: 1 << 40, Trained: 1 << 40, Quiet: time.Hour, MaxBacklog: 1 << 40, KeepChanges: 1 << 40, Full: 1 << 40}
}

func newFixture(t *testing.T, policy Policy) *fixture {
	log := slog.New(slog.DiscardHandler)
	store, err := state.Open(filepath.Join(t.TempDir(), "state"), log)
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, store.Close()) })
	f := &fixture{New(filepath.Join(t.TempDir(), "snapshot"), store, policy, log), t}
	f.apply(state.Command{Init: &state.Init{
		Origin: snapshot.Origin{Epoch: 1}, Domain: link.Domain{ID: link.DefaultDomain, Name: "go.example"},
	}})
	f.apply(state.Command{Lease: 1 << 40})
	f.restart()
	f.look()
	return f
}

func (f *fixture) restart() {
	f.Publisher = New(f.dir, f.store, f.policy, f.log)
	must.Do(f.t, f.resume())
}

func (f *fixture) apply(c state.Command) {
	entry, err := f.store.Encode(c, time.Now())
	must.Do(f.t, err)
	results, err := f.store.Apply(f.store.Applied()+1, [][]byte{entry})
	must.Do(f.t, err)
	_, err = f.store.Decode(results[0])
	must.Do(f.t, err)
}

func (f *fixture) raiseLevel() {
	for f.apply(state.Command{Level: 2}); f.store.Head().Migration != ""; {
		f.apply(state.Command{Migrate: 1000})
	}
}

func rangeStart(n int) uint64 { return uint64(n) * snapshot.RangeEnd(0) }

func alias(id uint64) string { return fmt.Sprint("alias-", id) }

func (f *fixture) create(first uint64, count int) {
	items := make([]state.Item, count)
	for i := range items {
		id := first + uint64(i)
		items[i].Link = state.Link{ID: id, Domain: link.DefaultDomain, Alias: alias(id), NoCode: true, Options: link.Options{LongURL: fmt.Sprint("https://example.com/a/long/and/common/path/", id/30)}}
	}
	f.apply(state.Command{Create: &state.Create{Items: items}})
}

func (f *fixture) edit(id uint64) {
	f.apply(state.Command{Edit: &state.Edit{
		Address: state.Address{Domain: link.DefaultDomain, Slug: alias(id)},
		Patch:   state.Patch{Patch: link.PatchOf(link.Options{LongURL: fmt.Sprint("tel:", f.store.Applied())})},
	}})
}

func (f *fixture) look() snapshot.Manifest {
	f.t.Helper()
	must.Do(f.t, f.step(f.t.Context(), nil))
	return f.published.Get()
}

func (f *fixture) flush() snapshot.Manifest {
	f.t.Helper()
	must.Do(f.t, f.step(f.t.Context(), func(load) bool { return true }))
	return f.published.Get()
}

func (f *fixture) packed() (ranges map[uint64]snapshot.Segment) {
	must.Do(f.t, f.store.Read(func(r *state.Reader) (err error) {
		ranges, err = r.Packed()
		return err
	}))
	return ranges
}

// journal returns the records in the published journal.
func (f *fixture) journal() map[uint64][]byte {
	records := map[uint64][]byte{}
	_, err := snapshot.ReadJournal(f.dir, f.published.Get(), collect(records))
	must.Do(f.t, err)
	return records
}

func collect(records map[uint64][]byte) func(snapshot.Frame) error {
	return func(frame snapshot.Frame) error {
		for _, c := range frame.Changes {
			if c.Kind == link.KindRecord {
				records[c.ID] = c.Value
			}
		}
		return nil
	}
}

// verify checks that the folder holds the published manifest and nothing else,
// and that with the feed after it, it gives every record of the store.
func (f *fixture) verify() {
	f.t.Helper()
	m, err := snapshot.ReadManifest(f.dir)
	must.Do(f.t, err)
	files, err := os.ReadDir(f.dir)
	must.Do(f.t, err)
	if m.Journal != f.published.Get().Journal || len(files) != len(m.Files())+1 {
		f.t.Fatalf("the folder has %v, and the manifest lists %v", files, f.published.Get().Files())
	}
	var names []*snapshot.Names
	for _, s := range m.Names {
		generation, err := snapshot.OpenNames(f.dir, m.Origin, s)
		must.Do(f.t, err)
		defer generation.Close()
		names = append(names, generation)
	}
	recent := f.journal()
	must.Do(f.t, f.store.Read(func(r *state.Reader) error {
		firsts, err := r.Ranges()
		err = errors.Join(err, builder{context.Background(), f.dir, r}.feed(m.Position, collect(recent)))
		for _, first := range firsts {
			err = errors.Join(err, f.verifyRange(m, first, r.Records(first), recent, names))
		}
		return err
	}))
}

func (f *fixture) verifyRange(m snapshot.Manifest, first uint64, records snapshot.Records,
	recent map[uint64][]byte, names []*snapshot.Names,
) (err error) {
	var links *snapshot.Links
	if s := m.LinkSegment(first); s.Name != "" {
		if links, err = snapshot.OpenLinks(f.dir, m.Origin, s); err != nil {
			return err
		}
		defer links.Close()
	}
	return records(func(id uint64, want []byte) (err error) {
		got, named := recent[id]
		if !named && links != nil {
			got, err = links.Append(nil, id)
			named = slices.ContainsFunc(names, func(generation *snapshot.Names) bool {
				ids, err := generation.Append(nil, snapshot.NameHash(m.Origin.Cluster, link.DefaultDomain, []byte(alias(id))))
				return err == nil && slices.Contains(ids, id)
			})
		}
		if err == nil && (!bytes.Equal(got, want) || !named) {
			err = fmt.Errorf("ID %d is %q, want %q; found by its alias: %v", id, got, want, named)
		}
		return err
	})
}
