package publish

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"atajo/core/internal/state"
	"atajo/snapshot"
)

// step looks at the store once, and publishes a manifest if one is due or flush is not nil.
func (p *Publisher) step(ctx context.Context, flush func(load) bool) error {
	damaged := p.findDamage(ctx)
	err := p.store.Read(func(r *state.Reader) error {
		started := time.Now()
		m, err := p.update(ctx, r, damaged, flush)
		if errors.Is(err, snapshot.ErrDamaged) || errors.Is(err, os.ErrNotExist) {
			// A merge reads name segments that nobody has asked for.
			for _, s := range p.published.Get().Names {
				p.markForCheck(s.Name)
			}
			damaged = append(damaged, p.findDamage(ctx)...)
			m, err = p.update(ctx, r, damaged, flush)
		}
		if beyondRepair(err) {
			p.log.Debug("building a manifest from the store", "reason", err)
			room := p.policy.MaxBacklog
			if flush != nil {
				room = 0
			}
			m, err = builder{ctx, p.dir, r}.everything(room)
		}
		if err != nil || m.Journal == p.published.Get().Journal {
			return err
		}
		if flush != nil {
			m.Flushed = m.Position.Change
		}
		if err := m.Write(p.dir); err != nil {
			return err
		}
		p.published.Set(m)
		p.backlog.ranges = nil
		p.log.Debug("published a snapshot", "change", m.Position.Change, "took", time.Since(started))
		return m.Prune(p.dir)
	})
	if err != nil {
		p.markForCheck(damaged...)
		// What a failed attempt left behind may be what fills the disk.
		return errors.Join(err, p.published.Get().Prune(p.dir))
	}
	return errors.Join(p.trim(), p.pack(ctx))
}

// errNoBase means that the current manifest is nothing to build on.
var errNoBase = errors.New("there is no usable manifest")

func beyondRepair(err error) bool {
	return slices.ContainsFunc([]error{errNoBase, state.ErrTrimmed, state.ErrDiverged, snapshot.ErrDamaged, os.ErrNotExist},
		func(cause error) bool { return errors.Is(err, cause) })
}

// update returns the manifest that should follow the current one, which may be
// the current one.
func (p *Publisher) update(ctx context.Context, r *state.Reader, damaged []string, flush func(load) bool) (snapshot.Manifest, error) {
	m, b := p.published.Get(), builder{ctx, p.dir, r}
	if m.Origin != r.Origin || m.Position.Change > r.Position.Change || slices.Contains(damaged, m.Journal) {
		return m, errNoBase
	}
	if p.backlog.ranges == nil {
		fresh := backlog{ranges: map[uint64]load{}}
		if _, err := snapshot.ReadJournal(p.dir, m, fresh.add); err != nil {
			return m, err
		}
		p.backlog = fresh
	}
	if err := b.feed(p.backlog.through, p.backlog.add); err != nil {
		return m, err
	}

	due := p.policy.due(m, p.backlog)
	for first, l := range p.backlog.ranges {
		if flush != nil && flush(l) && !slices.Contains(due, first) {
			due = append(due, first)
		}
	}
	for _, s := range m.Links {
		if slices.Contains(damaged, s.Name) && !slices.Contains(due, s.First) {
			due = append(due, s.First)
		}
	}
	if len(due) == 0 && len(damaged) == 0 && flush == nil && m.Fork == r.Fork && r.Position.Change-m.Position.Change < p.policy.KeepChanges {
		return m, nil
	}
	for i, s := range slices.Backward(m.Names) {
		if slices.Contains(damaged, s.Name) {
			rebuilt, err := b.names(s, m.Names[i+1:])
			if err != nil {
				return m, err
			}
			m.Names = slices.Concat(m.Names[:i], rebuilt, m.Names[i+1:])
		}
	}
	built := make([]snapshot.Segment, len(due))
	for i, first := range due {
		var err error
		if old := m.LinkSegment(first); old.Count >= p.policy.Trained && flush == nil && !slices.Contains(damaged, old.Name) {
			built[i], err = b.extend(old, p.backlog.ranges[first].lowest)
		} else {
			built[i], err = b.links(first)
		}
		if err != nil {
			return m, err
		}
	}
	return b.next(m, built)
}

// trim cuts the feed in strides, because each cut leaves a mark in the store.
func (p *Publisher) trim() error {
	keep, published := p.policy.KeepChanges, p.published.Get().Position.Change
	if published < p.trimmed+keep+keep/4 {
		return nil
	}
	p.trimmed = published - keep
	return p.store.TrimFeed(p.trimmed)
}
