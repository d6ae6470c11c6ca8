package visit

import (
	"net/http"
	"net/netip"
	"net/url"
	"runtime"
	"sync/atomic"
	"time"

	"atajo/edge/internal/limit"
	"atajo/edge/internal/page"
	"atajo/edge/internal/view"
	"atajo/internal/link"
	"atajo/internal/password"
	"atajo/internal/proxy"
)

const (
	// Wrong passwords in a minute. The second limit holds against many addresses.
	guessesPerAddress = 10
	guessesPerLink    = 60
	guardedKeys       = 16 << 10

	maxHashing = 4  // at once, and never on more than half of the processors
	maxQueued  = 16 // waiting for their turn
)

// refusal is why a form is shown again.
type refusal struct {
	status  int
	problem string
	wait    time.Duration // until another try is worth making, if that is known
}

// guard bounds what password attempts can learn and what they can cost.
type guard struct {
	guesses quota[uint64] // by link
	turns   chan struct{} // holds a token for each hash under way
	present atomic.Int32  // attempts that have a turn or wait for one
}

func newGuard() *guard {
	return &guard{
		guesses: quota[uint64]{
			addresses: limit.New[netip.Prefix](guessesPerAddress, time.Minute, guardedKeys),
			shared:    limit.New[uint64](guessesPerLink, time.Minute, guardedKeys),
		},
		turns: make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), maxHashing)),
	}
}

// unlock reports whether the visitor has given a link's password. If not, it
// answers with the form.
func (d *Decider) unlock(v *Visit, l *view.Link) bool {
	refused := &refusal{status: http.StatusOK}
	if v.Post {
		form, _ := url.ParseQuery(string(v.Form)) // a field that cannot be read is a wrong password
		if refused = d.guard.attempt(l, form.Get("password"), proxy.Network(v.Address), v.Time); refused == nil {
			return true
		}
	}
	d.showForm(v, page.Password, page.Data{Held: l.Review == link.Held, ReportURL: d.reportURL(v)}, refused)
	return false
}

func (d *Decider) showForm(v *Visit, name page.Name, data page.Data, refused *refusal) {
	data.Problem = refused.problem
	if d.render(v, refused.status, name, data); refused.wait > 0 {
		v.Answer.retryAfter(refused.wait)
	}
}

// attempt returns nil for the right password. An attempt is counted before it is
// checked, so that many at once cannot all pass the limits; only a wrong one stays
// counted.
func (g *guard) attempt(l *view.Link, attempt string, from netip.Prefix, now time.Time) *refusal {
	switch wait, own := g.guesses.take(from, l.ID, now); {
	case own:
		return &refusal{http.StatusTooManyRequests, "Too many wrong passwords have come from your network. Try again in a minute.", wait}
	case wait > 0:
		return &refusal{http.StatusTooManyRequests, "Too many wrong passwords have been tried on this link. Try again in a minute.", wait}
	}
	right, checked := g.verify(l.Password, attempt)
	if checked && !right {
		return &refusal{http.StatusForbidden, "That is not the password.", 0}
	}
	g.guesses.addresses.Refund(from)
	g.guesses.shared.Refund(l.ID)
	if !checked {
		return &refusal{http.StatusServiceUnavailable, "Too many passwords are being checked right now. Try again in a moment.", time.Second}
	}
	return nil
}

func (g *guard) verify(hash []byte, attempt string) (right, checked bool) {
	defer g.present.Add(-1)
	if int(g.present.Add(1)) > cap(g.turns)+maxQueued {
		return false, false
	}
	g.turns <- struct{}{}
	defer func() { <-g.turns }()
	return password.Verify(hash, attempt), true
}
