package edge

import (
	"context"
	"crypto/tls"

	"atajo/edge/internal/front"
	"atajo/internal/link"
)

// Dashboard is where a core node in the same process serves its dashboard over TLS. The edge
// sends visitors of that host there, and answers them no short link.
type Dashboard struct {
	URL string // "" if there is none
	// With these it shares TLSListener. A client that names its host gets Config's settings instead of
	// the edge's, and after the handshake Serve takes the connection over. No other is ever passed to it.
	Config func(*tls.ClientHelloInfo) (*tls.Config, error)
	Serve  func(context.Context, *tls.Conn)
}

// site is zero if there is no dashboard.
func (d Dashboard) site() link.Domain {
	site, _ := link.ParseBaseURL(d.URL) // the core has checked it
	return site
}

// diversion parts the dashboard's connections from the visitors', by the name in the handshake.
func (d Dashboard) diversion() front.Diversion {
	return front.Diversion{Host: d.site().Name, Config: d.Config, Serve: d.Serve}
}
