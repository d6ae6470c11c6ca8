package visit

import (
	"net/http"
	"strconv"

	"atajo/internal/destination"
	"atajo/internal/link"
)

// permanentSeconds is how long a browser may keep a 301 or 308, and so how long
// an edit can take to reach someone who has used the link.
const permanentSeconds = 3600

const noStore = "Cache-Control: no-store\r\n"

// Answer is a response, without the headers that belong to the transport.
type Answer struct {
	Status int
	Header []byte // lines of "Name: value\r\n"
	Body   []byte // read only; a HEAD request gets its length but not the bytes
}

func (a *Answer) reset() { *a = Answer{Header: a.Header[:0]} }

func (a *Answer) redirect(r *link.Record, query []byte, now int64) {
	if r.DropQuery {
		query = nil
	}
	a.Status = r.Status
	a.Header = append(destination.AppendWithQuery(append(a.Header, "Location: "...), r.URL, query), "\r\n"...)
	if r.Status != http.StatusMovedPermanently && r.Status != http.StatusPermanentRedirect {
		a.Header = append(a.Header, noStore...)
		return
	}
	seconds := int64(permanentSeconds)
	if r.ExpiresAt != 0 {
		seconds = min(seconds, (r.ExpiresAt-now)/1000)
	}
	a.Header = append(strconv.AppendInt(append(a.Header, "Cache-Control: private, max-age="...), seconds, 10), "\r\n"...)
}

func (a *Answer) page(status int, body []byte) {
	a.Status, a.Body = status, body
	a.Header = append(a.Header, noStore+
		"Content-Type: text/html; charset=utf-8\r\n"+
		"Content-Security-Policy: default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'\r\n"+
		"X-Content-Type-Options: nosniff\r\n"...)
}

func (a *Answer) data(status int, contentType string, body []byte) {
	a.Status, a.Body = status, body
	a.Header = append(a.Header, noStore+"Content-Type: "+contentType+"\r\n"...)
}
