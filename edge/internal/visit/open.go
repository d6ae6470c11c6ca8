package visit

import (
	"cmp"
	"html/template"
	"net/http"

	"atajo/edge/internal/page"
	"atajo/internal/clicks"
	"atajo/internal/destination"
	"atajo/internal/link"
	"atajo/internal/routing"
)

// open answers a visit to an active link.
func (d *Decider) open(v *Visit, m *match) {
	r := &m.link.Record
	locked := len(r.Password) > 0
	// Anything but a GET or a HEAD is either repeated at the destination, or the answer to a page.
	submitted := !v.reads() && (v.hasOwnForm() || !m.takesAnyMethod())
	if submitted && (v.Objection != nil || !locked && r.MaxVisits == 0 && !v.hasOwnForm()) {
		v.Answer.object(cmp.Or(v.Objection, WrongMethod()))
		return
	}
	card := wantsCard(v, r)
	if card && (locked || r.MaxVisits > 0) {
		d.showPreview(v, page.Card, r, page.Data{})
		return
	}
	if locked && !d.unlock(v, &m.link) || r.MaxVisits > 0 && !d.admit(v, m) {
		return
	}
	url, choice := r.URL, routing.Choice{}
	if len(r.Routing) > 0 {
		var ok bool
		if choice, ok = d.choose(v, &m.link); !ok {
			d.unavailable(v)
			return
		}
		if choice.URL != "" {
			url = []byte(choice.URL)
		}
	}
	if r.ForwardPath {
		url = destination.WithPath(url, m.rest)
	}
	// The form has given a held link's warning.
	answered := locked || submitted && (r.Review != link.Held || r.MaxVisits > 0)
	if r.TrackConversions {
		var ok bool
		if url, ok = d.withClickID(v, &m.link, url, choice, answered || r.Review != link.Held && !m.preview); !ok {
			d.unavailable(v)
			return
		}
		r.DropQuery = true // url has it now
	}
	switch {
	case answered:
		// A 307 or 308 would make the browser post the password to the destination.
		v.Answer.redirect(http.StatusSeeOther, r, url, v.Query)
		v.Answer.forbidCaching()
	case r.Review == link.Held:
		d.showInterstitial(v, page.Warning, r, url)
		return
	case card && !m.preview:
		d.showInterstitial(v, page.Card, r, url)
	case m.preview:
		d.showInterstitial(v, page.Preview, r, url)
		return
	default:
		v.Answer.redirect(r.Status, r, url, v.Query)
		v.Answer.allowCaching(r, v.Time)
	}
	v.Outcome = Outcome{Subject: clicks.SubjectOf(m.link.ID, r.Generation), Domain: r.Domain, Slug: r.Alias, Choice: choice}
	v.Outcome.VisitedDomain, v.Outcome.VisitedAlias, v.Outcome.Scanned = v.domain, v.pointer, v.scanned
	if m.exact && len(r.Alias)+len(v.pointer) == 0 {
		v.Outcome.Slug = v.slug // which spares working the code out again
	}
	d.count(v)
}

// showInterstitial answers with a page that shows where a redirect would have led. The page
// links straight there, so that no short URL exists that skips a warning.
func (d *Decider) showInterstitial(v *Visit, name page.Name, r *link.Record, url []byte) {
	host, _ := destination.Host(string(url))
	d.showPreview(v, name, r, page.Data{
		Destination: template.URL(appendLocation(nil, r, url, v.Query)), Host: host,
		ReportURL: d.reportURL(v), Held: r.Review == link.Held, Advisory: r.Advisory.URL(),
	})
}
