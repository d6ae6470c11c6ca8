package visit

import (
	"iter"
	"net/http"
	"strconv"
	"strings"
	"time"

	"atajo/internal/destination"
	"atajo/internal/link"
)

// permanentSeconds is how long a browser may keep a 301 or 308, and so how long
// an edit can take to reach someone who has used the link.
const permanentSeconds = 3600

const plainText = "text/plain; charset=utf-8"

// Answer is a response, without the headers that belong to the transport.
type Answer struct {
	Status int
	Header []byte // lines of "Name: value\r\n"
	Body   []byte // read only; a HEAD request gets its length but not the bytes
}

// Fields returns the names and values of Header.
func (a *Answer) Fields() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for line := range strings.Lines(string(a.Header)) {
			if name, value, _ := strings.Cut(strings.TrimSuffix(line, "\r\n"), ": "); !yield(name, value) {
				return
			}
		}
	}
}

func (a *Answer) reset() { *a = Answer{Header: a.Header[:0]} }

// redirect leaves it to the caller to allow or forbid caching.
func (a *Answer) redirect(status int, r *link.Record, url, query []byte) {
	a.Status = status
	a.Header = append(appendLocation(append(a.Header, "Location: "...), r, url, query), "\r\n"...)
}

// appendLocation appends a destination with as much of the visitor's query as the
// record lets through.
func appendLocation(dst []byte, r *link.Record, url, query []byte) []byte {
	switch {
	case r.DropQuery:
		return append(dst, url...)
	case r.VisitorWins:
		return destination.AppendWithQueryFirst(dst, url, query)
	}
	return destination.AppendWithQuery(dst, url, query)
}

// allowCaching lets a link's own redirect be kept for as long as is safe, if at all.
func (a *Answer) allowCaching(r *link.Record, now time.Time) {
	var seconds int64
	who, caches := "private", int64(1)
	switch {
	case len(r.Routing) > 0, r.MaxVisits > 0, r.TrackConversions: // the next visitor, or this one elsewhere, may be owed another answer
	case r.CacheSeconds > 0:
		// A shared cache that sends no Age restarts the clock for the browser behind it,
		// so each of the two gets half of what is left of the link's life.
		seconds, who, caches = int64(r.CacheSeconds), "public", 2
		a.Header = append(a.Header, anyOrigin...) // the cache also answers scripts with it
	case r.Status == http.StatusMovedPermanently || r.Status == http.StatusPermanentRedirect:
		seconds = permanentSeconds
	}
	if r.ExpiresAt != 0 {
		seconds = min(seconds, (r.ExpiresAt-now.UnixMilli())/1000/caches)
	}
	if seconds <= 0 {
		a.forbidCaching()
		return
	}
	a.Header = append(append(append(a.Header, "Cache-Control: "...), who...), ", max-age="...)
	a.Header = append(strconv.AppendInt(a.Header, seconds, 10), "\r\n"...)
}

func (a *Answer) forbidCaching() { a.Header = append(a.Header, "Cache-Control: no-store\r\n"...) }

func (a *Answer) retryAfter(wait time.Duration) {
	seconds := int64((wait + time.Second - 1) / time.Second)
	a.Header = append(strconv.AppendInt(append(a.Header, "Retry-After: "...), seconds, 10), "\r\n"...)
}

func (a *Answer) page(status int, body []byte) {
	a.data(status, "text/html; charset=utf-8", body)
	a.Header = append(a.Header, "Content-Security-Policy: "+
		"default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; frame-ancestors 'none'\r\n"...)
}

func (a *Answer) data(status int, contentType string, body []byte) {
	a.forbidCaching()
	a.content(status, contentType, body)
}

// image may be kept by anyone for a day, since it depends on nothing but its URL.
func (a *Answer) image(contentType string, body []byte) {
	a.Header = append(a.Header, "Cache-Control: public, max-age=86400\r\n"+anyOrigin...)
	a.content(http.StatusOK, contentType, body)
}

func (a *Answer) content(status int, contentType string, body []byte) {
	a.Status, a.Body = status, body
	a.Header = append(append(append(a.Header, "Content-Type: "...), contentType...), "\r\nX-Content-Type-Options: nosniff\r\n"...)
}
