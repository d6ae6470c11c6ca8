package replica

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/internal/wire"
	"atajo/snapshot"
)

func TestDamagedFeedIsRefusedAndOpenedAgain(t *testing.T) {
	u := newUpstream(t)
	for name, harm := range harms() {
		// In the preamble, in the first heartbeat, and in a frame of changes.
		for _, offset := range []int64{20, 50, 200} {
			dir := t.TempDir()
			f := follow(t, dir, u.client, roomy())
			f.reach(u)
			f.stop()
			u.create(10)

			var opened atomic.Int64
			f = follow(t, dir, faulty{Client: u.client, feed: func(r io.Reader) io.Reader {
				if opened.Add(1) == 1 {
					return harm(r, offset)
				}
				return r
			}}, roomy())
			if f.reach(u); opened.Load() < 2 {
				t.Errorf("a feed %s at byte %d was accepted", name, offset)
			}
			f.stop()
		}
	}
}

func TestDamagedDownloadIsRefusedAndFetchedAgain(t *testing.T) {
	u := newUpstream(t)
	u.create(20)
	u.flush()
	for name, harm := range harms() {
		for _, kind := range []string{"journal", "names", "links"} {
			var fetched atomic.Int64
			f := follow(t, t.TempDir(), faulty{Client: u.client, file: func(file string, _ int64, r io.Reader) io.Reader {
				if strings.HasPrefix(file, kind) && fetched.Add(1) == 1 {
					return harm(r, 130)
				}
				return r
			}}, roomy())
			if f.reach(u); fetched.Load() != 2 {
				t.Errorf("%s, %s once, was fetched %d times", kind, name, fetched.Load())
			}
			f.stop()
		}
	}
}

// brokenNode is a core node whose segments are damaged or out of date, until the edge leaves it for one that is well.
type brokenNode struct {
	*wire.Client
	manifest snapshot.Manifest
	damaged  bool
	left     *atomic.Bool
}

func (n brokenNode) Leave() { n.left.Store(true) }

func (n brokenNode) Manifest(ctx context.Context) (snapshot.Manifest, error) {
	if n.left.Load() {
		return n.Client.Manifest(ctx)
	}
	return n.manifest, nil
}

func (n brokenNode) File(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	file, err := n.Client.File(ctx, name, offset)
	if err == nil && n.damaged && !n.left.Load() {
		file = readCloser{&flipper{file, 130}, file}
	}
	return file, err
}

// Feed leaves the node when it is closed, as that of wire.Cores does.
func (n brokenNode) Feed(ctx context.Context, after wire.Point) (io.ReadCloser, error) {
	feed, err := n.Client.Feed(ctx, after)
	if err != nil {
		return nil, err
	}
	return readCloser{feed, onClose{feed, n.Leave}}, nil
}

type onClose struct {
	io.Closer
	then func()
}

func (c onClose) Close() error {
	defer c.then()
	return c.Closer.Close()
}

func TestAnEdgeLeavesANodeWhoseSegmentsAreDamagedOrStandStill(t *testing.T) {
	for _, damaged := range []bool{true, false} {
		u, limits := newUpstream(t), roomy()
		limits.Overlay = 2 << 10
		u.create(20)
		u.flush()
		m, err := u.client.Manifest(t.Context())
		must.Do(t, err)
		f := follow(t, t.TempDir(), brokenNode{u.client, m, damaged, new(atomic.Bool)}, limits)
		f.reach(u)
		u.create(100)
		f.reach(u)
		u.delete(0) // finds the overlay full
		u.flush()
		f.reach(u)
	}
}

func TestBrokenDownloadGoesOnWhereItStopped(t *testing.T) {
	u := newUpstream(t)
	u.create(20)
	u.flush()
	follow(t, t.TempDir(), faulty{Client: u.client, file: func(_ string, offset int64, r io.Reader) io.Reader {
		if offset == 0 {
			return io.MultiReader(io.LimitReader(r, 100), iotest.ErrReader(io.ErrUnexpectedEOF))
		}
		return r
	}}, roomy()).reach(u)
}

