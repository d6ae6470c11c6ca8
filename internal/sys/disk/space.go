package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"syscall"
)

// reserve is kept free, or an eighth of a smaller disk. A store that really runs
// out of space can only stop, and needs room even to delete.
const reserve = 256 << 20

// ErrFull reports a disk that is down to its reserve.
var ErrFull = errors.New("the disk is nearly full")

// Space is the room on a disk.
type Space struct {
	Free  uint64 `json:"freeBytes"`
	Total uint64 `json:"totalBytes"`
}

// Measure returns the room on dir's disk.
func Measure(dir string) (Space, error) {
	var fs syscall.Statfs_t
	if err := syscall.Statfs(dir, &fs); err != nil {
		return Space{}, fmt.Errorf("measure the disk of %s: %w", dir, err)
	}
	return Space{Free: fs.Bavail * uint64(fs.Bsize), Total: fs.Blocks * uint64(fs.Bsize)}, nil
}

// Used returns about how many bytes a folder takes. Each name of a file counts for its share, so hard links within it count once.
func Used(dir string) (size uint64) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var file syscall.Stat_t
		if err == nil && entry.Type().IsRegular() && syscall.Lstat(path, &file) == nil && file.Nlink > 0 { // files come and go
			size += uint64(file.Size) / uint64(file.Nlink) //nolint:unconvert // its type differs between systems
		}
		return nil
	})
	return size
}

// Reserve returns the bytes that are kept free.
func (s Space) Reserve() uint64 { return min(reserve, s.Total/8) }

// CheckSpace returns ErrFull if dir's disk has less than its reserve free.
func CheckSpace(dir string) error {
	space, err := Measure(dir)
	if space.Free < space.Reserve() {
		return fmt.Errorf("%w: this node has %d MiB free and keeps %d MiB in reserve; free some space", ErrFull, space.Free>>20, space.Reserve()>>20)
	}
	return err
}

// WhileSpace returns a reader of what is being written into dir. It fails with ErrFull
// before that uses up the reserve.
func WhileSpace(r io.Reader, dir string) io.Reader { return &spaceReader{r: r, dir: dir} }

type spaceReader struct {
	r       io.Reader
	dir     string
	allowed int // bytes until the next look
}

func (s *spaceReader) Read(b []byte) (int, error) {
	if s.allowed <= 0 {
		if err := CheckSpace(s.dir); err != nil {
			return 0, err
		}
		s.allowed = 1 << 20
	}
	n, err := s.r.Read(b)
	s.allowed -= n
	return n, err
}
