package publish

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/fault"
	"atajo/internal/sys/loglimit"
	"atajo/internal/sys/objects"
	"atajo/internal/wire"
	"atajo/snapshot"
)

// beatName is an object that an epoch's leader changes in every round, so that others can tell that it lives.
const beatName = "beat"

var errOtherCopy = errors.New("another copy of this cluster's data writes there; give each a --link-store of its own")

// Uploader keeps one snapshot in the link store, for edges to load and to read cold links from.
//
// Only the leader runs it, and it keeps nothing that the next leader needs: each round looks at
// what the store has, adds what is missing and removes the rest. So no object belongs to a node,
// and whatever a deposed leader has done is undone.
type Uploader struct {
	Publisher *Publisher
	Store     objects.Store
	// Confirm fails unless this node has every acknowledged write.
	Confirm func(context.Context) error
	// Followed reports whether an edge is still in another epoch.
	Followed func(snapshot.Origin) bool
	// Damaged returns the objects that edges have found damaged.
	Damaged func() []string

	failure ctxsync.Value[error]
	unused  map[string]time.Time // since when, by object
	mended  map[string]time.Time // when, by object
	beats   map[uint64]sighting  // by epoch
}

// Failure returns that of the latest round, if this node leads. The uploader may be nil.
func (u *Uploader) Failure() error {
	if u == nil {
		return nil
	}
	return u.failure.Get()
}

// Lead uploads each new manifest, and looks over the store between them, until ctx ends.
func (u *Uploader) Lead(ctx context.Context) {
	defer u.failure.Set(nil)
	u.unused, u.mended, u.beats = nil, map[string]time.Time{}, map[uint64]sighting{}
	spacing, review := fault.Shrink(2*time.Second, 50*time.Millisecond), fault.Shrink(time.Minute, 250*time.Millisecond)
	var repeats loglimit.Limiter
	for running := true; running; running = ctxsync.Sleep(ctx, spacing) {
		m, err := u.Publisher.Manifest(ctx)
		if err == nil {
			err = u.round(ctx, m, time.Now())
		}
		superseded := func(latest snapshot.Manifest) bool { return latest.Journal != m.Journal }
		if ctx.Err() != nil || errors.Is(err, fs.ErrNotExist) && superseded(u.Publisher.published.Get()) {
			continue
		}
		pause := review
		if u.failure.Set(err); err != nil {
			if pause = 4 * spacing; repeats.Allow("") {
				u.Publisher.log.Error("cannot bring the link store up to date, and will try again; it may still have erased links", "error", err)
			}
		}
		waiting, cancel := context.WithTimeout(ctx, pause)
		_, _ = u.Publisher.published.Wait(waiting, superseded)
		cancel()
	}
}

func (u *Uploader) round(ctx context.Context, m snapshot.Manifest, now time.Time) error {
	present := map[string]bool{}
	for name, err := range u.Store.List(ctx, wire.ClusterPrefix(m.Origin.Cluster), "") {
		if err != nil {
			return err
		}
		present[name] = true
	}
	stored, err := u.manifestOf(ctx, m.Origin)
	if err != nil {
		return err
	}
	if err := u.claim(ctx, m.Origin, stored, now); err != nil {
		return err
	}
	damaged := u.disown(stored, present, now)
	next := withStored(m, stored, present)
	err = u.upload(ctx, m, next, present)
	if err == nil && !bytes.Equal(next.Bytes(), stored.Bytes()) {
		if err = u.Store.Put(ctx, wire.ObjectName(m.Origin, snapshot.ManifestName), bytes.NewReader(next.Bytes())); err == nil {
			stored = next
		}
	}
	if err == nil {
		u.noteMended(damaged, now)
	}
	// After a failure too, or the files of attempt after attempt would pile up.
	return errors.Join(err, u.prune(ctx, m.Origin, present, slices.Concat(objectsOf(stored), objectsOf(next)), now))
}

// manifestOf returns the zero Manifest if the store has none that can be used.
func (u *Uploader) manifestOf(ctx context.Context, origin snapshot.Origin) (m snapshot.Manifest, err error) {
	stream, err := u.Store.Get(ctx, wire.ObjectName(origin, snapshot.ManifestName))
	if err == nil {
		m, err = wire.ReadManifest(stream)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, snapshot.ErrDamaged) || err == nil && m.Origin != origin {
		return snapshot.Manifest{}, nil
	}
	return m, err
}

// claim writes the beat, unless the store has a change that the cluster lacks, from a writer that lives.
func (u *Uploader) claim(ctx context.Context, origin snapshot.Origin, stored snapshot.Manifest, now time.Time) error {
	if err := u.Confirm(ctx); err != nil {
		return err
	}
	var foreign bool
	err := u.Publisher.store.Read(func(r *state.Reader) (err error) {
		foreign, err = r.Lacks(stored.Position)
		return err
	})
	if err != nil {
		return err
	}
	if foreign {
		if silent, err := u.silent(ctx, origin, now); !silent {
			return cmp.Or(err, errOtherCopy)
		}
	}
	return u.Store.Put(ctx, wire.ObjectName(origin, beatName), strings.NewReader(rand.Text()))
}

// withStored returns m with the stored link segments in place of those that have the same records.
// A new leader has built its own, and would otherwise send every link again.
func withStored(m, stored snapshot.Manifest, present map[string]bool) snapshot.Manifest {
	m.Links = slices.Clone(m.Links)
	for i, ours := range m.Links {
		s := stored.LinkSegment(ours.First)
		if s.Digest == ours.Digest && s.Through <= m.Position.Change &&
			present[wire.ObjectName(m.Origin, s.Name)] && present[wire.ObjectName(m.Origin, s.OutlineName())] {
			m.Links[i] = s
		}
	}
	return m
}

// filesOf returns a manifest's files and outlines, those that will be retired soonest first.
func filesOf(m snapshot.Manifest) []string {
	files := []string{m.Journal}
	segments := slices.Concat(m.Names, m.Links)
	slices.SortFunc(segments, func(a, b snapshot.Segment) int { return cmp.Compare(b.Through, a.Through) })
	for _, s := range segments {
		if files = append(files, s.Name); m.LinkSegment(s.First) == s {
			files = append(files, s.OutlineName())
		}
	}
	return files
}

func objectsOf(m snapshot.Manifest) (names []string) {
	for _, file := range append(filesOf(m), snapshot.ManifestName, beatName) {
		names = append(names, wire.ObjectName(m.Origin, file))
	}
	return names
}

// upload puts what the store lacks of next, all of which is in the node's own manifest.
func (u *Uploader) upload(ctx context.Context, own, next snapshot.Manifest, present map[string]bool) error {
	for _, file := range filesOf(next) {
		if !present[wire.ObjectName(own.Origin, file)] {
			if err := u.put(ctx, own, file); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *Uploader) put(ctx context.Context, m snapshot.Manifest, file string) error {
	f, err := u.Publisher.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, justMade := m.Outlined(file); !justMade {
		if err := m.Check(u.Publisher.dir, file); err != nil {
			return err
		}
	}
	return u.Store.Put(ctx, wire.ObjectName(m.Origin, file), f)
}
