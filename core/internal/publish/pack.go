package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"atajo/core/internal/state"
	"atajo/internal/sys/disk"
	"atajo/snapshot"
)

// pack has the store pack the ranges that are full, and those whose segments have been replaced. After an upgrade or a restore that
// is all of them, so a step takes only a few. The latest built come first, since a purge may be waiting for them.
func (p *Publisher) pack(ctx context.Context) error {
	head, m := p.store.Head(), p.published.Get()
	if head.Level() < 2 || head.Migration != "" || len(m.Links) == 0 {
		return nil
	}
	var packed map[uint64]snapshot.Segment
	err := p.store.Read(func(r *state.Reader) (err error) {
		packed, err = r.Packed()
		return err
	})
	if err != nil {
		return err
	}
	hasRoom := sync.OnceValue(func() bool { return disk.CheckSpace(p.dir) == nil })
	var due []snapshot.Segment
	for i, segment := range m.Links {
		held, begun := packed[segment.First]
		full := segment.Count >= p.policy.Full || i < len(m.Links)-1 && segment.Count >= p.policy.Full/16
		if held != segment && (begun || full && hasRoom()) {
			due = append(due, segment)
		}
	}
	slices.SortStableFunc(due, func(a, b snapshot.Segment) int { return cmp.Compare(b.Through, a.Through) })
	for _, segment := range due[:min(len(due), rangesPerStep)] {
		failure := m.Check(p.dir, segment.Name) // while the store still has all that it takes to build it again
		if failure != nil {
			p.markForCheck(segment.Name)
		} else {
			failure = p.store.Pack(ctx, p.dir, segment)
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("pack the links of %s: %w", segment.Name, failure))
		}
	}
	return err
}