func TestDamagedCacheIsRefusedAndRebuilt(t *testing.T) {
	u, dir := newUpstream(t), t.TempDir()
	u.create(20)
	u.flush()
	for n, kind := range []string{"journal", "names", "links", "manifest"} {
		f := follow(t, dir, u.client, roomy())
		f.reach(u)
		u.delete(n)
		f.reach(u)
		f.stop()

		paths, err := filepath.Glob(filepath.Join(dir, kind+"*"))
		must.Do(t, err)
		b, err := os.ReadFile(paths[0])
		must.Do(t, err)
		must.Do(t, os.WriteFile(paths[0], b[:len(b)-1], 0o600))
		f = follow(t, dir, unreachable(), roomy())
		if _, err := f.destination(alias(n)); err == nil {
			t.Errorf("a cache whose %s is cut off gives answers", kind)
		}
		f.stop()
	}
	follow(t, dir, u.client, roomy()).reach(u)
}

func TestSegmentDamagedWhileMappedIsReplacedWithoutGoingBack(t *testing.T) {
	u, dir := newUpstream(t), t.TempDir()
	u.create(20)
	u.flush()
	f := follow(t, dir, u.client, roomy())
	u.delete(0) // the core's segments still have it
	f.reach(u)

	m, err := snapshot.ReadManifest(dir)
	must.Do(t, err)
	must.Do(t, os.Truncate(filepath.Join(dir, m.Links[0].Name), 0))
	if _, err = f.destination(alias(1)); err == nil {
		t.Fatal("the lookup did not fail")
	}
	f.Damaged(err)
	eventually(t, "the segment is replaced", func() bool {
		_, err := f.destination(alias(1))
		return err == nil
	})
	f.verify(u.links)
}

func TestCacheRemovedWhileRunningIsRebuilt(t *testing.T) {
	u, dir := newUpstream(t), t.TempDir()
	u.create(20)
	u.flush()
	f := follow(t, dir, u.client, roomy())
	f.reach(u)
	must.Do(t, os.Rename(dir, dir+".lost")) // in one step, since the replica may be writing
	eventually(t, "the cache has a manifest", func() bool { return !f.gone(snapshot.ManifestName) })
	f.stop()
	follow(t, dir, unreachable(), roomy()).verify(u.links)
}

func TestAChangeOfANewerReleaseStaysOutOfTheJournal(t *testing.T) {
	u, dir := newUpstream(t), t.TempDir()
	u.create(3)
	f := follow(t, dir, u.client, roomy())
	f.reach(u)
	at := f.point.Get().Position
	newer := snapshot.Change{Number: at.Change + 1, Kind: link.KindRequired}
	if err := f.apply([]snapshot.Frame{{Changes: []snapshot.Change{newer}, Position: at.Next(newer)}}); !errors.Is(err, snapshot.ErrVersion) {
		t.Errorf("got %v", err)
	}
	f.stop()
	follow(t, dir, unreachable(), roomy()).verify(u.links)
}

// counted is a context that knows how many others wait for it to end.
type counted struct {
	context.Context
	done    chan struct{}
	waiting atomic.Int64
}

func (c *counted) Done() <-chan struct{} { return c.done }

func (c *counted) AfterFunc(func()) (stop func() bool) {
	c.waiting.Add(1)
	return func() bool { return c.waiting.Add(-1) >= 0 }
}

func TestAFeedThatDoesNotOpenLeavesNothingBehind(t *testing.T) {
	r, err := New(t.TempDir(), unreachable(), roomy(), slog.New(slog.DiscardHandler))
	must.Do(t, err)
	ctx := &counted{Context: context.Background(), done: make(chan struct{})}
	if err := r.follow(ctx); err == nil || ctx.waiting.Load() != 0 {
		t.Errorf("%d contexts are left after %v", ctx.waiting.Load(), err)
	}
}
