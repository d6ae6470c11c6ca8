package replica

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"atajo/edge/internal/cold"
	"atajo/edge/internal/view"
	"atajo/internal/link"
	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/internal/wire"
	"atajo/snapshot"
)

// built writes a segment of a range, as of a change, whose records have a version in their URLs.
func built(t *testing.T, dir string, nth, through uint64, version int) snapshot.Segment {
	s, err := snapshot.WriteLinks(dir, snapshot.Origin{}, nth<<20, through, func(visit func(uint64, []byte) error) (err error) {
		for i := range uint64(50) {
			err = errors.Join(err, visit(nth<<20+i, link.Record{Domain: link.DefaultDomain, URL: fmt.Appendf(nil, "tel:%x-%d", i*0x9e3779b97f4a7c15, version)}.Append(nil)))
		}
		return err
	})
	must.Do(t, err)
	return s
}

// withStore returns a replica that does not run, and the folder of its epoch in the link store.
func withStore(t *testing.T) (r *Replica, stored string) {
	place, limits := t.TempDir(), roomy()
	store, err := objects.Open(objects.Config{Location: place})
	must.Do(t, err)
	limits.Store, stored = &cold.Store{Objects: store}, filepath.Join(place, wire.ObjectName(snapshot.Origin{}, ""))
	r, err = New(t.TempDir(), unreachable(), limits, slog.New(slog.DiscardHandler))
	must.Do(t, errors.Join(err, os.MkdirAll(stored, 0o700)))
	return r, stored
}

func offering(t *testing.T, stored string, links ...snapshot.Segment) supply {
	for _, s := range links {
		outline, err := snapshot.Outline(stored, snapshot.Origin{}, s)
		must.Do(t, errors.Join(err, os.WriteFile(filepath.Join(stored, s.OutlineName()), outline, 0o600)))
	}
	return supply{snapshot.Manifest{Links: links}, true}
}

func TestTheNewestRangesThatFitAreHeld(t *testing.T) {
	r, stored := withStore(t)
	from := offering(t, stored, built(t, stored, 0, 1, 0), built(t, stored, 1, 1, 0), built(t, stored, 5, 1, 0))
	for held, coldBelow := range []uint64{6 << 20, 2 << 20, 1 << 20, 0} {
		r.limits.Disk = int64(from.Links[0].Size) * int64(2*held+1) / 2
		must.Do(t, os.RemoveAll(r.dir))
		m, err := r.prepare(t.Context(), from.Manifest, snapshot.Manifest{}, from, coldLevel)
		must.Do(t, err)
		var size int64
		files, _ := os.ReadDir(r.dir)
		for _, file := range files {
			info, _ := file.Info()
			size += info.Size()
		}
		if m.ColdBelow != coldBelow || len(files) != 3 || size > r.limits.Disk {
			t.Errorf("in %d bytes: cold below %d, with %d bytes in %v", r.limits.Disk, m.ColdBelow, size, files)
		}
	}
	r.limits.Disk = 1
	if m, err := r.fit(t.Context(), from.Manifest, from, coldLevel-1, true); err != nil || m.ColdBelow != 0 {
		t.Errorf("a core that cannot answer for them has links cold below %d: %v", m.ColdBelow, err)
	}
}

func TestAColdSegmentBecomesTheStoresWithoutGoingBackInTime(t *testing.T) {
	for name, c := range map[string]struct {
		through uint64
		version int
		stray   bool
	}{
		"later": {20, 2, false}, "earlier with the same records": {5, 1, false}, "earlier": {5, 0, true},
	} {
		r, stored := withStore(t)
		r.limits.Disk, r.copy.manifest.Links = 1, []snapshot.Segment{built(t, r.dir, 0, 10, 1)}
		from := offering(t, stored, built(t, stored, 0, c.through, c.version))
		m, err := r.fit(t.Context(), r.copy.manifest, from, coldLevel, false)
		if c.stray != errors.Is(err, errStray) {
			t.Fatalf("%s: %v", name, err)
		}
		if c.stray {
			m, err = r.fit(t.Context(), r.copy.manifest, from, coldLevel, true)
		}
		if err != nil || !slices.Equal(m.Links, from.Links) {
			t.Errorf("%s: got %v, %v", name, m.Links, err)
		}
	}
}

