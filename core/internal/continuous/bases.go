package continuous

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"filippo.io/age"
	"golang.org/x/sync/errgroup"

	"atajo/core/internal/backup"
	"atajo/internal/sys/ctxsync"
)

const (
	// These are in a node's data folder.
	baseFolder   = "backup-base"
	verifyFolder = "backup-verify"

	// partPatience is how long a part is tried again. In writing, its checkpoint holds on to old files meanwhile.
	partPatience = 5 * time.Minute
	deletes      = 16
)

func (w *Writer) discardLeftovers() {
	_ = os.RemoveAll(filepath.Join(w.db.Dir, baseFolder))
	_ = os.RemoveAll(filepath.Join(w.db.Dir, verifyFolder))
}

// baseInterval leaves at least three quarters of the retention to be restored.
func (w *Writer) baseInterval() time.Duration { return min(w.cfg.Retention/4, 24*time.Hour) }

func (t *term) latestBase() base {
	if bases := t.bases.Get(); len(bases) > 0 {
		return bases[len(bases)-1]
	}
	return base{}
}

// keepBases stores a base when one is due. Before and after that it removes what is of no use, also
// from a place that cannot be written, since that may be for want of room.
func (t *term) keepBases(ctx context.Context) error {
	if t.holder.Load() == 0 {
		return nil
	}
	err := t.tidy(ctx)
	due := !t.whole() || t.now()-t.latestBase().time >= int64(t.baseInterval())
	if due && t.owned.Load() && t.index.Load() >= t.brokenAt.Load() {
		err, t.pruned = t.storeBase(ctx), false
		err = errors.Join(err, t.tidy(ctx))
	}
	t.baseError.Set(describe(err))
	return err
}

func (t *term) tidy(ctx context.Context) (err error) {
	if bases := t.bases.Get(); !t.pruned || len(t.kept(bases)) < len(bases) {
		err = t.prune(ctx)
		t.pruned = err == nil
	}
	return err
}

func (t *term) storeBase(ctx context.Context) error {
	b := base{epoch: t.epoch, index: t.index.Load()}
	taken, err := backup.TakeInto(t.db.Store, t.stats, filepath.Join(t.db.Dir, baseFolder))
	if err != nil {
		return err
	}
	defer taken.Discard()
	b.time = max(t.now(), t.changedAt.Load())
	// This beat shuts out every copy of the data that lacks some of the base.
	if err := t.alone(ctx, t.beat); err != nil {
		return err
	}
	parts := &partWriter{store: func(part []byte) error {
		b.parts++
		return t.insist(ctx, b.part(b.parts-1), part)
	}}
	if err := parts.seal(t.place.Key, taken.WriteIntact); err != nil {
		return err
	}
	if err := t.place.Store.GetRange(ctx, b.part(0), make([]byte, 1), 0); errors.Is(err, fs.ErrNotExist) {
		return err // another leader has taken it for unfinished
	}
	if err := t.checkHolder(ctx); err != nil {
		return err
	}
	if err = t.insist(ctx, b.name(), nil); err == nil {
		t.bases.Set(append(slices.Clone(t.bases.Get()), b))
	}
	return err
}

// insist spares a base that takes hours from beginning again at each hiccup.
func (t *term) insist(ctx context.Context, name string, content []byte) error {
	for began := time.Now(); ; {
		err := errors.New("the place cannot be written")
		if t.owned.Load() {
			err = t.place.Store.Put(ctx, name, bytes.NewReader(content))
		}
		if t.baseError.Set(describe(err)); err == nil || time.Since(began) > partPatience || !ctxsync.Sleep(ctx, time.Second) {
			return err
		}
	}
}

// partWriter cuts a base into parts, so that it needs no room on disk and fits any store.
type partWriter struct {
	store func([]byte) error
	part  []byte
}

// seal stores what write writes, encrypted.
func (w *partWriter) seal(key Key, write func(io.Writer) error) error {
	plain, err := age.Encrypt(w, key.recipient)
	if err != nil {
		return err
	}
	if err := write(plain); err != nil {
		return err
	}
	if err := plain.Close(); err != nil {
		return err
	}
	return w.store(w.part)
}

func (w *partWriter) Write(b []byte) (int, error) {
	if len(w.part) >= partBytes {
		if err := w.store(w.part); err != nil {
			return 0, err
		}
		w.part = w.part[:0]
	}
	w.part = append(w.part, b...)
	return len(b), nil
}

// kept returns the bases that are within the retention. It always has the latest, and the one before it
// after a failed verification. One that is dated ahead is older than the next that is not.
func (t *term) kept(bases []base) []base {
	least, oldest := 1, t.now()-int64(t.cfg.Retention)
	if t.verifyError.Get() != "" {
		least = 2
	}
	for ; len(bases) > least; bases = bases[1:] {
		if dated := slices.IndexFunc(bases, func(b base) bool { return !t.ahead(b.time) }); dated < 0 || bases[dated].time >= oldest {
			break
		}
	}
	return bases
}

// prune removes what no kept base needs, and the parts of bases that were never finished. A base's name
// goes first, so none is ever listed without its parts. It touches no name but its own kinds.
func (t *term) prune(ctx context.Context) error {
	// The latest beat may be from before a takeover, and the bases of that cluster would pass for an intruder's.
	if err := t.checkHolder(ctx); err != nil {
		return err
	}
	bases, err := t.place.bases(ctx, t.epoch)
	if err != nil {
		return err
	}
	t.bases.Set(bases)
	kept, latest := t.kept(bases), t.latestBase()
	unwanted := func(b base, ok bool) bool {
		intruders := b.epoch > t.epoch && t.whole() && b.time < latest.time
		return ok && !b.among(kept) && (b.compare(latest) < 0 || intruders)
	}
	if err := t.remove(ctx, basesPrefix, "", func(name string) bool { return unwanted(parseBase(name)) }); err != nil {
		return err
	}
	t.bases.Set(kept)
	err = t.remove(ctx, partsPrefix, "", func(name string) bool {
		b, ok := parsePart(name)
		return unwanted(b, ok) || ok && b.epoch == t.epoch && !b.among(kept)
	})
	if len(kept) > 0 {
		isChange := func(name string) bool { _, ok := parseChange(name); return ok }
		err = errors.Join(err, t.remove(ctx, changesPrefix, changesAt(kept[0].epoch, kept[0].index), isChange))
	}
	if t.whole() {
		err = errors.Join(err, t.removeIntruders(ctx))
	}
	return err
}

// removeIntruders removes the changes of a restored copy that has had the place between two beats.
func (t *term) removeIntruders(ctx context.Context) error {
	for name, err := range t.place.Store.List(ctx, changesPrefix, changesOf(t.epoch+1)) {
		if c, ok := parseChange(name); ok && c.Time < t.latestBase().time && t.owned.Load() {
			err = t.place.Store.Delete(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// remove deletes the unwanted objects under a prefix, up to the name before if that is given.
func (t *term) remove(ctx context.Context, prefix, before string, unwanted func(name string) bool) error {
	group, deleting := errgroup.WithContext(ctx)
	group.SetLimit(deletes)
	for name, err := range t.place.Store.List(deleting, prefix, "") {
		if err != nil {
			return errors.Join(group.Wait(), err)
		}
		if before != "" && name >= before {
			break
		}
		if unwanted(name) {
			group.Go(func() error { return t.place.Store.Delete(deleting, name) })
		}
	}
	return group.Wait()
}
