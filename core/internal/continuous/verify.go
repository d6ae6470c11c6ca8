package continuous

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"atajo/internal/sys/disk"
	"atajo/snapshot"
)

// verify reads the backup back after each base, and again halfway to the next. Damage is mended by a new base.
func (t *term) verify(ctx context.Context) error {
	latest, at, verified := t.latestBase(), t.savedAt.Load(), t.verifiedAt.Load()
	due := verified < latest.time || t.now()-verified >= int64(t.baseInterval()/2)
	// A base that is dated a little ahead would be due again at once.
	if !due || min(at, t.now()) < latest.time || !t.owned.Load() || !t.whole() || time.Now().Before(t.verifyFrom) {
		return nil
	}
	brokenAt := t.brokenAt.Load()
	err := t.rehearse(ctx, time.Unix(0, at))
	switch _, gap := errors.AsType[*GapError](err); {
	case err == nil:
		t.verifiedAt.Store(t.now())
	case ctx.Err() != nil, t.latestBase() != latest, t.brokenAt.Load() != brokenAt: // what it read may have been pruned, or be known to be broken
		return nil
	case gap, errors.Is(err, snapshot.ErrDamaged), errors.Is(err, ErrEmpty), errors.Is(err, ErrWrongKey):
		t.markBroken()
		fallthrough
	default:
		t.verifyFrom = time.Now().Add(t.baseInterval() / 48)
		err = fmt.Errorf("the backup has failed its verification: %w", err)
	}
	t.verifyError.Set(describe(err))
	return err
}

// rehearse restores the latest base and its changes up to a time beside the node's own stores or, without room for that, reads it through.
func (t *term) rehearse(ctx context.Context, at time.Time) error {
	point, err := t.place.Find(ctx, time.Time{})
	if err != nil {
		return err
	}
	if point.at = at; t.hasRoom() {
		dir := filepath.Join(t.db.Dir, verifyFolder)
		defer os.RemoveAll(dir)
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, disk.DirMode)); err != nil {
			return err
		}
		return t.cfg.Restore(ctx, point, dir)
	}
	return point.readThrough(ctx)
}

// readThrough decrypts all of a point, which authenticates each byte, and checks that no change is missing.
func (p *Point) readThrough(ctx context.Context) error {
	err := p.Base(ctx, func(r io.Reader) error {
		if _, err := io.Copy(io.Discard, r); err != nil {
			return fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
		}
		return nil
	})
	if err == nil {
		_, err = p.Changes(ctx, p.base.index, func(Change) error { return nil })
	}
	return err
}

// hasRoom reports whether twice the node's folder would leave the disk its reserve.
func (t *term) hasRoom() bool {
	space, err := disk.Measure(t.db.Dir)
	return err == nil && space.Free > 2*disk.Used(t.db.Dir)+space.Reserve()
}
