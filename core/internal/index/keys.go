package index

import (
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/database"
)

// The second byte of a key names its table. Numbers are big-endian, so that keys
// sort as they do.
const (
	keyPrefix = 'w'

	tableSpan      = 'd'
	tableHead      = 'h'
	tableInbox     = 'i'
	tablePartition = 's'

	// A partition's rows lie together, because a search reads them together.
	partTimes = 't'
	partWords = 'w'
)

// lastBound sorts after every word: UTF-8 has no such byte.
const lastBound = "\xff"

func numberKey(table byte, numbers ...uint64) []byte {
	key := append(make([]byte, 0, 11+maxWordSize), keyPrefix, table)
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// lastNumber returns the number that ends a key.
func lastNumber(key []byte) (uint64, error) {
	if len(key) < 10 {
		return 0, errDamaged
	}
	return binary.BigEndian.Uint64(key[len(key)-8:]), nil
}

func headKey() []byte                     { return numberKey(tableHead) }
func spanKey(partition uint64) []byte     { return numberKey(tableSpan, partition) }
func inboxKey(round, group uint64) []byte { return numberKey(tableInbox, round, group) }

func timesKey(partition uint64, chunk int) []byte {
	return append(numberKey(tablePartition, partition), partTimes, byte(chunk))
}

// pageKey names a page by its last word, so that one seek finds any word's page.
func pageKey(partition uint64, bound string) []byte {
	return append(append(numberKey(tablePartition, partition), partWords), bound...)
}

// parsePartitionKey returns the partition of a key in that table, and which part of it the row is.
func parsePartitionKey(key []byte) (partition uint64, part byte) {
	return binary.BigEndian.Uint64(key[2:]), key[10]
}

func pageBound(key []byte) string { return string(key[11:]) }

// Spans returns the keys under which a link's words may have been stored.
func Spans(id uint64) []database.Span {
	return []database.Span{database.Under(numberKey(tableInbox)), database.Under(numberKey(tablePartition, id/partitionSize))}
}

// Between returns the keys of the partitions from one ID until before another.
func Between(from, before uint64) database.Span {
	return database.Span{From: numberKey(tablePartition, from/partitionSize), Before: numberKey(tablePartition, before/partitionSize)}
}

// get returns a copy of a row, or nil if there is none.
func get(reader pebble.Reader, key []byte) (row []byte, err error) {
	_, err = database.Get(reader, key, func(_, value []byte) error {
		row = slices.Clone(value)
		return nil
	})
	return row, err
}

// put writes a row, or deletes it if it is empty.
func put(batch *pebble.Batch, key, row []byte) error {
	if len(row) == 0 {
		return batch.Delete(key, nil)
	}
	return batch.Set(key, row, nil)
}

// scan shows visit the rows from lower up to but not including upper. Their
// bytes are valid until visit returns.
func scan(it *pebble.Iterator, lower, upper []byte, visit func(key, row []byte) error) error {
	it.SetBounds(lower, upper)
	return database.Follow(it, (*pebble.Iterator).First, (*pebble.Iterator).Next, visit)
}

// scanKey shows visit one row, if it exists.
func scanKey(it *pebble.Iterator, key []byte, visit func(row []byte) error) error {
	return scan(it, key, append(key, 0), func(_, row []byte) error { return visit(row) })
}

// closeInto closes an iterator, and reports its error unless there is an earlier one.
func closeInto(err *error, it *pebble.Iterator) {
	if closeErr := it.Close(); *err == nil {
		*err = closeErr
	}
}
