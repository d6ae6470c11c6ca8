package visit

import (
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"atajo/edge/internal/limit"
	"atajo/edge/internal/page"
	"atajo/internal/sys/loglimit"
	"atajo/internal/sys/metrics"
	"atajo/internal/sys/proxy"
)

const (
	// missesPerAddress, in a minute, is far more than a crowd mistypes. Visits that find a link
	// have a limit of their own, so that a scanner does not take them from its neighbours.
	missesPerAddress = 1000
	// unprovenPerAddress, in a minute, is the early requests whose handshakes have not ended.
	unprovenPerAddress = 100
	// How many addresses are followed at once, in 4 MiB and in 1 MiB.
	limitedVisitors, limitedScanners = 160 << 10, 40 << 10
)

type addressLimits struct{ visits, misses, cold, unproven *limit.Table[netip.Prefix] }

// SetLimit replaces Config.Limit, and forgets the visits so far.
func (d *Decider) SetLimit(perMinute int) {
	var limits *addressLimits
	if perMinute > 0 {
		limits = &addressLimits{
			visits:   limit.New[netip.Prefix](perMinute, time.Minute, limitedVisitors),
			misses:   limit.New[netip.Prefix](missesPerAddress, time.Minute, limitedScanners),
			cold:     limit.New[netip.Prefix](coldPerAddress, time.Minute, limitedScanners),
			unproven: limit.New[netip.Prefix](unprovenPerAddress, time.Minute, limitedScanners),
		}
	}
	d.limits.Store(limits)
}

// limitsFor returns nil for a visit that is exempt.
func (d *Decider) limitsFor(v *Visit) *addressLimits {
	if !v.Address.IsGlobalUnicast() || v.Address.IsPrivate() {
		return nil
	}
	return d.limits.Load()
}

// overLimit counts a visit, or answers it and reports true.
func (d *Decider) overLimit(v *Visit) bool {
	limits := d.limitsFor(v)
	if limits != nil && v.early {
		return d.rateLimited(v, visitLimit, limits.visits.Wait(proxy.Network(v.Address), v.Time))
	}
	return limits != nil && d.rateLimited(v, visitLimit, limits.visits.Take(proxy.Network(v.Address), v.Time))
}

// scanning counts a visit that found no link, or answers it and reports true. A slug that is
// handed on to an older shortener may well be a link there.
func (d *Decider) scanning(v *Visit) bool {
	limits := d.limitsFor(v)
	return limits != nil && !d.handsSlugsOn(v) && d.rateLimited(v, missLimit, limits.misses.Take(proxy.Network(v.Address), v.Time))
}

// rateLimited answers a visit that must wait, and reports whether it must.
func (d *Decider) rateLimited(v *Visit, kind limitKind, wait time.Duration) bool {
	if wait > 0 {
		d.noteRefusal(v, kind)
		d.show(v, http.StatusTooManyRequests, page.Limited)
		v.Answer.retryAfter(wait)
	}
	return wait > 0
}

type limitKind int

const (
	visitLimit limitKind = iota
	missLimit
	guessLimit
	hashLimit
	reportLimit
	drawingLimit
	coldLimit
	limitKinds
)

func (k limitKind) String() string {
	return [limitKinds]string{"visits", "misses", "guesses", "hashes", "reports", "qr", "cold"}[k]
}

// refusals counts the visits that each limit has turned away.
type refusals struct {
	counts [limitKinds]atomic.Uint64
	log    loglimit.Limiter
}

func (r *refusals) read(emit metrics.Emit) {
	for kind := range limitKinds {
		emit(float64(r.counts[kind].Load()), kind.String())
	}
}

// noteRefusal logs a network, which tells a proxy from a scanner, and no visitor's address.
func (d *Decider) noteRefusal(v *Visit, kind limitKind) {
	if total := d.refusals.counts[kind].Add(1); d.refusals.log.Allow(kind.String()) {
		bits := 48
		if v.Address.Is4() {
			bits = 24
		}
		network, _ := v.Address.Prefix(bits) // an address that is not known gives none
		d.cfg.Logger.Warn("a limit is turning visitors away", "limit", kind.String(), "network", network.String(), "total", total)
	}
}
