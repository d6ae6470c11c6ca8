package replica

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"atajo/edge/internal/view"
	"atajo/internal/sys/disk"
	"atajo/internal/wire"
	"atajo/snapshot"
)

// localCopy is the writers' side of the current view.
type localCopy struct {
	manifest snapshot.Manifest
	segments *view.Segments
	overlay  *view.Overlay
	journal  *snapshot.Journal // nil while the disk refuses writes
}

func (c *localCopy) closeJournal() error {
	journal := c.journal
	if c.journal = nil; journal == nil {
		return nil
	}
	return journal.Close()
}

// load makes a view of the cache. A damaged cache is no error: it is rebuilt,
// from whichever of its segments are intact and still current.
func (r *Replica) load() error {
	if err := os.MkdirAll(r.dir, disk.DirMode); err != nil {
		return err
	}
	m, err := snapshot.ReadManifest(r.dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	var segments *view.Segments
	if err == nil {
		segments, err = view.Map(r.dir, m, nil, r.limits.Memory)
	}
	if err == nil {
		if err = r.open(m, segments); err != nil {
			err = errors.Join(err, segments.CloseExcept(nil))
		}
	}
	if errors.Is(err, snapshot.ErrVersion) {
		return fmt.Errorf("%s: %w", r.dir, err)
	}
	if err != nil {
		r.log.Warn("the edge's cache is unusable and will be rebuilt from the core", "folder", r.dir, "error", err)
	}
	return nil
}

// checkpoint replaces the cache and the view with m's segments, which are
// mapped, under what they lack of an overlay. The caller holds mu.
func (r *Replica) checkpoint(m snapshot.Manifest, segments *view.Segments, overlay *view.Overlay) (err error) {
	m.Position = overlay.Position()
	base := snapshot.Frame{Position: m.Position}
	for change := range overlay.Changes() {
		if !m.Covers(change) {
			base.Changes = append(base.Changes, change)
		}
	}
	if m.Journal, err = snapshot.WriteJournal(r.dir, m.Origin, base); err == nil {
		if err = r.open(m, segments); err != nil {
			err = errors.Join(err, os.Remove(filepath.Join(r.dir, m.Journal)))
		}
	}
	if err != nil {
		return errors.Join(err, segments.CloseExcept(r.copy.segments))
	}
	return m.Prune(r.dir)
}

// open reads m's journal and makes m the cache's manifest and the current view.
func (r *Replica) open(m snapshot.Manifest, segments *view.Segments) error {
	overlay := view.NewOverlay(m.Origin.Cluster)
	journal, err := snapshot.OpenJournal(r.dir, m, overlay.Apply)
	if err != nil {
		return err
	}
	if onDisk, _ := snapshot.ReadManifest(r.dir); onDisk.Journal != m.Journal {
		if err := m.Write(r.dir); err != nil {
			return errors.Join(err, journal.Close())
		}
	}
	old := r.copy
	if m.ColdBelow > 0 && old.manifest.ColdBelow == 0 {
		r.log.Info("the links take more than --link-disk-mib, so the oldest are read when they are visited")
	}
	if r.limits.Memory > 0 && segments.Indexes > 0 && (old.segments == nil || old.segments.Indexes == 0) {
		r.log.Info("the links take more than --link-mib, so only busy ones stay in memory")
	}
	if budget := r.limits.Memory; budget > 0 && segments.Indexes > budget && (old.segments == nil || old.segments.Indexes <= budget) {
		r.log.Warn("the indexes alone take more than --link-mib, so nearly every visit reads the disk", "MiB", segments.Indexes>>20+1)
	}
	r.copy = localCopy{manifest: m, segments: segments, overlay: overlay, journal: journal}
	if err := errors.Join(r.views.Swap(segments, overlay), old.closeJournal()); err != nil {
		r.log.Warn("cannot release the previous view", "error", err)
	}
	r.announce()
	return nil
}

// record journals frames. If the disk refuses, visitors still get the changes,
// and the cache is given up until it can be written again: a restart from it
// could revive a deleted link. The caller holds mu.
func (r *Replica) record(frames []snapshot.Frame) {
	if r.copy.journal == nil {
		return
	}
	if err := r.copy.journal.Append(frames...); err != nil {
		err = errors.Join(err, r.copy.closeJournal(), os.Remove(filepath.Join(r.dir, snapshot.ManifestName)), disk.Sync(r.dir))
		r.log.Error("the edge cannot write its cache, and would need the core to restart", "error", err)
	}
}

func (r *Replica) announce() {
	below := r.copy.overlay.IDsBelow()
	if links := r.copy.manifest.Links; len(links) > 0 {
		below = max(below, snapshot.RangeEnd(links[len(links)-1].First))
	}
	r.idsBelow.Store(below)
	if level := r.copy.overlay.Level(); level != r.Level.Get() {
		r.Level.Set(level)
	}
	r.point.Set(wire.Point{Origin: r.copy.manifest.Origin, Position: r.copy.overlay.Position()})
}

func (r *Replica) gone(name string) bool {
	_, err := os.Stat(filepath.Join(r.dir, name))
	return errors.Is(err, os.ErrNotExist)
}
