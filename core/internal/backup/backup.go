// Package backup writes and reads backups: checkpoints of the stores, as one
// compressed file. docs/formats.md gives its bytes.
package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/sys/disk"
	"atajo/snapshot"
)

const (
	magic         = "ATAJOBAK"
	formatVersion = 1
	window        = 8 << 20

	scratchFolder = "backup"
)

// ErrNotBackup reports a file that is something else.
var ErrNotBackup = errors.New("not an Atajo backup")

// The stores of a backup, in its order, by their folders in a node's data.
const (
	StateFolder  = "state"
	ClicksFolder = "clicks"
)

// Taken is a moment of the stores, held on disk until Discard.
type Taken struct {
	dir     string
	store   *state.Store
	tallies *stats.Store
}

// Take makes checkpoints under a node's data folder. It holds up no write. Only
// one may exist at a time.
func Take(store *state.Store, tallies *stats.Store, data string) (Taken, error) {
	return TakeInto(store, tallies, filepath.Join(data, scratchFolder))
}

// TakeInto is Take with a folder of the caller's, on the stores' disk, which it replaces.
func TakeInto(store *state.Store, tallies *stats.Store, dir string) (Taken, error) {
	t := Taken{dir, store, tallies}
	t.Discard()
	// The clicks come first, so that the state has every erasure that they have.
	err := errors.Join(os.Mkdir(t.dir, disk.DirMode),
		tallies.Checkpoint(filepath.Join(t.dir, ClicksFolder)), store.Checkpoint(filepath.Join(t.dir, StateFolder)))
	if err != nil {
		t.Discard()
		return Taken{}, fmt.Errorf("take a checkpoint: %w", err)
	}
	return t, nil
}

// Discard lets go of the checkpoint.
func (t Taken) Discard() { _ = os.RemoveAll(t.dir) }

// DiscardLeftover removes a checkpoint that a crash left under a data folder.
func DiscardLeftover(data string) { Taken{dir: filepath.Join(data, scratchFolder)}.Discard() }

// Write writes the backup for someone who verifies it, and who may want what is left of a damaged store.
func (t Taken) Write(w io.Writer) error {
	unchecked := func(string) error { return nil }
	return t.write(w, unchecked, unchecked)
}

// WriteIntact is Write, but fails at a damaged file, and at once if one is known.
func (t Taken) WriteIntact(w io.Writer) error {
	if err := errors.Join(t.store.Damage(), t.tallies.Damage()); err != nil {
		return err
	}
	return t.write(w, t.store.CheckFile, t.tallies.CheckFile)
}

func (t Taken) write(w io.Writer, checkState, checkClicks func(path string) error) error {
	if _, err := w.Write(binary.LittleEndian.AppendUint16([]byte(magic), formatVersion)); err != nil {
		return err
	}
	compressed, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	if err != nil {
		return err
	}
	sum := sha256.New()
	summed := io.MultiWriter(compressed, sum)
	if err := disk.Pack(summed, filepath.Join(t.dir, StateFolder), checkState); err != nil {
		return err
	}
	if err := disk.Pack(summed, filepath.Join(t.dir, ClicksFolder), checkClicks); err != nil {
		return err
	}
	_, err = compressed.Write(sum.Sum(nil))
	return errors.Join(err, compressed.Close())
}

// Unpack makes, in dir, the stores that a backup holds. After an error, remove them.
func Unpack(r io.Reader, dir string) error {
	header := make([]byte, len(magic)+2)
	if _, err := io.ReadFull(r, header); err != nil || !bytes.HasPrefix(header, []byte(magic)) {
		return ErrNotBackup
	}
	if version := binary.LittleEndian.Uint16(header[len(magic):]); version != formatVersion {
		return fmt.Errorf("format %d: %w", version, snapshot.ErrVersion)
	}
	contents, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return err
	}
	defer contents.Close()
	sum := sha256.New()
	if err = disk.Unpack(io.TeeReader(contents, sum), filepath.Join(dir, StateFolder)); err == nil {
		err = disk.Unpack(io.TeeReader(contents, sum), filepath.Join(dir, ClicksFolder))
	}
	if _, ours := errors.AsType[*os.PathError](err); ours {
		return err
	}
	var recorded []byte
	if err == nil {
		recorded, err = io.ReadAll(io.LimitReader(contents, sha256.Size+1))
	}
	if err == nil && !bytes.Equal(recorded, sum.Sum(nil)) {
		err = errors.New("the contents do not match their checksum")
	}
	if err != nil {
		return fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
	}
	return nil
}
