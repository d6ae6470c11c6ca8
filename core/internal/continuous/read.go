package continuous

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"atajo/core/internal/backup"
	"atajo/core/internal/state"
	"atajo/internal/clicks"
	"atajo/snapshot"
)

const (
	// lateClicks is how long after a time its clicks are looked for.
	lateClicks = time.Minute
	// downloads is how many changes are fetched at once.
	downloads = 16
)

// ErrEmpty reports a place with nothing to restore.
var ErrEmpty = errors.New("no continuous backup is there, or its first base is not yet whole")

// GapError reports changes that are missing or damaged.
type GapError struct {
	Whole time.Time // up to which the backup can be restored
	Cause error
}

func (e *GapError) Error() string {
	return fmt.Sprintf("%v; the backup is whole only up to an earlier time, which --at %s restores", e.Cause, stamp(e.Whole))
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// Point is a moment of a backup.
type Point struct {
	place *Place
	head  head
	base  base
	at    time.Time // zero for the latest
}

// Find returns the point at a time, or the latest for the zero time.
func (p *Place) Find(ctx context.Context, at time.Time) (*Point, error) {
	h, err := p.head(ctx)
	var headless error
	if errors.Is(err, snapshot.ErrDamaged) { // or missing. A time needs no head; only another restore's IDs are then unknown
		h, headless = head{Epoch: 1<<63 - 1}, err
	} else if err != nil {
		return nil, err
	}
	bases, err := p.bases(ctx, h.Epoch)
	if err != nil || len(bases) == 0 {
		return nil, cmp.Or(err, ErrEmpty)
	}
	if at.IsZero() && headless != nil {
		return nil, fmt.Errorf("%w; --at with the present time restores without it", headless)
	} else if at.IsZero() {
		return &Point{p, h, bases[len(bases)-1], at}, nil
	}
	slices.SortStableFunc(bases, func(a, b base) int { return cmp.Compare(a.time, b.time) })
	for _, b := range slices.Backward(bases) {
		if !at.Before(time.Unix(0, b.time)) {
			return &Point{p, h, b, at}, nil
		}
	}
	return nil, fmt.Errorf("the backup goes back only to %s", stamp(time.Unix(0, bases[0].time)))
}

// Ceiling returns how high the cluster's ceiling on IDs was at the backup's end, and when that was. The ID is 0 if it is unknown.
func (p *Point) Ceiling() (id uint64, at time.Time) { return p.head.Ceiling, time.Unix(0, p.head.Time) }

// Base has read take the point's base, which is the file of an ordinary backup.
func (p *Point) Base(ctx context.Context, read func(io.Reader) error) error {
	parts := &partReader{fetch: func(n uint64) ([]byte, error) { return p.place.download(ctx, p.base.part(n), partPatience) }, count: p.base.parts}
	plain, err := p.place.decrypt(parts)
	if err == nil {
		err = read(plain)
	}
	if errors.Is(err, backup.ErrNotBackup) { // its first bytes cannot be decrypted
		err = snapshot.ErrDamaged
	}
	if err = cmp.Or(parts.err, err); errors.Is(err, snapshot.ErrDamaged) {
		return fmt.Errorf("the base of %s: %w; --at an earlier time uses the base before it", stamp(time.Unix(0, p.base.time)), err)
	}
	return err
}

type partReader struct {
	fetch       func(n uint64) ([]byte, error)
	next, count uint64
	rest        bytes.Reader
	err         error // its readers would call a failed download damage
}

func (r *partReader) Read(b []byte) (int, error) {
	for r.rest.Len() == 0 && r.next < r.count && r.err == nil {
		var part []byte
		part, r.err = r.fetch(r.next)
		r.rest.Reset(part)
		r.next++
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.rest.Read(b)
}

// Changes hands apply what the point has beyond its base, whose state has applied an index. No
// command comes twice, but a batch may. It returns the time up to which that is everything.
func (p *Point) Changes(ctx context.Context, applied uint64, apply func(Change) error) (time.Time, error) {
	whole, ended := time.Unix(0, p.base.time), false
	// gap is no error once the point has been reached.
	gap := func(cause error) (time.Time, error) {
		if !p.at.IsZero() && (ended || !whole.Before(p.at)) {
			return p.at, nil
		}
		return whole, &GapError{whole, cause}
	}
	for c, err := range p.place.changes(ctx, p.head.Lineage, p.base.epoch, p.base.index) {
		if errors.Is(err, snapshot.ErrDamaged) || errors.Is(err, ErrWrongKey) {
			return gap(err)
		} else if err != nil {
			return whole, err
		}
		if c.After > applied && !ended {
			return gap(fmt.Errorf("entries %d to %d of the log are missing", applied+1, c.After))
		}
		if c.Previous > whole.UnixNano() {
			return gap(fmt.Errorf("the change of %s is missing", stamp(time.Unix(0, c.Previous))))
		}
		c.Commands = slices.DeleteFunc(c.Commands, func(command Command) bool { return ended || command.Index <= applied })
		cut, err := c.cutAt(p.at)
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = apply(c)
		}
		if err != nil {
			return whole, err
		}
		applied, ended, whole = max(applied, c.Index), ended || cut, time.Unix(0, max(whole.UnixNano(), c.Time))
		if !p.at.IsZero() && whole.After(p.at.Add(lateClicks)) {
			break
		}
	}
	switch {
	case p.base.epoch == p.head.Epoch && applied < p.head.Index:
		return gap(fmt.Errorf("entries %d to %d of the log are missing", applied+1, p.head.Index))
	case p.base.epoch != p.head.Epoch && p.at.IsZero():
		return gap(errors.New("the cluster was restored before, and has stored no base since"))
	case !p.at.IsZero() && (ended || whole.After(p.at)):
		return p.at, nil
	}
	return whole, nil
}

// cutAt drops what is later than a time, and reports whether that was any command. Those
// after it go too, whatever their times, since each may rest on all before it.
func (c *Change) cutAt(at time.Time) (cut bool, err error) {
	if at.IsZero() {
		return false, nil
	}
	c.Batches = slices.DeleteFunc(c.Batches, func(raw []byte) bool {
		b, err := clicks.ParseBatch(raw)
		return err == nil && b.Sealed > at.UnixMilli()
	})
	for i, command := range c.Commands {
		if proposed, err := state.TimeOf(command.Data); err != nil || proposed.After(at) {
			c.Commands = c.Commands[:i]
			return true, err
		}
	}
	return false, nil
}

// changes yields those of a lineage that reach an index or further, in order, while it downloads the next.
func (p *Place) changes(ctx context.Context, of lineage, epoch, index uint64) iter.Seq2[Change, error] {
	type download struct {
		name   string
		sealed []byte
		err    error
		done   chan struct{}
	}
	return func(yield func(Change, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var queue []*download
		defer func() {
			cancel()
			for _, d := range queue {
				<-d.done
			}
		}()
		next := func() bool {
			d := queue[0]
			queue = queue[1:]
			var c Change
			if <-d.done; d.err != nil {
				return yield(c, d.err)
			}
			err := p.open(d.sealed, &c)
			if err == nil && c.name() != d.name {
				err = fmt.Errorf("%w: it has the contents of another", snapshot.ErrDamaged)
			}
			if err != nil {
				err = fmt.Errorf("%s: %w", d.name, err)
			}
			return err == nil && !of.has(c) || yield(c, err)
		}
		for name, err := range p.Store.List(ctx, changesOf(epoch), changesAt(epoch, index)) {
			if err != nil {
				yield(Change{}, err)
				return
			}
			if _, ok := parseChange(name); !ok {
				continue
			}
			d := &download{name: name, done: make(chan struct{})}
			go func() {
				defer close(d.done)
				d.sealed, d.err = p.download(ctx, name, partPatience)
			}()
			if queue = append(queue, d); len(queue) == downloads && !next() {
				return
			}
		}
		for more := true; more && len(queue) > 0; {
			more = next()
		}
	}
}
