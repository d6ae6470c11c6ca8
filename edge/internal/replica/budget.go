package replica

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"atajo/edge/internal/view"
	"atajo/internal/sys/disk"
	"atajo/snapshot"
)

// coldLevel is the feature level from which every core node answers for cold links.
const coldLevel = 2

// errStray reports a segment that the edge has only the outline of, and whose records are to come from a supply
// that has an older one. The edge must then start again from that supply's journal.
var errStray = errors.New("a cold segment is newer than the one on offer")

// fit returns m within the budget of disk, with the outlines of its cold segments in the folder.
//
// Each core node builds its own segments, and retires them. So a segment whose records must be read or
// downloaded is exchanged for the supply's. Any will do if the overlay is to be made anew from the supply's journal.
func (r *Replica) fit(ctx context.Context, m snapshot.Manifest, from supply, level int, anew bool) (_ snapshot.Manifest, err error) {
	if err := r.prune(m, from); err != nil {
		return m, err
	}
	ours := r.copy.manifest
	for {
		if m.ColdBelow = 0; level >= coldLevel {
			if m.ColdBelow, err = r.coldBelow(ctx, m, from); err != nil {
				return m, err
			}
		}
		var links []snapshot.Segment
		for _, mine := range m.Links {
			theirs := from.LinkSegment(mine.First)
			switch whole := ours.LinkSegment(mine.First) == mine && !ours.Cold(mine); {
			case m.Cold(mine) && !from.stored, !m.Cold(mine) && whole: // the core answers by ID, whatever the segment
				links = append(links, mine)
			case theirs.Name != "" && (anew || theirs.Through >= mine.Through || !differ(mine, theirs)):
				links = append(links, theirs)
			case !anew:
				return m, errStray
			}
		}
		if slices.Equal(links, m.Links) {
			return m, nil
		}
		m.Links, m.Names = links, mergeNames(m.Names, from.Names)
	}
}

// coldBelow trades the oldest ranges for their outlines until the rest fits, and returns where they end.
func (r *Replica) coldBelow(ctx context.Context, m snapshot.Manifest, from supply) (below uint64, err error) {
	var size int64
	for _, s := range slices.Concat(m.Links, m.Names) {
		size += int64(s.Size)
	}
	for _, s := range m.Links {
		if r.limits.Disk == 0 || size <= r.limits.Disk {
			return below, nil
		}
		outline, err := r.outline(ctx, m, from, s)
		if err != nil {
			return 0, err
		}
		below, size = snapshot.RangeEnd(s.First), size-int64(s.Size)+outline
	}
	if r.limits.Disk > 0 && size > r.limits.Disk && !r.overBudget.Swap(true) {
		r.log.Warn("the outlines and aliases alone take more than --link-disk-mib", "MiB", size>>20+1)
	}
	return below, nil
}

// outline makes sure that the folder has a segment's outline, and returns its size.
func (r *Replica) outline(ctx context.Context, m snapshot.Manifest, from supply, s snapshot.Segment) (size int64, err error) {
	name, ours := s.OutlineName(), r.copy.manifest
	path := filepath.Join(r.dir, name)
	if inUse := ours.Cold(s) && ours.LinkSegment(s.First) == s && !r.gone(name); !inUse && m.Check(r.dir, name) != nil {
		outline, err := snapshot.Outline(r.dir, m.Origin, s)
		switch {
		case err == nil:
			err = disk.WriteFile(path, outline)
		case from.LinkSegment(s.First) == s:
			err = r.obtain(ctx, m, from, name)
		default:
			err = fmt.Errorf("%w: %w", errViewDamaged, err)
		}
		if err != nil {
			return 0, err
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// lender gets cold segments for a comparison of the edge's epoch with a supply's. Each is on the disk only while it is open.
func (r *Replica) lender(ctx context.Context, next supply) view.Lender {
	return view.Lender{Read: r.limits.ReadCold, Whole: func(origin snapshot.Origin, s snapshot.Segment) (links *snapshot.Links, err error) {
		from, earlier := next, origin != next.Origin
		if earlier {
			if from = (supply{r.copy.manifest, true}); r.limits.Store == nil {
				return nil, view.ErrLost
			}
		}
		if err = r.download(ctx, from, s.Name); err == nil {
			links, err = snapshot.OpenLinks(r.dir, origin, s)
			_ = os.Remove(filepath.Join(r.dir, s.Name)) // or else the next swap does
		}
		if earlier && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, snapshot.ErrDamaged)) {
			err = view.ErrLost
		}
		return links, err
	}}
}
