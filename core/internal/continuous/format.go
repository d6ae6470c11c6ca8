package continuous

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"

	"atajo/core/internal/stats"
	"atajo/snapshot"
)

// The objects of a place. docs/formats.md gives their names and bytes. Times are Unix nanoseconds.
const (
	headName      = "head"
	claimsPrefix  = "claims/"
	basesPrefix   = "bases/"
	partsPrefix   = "parts/"
	changesPrefix = "changes/"

	magic         = "ATAJOLOG"
	formatVersion = 1
	window        = 1 << 20

	// A change ends once it has this many bytes or items. Its last item may be a batch of 32 MiB.
	changeBytes = 4 << 20
	changeItems = 1 << 16
	partBytes   = 16 << 20
	maxObject   = 64 << 20
)

// head says whose a place is, and how far its writer had come at the latest beat.
type head struct {
	Cluster string `cbor:"1,keyasint"`
	Epoch   uint64 `cbor:"2,keyasint"`
	Time    int64  `cbor:"3,keyasint"`
	Beat    int64  `cbor:"4,keyasint"`
	Ceiling uint64 `cbor:"5,keyasint"` // on IDs, at Time
	// The changes have the commands up to Index, and the batches of Marks.
	Index uint64      `cbor:"6,keyasint"`
	Marks stats.Marks `cbor:"7,keyasint"`
	// BrokenAt is the first index after something was left out of the changes. Only a base from there on has it.
	BrokenAt uint64  `cbor:"9,keyasint"`
	Lineage  lineage `cbor:"10,keyasint"`
}

// Change is the commands of a stretch of the Raft log, and batches of clicks.
type Change struct {
	Epoch    uint64    `cbor:"1,keyasint"`
	After    uint64    `cbor:"2,keyasint"`
	Index    uint64    `cbor:"3,keyasint"` // of the stretch's last entry
	Time     int64     `cbor:"4,keyasint"` // it and those before it have all that came earlier
	Commands []Command `cbor:"5,keyasint"`
	Batches  [][]byte  `cbor:"6,keyasint"`
	Previous int64     `cbor:"7,keyasint"` // the Time of the change before it, which may have had only batches
	Writer   uint64    `cbor:"8,keyasint"` // see lineage
}

// Command is an entry of the Raft log.
type Command struct {
	Index uint64 `cbor:"1,keyasint"`
	Data  []byte `cbor:"2,keyasint"`
}

func (c Change) name() string {
	return fmt.Sprintf("%s-%019d", changesAt(c.Epoch, c.Index), c.Time)
}

func changesOf(epoch uint64) string { return fmt.Sprintf("%s%019d/", changesPrefix, epoch) }

// changesAt sorts just before the changes that reach an index. No folder gets too many for a file system.
func changesAt(epoch, index uint64) string {
	return fmt.Sprintf("%s%015d/%019d", changesOf(epoch), index/10_000, index)
}

// base names a backup of the whole stores.
type base struct {
	epoch uint64
	time  int64  // it has nothing later
	index uint64 // the changes that reach this one have all that it lacks
	parts uint64
}

func (b base) id() string           { return fmt.Sprintf("%019d-%019d-%d", b.epoch, b.time, b.index) }
func (b base) name() string         { return fmt.Sprintf("%s%s-%d", basesPrefix, b.id(), b.parts) }
func (b base) part(n uint64) string { return fmt.Sprintf("%s%s/%08d", partsPrefix, b.id(), n) }

// compare goes by the log before the clock, which may once have been wrong.
func (b base) compare(other base) int {
	return cmp.Or(cmp.Compare(b.epoch, other.epoch), cmp.Compare(b.index, other.index), cmp.Compare(b.time, other.time))
}

// among needs no number of parts.
func (b base) among(bases []base) bool {
	return slices.ContainsFunc(bases, func(other base) bool { return other.id() == b.id() })
}

// numbers returns those in a name under a prefix, if it has as many as wanted and nothing else.
func numbers(name, prefix string, want int) (found []uint64, ok bool) {
	rest, ok := strings.CutPrefix(name, prefix)
	for field := range strings.SplitSeq(strings.ReplaceAll(rest, "/", "-"), "-") {
		n, err := strconv.ParseUint(field, 10, 63)
		found, ok = append(found, n), ok && err == nil
	}
	return found, ok && len(found) == want
}

func parseBase(name string) (base, bool) {
	n, ok := numbers(name, basesPrefix, 4)
	if !ok {
		return base{}, false
	}
	b := base{n[0], int64(n[1]), n[2], n[3]}
	return b, b.name() == name
}

// parsePart returns the base of a part, without the number of its parts.
func parsePart(name string) (base, bool) {
	n, ok := numbers(name, partsPrefix, 4)
	if !ok {
		return base{}, false
	}
	b := base{epoch: n[0], time: int64(n[1]), index: n[2]}
	return b, b.part(n[3]) == name
}

// parseChange returns what a change's name tells of it.
func parseChange(name string) (Change, bool) {
	n, ok := numbers(name, changesPrefix, 4)
	if !ok {
		return Change{}, false
	}
	c := Change{Epoch: n[0], Index: n[2], Time: int64(n[3])}
	return c, c.name() == name
}

// encode writes a head or a change, before its encryption.
func encode(w io.Writer, v any) error {
	if _, err := w.Write(binary.LittleEndian.AppendUint16([]byte(magic), formatVersion)); err != nil {
		return err
	}
	compressed, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return err
	}
	return errors.Join(cbor.NewEncoder(compressed).Encode(v), compressed.Close())
}

func decode(plain []byte, v any) error {
	rest, ok := bytes.CutPrefix(plain, []byte(magic))
	if !ok || len(rest) < 2 {
		return snapshot.ErrDamaged
	}
	if version := binary.LittleEndian.Uint16(rest); version != formatVersion {
		return fmt.Errorf("format %d: %w", version, snapshot.ErrVersion)
	}
	contents, err := zstd.NewReader(bytes.NewReader(rest[2:]), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer contents.Close()
	if err := cbor.NewDecoder(io.LimitReader(contents, maxObject)).Decode(v); err != nil {
		return fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
	}
	return nil
}
