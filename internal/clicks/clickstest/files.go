package clickstest

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"atajo/internal/clicks"
)

// FilesWith returns the files under a store of statistics or a spool that have some bytes, as
// they are or decompressed. A table's deleted and overwritten rows count too.
func FilesWith(dir string, marker []byte) (found []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		stored, err := os.ReadFile(path)
		all := unpack(slices.Clone(stored), stored)
		if err == nil && filepath.Ext(path) == ".sst" {
			all, err = appendRows(all, stored)
		}
		if bytes.Contains(all, marker) {
			found = append(found, path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return found, err
}

// unpack appends what is inside a value that is a batch or raw events.
func unpack(all, value []byte) []byte {
	batch, _ := clicks.ParseBatch(value)
	for row := range batch.Rows() {
		all = append(all, row.Tally...)
	}
	events, _ := clicks.ParseEvents(value)
	for i := range events.List {
		all = events.List[i].Append(all)
	}
	return all
}

func appendRows(all, stored []byte) ([]byte, error) {
	file, err := sstable.NewSimpleReadable(vfs.NewMemFile(stored))
	if err != nil {
		return all, err
	}
	// A table names its store's merger: the statistics have their own, and the state has Pebble's.
	mergers := sstable.Mergers{"atajo.tally": {}, pebble.DefaultMerger.Name: pebble.DefaultMerger}
	table, err := sstable.NewReader(context.Background(), file, sstable.ReaderOptions{Mergers: mergers})
	if err != nil {
		return all, nil //nolint:nilerr // it is still being written
	}
	defer table.Close()
	rows, err := table.NewIter(sstable.NoTransforms, nil, nil, sstable.AssertNoBlobHandles)
	if err != nil {
		return all, err
	}
	for row := rows.First(); row != nil && err == nil; row = rows.Next() {
		var value []byte
		value, _, err = row.Value(nil)
		all = unpack(append(append(all, row.K.UserKey...), value...), value)
	}
	return all, errors.Join(err, rows.Close())
}
