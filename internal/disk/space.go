package disk

import (
	"errors"
	"fmt"
	"syscall"
)

// reserve is kept free, or an eighth of a smaller disk. A store that really runs
// out of space can only stop, and needs room even to delete.
const reserve = 256 << 20

// ErrFull reports a disk that is down to its reserve.
var ErrFull = errors.New("the disk is nearly full")

// CheckSpace returns ErrFull if dir's disk has less than its reserve free.
func CheckSpace(dir string) error {
	var fs syscall.Statfs_t
	if err := syscall.Statfs(dir, &fs); err != nil {
		return fmt.Errorf("measure the disk of %s: %w", dir, err)
	}
	free, needed := fs.Bavail*uint64(fs.Bsize), min(reserve, fs.Blocks*uint64(fs.Bsize)/8)
	if free < needed {
		return fmt.Errorf("%w: this node has %d MiB free and keeps %d MiB in reserve; free some space", ErrFull, free>>20, needed>>20)
	}
	return nil
}
