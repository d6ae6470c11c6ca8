package view

import (
	"bytes"
	"errors"
	"slices"

	"atajo/internal/link"
	"atajo/snapshot"
)

// ErrOnDisk reports a record that is outside the edge's budget of memory, when the caller will
// not wait for the disk or too many do.
var ErrOnDisk = errors.New("the link is not in memory")

// Lookup finds links in views. It keeps its buffers between calls, so once they
// have grown it allocates nothing. A record is valid until the next call.
type Lookup struct {
	// InMemory has a lookup that would read the disk fail with ErrOnDisk.
	InMemory bool
	// Patient, if set, reads cold links while the view is held, in place of ErrCold.
	Patient ColdReader

	record, stored []byte
	ids            []uint64
	wanted         *coldRead
	// borrowed is all of a cold segment, for Compare.
	borrowed    *snapshot.Links
	borrowedFor *part
}

// Size returns how many bytes the buffers take.
func (l *Lookup) Size() int { return cap(l.record) + cap(l.stored) + 8*cap(l.ids) }

// Link is a record and its ID.
type Link struct {
	ID uint64
	link.Record
}

// Settings returns the domain that a Host header belongs to, or nil. It is read
// only, and outlives the view.
func (v *View) Settings(host []byte) *link.Domain { return v.Overlay.domainOf(host) }

// Domain returns the ID of the domain that a Host header belongs to.
func (v *View) Domain(host []byte) (uint32, bool) { return v.Overlay.domain(host) }

// Exact returns the link or tombstone whose code or alias is exactly the slug.
func (l *Lookup) Exact(v *View, domain uint32, slug []byte) (r Link, found bool, err error) {
	if id, isCode := v.Overlay.Key().ID(slug); isCode {
		if r, found, err = l.ByID(v, id); err != nil || found && !r.NoCode && r.Domain == domain {
			return r, found, err
		}
	}
	if err := l.gather(v, domain, slug); err != nil {
		return r, false, err
	}
	for _, id := range l.ids {
		if r, found, err = l.ByID(v, id); err != nil || found && r.Domain == domain && bytes.Equal(r.Alias, slug) {
			return r, found, err
		}
	}
	return Link{}, false, nil
}

// AnyCase returns the link or tombstone whose alias is the slug in some letter
// case, if there is exactly one.
func (l *Lookup) AnyCase(v *View, domain uint32, slug []byte) (Link, bool, error) {
	if err := l.gather(v, domain, slug); err != nil {
		return Link{}, false, err
	}
	folded := link.AppendFolded(nil, slug)
	var fits []uint64
	slices.Sort(l.ids)
	for _, id := range slices.Compact(l.ids) {
		r, found, err := l.ByID(v, id)
		if err != nil {
			return r, false, err
		}
		if found && r.Domain == domain && !r.ExactCase && bytes.Equal(link.AppendFolded(nil, r.Alias), folded) {
			fits = append(fits, id)
		}
	}
	if len(fits) != 1 {
		return Link{}, false, nil
	}
	return l.ByID(v, fits[0])
}

// Follow returns the link that decides the answer for r: the target of a pointer
// that nothing of its own stops, and otherwise r. A target that is absent or is a
// pointer itself comes back as a tombstone.
func (l *Lookup) Follow(v *View, r Link) (Link, error) {
	if !r.Pointer || r.Deleted || r.Disabled || r.Unenforceable || r.Review == link.TakenDown {
		return r, nil
	}
	target, found, err := l.ByID(v, r.Target)
	if !found || target.Pointer {
		target = Link{ID: r.Target, Record: link.Record{Deleted: true}}
	}
	return target, err
}

// Generation returns the generation of a link's statistics, or 0 if the view has no such link.
func (l *Lookup) Generation(v *View, id uint64) (uint32, error) {
	r, _, err := l.ByID(v, id)
	return r.Generation, err
}

// gather collects the IDs that may have a slug as their alias, in any letter case.
func (l *Lookup) gather(v *View, domain uint32, slug []byte) (err error) {
	hash := snapshot.NameHash(v.segments.origin.Cluster, domain, slug)
	l.ids = v.Overlay.appendNamed(l.ids[:0], hash)
	for _, names := range v.segments.names {
		if l.ids, err = names.Append(l.ids, hash); err != nil {
			return err
		}
	}
	return nil
}

// ByID returns the record with an ID, whatever it is.
func (l *Lookup) ByID(v *View, id uint64) (r Link, found bool, err error) {
	record, recent := v.Overlay.record(id)
	if segment := v.segments.links[snapshot.RangeStart(id)]; !recent && segment != nil {
		l.record, err = l.read(v, segment, id)
		record = l.record
	}
	if err != nil || len(record) == 0 {
		return r, false, err
	}
	r.ID = id
	r.Record, err = link.ParseRecord(record)
	return r, err == nil, err
}

func (l *Lookup) read(v *View, segment *part, id uint64) (record []byte, err error) {
	if segment.links != nil {
		return segment.links.Append(l.record[:0], id)
	}
	if segment.cold != nil {
		return l.readCold(v, segment, id)
	}
	busy := v.segments.cache
	var cached bool
	if l.stored, cached = busy.get(l.stored, segment.key(id)); cached {
		return segment.disk.Decode(l.record[:0], id, l.stored)
	}
	defer busy.waiting.Add(-1)
	if busy.waiting.Add(1) > waitingReads || l.InMemory {
		return l.record[:0], ErrOnDisk
	}
	busy.reads <- struct{}{}
	l.stored, err = segment.disk.Read(l.stored, id)
	if <-busy.reads; err != nil {
		return l.record[:0], err
	}
	if record, err = segment.disk.Decode(l.record[:0], id, l.stored); err == nil {
		busy.put(segment.key(id), l.stored)
	}
	return record, err
}
