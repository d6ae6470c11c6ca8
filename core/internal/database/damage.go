package database

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrDamaged reports a database that has lost part of what it had stored.
var ErrDamaged = errors.New("damaged")

// FileError is ErrDamaged for one of a database's files, while the others can still be read.
type FileError struct{ Name, Reason string }

func (e *FileError) Error() string { return fmt.Sprintf("%s is %v: %s", e.Name, ErrDamaged, e.Reason) }

func (e *FileError) Unwrap() error { return ErrDamaged }

// Damage returns what a use or a check has found in a file that the database still has, or nil.
func (d *DB) Damage() error {
	damage := d.damage.Load()
	if damage == nil {
		return nil
	}
	if _, err := os.Stat(filepath.Join(d.dir, damage.Name)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("%s: %w", d.dir, damage)
}

// Note keeps a FileError for Damage, and returns any error as it is.
func (d *DB) Note(err error) error {
	if damage, found := errors.AsType[*FileError](err); found && d.Damage() == nil {
		d.damage.Store(damage)
		d.log.log.Error("a file of a store is damaged, so this node gives no copy of the store to another node or to the continuous backup", "folder", d.dir, "error", damage)
	}
	return err
}

// CheckFile is for each file of a checkpoint that is to leave this node, where it would replace an intact copy. Tables are
// hard links, which may have lain unread for years. Once damage is known every file fails, so that a retry costs little.
func (d *DB) CheckFile(path string) error {
	if err := d.Damage(); err != nil || filepath.Ext(path) != ".sst" {
		return err
	}
	err := d.checkTable(path)
	if pebble.IsCorruptionError(err) {
		err = &FileError{filepath.Base(path), err.Error()}
	}
	return d.Note(err)
}

func (d *DB) checkTable(path string) error {
	file, err := vfs.Default.Open(path)
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	options := d.options.Clone()
	options.EnsureDefaults()
	table, err := sstable.NewReader(context.Background(), readable, options.MakeReaderOptions())
	if err != nil {
		return errors.Join(err, readable.Close())
	}
	return errors.Join(table.ValidateBlockChecksums(), table.Close())
}
