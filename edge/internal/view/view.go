// Package view is what an edge knows at one time: mapped segments under an
// overlay of later changes.
//
// A segment is unmapped only after the last reader of the last view that has it
// has left. Nothing that a lookup returns points into a mapping.
package view

import (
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

// ColdRecords returns how many records the edge does not hold.
func (v *View) ColdRecords() uint64 { return v.segments.ColdRecords }

// Level returns the cluster's feature level.
func (v *View) Level() int { return v.Overlay.Level() }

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
