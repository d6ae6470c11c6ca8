package snapshot

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
)

// mapping is a segment file that was mapped into memory and found intact.
type mapping struct {
	name, path string
	file       []byte
	header     header
	body
}

// mapSegment maps the file that a manifest entry describes. Checking it reads
// every page, which also warms them.
func mapSegment(dir string, origin Origin, want Segment, kind uint8) (*mapping, error) {
	return mapChecked(dir, want.Name, func(m *mapping) error { return m.check(origin, want, kind) })
}

// mapChecked maps a file, and keeps it only if it passes a check.
func mapChecked(dir, name string, check func(*mapping) error) (*mapping, error) {
	path := filepath.Join(dir, name)
	file, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	m := &mapping{name: name, path: path, file: file}
	if err := check(m); err != nil {
		_ = m.close()
		return nil, err
	}
	return m, nil
}

func (m *mapping) check(origin Origin, want Segment, kind uint8) (err error) {
	defer m.guard(debug.SetPanicOnFault(true), &err)
	if m.header, err = parseSegment(m.file, kind); err != nil {
		return err
	}
	m.body = m.header.body(m.file)
	return m.header.checkIs(origin, want)
}

func mapFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return nil, fmt.Errorf("%s: %w", info.Name(), damaged("empty"))
	}
	file, err := syscall.Mmap(int(f.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", path, err)
	}
	return file, nil
}

func (m *mapping) close() error { return syscall.Munmap(m.file) }

// guard is deferred, with the result of debug.SetPanicOnFault(true), around every
// read of the mapping. A file that is cut short or a disk that fails under a
// mapping raises a fault, which would otherwise kill the process. It also puts
// the file's name on any error.
func (m *mapping) guard(panicOnFault bool, err *error) {
	debug.SetPanicOnFault(panicOnFault)
	if cause := recover(); cause != nil {
		if _, fault := cause.(interface{ Addr() uintptr }); !fault {
			panic(cause)
		}
		*err = damaged("cut off or unreadable while in use")
	}
	if *err != nil {
		*err = fmt.Errorf("%s: %w", m.name, *err)
	}
}
