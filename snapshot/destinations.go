package snapshot

import (
	"path/filepath"
	"runtime"
	"runtime/debug"
)

// Destinations reads from a link segment the destinations that its owner knows to be there. Opening it
// reads only the header, since each record is tested when it is read. It is unmapped once nothing
// refers to it, so its file may be removed while it is in use.
type Destinations struct {
	Segment

	links Links
}

// OpenDestinations maps the link segment with a name in dir.
func OpenDestinations(dir, name string) (*Destinations, error) {
	d := &Destinations{links: Links{castagnoli: castagnoli()}}
	m, err := mapChecked(dir, name, func(m *mapping) error {
		if err := m.checkHeader(); err != nil {
			return err
		}
		d.links.m = m
		return d.links.readTable()
	})
	if err != nil {
		return nil, err
	}
	d.Segment = m.header.segment()
	runtime.AddCleanup(d, func(m *mapping) { _ = m.close() }, m)
	return d, nil
}

// CheckLinks reads all of a link segment against its checksums.
func CheckLinks(path string) error {
	m, err := mapChecked(filepath.Dir(path), filepath.Base(path), func(m *mapping) (err error) {
		defer m.guard(debug.SetPanicOnFault(true), &err)
		_, err = parseSegment(m.file, kindLinks)
		return err
	})
	if err != nil {
		return err
	}
	return m.close()
}

func (m *mapping) checkHeader() (err error) {
	defer m.guard(debug.SetPanicOnFault(true), &err)
	if m.header, err = parseHeader(m.file, kindLinks); err != nil {
		return err
	}
	if m.header.Size != uint64(len(m.file)) || m.header.segment().Name != m.name {
		return damaged("not the segment that its name describes")
	}
	m.body = m.header.body(m.file)
	return nil
}

// Append appends to b the destination in the record of an ID, or nothing if there is none.
func (d *Destinations) Append(b []byte, id uint64) ([]byte, error) {
	defer runtime.KeepAlive(d)
	out, err := d.links.Append(b, id)
	if err != nil || len(out) == len(b) {
		return b, err
	}
	_, url, err := splitRecord(out[len(b):])
	return append(out[:len(b)], url...), err
}
