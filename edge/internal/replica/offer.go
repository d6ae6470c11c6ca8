package replica

import (
	"context"
	"errors"
	"slices"
	"time"

	"atajo/edge/internal/view"
	"atajo/internal/link"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/wire"
)

// questionWait is how long an edge stays as it is for the core's next question.
const questionWait = 20 * time.Second

// pageTime ends a page of cold links well before the core gives up on it.
const pageTime = 5 * time.Second

// A cursor is a link's ID under its rank. Tombstones come first, since they may free an
// alias, and further aliases last, since they need their link.
const rankShift = 62

func cursorOf(own view.Link) uint64 {
	switch {
	case own.Deleted:
		return own.ID
	case !own.Pointer:
		return 1<<rankShift | own.ID
	}
	return 2<<rankShift | own.ID
}

// Offer lets one core node take back what it lacks, whenever the edge is held, until ctx ends.
func (r *Replica) Offer(ctx context.Context, core *wire.Client) {
	var answer *wire.Page
	for {
		var question *wire.Question
		var err error
		h := r.held.Load()
		if h != nil {
			question, err = core.Offer(ctx, wire.Offer{At: r.point.Get(), Answer: answer})
		}
		if answer = nil; question != nil {
			if answer, err = r.page(h, question.From); err != nil {
				r.log.Warn("cannot hand links back to the core", "error", err)
			}
		}
		if (h == nil || err != nil) && !ctxsync.Sleep(ctx, reportRetry) {
			return
		}
	}
}

// questioned reports whether the core is in the middle of taking links back.
func (r *Replica) questioned() bool { return time.Now().UnixNano() < r.questionedUntil.Load() }

func (r *Replica) page(h *hold, from uint64) (*wire.Page, error) {
	v := r.Acquire()
	defer v.Release()
	if v.Origin().Epoch >= h.epoch {
		return nil, errors.New("the edge is no longer held")
	}
	page, size := &wire.Page{From: from}, 0
	start, _ := slices.BinarySearch(h.differing, from)
	lookup, began := view.Lookup{Patient: r.limits.ReadCold}, time.Now()
	for _, cursor := range h.differing[start:] {
		l, _, err := lookup.ByID(v, cursor&(1<<rankShift-1))
		if err != nil {
			return nil, err
		}
		if l.Unenforceable {
			return nil, errors.New("a link has a restriction that this release cannot read; upgrade the edge")
		}
		record, domain := wire.Record{ID: l.ID, Value: l.Append(nil)}, v.Overlay.DomainByID(l.Domain)
		known := slices.ContainsFunc(page.Domains, func(d link.Domain) bool { return d.ID == l.Domain })
		if size += len(record.Value); !known {
			size += 256*(1+len(domain.Former)) + len(domain.RootURL) + len(domain.NotFoundURL) + len(domain.Robots)
		}
		if len(page.Records) == wire.PageLinks || (size > wire.PageBytes || time.Since(began) > pageTime) && len(page.Records) > 0 {
			page.Next = cursor
			break
		}
		if page.Records = append(page.Records, record); !known {
			page.Domains = append(page.Domains, domain)
		}
	}
	if r.questionedUntil.Store(0); page.Next != 0 {
		r.questionedUntil.Store(time.Now().Add(questionWait).UnixNano())
	}
	return page, nil
}

// Legacy returns what a core needs to succeed the one that the edge has followed, or nil if there was none.
func (r *Replica) Legacy() *wire.Legacy {
	v := r.Acquire()
	if v == nil {
		return nil
	}
	defer v.Release()
	return &wire.Legacy{Origin: v.Origin(), CodeKey: v.Overlay.Key(), IDsBelow: r.idsBelow.Load(), Home: v.Overlay.DomainByID(link.DefaultDomain)}
}
