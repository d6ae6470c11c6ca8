// Package view is what an edge knows at one time: mapped segments under an
// overlay of later changes.
//
// A segment is unmapped only after the last reader of the last view that has it
// has left. Nothing that a lookup returns points into a mapping.
package view

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"atajo/snapshot"
)

// View answers lookups between Acquire and Release.
type View struct {
	Overlay *Overlay

	segments *Segments
	// readers is held for reading by each user. Swap locks it for good, which
	// turns new readers away and waits for the present ones.
	readers sync.RWMutex
}

// Release ends the use of a view.
func (v *View) Release() { v.readers.RUnlock() }

// Origin returns the history that the view is of.
func (v *View) Origin() snapshot.Origin { return v.segments.origin }

// Current holds the view that visitors read. Its zero value holds none.
type Current struct {
	view atomic.Pointer[View]
}

// Acquire returns the current view, or nil if there is none. It never waits.
func (c *Current) Acquire() *View {
	for {
		if v := c.view.Load(); v == nil || v.readers.TryRLock() {
			return v
		}
	}
}

// Swap makes a view of segments and an overlay current, or none for nil, and
// unmaps what only the old one used. Calls must not overlap.
func (c *Current) Swap(segments *Segments, overlay *Overlay) error {
	var next *View
	if segments != nil {
		next = &View{Overlay: overlay, segments: segments}
	}
	old := c.view.Swap(next)
	if old == nil {
		return nil
	}
	old.readers.Lock()
	return old.segments.CloseExcept(segments)
}

// Segments is the mapped segments of a manifest.
type Segments struct {
	origin snapshot.Origin
	links  map[uint64]*snapshot.Links // by the first ID of the range
	names  []*snapshot.Names
	byName map[string]io.Closer
}

// Map maps a manifest's segments in dir. It shares those that mapped, which may
// be nil, has already.
func Map(dir string, m snapshot.Manifest, mapped *Segments) (_ *Segments, err error) {
	s := &Segments{origin: m.Origin, links: map[uint64]*snapshot.Links{}, byName: map[string]io.Closer{}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.CloseExcept(mapped))
		}
	}()
	for _, segment := range m.Links {
		links, shared := mapped.lookup(segment.Name).(*snapshot.Links)
		if !shared {
			if links, err = snapshot.OpenLinks(dir, m.Origin, segment); err != nil {
				return nil, err
			}
		}
		s.links[segment.First], s.byName[segment.Name] = links, links
	}
	for _, segment := range m.Names {
		names, shared := mapped.lookup(segment.Name).(*snapshot.Names)
		if !shared {
			if names, err = snapshot.OpenNames(dir, m.Origin, segment); err != nil {
				return nil, err
			}
		}
		s.names, s.byName[segment.Name] = append(s.names, names), names
	}
	return s, nil
}

func (s *Segments) lookup(name string) io.Closer {
	if s == nil {
		return nil
	}
	return s.byName[name]
}

// CloseExcept unmaps the segments that are not shared with others, which may be nil.
func (s *Segments) CloseExcept(others *Segments) (err error) {
	for name, segment := range s.byName {
		if others.lookup(name) != segment {
			err = errors.Join(err, segment.Close())
		}
	}
	return err
}
