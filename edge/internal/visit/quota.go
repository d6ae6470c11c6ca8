package visit

import (
	"net/netip"
	"time"

	"atajo/edge/internal/limit"
)

// quota limits a costly act for each address and, since addresses are many, for
// something that they share: a link, or the whole edge.
type quota[K comparable] struct {
	addresses *limit.Table[netip.Prefix]
	shared    *limit.Table[K]
}

// wholeEdge is the one key of a limit that all visitors share.
type wholeEdge struct{}

// take counts an act against both limits, or against neither. A wait above zero is
// a refusal, and own tells whether it is for the address's own acts.
func (q quota[K]) take(from netip.Prefix, key K, now time.Time) (wait time.Duration, own bool) {
	if wait = q.addresses.Take(from, now); wait > 0 {
		return wait, true
	}
	if wait = q.shared.Take(key, now); wait > 0 {
		q.addresses.Refund(from)
	}
	return wait, false
}
