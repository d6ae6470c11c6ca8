package view

import (
	"bytes"
	"cmp"
	"errors"

	"atajo/internal/link"
	"atajo/snapshot"
)

// Difference is a link whose record is not the same in two views. For a live
// pointer it holds the record of the target.
type Difference struct {
	Domain, Slug string
	Own          Link // the record itself, without its bytes
	Before       link.Record
	After        link.Record // a tombstone if the other view has no record
}

// Detached returns a view that is not current, for Compare.
func Detached(segments *Segments, overlay *Overlay) *View {
	return &View{Overlay: overlay, segments: segments}
}

// Lender gets what Compare needs of cold links.
type Lender struct {
	Read ColdReader
	// Whole opens all of a segment, which is far cheaper than to read each record.
	Whole func(snapshot.Origin, snapshot.Segment) (*snapshot.Links, error)
}

// Compare shows visit each link that before, whose manifest is m, may have changed
// since a change number and that after has otherwise. Neither view may be in the
// middle of Apply, and visit must not keep the records. It returns how many links it has passed over for ErrLost.
func Compare(before, after *View, m snapshot.Manifest, since uint64, lender Lender, visit func(Difference)) (unread uint64, err error) {
	c := comparison{before: before, after: after, visit: visit}
	c.ours.Patient, c.theirs.Patient = lender.Read, lender.Read
	for change := range before.Overlay.Changes() {
		if change.Kind == link.KindRecord && change.Number > since {
			if err := c.link(change.ID); err != nil {
				return 0, err
			}
		}
	}
	shared := map[uint64]bool{} // cold ranges whose segment has the same records in both
	for _, s := range m.Links {
		switch ours, theirs := before.segments.links[s.First], after.segments.links[s.First]; {
		case s.Through <= since:
		case ours.cold != nil && theirs != nil && theirs.about.Digest == s.Digest:
			shared[s.First] = true
		default:
			if err := c.segment(s, lender); err != nil {
				return 0, err
			}
		}
	}
	for change := range after.Overlay.Changes() {
		if _, recent := before.Overlay.record(change.ID); change.Kind == link.KindRecord && shared[snapshot.RangeStart(change.ID)] && !recent {
			if err := c.link(change.ID); err != nil {
				return 0, err
			}
		}
	}
	return c.unread, nil
}

type comparison struct {
	before, after *View
	ours, theirs  Lookup
	visit         func(Difference)
	unread        uint64
}

func (c *comparison) segment(s snapshot.Segment, lender Lender) error {
	ours, theirs := c.before.segments.links[s.First], c.after.segments.links[s.First]
	defer c.ours.giveBack()
	defer c.theirs.giveBack()
	err := c.ours.borrow(lender, c.before.Origin(), ours)
	if errors.Is(err, ErrLost) {
		c.unread += s.Count
		return nil
	}
	if err == nil {
		err = c.theirs.borrow(lender, c.after.Origin(), theirs)
	}
	for id := s.First; id < snapshot.RangeEnd(s.First) && err == nil; id++ {
		if _, recent := c.before.Overlay.record(id); !recent {
			err = c.link(id)
		}
	}
	return err
}

func (l *Lookup) borrow(lender Lender, origin snapshot.Origin, segment *part) (err error) {
	if segment != nil && segment.cold != nil {
		if l.borrowed, err = lender.Whole(origin, segment.about); err == nil {
			l.borrowedFor = segment
		}
	}
	return err
}

func (l *Lookup) giveBack() {
	if l.borrowedFor != nil {
		_ = l.borrowed.Close() // it was only read
		l.borrowed, l.borrowedFor = nil, nil
	}
}

func (c *comparison) link(id uint64) error {
	err := c.differences(id)
	if errors.Is(err, ErrLost) {
		c.unread++
		return nil
	}
	return err
}

func (c *comparison) differences(id uint64) error {
	before, after, ours, theirs := c.before, c.after, &c.ours, &c.theirs
	was, found, err := ours.ByID(before, id)
	if !found {
		return err
	}
	is, found, err := theirs.ByID(after, id)
	d := Difference{Domain: before.Overlay.storedDomain(was.Domain).Name, Slug: before.Overlay.Key().Code(id)}
	d.Own = Link{ID: id, Record: link.Record{Deleted: was.Deleted, Pointer: was.Pointer}}
	if found && after.Overlay.storedDomain(is.Domain).Name == d.Domain {
		is.Domain = was.Domain // a domain that was added again may have another ID
	}
	if was.NoCode {
		d.Slug = cmp.Or(string(was.Alias), string(is.Alias))
	}
	var remade bool
	if domain, known := after.Domain([]byte(d.Domain)); err == nil && !found && known {
		// It may have been made again, under another ID and with its slug as the alias.
		is, found, err = theirs.Exact(after, domain, []byte(d.Slug))
		remade = true
	}
	if err != nil || found && alike(was.Record, is.Record, remade) {
		return err
	}
	// What a pointer's visitors would lose or regain is in its target.
	if was, err = ours.Follow(before, was); err != nil {
		return err
	}
	if is, err = theirs.Follow(after, is); err != nil || remade && found && alike(was.Record, is.Record, true) {
		return err
	}
	d.Before, d.After = was.Record, is.Record
	d.After.Deleted = is.Deleted || !found
	c.visit(d)
	return nil
}

// alike compares two records, with or without the names that they answer to. A generation is
// nothing that a visitor could lose.
func alike(a, b link.Record, ignoreNames bool) bool {
	if b.Generation = a.Generation; ignoreNames {
		b.Domain, b.Alias, b.NoCode = a.Domain, a.Alias, a.NoCode
	}
	return bytes.Equal(a.Append(nil), b.Append(nil))
}
