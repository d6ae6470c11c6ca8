package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"

	"atajo/internal/sys/disk"
)

// ShareLinks checks a link segment in one folder, and puts it into another as one of an origin. That
// takes a hard link or, for a segment of another origin, a copy with a new header.
func ShareLinks(from, to string, origin Origin, segment Segment) (_ Segment, err error) {
	m, err := mapChecked(from, segment.Name, func(m *mapping) error {
		if err := m.checkHeader(); err != nil {
			return err
		}
		return m.check(m.header.Origin, segment, kindLinks)
	})
	if err != nil {
		return Segment{}, err
	}
	defer func() { err = errors.Join(err, m.close()) }()
	if m.header.Origin != origin {
		return m.copyAs(to, origin)
	}
	path := filepath.Join(to, segment.Name)
	if err := os.RemoveAll(path); err != nil {
		return Segment{}, err
	}
	return segment, disk.Link(m.path, path)
}

func (m *mapping) copyAs(dir string, origin Origin) (_ Segment, err error) {
	defer m.guard(debug.SetPanicOnFault(true), &err)
	draft, err := disk.NewDraft(dir)
	if err != nil {
		return Segment{}, err
	}
	defer draft.Discard()
	h := m.header
	h.Origin = origin
	for _, part := range [][]byte{h.seal(), m.file[headerSize:]} {
		if _, err := draft.Write(part); err != nil {
			return Segment{}, err
		}
	}
	return h.segment(), draft.Commit(h.segment().Name)
}
