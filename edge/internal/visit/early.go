package visit

import "atajo/internal/sys/proxy"

// DecideEarly is Decide for a request that may be a replay, or from a forged address. It answers only a GET or HEAD,
// and only as an impatient Decide would, so the core is never asked, and counts the visit neither as a click nor against a limit.
// Once the request has proved real, the transport calls Confirm, and then Decide if there was no answer.
func (d *Decider) DecideEarly(v *Visit) (answered bool) {
	// A scanner must not escape its limits by never proving anything. A forged address costs its owner a round trip.
	if limits := d.limitsFor(v); !v.reads() || limits != nil && limits.unproven.Take(proxy.Network(v.Address), v.Time) > 0 {
		return false
	}
	v.Impatient, v.early, v.unproven = true, true, true
	v.answeredEarly = d.Decide(v)
	v.Impatient, v.early = false, false
	return v.answeredEarly
}

// Confirm counts a visit if DecideEarly has answered it.
func (d *Decider) Confirm(v *Visit) {
	limits := d.limitsFor(v)
	if limits != nil && v.unproven {
		limits.unproven.Refund(proxy.Network(v.Address))
	}
	if !v.answeredEarly {
		return
	}
	if limits != nil {
		limits.visits.Take(proxy.Network(v.Address), v.Time)
	}
	if d.meter.statuses.Add(v.Answer.Status); v.Outcome.Domain != 0 {
		d.count(v)
	}
}

func (d *Decider) count(v *Visit) {
	if !v.Uncounted && !v.early && d.cfg.Count != nil {
		d.cfg.Count(v)
	}
}
