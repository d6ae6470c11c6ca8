// Package visit decides the answer to a visit, whatever carried it.
package visit

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"atajo/edge/internal/grant"
	"atajo/edge/internal/images"
	"atajo/edge/internal/page"
	"atajo/edge/internal/view"
	"atajo/internal/clickid"
	"atajo/internal/clicks"
	"atajo/internal/link"
	"atajo/internal/routing"
	"atajo/internal/wire"
)

const (
	// retryUnavailable outlasts an election, and an edge's move to another core node.
	retryUnavailable = 5 * time.Second
)

// Links is the edge's copy of the links.
type Links interface {
	// Acquire returns the current view, or nil if there is none yet.
	Acquire() *view.View
	// CatchUp waits briefly for the writes that the view may be missing, and reports
	// whether it now has them all.
	CatchUp() (confirmed bool)
	// Damaged reports a lookup that failed.
	Damaged(error)
}

// Config is what a Decider needs besides links. Any part may be left out.
type Config struct {
	Limit int // visits in a minute from one address; 0 for any number
	Pages func() *page.Set
	// Country may wait until CountriesLoaded, which never does, reports true.
	Country         func(netip.Addr) string
	CountriesLoaded func() bool
	// FromFolder says that the links have no core to confirm a miss, now or later.
	FromFolder bool
	// Dashboard has the name and base URL of a dashboard that this process serves.
	Dashboard link.Domain
	// Synced returns when the links were last known to be all that the core has, or the zero time.
	Synced func() time.Time
	// Lags reports whether other edges have left this one behind. It may wait.
	Lags func(wire.Health) bool
	// Count is shown each visit that is a click. It must not wait, or keep the visit.
	Count func(*Visit)
	// KeyAuthorisation returns the answer to an ACME challenge, or "".
	KeyAuthorisation func(token string) string
	// ReportAbuse passes a visitor's report to the core.
	ReportAbuse func(wire.AbuseReport) error
	// TakeVisits asks the core for visits to links that have a limit. Without it they answer 503.
	TakeVisits func(wire.Visits) (wire.Grants, error)
	// Image asks the core for a stored one. Without it, previews have none.
	Image func(id string) ([]byte, error)
	// ReadCold gets a link that the edge does not hold. Without it they answer 503.
	ReadCold view.ColdReader
	Logger   *slog.Logger
}

// Decider answers visits. It is safe for concurrent use.
type Decider struct {
	cfg      Config
	links    Links
	limits   atomic.Pointer[addressLimits] // nil if there are none
	refusals refusals
	meter    meter
	routings routings
	guard    *guard
	grants   *grant.Queue  // nil without a core
	images   *images.Cache // likewise
	reports  quota[wholeEdge]
	drawings quota[wholeEdge]

	lastHostWarning atomic.Int64 // Unix seconds
	clickSeal       atomic.Pointer[clickid.Seal]
	draining        atomic.Bool
	challenges      atomic.Int32 // in flight
}

// NewDecider returns a Decider that answers from links.
func NewDecider(links Links, cfg Config) *Decider {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	if cfg.Pages == nil {
		builtin := page.Builtin()
		cfg.Pages = func() *page.Set { return builtin }
	}
	d := &Decider{cfg: cfg, links: links, guard: newGuard(), reports: newReportQuota(), drawings: newDrawingQuota()}
	if cfg.Image != nil {
		d.images = images.NewCache(cfg.Image)
	}
	if cfg.TakeVisits != nil {
		d.grants = grant.NewQueue(cfg.TakeVisits)
	}
	d.SetLimit(cfg.Limit)
	return d
}

// Request is a GET or a HEAD, unless it has Post or an Objection.
type Request struct {
	Host  []byte
	Path  []byte // as it was sent
	Query []byte // as it was sent, without the "?"
	Time  time.Time
	// Secure says that it came over TLS.
	Secure bool

	Address                             netip.Addr // the visitor's, from behind any trusted proxy
	UserAgent, AcceptLanguage, Referrer []byte
	// Uncounted marks a HEAD, an OPTIONS or a prefetch, which is answered like a click but is none.
	Uncounted bool

	Post bool
	Form []byte // the body of a POST, URL-encoded
	// Objection is set for another method, and for a POST that cannot be one of our forms.
	Objection *Objection

	// HasOrigin marks a request that a script may have sent, and Preflight a browser's question before one.
	HasOrigin, Preflight bool
}

