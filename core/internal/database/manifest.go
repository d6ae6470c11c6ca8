package database

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble takes a manifest that ends early for one that a crash interrupted. It then opens without
// the tables that the lost part named, deletes them, and replays its latest writes over the gap.
// So the length of the manifest is noted each time that it is synced, and checked before opening.

const (
	manifestPrefix = "MANIFEST-"
	lengthFile     = "manifest-length"
	lengthFormat   = "%s %d\n"
)

// measuringFS notes the length of every manifest that is written through it, also in a checkpoint.
type measuringFS struct{ vfs.FS }

func (fs measuringFS) Unwrap() vfs.FS { return fs.FS }

func (fs measuringFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := fs.FS.Create(path, category)
	if err != nil || !strings.HasPrefix(fs.PathBase(path), manifestPrefix) {
		return f, err
	}
	return measuredFile{f, fs.FS, path}, nil
}

type measuredFile struct {
	vfs.File
	fs   vfs.FS
	path string
}

// Sync does not fail for want of a note, which would stop the node. An older note claims less, and is still true.
func (f measuredFile) Sync() error {
	if err := f.File.Sync(); err != nil {
		return err
	}
	note := f.fs.PathJoin(f.fs.PathDir(f.path), lengthFile)
	if draft := note + ".new"; f.writeLength(draft) != nil || f.fs.Rename(draft, note) != nil {
		_ = f.fs.Remove(draft)
	}
	return nil
}

func (f measuredFile) SyncData() error { return f.Sync() }

func (f measuredFile) writeLength(path string) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	note, err := f.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(note, lengthFormat, f.fs.PathBase(f.path), info.Size())
	return errors.Join(err, note.Sync(), note.Close())
}

// notedLength returns 0 unless there is a note about this manifest.
func notedLength(fs vfs.FS, manifest string) (length int64) {
	note, err := fs.Open(fs.PathJoin(fs.PathDir(manifest), lengthFile))
	if err != nil {
		return 0
	}
	defer note.Close()
	var name string
	if _, err := fmt.Fscanf(io.LimitReader(note, 256), lengthFormat, &name, &length); err != nil || name != fs.PathBase(manifest) {
		return 0
	}
	return length
}

// checkManifest reads the manifest of the database in dir, if there is one, and changes nothing.
func checkManifest(fs vfs.FS, dir string) error {
	names, err := fs.List(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	found, peekErr := pebble.Peek(dir, fs)
	if err = errors.Join(err, peekErr); err != nil {
		return err
	}
	if !found.Exists {
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".sst") || strings.HasSuffix(name, ".log") }) {
			return fmt.Errorf("%s is %w: its file marker.manifest.* is missing", dir, ErrDamaged)
		}
		return nil
	}
	manifest, err := fs.Open(found.ManifestFilename)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is %w: %s is missing", dir, ErrDamaged, found.ManifestFilename)
	}
	if err != nil {
		return err
	}
	defer manifest.Close()
	if intact, noted := intactLength(manifest), notedLength(fs, found.ManifestFilename); intact < max(noted, 1) {
		return fmt.Errorf("%s is %w: only its first %d bytes are intact", found.ManifestFilename, ErrDamaged, intact)
	}
	return nil
}

// intactLength returns where the last of a manifest's leading whole records ends.
func intactLength(manifest io.Reader) (length int64) {
	for records := record.NewReader(manifest, 0); ; length = records.Offset() {
		next, err := records.Next()
		if err == nil {
			_, err = io.Copy(io.Discard, next)
		}
		if err != nil {
			return length
		}
	}
}