func TestAnEdgeMovesBetweenTheCoreAndAStoreThatIsBehind(t *testing.T) {
	live, frozen := t.TempDir(), t.TempDir()
	u := newUpstreamWith(t, &objects.Config{Location: live})
	u.create(20)
	u.flush()
	first, err := u.client.Manifest(t.Context())
	must.Do(t, err)
	eventually(t, "the store has the links", func() bool {
		m, _ := snapshot.ReadManifest(filepath.Join(live, wire.ObjectName(first.Origin, "")))
		return m.Journal == first.Journal && os.RemoveAll(frozen) == nil && os.CopyFS(frozen, os.DirFS(live)) == nil
	})
	u.edit(0)
	u.delete(1)
	u.flush()
	store, err := objects.Open(objects.Config{Location: frozen})
	must.Do(t, err)

	dir, limits := t.TempDir(), roomy()
	limits.Disk, limits.ReadCold = 1, cold.NewReader(store, u.client, 0, slog.New(slog.DiscardHandler)).Read
	reaches := func(f follower, what string, stored bool) {
		eventually(t, what, func() bool {
			m, _ := snapshot.ReadManifest(dir)
			return m.ColdBelow > 0 && slices.Equal(m.Links, first.Links) == stored
		})
		f.reach(u)
	}
	f := follow(t, dir, u.client, limits)
	reaches(f, "the edge has the core's segment", false)
	f.stop()

	limits.Store = &cold.Store{Objects: store, Reaches: u.client.Reaches}
	f = follow(t, dir, u.client, limits)
	reaches(f, "the edge has the store's", true)
	f.stop()

	limits.Overlay = 2 * f.copy.overlay.Size()
	reaches(follow(t, dir, u.client, limits), "a full overlay has made the edge leave the store", false)
}

func TestTheCoreGivesARecordOnlyAsTheEdgeKnowsIt(t *testing.T) {
	u := newUpstream(t)
	u.create(2)
	f := follow(t, t.TempDir(), u.client, roomy())
	f.reach(u)
	v, at := f.Acquire(), f.point.Get()
	found, _, err := new(view.Lookup).Exact(v, link.DefaultDomain, []byte(alias(0)))
	v.Release()
	must.Do(t, err)
	ask := func(at wire.Point) error {
		record, err := u.client.Record(t.Context(), wire.RecordQuery{ID: found.ID, At: at, Through: at.Position.Change})
		if want := found.Append(nil); err == nil && !slices.Equal(record.Value, want) {
			t.Errorf("got %q, want %q", record.Value, want)
		}
		return err
	}
	u.edit(1)
	must.Do(t, ask(at))
	ahead, forked, foreign := at, at, at
	ahead.Position.Change += 100
	forked.Position.Sum++
	foreign.Origin.Epoch++
	if ask(ahead) == nil || ask(forked) == nil || !errors.Is(ask(foreign), wire.ErrDiverged) {
		t.Error("the core answers for a history that it lacks")
	}
	if u.edit(0); ask(at) == nil {
		t.Error("the core answers with a change that the edge lacks")
	}
}

// BenchmarkColdRead looks links up by ID. The link store is a folder, and the core is in this process, so
// an uncached read has all the work but none of a network's wait.
func BenchmarkColdRead(b *testing.B) {
	const links = 20_000
	place, log := objects.Config{Location: b.TempDir()}, slog.New(slog.DiscardHandler)
	store, err := objects.Open(place)
	must.Do(b, err)
	u := newUpstreamWith(b, &place)
	for range links / 1000 {
		u.create(1000)
	}
	u.flush()
	for _, c := range []struct {
		name   string
		disk   int64
		store  objects.Store
		cached bool
	}{
		{"resident", 0, nil, true}, {"cached", 1, store, true}, {"uncached/store", 1, store, false}, {"uncached/core", 1, nil, false},
	} {
		dir, limits := b.TempDir(), roomy()
		limits.Disk = c.disk
		f := follow(b, dir, u.client, limits)
		must.Do(b, f.WaitReady(b.Context()))
		f.stop()
		m := f.copy.manifest
		eventually(b, "the store has the links", func() bool {
			return store.GetRange(b.Context(), wire.ObjectName(m.Origin, m.Links[0].Name), []byte{0}, 0) == nil
		})
		var core cold.Core
		if c.store == nil {
			core = u.client
		}
		b.Run(c.name, func(b *testing.B) {
			lookup, ids := view.Lookup{Patient: cold.NewReader(c.store, core, 1<<30, log).Read}, []uint64{}
			var r *Replica
			restart := func() { // with an empty cache
				if r != nil {
					must.Do(b, r.Close())
				}
				r, err = New(dir, u.client, limits, log)
				must.Do(b, err)
			}
			find := func(id uint64) bool {
				v := r.Acquire()
				defer v.Release()
				_, found, err := lookup.ByID(v, id)
				if err != nil {
					b.Fatal(err)
				}
				return found
			}
			restart()
			for id := m.Links[0].First; len(ids) < links && id < snapshot.RangeEnd(m.Links[0].First); id++ {
				if find(id) {
					ids = append(ids, id)
				}
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if !c.cached && i%links == 0 {
					b.StopTimer()
					restart()
					b.StartTimer()
				}
				find(ids[i*7919%links])
			}
			must.Do(b, r.Close())
		})
	}
}
