// Package fleet is what one core node knows of the edges, from their reports to
// it and to the other nodes. That is kept in memory and out of Raft: the edges renew
// it every second. Only who belongs to the fleet is stored, in the Roster.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"atajo/internal/admin"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/wire"
)

const (
	reportInterval = time.Second
	// An edge is live for this long after a report, and its report is kept for an hour.
	liveFor   = 5 * time.Second
	listedFor = time.Hour
	// A node that was out of touch for longer may take live edges for lost ones.
	maxAbsence = 3 * time.Second
	// hearingTime is how long such a node, or one that has just started, needs to hear of them.
	hearingTime = 1500 * time.Millisecond

	maxEdges = 10_000
	maxText  = 300 // bytes in what a node says of itself
)

// ErrBehind reports live edges that did not get a change in time.
var ErrBehind = errors.New("not every live edge has the change yet")

// Edge is an edge's latest report.
type Edge struct {
	wire.Report
	Token string
	Seen  time.Time

	first      time.Time // when this node first heard of it
	relayed    bool      // by another node
	fromRoster bool      // since this node has no report
}

// Live reports whether the edge is taken to be serving.
func (e Edge) Live() bool { return !e.Leaving && !e.fromRoster && time.Since(e.Seen) < liveFor }

type key struct{ token, instance string }

func (e Edge) compare(other Edge) int {
	return cmp.Or(cmp.Compare(e.Token, other.Token), cmp.Compare(e.Instance, other.Instance))
}

// Fleet is safe for concurrent use.
type Fleet struct {
	Recall Recall

	awaited ctxsync.Value[uint64] // the highest change that anyone has waited for
	began   time.Time
	heard   ctxsync.Value[struct{}] // set at each report

	mu         sync.Mutex
	edges      map[key]Edge
	responders map[key]Responder
	cores      map[string]Core
	refused    map[admin.Token]time.Time
	// The node has been in touch with its cluster from one of these to the other.
	since, until time.Time
}

// New returns a fleet with no edges.
func New() *Fleet {
	return &Fleet{began: time.Now(), edges: map[key]Edge{}, responders: map[key]Responder{}, cores: map[string]Core{}, refused: map[admin.Token]time.Time{}}
}

// InTouch notes that the node is running and has just heard from a quorum.
func (f *Fleet) InTouch() {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if now.Sub(f.until) > maxAbsence {
		f.since = now
	}
	f.until = now
}

// Complete reports whether the node is in touch, and has been for long enough to know every live edge.
func (f *Fleet) Complete() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return time.Since(f.until) <= maxAbsence && time.Since(f.since) >= hearingTime
}

// Record notes a report, and holds the reply back until the next one is due:
// after a second, or as soon as someone waits for a change that the edge lacked.
func (f *Fleet) Record(ctx context.Context, token string, report wire.Report) wire.Reply {
	report.Instance, report.Vitals = clip(report.Instance), bounded(report.Vitals)
	report.Ports = wire.Ports{HTTP: clip(report.Ports.HTTP), HTTPS: clip(report.Ports.HTTPS)}
	report.Damaged = slices.DeleteFunc(slices.Clone(report.Damaged[:min(len(report.Damaged), wire.MaxDamaged)]), func(name string) bool { return len(name) > maxText })
	f.store(Edge{Report: report, Token: token, Seen: time.Now()})
	f.heard.Set(struct{}{})
	if report.Leaving {
		return wire.Reply{}
	}
	hold := reportInterval
	if report.At == (wire.Point{}) {
		hold /= 10 // it may begin to answer visitors at any moment
	}
	ctx, cancel := context.WithTimeout(ctx, hold)
	defer cancel()
	awaited, err := f.awaited.Wait(ctx, func(change uint64) bool { return change > report.At.Position.Change })
	if err != nil {
		return wire.Reply{}
	}
	return wire.Reply{Awaited: awaited}
}

func clip(text string) string { return text[:min(len(text), maxText)] }

func bounded(v wire.Vitals) wire.Vitals {
	v.Release, v.LinkStoreError, v.Damage = clip(v.Release), clip(v.LinkStoreError), clip(v.Damage)
	return v
}

func (f *Fleet) store(e Edge) {
	f.mu.Lock()
	defer f.mu.Unlock()
	k := key{e.Token, e.Instance}
	have, known := f.edges[k]
	// An edge's own reports say more, so they prevail while they keep coming.
	if e.relayed && (have.Seen.After(e.Seen) || !have.relayed && time.Since(have.Seen) < 2*reportInterval) {
		return
	}
	if !known && len(f.edges) >= maxEdges {
		if maps.DeleteFunc(f.edges, func(_ key, old Edge) bool { return !old.Live() }); len(f.edges) >= maxEdges {
			return
		}
	}
	e.first = cmp.Or(have.first, e.Seen)
	f.edges[k] = e
}

// Edges returns the edges that have reported in the last hour, by token.
func (f *Fleet) Edges() []Edge {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.edges, func(_ key, e Edge) bool { return time.Since(e.Seen) > listedFor })
	return slices.SortedFunc(maps.Values(f.edges), Edge.compare)
}

// Any reports whether one of Edges matches, without making that list.
func (f *Fleet) Any(match func(Edge) bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range f.edges {
		if match(e) && time.Since(e.Seen) <= listedFor {
			return true
		}
	}
	return false
}

// Damaged returns the objects of the link store that live edges call damaged.
func (f *Fleet) Damaged() (objects []string) {
	for _, e := range f.Edges() {
		if e.Live() {
			objects = append(objects, e.Damaged...)
		}
	}
	return objects
}

// Wait returns the live edges once each has a point. An edge with no links yet
// answers no visitor, and is not waited for; nor is one of another cluster. The
// caller must just have heard from a quorum.
func (f *Fleet) Wait(ctx context.Context, point wire.Point) ([]Edge, error) {
	began := time.Now()
	f.InTouch()
	f.mu.Lock()
	f.awaited.Set(max(f.awaited.Get(), point.Position.Change))
	f.mu.Unlock()
	for {
		_, heard := f.heard.Watch()
		live := slices.DeleteFunc(f.Edges(), func(e Edge) bool {
			return !e.Live() || e.At != wire.Point{} && e.At.Origin.Cluster != point.Origin.Cluster
		})
		var behind []string
		for _, e := range live {
			starting := e.At == wire.Point{} && !e.Arriving && e.Seen.After(began)
			if !starting && (e.Diverged || e.At.Origin != point.Origin || e.At.Position.Change < point.Position.Change) {
				behind = append(behind, e.Token)
			}
		}
		if f.Complete() && len(behind) == 0 {
			return live, nil
		}
		select {
		case <-heard:
		case <-time.After(reportInterval / 10): // an edge may have stopped being live
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: change %d has not reached %s", ErrBehind, point.Position.Change,
				cmp.Or(strings.Join(behind, ", "), "edges that have yet to find this node"))
		}
	}
}

// refusedFor outlasts any pause between the tries of an edge or a responder.
const refusedFor = time.Minute

// Refuse notes a token that was turned away until it is confirmed.
func (f *Fleet) Refuse(token admin.Token) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.refused[token]; known || len(f.refused) < maxEdges {
		f.refused[token] = time.Now()
	}
}

// Refused returns the tokens that were lately turned away, by name.
func (f *Fleet) Refused() []admin.Token {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.refused, func(_ admin.Token, at time.Time) bool { return time.Since(at) > refusedFor })
	tokens := slices.AppendSeq([]admin.Token{}, maps.Keys(f.refused))
	slices.SortFunc(tokens, func(a, b admin.Token) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Address, b.Address))
	})
	return tokens
}
