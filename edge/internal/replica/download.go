package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"atajo/internal/sys/disk"
	"atajo/internal/wire"
	"atajo/snapshot"
)

// partSuffix marks a download in progress. A file's name stands for its exact
// bytes, so a download can go on from where it broke off, from any core node.
const partSuffix = ".part"

// prune removes the files that are of no use to the view, to m or to a load from a supply.
func (r *Replica) prune(m snapshot.Manifest, from supply) error {
	if err := os.MkdirAll(r.dir, disk.DirMode); err != nil { // anyone may delete a cache
		return err
	}
	keep := map[string]bool{snapshot.ManifestName: true}
	for _, name := range slices.Concat(m.Files(), r.copy.manifest.Files()) {
		keep[name] = true
	}
	for _, s := range slices.Concat(m.Links, from.Links) {
		keep[s.Name], keep[s.OutlineName()] = true, true
	}
	return disk.Prune(r.dir, func(name string) bool { return keep[strings.TrimSuffix(name, partSuffix)] })
}

// obtain makes sure that the folder has intact copies of some of m's files.
func (r *Replica) obtain(ctx context.Context, m snapshot.Manifest, from supply, names ...string) error {
	for _, name := range names {
		if m.Check(r.dir, name) == nil {
			continue
		}
		if err := r.download(ctx, from, name); err != nil {
			return fmt.Errorf("download %s: %w", name, err)
		}
		if err := m.Check(r.dir, name); err != nil {
			if from.stored {
				r.limits.Store.Damaged(wire.ObjectName(from.Origin, name))
			} else {
				r.leaveNode() // it cannot build the segment of a packed range again
			}
			return errors.Join(fmt.Errorf("download %w", err), os.Remove(filepath.Join(r.dir, name)))
		}
	}
	return nil
}

func (r *Replica) download(ctx context.Context, from supply, name string) error {
	path := filepath.Join(r.dir, name)
	part, err := os.OpenFile(path+partSuffix, os.O_CREATE|os.O_WRONLY, disk.FileMode)
	if err != nil {
		return err
	}
	defer part.Close()
	offset, err := part.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	rest, err := r.openFile(ctx, from, name, offset)
	if err != nil {
		return err
	}
	defer rest.Close()
	if _, err := io.Copy(part, rest); err != nil {
		return err
	}
	if err := part.Sync(); err != nil {
		return err
	}
	return disk.Rename(part.Name(), path)
}

// missing returns the files of those segments of m that have is without, those that the core
// will retire soonest first.
func missing(m, have snapshot.Manifest) []string {
	segments := slices.Concat(m.Names, m.Links)
	slices.SortFunc(segments, func(a, b snapshot.Segment) int { return cmp.Compare(b.Through, a.Through) })
	var names []string
	for _, s := range segments {
		switch {
		case m.LinkSegment(s.First) != s:
			if !slices.Contains(have.Names, s) {
				names = append(names, s.Name)
			}
		case have.LinkSegment(s.First) != s || have.Cold(s) != m.Cold(s):
			names = append(names, m.LinkFile(s))
		}
	}
	return names
}
