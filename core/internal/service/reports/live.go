package reports

import (
	"context"
	"fmt"
	"sync"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clicks"
)

const (
	maxWatchers = 100
	// watcherBacklog is how many batches a watcher may fall behind before it misses some.
	watcherBacklog = 16
	// liveAge keeps out of the stream what an edge or a node delivers late.
	liveAge = time.Minute
	// livePulse is how often a quiet stream is shown to be alive, and its key checked.
	livePulse = 10 * time.Second
)

// ErrTooManyWatchers reports a node that has no room for another live stream.
var ErrTooManyWatchers = fmt.Errorf("this node already sends the limit of %d live streams", maxWatchers)

// live hands the batches that a node counts to those who watch.
type live struct {
	mu       sync.Mutex
	watchers map[chan clicks.Batch]bool

	// turn is held to read a batch's links, so that all streams take one processor at most.
	turn sync.Mutex
}

func (l *live) publish(b clicks.Batch, now time.Time) {
	if now.Sub(present.Time(b.Sealed)) > liveAge {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for watcher := range l.watchers {
		select {
		case watcher <- b:
		default:
		}
	}
}

func (l *live) join() (chan clicks.Batch, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.watchers) >= maxWatchers {
		return nil, ErrTooManyWatchers
	}
	if l.watchers == nil {
		l.watchers = map[chan clicks.Batch]bool{}
	}
	watcher := make(chan clicks.Batch, watcherBacklog)
	l.watchers[watcher] = true
	return watcher, nil
}

func (l *live) leave(watcher chan clicks.Batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.watchers, watcher)
}

// Watcher is one live stream of clicks.
type Watcher struct {
	service   *Service
	principal service.Principal
	scope     scope
	only      *uint64 // the ID of the one link that it is about, if there is one
	batches   chan clicks.Batch
}

// Watch begins a stream of the clicks of a scope or, given a code, of that link. A deleted
// link's is quiet until the link is restored. The caller must call Stream, which ends it.
func (s *Service) Watch(ctx context.Context, principal service.Principal, scope admin.Scope, code string) (w *Watcher, err error) {
	if err := principal.Require(service.Read); err != nil {
		return nil, err
	}
	w = &Watcher{service: s, principal: principal}
	if code != "" {
		l, err := s.findCounted(ctx, principal, scope.Domain, code)
		if err != nil {
			return nil, err
		}
		w.only, scope.Domain = &l.ID, ""
	}
	if w.scope, err = s.scopeOf(ctx, principal, scope); err != nil {
		return nil, err
	}
	if code != "" && principal.Spans() {
		w.scope.Workspace = nil // the link may be in another than the one that it works in
	}
	w.batches, err = s.live.join()
	return w, err
}

// Stream calls send at once, with each arrival, and now and then with nothing. It returns
// when send fails, the key ends, or the request or the server does.
func (w *Watcher) Stream(request, serving context.Context, send func([]admin.LiveClicks) error) {
	defer w.service.live.leave(w.batches)
	ctx, cancel := context.WithCancel(request)
	defer cancel()
	defer context.AfterFunc(serving, cancel)()
	for arrived, err := []admin.LiveClicks(nil), error(nil); err == nil && send(arrived) == nil; {
		arrived, err = w.next(ctx)
	}
}

// next waits for clicks to show, or for the pulse. It passes over the batches of others in
// silence, since their times would tell when those are clicked.
func (w *Watcher) next(ctx context.Context) (shown []admin.LiveClicks, err error) {
	for pulse := time.After(livePulse); len(shown) == 0 && err == nil; {
		select {
		case batch := <-w.batches:
			shown, err = w.shownOf(batch)
		case <-pulse:
			return nil, w.principal.Verify()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return shown, err
}

func (w *Watcher) shownOf(batch clicks.Batch) (shown []admin.LiveClicks, err error) {
	head, now := w.service.db.Head(), w.service.db.Now()
	if err := w.principal.Verify(); err != nil {
		return nil, err
	}
	w.service.live.turn.Lock()
	defer w.service.live.turn.Unlock()
	err = w.service.db.Store.Read(func(r *state.Reader) error {
		passes := w.scope.Test(r.CodeKey)
		for row := range batch.Rows() {
			if w.only != nil && *w.only != row.Subject.Link() {
				continue
			}
			l, err := r.Counting(row.Subject)
			if err != nil {
				return err
			}
			if l == nil || !passes(l) || !w.scope.reaches(l) {
				continue
			}
			var split splitLinks
			split.add(w.scope, l)
			live := PresentLive(present.Link(head, l, now), present.Time(batch.Sealed), row, clicks.Filter{Domain: split.domain(w.scope, head)})
			if live.Clicks+live.Bots > 0 {
				shown = append(shown, live)
			}
		}
		return nil
	})
	return shown, err
}

// PresentLive returns the clicks of one row of a batch that pass a filter.
func PresentLive(l admin.Link, at time.Time, row clicks.Row, filter clicks.Filter) admin.LiveClicks {
	var tally clicks.Sum
	_ = tally.AddPassing(&filter, row.Subject, row.Tally) // the batch was checked when it was counted
	facets := tally.Facets()
	return admin.LiveClicks{
		Time: at, Code: l.Code, Domain: l.Domain, ShortURL: l.ShortURL, Clicks: tally.Clicks, Bots: tally.Bots,
		Countries: shares(facets, clicks.Country, tally.Clicks, admin.NameUnknown),
		Referrers: shares(facets, clicks.Referrer, tally.Clicks, admin.NameDirect),
		Devices:   shares(facets, clicks.Device, tally.Clicks, admin.NameUnknown),
	}
}
