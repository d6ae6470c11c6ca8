package visit

import (
	"errors"
	"time"

	"atajo/edge/internal/cold"
	"atajo/internal/sys/proxy"
)

const (
	// coldPerAddress, in a minute, leaves nearly all of the edge's reads to others.
	coldPerAddress = 1000
	// coldPerVisit has room for a further alias, its link, and the other spellings of a slug.
	coldPerVisit = 8
)

// coldReads is what one visit has spent on links that the edge does not hold.
type coldReads struct {
	count int
	wait  time.Duration // if its address is over the limit
}

// readCold gets the record that the visit's lookup lacks, and reports whether it has. After
// one failure it tries no more, so a visit waits for one dead source at most once.
func (d *Decider) readCold(v *Visit) bool {
	if v.Impatient || d.cfg.ReadCold == nil || v.cold.count >= coldPerVisit {
		return false
	}
	v.cold.count++
	if limits := d.limitsFor(v); limits != nil {
		v.cold.wait = limits.cold.Take(proxy.Network(v.Address), v.Time)
	}
	if v.cold.wait == 0 {
		err := v.lookup.Fetch(d.cfg.ReadCold)
		if err == nil {
			return true
		}
		if errors.Is(err, cold.ErrBusy) {
			d.noteRefusal(v, coldLimit)
		}
	}
	v.cold.count = coldPerVisit
	return false
}
