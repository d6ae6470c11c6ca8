package reports

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clicks"
	"atajo/internal/sys/ctxsync"
)

const (
	publicLinks = 30
	// A node makes one shared report at a time, and then rests for as long as that took.
	publicWaiting  = 32
	publicLifetime = time.Minute
	publicKept     = 128
)

var errPublicBusy = fmt.Errorf("%w: too many shared reports are being read; try again in a moment", clicks.ErrUnavailable)

// Public is what a shared report shows. It has no destination, title or owner of any link.
type Public struct {
	Title string
	Stats admin.Stats  // shared with other readers, who must not change it
	Links []admin.Rank // nil for a report on one link
}

// publicKey has all that a report depends on, but for new clicks and edits.
type publicKey struct {
	secret                  string
	query                   admin.StatsQuery
	moves, erasures, change uint64
}

// publicReports bounds the work that readers without a key can cause.
type publicReports struct {
	turn    chan struct{}
	rested  time.Time // belongs to whoever has the turn
	waiting atomic.Int32

	mu    sync.Mutex
	kept  map[publicKey]Public
	since time.Time
}

func (p *publicReports) recall(key publicKey) (report Public, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.since) > publicLifetime || len(p.kept) > publicKept {
		p.kept, p.since = map[publicKey]Public{}, time.Now()
	}
	report, found = p.kept[key]
	return report, found
}

func (p *publicReports) get(ctx context.Context, key publicKey, work func() (Public, error)) (Public, error) {
	if report, found := p.recall(key); found {
		return report, nil
	}
	defer p.waiting.Add(-1)
	if p.waiting.Add(1) > publicWaiting {
		return Public{}, errPublicBusy
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return Public{}, errPublicBusy
	}
	if report, found := p.recall(key); found {
		return report, nil
	}
	if !ctxsync.Sleep(ctx, time.Until(p.rested)) {
		return Public{}, errPublicBusy
	}
	began := time.Now()
	report, err := work()
	if p.rested = time.Now().Add(time.Since(began)); err != nil && ctx.Err() != nil {
		return Public{}, errPublicBusy
	} else if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.kept[key] = report
	}
	return report, err
}

// Public returns a shared report to whoever has its secret. Its figures are up to a minute old.
func (s *Service) Public(ctx context.Context, secret string, query admin.StatsQuery) (Public, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*service.OperationTimeout)
	defer cancel()
	var share state.Share
	var l *state.Link
	err := s.db.Read(ctx, func(r *state.Reader) (err error) {
		if share, err = r.ShareBySecret(secret); err != nil || share.Link == nil {
			return err
		}
		if l, err = r.LinkOrCopy(*share.Link); l == nil || share.Owner != "" && l.Owner != share.Owner {
			return cmp.Or(err, error(state.ErrNoShare))
		}
		return err
	})
	if err != nil {
		return Public{}, err
	}
	head := s.db.Head()
	key := publicKey{secret: secret, query: query, moves: head.Moves, erasures: head.Erasures}
	if l == nil {
		return s.public.get(ctx, key, func() (Public, error) { return s.publicOfMany(ctx, head, share, query) })
	}
	key.change = l.Change
	return s.public.get(ctx, key, func() (Public, error) {
		stats, err := s.linkStats(ctx, l, query)
		shown := present.Link(head, l, s.db.Now())
		report := Public{Title: cmp.Or(share.Name, publicName(shown)), Stats: publicStats(stats)}
		if !guarded(shown) { // they are part of its destination
			report.Stats.Sources, report.Stats.Mediums, report.Stats.Campaigns = stats.Sources, stats.Mediums, stats.Campaigns
		}
		return report, err
	})
}

func (s *Service) publicOfMany(ctx context.Context, head state.Head, share state.Share, query admin.StatsQuery) (Public, error) {
	c := scope{state.Filter{Workspace: &share.Workspace, Tags: share.Tags, Domains: share.Domains, Owner: share.Owner, Loose: head.Reindexed()}, share.Visited}
	stats, err := s.scopeStats(ctx, c, query)
	if err != nil {
		return Public{}, err
	}
	report := Public{Title: cmp.Or(share.Name, subjectOf(head, share)), Stats: publicStats(stats), Links: []admin.Rank{}}
	top, err := s.top(ctx, c, admin.TopQuery{Period: query.Period, ClickFilter: query.ClickFilter, By: "link", Limit: publicLinks})
	for _, rank := range top.Items {
		report.Links = append(report.Links, admin.Rank{Name: publicName(*rank.Link), Clicks: rank.Clicks})
	}
	return report, err
}

// guarded reports whether a link is not for everyone. Whoever knew the address of one with a limit could use it up.
func guarded(l admin.Link) bool { return l.HasPassword || l.MaxVisits > 0 }

func publicName(l admin.Link) string {
	if guarded(l) {
		return "A private link"
	}
	return l.ShortURL
}

// publicStats copies only what is known to be harmless, so that a new figure is not shared by oversight.
func publicStats(s admin.Stats) admin.Stats {
	return admin.Stats{
		From: s.From, To: s.To, Interval: s.Interval, Clicks: s.Clicks, UniqueVisitors: s.UniqueVisitors, Bots: s.Bots, UndatedClicks: s.UndatedClicks,
		Series: s.Series, Previous: s.Previous, Scans: s.Scans, Filtered: s.Filtered,
		Countries: s.Countries, Cities: s.Cities, Referrers: s.Referrers, Devices: s.Devices, Browsers: s.Browsers, Systems: s.Systems,
	}
}
