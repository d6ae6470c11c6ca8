package visit

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"atajo/edge/internal/page"
)

const (
	challengePath = "/.well-known/acme-challenge/"
	// maxChallenges bounds what visitors can ask of the core. A CA asks a few times.
	maxChallenges = 16
	maxToken      = 128
	// base64URL is all that a token is made of (RFC 8555, section 8.3).
	base64URL = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
)

// serveProbe answers responders and CAs, whom no limit may turn away, and reports
// whether the visit was from one.
func (d *Decider) serveProbe(v *Visit) bool {
	token, challenge := bytes.CutPrefix(v.Path, []byte(challengePath))
	switch {
	case string(v.Path) == "/.health":
		d.health(&v.Answer)
	case challenge:
		d.challenge(v, string(token))
	default:
		return false
	}
	return true
}

// serveRoute answers the other paths that no link can have, and reports whether the
// visit was to one.
func (d *Decider) serveRoute(v *Visit) bool {
	switch string(v.Path) {
	case "/":
		d.root(v)
	case "/robots.txt":
		d.robots(v)
	case "/favicon.ico": // browsers ask by themselves, and must not be sent to a destination
		d.show(v, http.StatusNotFound, page.NotFound)
	case reportPath:
		d.report(v)
	default:
		slug, drawn := bytes.CutPrefix(v.Path, []byte(qrPath))
		if drawn {
			d.drawQR(v, slug)
		}
		return drawn
	}
	return true
}

// Drain makes /.health fail from now on, while links go on working.
func (d *Decider) Drain() { d.draining.Store(true) }

func (d *Decider) health(a *Answer) {
	code, status := http.StatusServiceUnavailable, "starting"
	var change, links, epoch uint64
	if current := d.links.Acquire(); current != nil {
		at := current.Overlay.Position()
		epoch = current.Origin().Epoch
		current.Release()
		code, status, change, links = http.StatusOK, "ok", at.Change, at.Links
	}
	if d.draining.Load() {
		code, status = http.StatusServiceUnavailable, "draining"
	}
	a.data(code, "application/json", fmt.Appendf(nil, `{"status":%q,"change":%d,"links":%d,"epoch":"%d"}`+"\n", status, change, links, epoch))
}

// challenge answers ACME's HTTP-01 for the core, whichever edge the CA reaches.
func (d *Decider) challenge(v *Visit, token string) {
	var answer string
	if d.cfg.KeyAuthorisation != nil && token != "" && len(token) <= maxToken && strings.Trim(token, base64URL) == "" {
		if d.challenges.Add(1) <= maxChallenges {
			answer = d.cfg.KeyAuthorisation(token)
		}
		d.challenges.Add(-1)
	}
	if answer == "" {
		d.show(v, http.StatusNotFound, page.NotFound)
		return
	}
	v.Answer.data(http.StatusOK, "text/plain", []byte(answer))
}
