package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"atajo/core/internal/state"
	"atajo/internal/link"
	"atajo/internal/sys/disk"
	"atajo/snapshot"
)

// builder writes the files of one manifest from one moment of the store.
type builder struct {
	ctx context.Context
	dir string
	r   *state.Reader
}

// everything builds a manifest from nothing but the store. It takes the segments of packed ranges as they
// are, while the changes that they lack fit in so many bytes of backlog.
func (b builder) everything(room uint64) (snapshot.Manifest, error) {
	m := snapshot.Manifest{Origin: b.r.Origin, Fork: b.r.Fork, Position: b.r.Position}
	firsts, err1 := b.r.Ranges()
	packed, err2 := b.r.Packed()
	journal, err3 := b.r.Preamble()
	if err := errors.Join(err1, err2, err3, os.MkdirAll(b.dir, disk.DirMode)); err != nil {
		return m, err
	}
	for _, first := range firsts {
		segment, lacks, err := b.share(packed[first], room)
		if errors.Is(err, errNotShared) || beyondRepair(err) {
			segment, err = b.links(first)
		}
		if err != nil {
			return m, err
		}
		for _, c := range lacks {
			room -= weight(c)
		}
		m.Links, journal = append(m.Links, segment), append(journal, lacks...)
	}
	names := generations{dir: b.dir, origin: m.Origin}
	err := b.r.Aliases(func(domain uint32, alias []byte, id uint64) error {
		return cmp.Or(b.ctx.Err(), names.addName(snapshot.Name{Hash: snapshot.NameHash(m.Origin.Cluster, domain, alias), ID: id}, m.Position.Change))
	})
	if err == nil {
		m.Names, err = names.finishAsOne()
	}
	if err != nil {
		return m, err
	}
	return b.withJournal(m, journal)
}

var errNotShared = errors.New("the range is not packed, or has changed too much since")

// share takes the store's segment of a range, and returns the changes that it lacks.
func (b builder) share(packed snapshot.Segment, room uint64) (segment snapshot.Segment, lacks []snapshot.Change, err error) {
	if packed.Name == "" {
		return segment, nil, errNotShared
	}
	var size uint64
	err = b.r.ChangesAfter(packed, func(c snapshot.Change) bool {
		lacks, size = append(lacks, c), size+weight(c)
		return size <= room
	})
	if err = cmp.Or(err, b.ctx.Err()); err == nil && size > room {
		err = errNotShared
	}
	if err == nil {
		segment, err = b.r.Share(b.dir, packed)
	}
	if err != nil {
		return segment, nil, err
	}
	return segment, lacks, nil
}

// next builds the manifest that follows another, with new segments for some ranges.
func (b builder) next(previous snapshot.Manifest, built []snapshot.Segment) (m snapshot.Manifest, err error) {
	m = previous
	m.Position, m.Fork = b.r.Position, b.r.Fork
	for _, segment := range built {
		m = m.WithLinkSegment(segment)
	}

	type key struct {
		kind uint8
		id   uint64
	}
	uncovered := map[key]snapshot.Change{}
	keep := func(f snapshot.Frame) error {
		for _, c := range f.Changes {
			if !m.Covers(c) {
				c.Value = slices.Clone(c.Value) // let go of the rest of its frame
				uncovered[key{c.Kind, c.ID}] = c
			}
		}
		return nil
	}
	if _, err := snapshot.ReadJournal(b.dir, previous, keep); err != nil {
		return m, err
	}
	names := generations{dir: b.dir, origin: m.Origin, segments: slices.Clone(previous.Names)}
	err = b.feed(previous.Position, func(f snapshot.Frame) error {
		for _, c := range f.Changes {
			if c.Kind == link.KindRecord {
				if err := names.add(c); err != nil {
					return err
				}
			}
		}
		return keep(f)
	})
	if err != nil {
		return m, err
	}
	if m.Names, err = names.finish(); err != nil {
		return m, err
	}
	return b.withJournal(m, slices.Collect(maps.Values(uncovered)))
}

// links writes the segment of a range.
func (b builder) links(first uint64) (snapshot.Segment, error) {
	if err := b.ctx.Err(); err != nil {
		return snapshot.Segment{}, err
	}
	return snapshot.WriteLinks(b.dir, b.r.Origin, first, b.r.Position.Change, b.r.Records(first))
}

// extend is links for a range in which no ID below lowest has changed since an old segment.
// An edit of one of its records has the range written anew, and so drops the old URL's
// pieces from the table.
func (b builder) extend(old snapshot.Segment, lowest uint64) (snapshot.Segment, error) {
	if err := b.ctx.Err(); err != nil {
		return snapshot.Segment{}, err
	}
	segment, err := snapshot.ExtendLinks(b.dir, b.r.Origin, old, lowest, b.r.Position.Change, b.r.Records(lowest))
	if errors.Is(err, snapshot.ErrNoExtension) || beyondRepair(err) {
		return b.links(old.First)
	}
	return segment, err
}

// names writes a damaged name segment anew, or returns none if its aliases are all gone or in the
// later segments. It keeps the span of changes, by which edges choose the segments that they need.
func (b builder) names(damaged snapshot.Segment, later []snapshot.Segment) ([]snapshot.Segment, error) {
	var intact []*snapshot.Names
	for _, segment := range later {
		names, err := snapshot.OpenNames(b.dir, b.r.Origin, segment)
		if err != nil {
			return nil, err
		}
		defer names.Close()
		intact = append(intact, names)
	}
	rebuilt := generations{dir: b.dir, origin: b.r.Origin, first: damaged.First}
	err := b.r.Rows(func(l *state.Link) error {
		if l.Alias == "" || max(l.Change, 1) < damaged.First {
			return b.ctx.Err()
		}
		hash := snapshot.NameHash(b.r.Origin.Cluster, l.Domain, []byte(l.Alias))
		for _, names := range intact {
			if ids, err := names.Append(nil, hash); err != nil || slices.Contains(ids, l.ID) {
				return err
			}
		}
		return cmp.Or(b.ctx.Err(), rebuilt.addName(snapshot.Name{Hash: hash, ID: l.ID}, damaged.Through))
	})
	if err != nil {
		return nil, err
	}
	return rebuilt.finishAsOne()
}

func (b builder) withJournal(m snapshot.Manifest, changes []snapshot.Change) (_ snapshot.Manifest, err error) {
	m.Journal, err = snapshot.WriteJournal(b.dir, m.Origin, snapshot.Frame{Changes: changes, Position: m.Position})
	return m, err
}

// feed shows visit every frame from a position up to the reader's.
func (b builder) feed(from snapshot.Position, visit func(snapshot.Frame) error) error {
	for b.ctx.Err() == nil {
		frame, err := b.r.Feed(from)
		if err != nil || len(frame.Changes) == 0 {
			return err
		}
		if err := visit(frame); err != nil {
			return err
		}
		from = frame.Position
	}
	return b.ctx.Err()
}
