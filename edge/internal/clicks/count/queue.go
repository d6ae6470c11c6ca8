package count

import (
	"math/rand/v2"
	"net/netip"
	"runtime"
	"sync"
	"sync/atomic"

	"atajo/edge/internal/visit"
	"atajo/internal/agent"
	"atajo/internal/clicks"
)

const (
	// The queue holds two thirds of a second of the busiest edge, in at most 24 MiB.
	queueClicks = 1 << 16
	queueText   = 256 * queueClicks
	maxShards   = 16

	// referrerBytes reaches past the longest host that is kept.
	referrerBytes = 160
)

// queue takes clicks from visits. A visit only copies what it was sent, and all the
// reading of it is left to the counter.
type queue struct {
	shards  []shard
	stirred chan struct{} // holds a token once there is something to take
	dropped atomic.Uint64
}

type shard struct {
	mu sync.Mutex
	buffer
	_ [64]byte // keeps the next shard's lock out of this cache line
}

// buffer is some clicks, and their texts one after another.
type buffer struct {
	clicks []click
	text   []byte
}

type click struct {
	subject               clicks.Subject
	time                  int64
	address               netip.Addr
	variant               string
	domain, visitedDomain uint32
	rule                  uint16
	scanned               bool
	// These are the lengths of its texts, in their order.
	userAgent, referrer, alias, visitedAlias, campaign uint16
}

func newQueue() *queue {
	return &queue{shards: make([]shard, min(runtime.GOMAXPROCS(0), maxShards)), stirred: make(chan struct{}, 1)}
}

func (q *queue) add(v *visit.Visit) {
	userAgent, referrer, alias := cut(v.UserAgent, agent.MaxHeader), cut(v.Referrer, referrerBytes), v.Outcome.Slug
	if v.Post {
		referrer = nil // it is the password's form
	}
	campaign := campaignIn(v.Answer.Header)
	added := click{
		subject: v.Outcome.Subject, time: v.Time.UnixMilli(), address: v.Address, domain: v.Outcome.Domain,
		variant: v.Outcome.Choice.Variant, rule: v.Outcome.Choice.Number,
		userAgent: uint16(len(userAgent)), referrer: uint16(len(referrer)), alias: uint16(len(alias)),
		visitedAlias: uint16(len(v.Outcome.VisitedAlias)), campaign: uint16(len(campaign)), visitedDomain: v.Outcome.VisitedDomain, scanned: v.Outcome.Scanned,
	}
	s := &q.shards[rand.IntN(len(q.shards))]
	s.mu.Lock()
	before := len(s.clicks)
	fits := before*len(q.shards) < queueClicks && len(s.text)*len(q.shards) < queueText
	if fits {
		s.clicks, s.text = append(s.clicks, added), append(append(append(s.text, userAgent...), referrer...), alias...)
		s.text = append(append(s.text, v.Outcome.VisitedAlias...), campaign...)
	}
	s.mu.Unlock()
	if !fits {
		q.dropped.Add(1)
	} else if before == 0 {
		select {
		case q.stirred <- struct{}{}:
		default:
		}
	}
}

func cut(text []byte, limit int) []byte { return text[:min(len(text), limit)] }

// exchange returns what the shard holds, and gives it the memory of a heap that has been read.
func (s *shard) exchange(spare buffer) (full buffer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	full, s.buffer = s.buffer, buffer{spare.clicks[:0], spare.text[:0]}
	return full
}

// take returns the next of the heap's texts.
func (h *buffer) take(length uint16) (text []byte) {
	text, h.text = h.text[:length], h.text[length:]
	return text
}