// Outcome tells where a visit led. It is zero unless the visitor was sent to one of
// an active link's destinations.
type Outcome struct {
	// These are never a pointer's, but its target's.
	Subject clicks.Subject
	Domain  uint32
	Slug    []byte // its alias, or else its code if that is just what the visitor asked for; valid until the next Decide

	Choice routing.Choice

	// These are of the short URL that the visitor used.
	VisitedDomain uint32
	VisitedAlias  []byte // empty unless it is a further alias; valid until the next Decide
	Scanned       bool
}

// Visit is one request and its answer. A transport reuses it from one request to
// the next, and then a plain redirect allocates nothing.
type Visit struct {
	Request
	// Impatient is for a transport that has other visitors to serve meanwhile.
	Impatient bool

	Answer  Answer
	Outcome Outcome

	early, unproven, answeredEarly bool // see DecideEarly

	granted bool // by the core
	scanned bool
	domain  uint32 // of the host
	pointer []byte // the further alias that led to the link
	slug    []byte
	lookup  view.Lookup
	cold    coldReads
}

// Size returns how many bytes of buffers the visit keeps alive.
func (v *Visit) Size() int {
	return cap(v.Answer.Header) + cap(v.Answer.Body) + cap(v.slug) + cap(v.pointer) + v.lookup.Size()
}

// Decide sets v.Answer and v.Outcome. Only a GET of exactly the slug of a live link that is
// in memory, with all that its rules need and no limit of visits, is sure not to wait. It leaves any other visit that
// is impatient as if it had not been asked, and reports false.
func (d *Decider) Decide(v *Visit) (answered bool) {
	v.Answer.reset()
	v.Outcome, v.granted, v.cold = Outcome{}, false, coldReads{}
	var m match
	var possible bool
	if v.slug, possible = link.AppendSlug(v.slug[:0], v.Path); possible && v.Impatient {
		d.find(v, &m, nil)
	}
	if v.Impatient && (!m.found || m.link.Deleted || m.link.MaxVisits > 0 && !m.link.UsedUp || d.mayWaitForCountries(&m.link)) {
		return false
	}
	if v.reads() && d.serveProbe(v) || d.leaveToDashboard(v) {
		return true
	}
	v.Query, v.scanned = link.CutScanMark(v.Query)
	switch {
	case d.overLimit(v):
	case v.Preflight:
		v.Answer.allowFetch()
	case v.Objection == nil && d.serveRoute(v):
	default:
		if possible && !m.found {
			d.find(v, &m, nil)
		}
		if m.found && !m.link.Deleted {
			m.exact = true
			d.answer(v, &m)
		} else {
			d.searchAndAnswer(v, possible)
		}
	}
	if v.HasOrigin {
		v.Answer.share()
	}
	if !v.early {
		d.meter.note(v)
	}
	return true
}

func (d *Decider) searchAndAnswer(v *Visit, possible bool) {
	switch m := d.search(v, v.Path); {
	case m.found:
		d.answer(v, &m)
	case !m.unavailable && d.scanning(v):
	case m.unavailable && d.rateLimited(v, coldLimit, v.cold.wait):
	case m.unavailable && (possible || m.unread):
		d.unavailable(v)
	case v.Objection != nil && m.lagRisk == noLagRisk:
		v.Answer.object(v.Objection)
	case !possible:
		d.show(v, http.StatusNotFound, page.NotFound)
	default:
		d.miss(v, m.lagRisk)
	}
}

func (d *Decider) answer(v *Visit, m *match) {
	switch decision := m.link.Decide(v.Time); {
	case decision == link.Open:
		d.open(v, m)
	case decision == link.Gone:
		d.show(v, http.StatusGone, page.Gone)
	case decision == link.Unenforceable:
		d.unavailable(v)
	case decision == link.AfterExpiry && !m.preview: // an inactive link's destinations are on no page
		v.Answer.redirect(http.StatusFound, &m.link.Record, m.link.ExpiredURL, v.Query)
		v.Answer.forbidCaching()
	case decision == link.Expired, decision == link.AfterExpiry:
		d.inactive(v, page.Ended)
	default:
		d.inactive(v, page.NotFound)
	}
}

// show answers with a page that is the same for everyone.
func (d *Decider) show(v *Visit, status int, name page.Name) {
	v.Answer.page(status, d.cfg.Pages().Fixed(name))
}

// unavailable answers a visit that may well succeed a little later.
func (d *Decider) unavailable(v *Visit) {
	d.show(v, http.StatusServiceUnavailable, page.Unavailable)
	v.Answer.retryAfter(retryUnavailable)
}

func (d *Decider) render(v *Visit, status int, name page.Name, data page.Data) {
	v.Answer.page(status, d.cfg.Pages().Render(name, data))
}
