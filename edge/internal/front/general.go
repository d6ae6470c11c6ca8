package front

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"atajo/edge/internal/visit"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/proxy"
)

// maxForm fits the fullest report, with every byte percent-encoded.
const maxForm = 8 << 10

// ServeHTTP answers the requests that net/http or HTTP/3 has read.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	from := visitorOf(r)
	s.slow.Add(1)
	if r.ProtoMajor > 1 && from.account != nil { // a compressed head takes more than was read
		if from.passed != nil && from.passed.firstHead != nil {
			from.passed.firstHead.Stop()
			from.passed.settle()
		}
		size := headSize(r)
		if !from.account.charge(size) {
			panic(http.ErrAbortHandler)
		}
		defer from.account.refund(size)
	}
	// net/http reads the rest of a body and writes the answer with no deadline of its own.
	control, deadline := http.NewResponseController(w), time.Now().Add(listen.HeadTimeout)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)

	v := visit.Visit{Request: s.describe(r)}
	v.Secure = from.secure
	switch r.Method {
	case http.MethodGet, http.MethodHead:
	case http.MethodPost:
		// Over HTTP/3, trailers are read with the body. With no room for them, a form must come at once.
		if from.quic != nil && from.account.charge(listen.MaxHead) {
			defer from.account.refund(listen.MaxHead)
		} else if from.quic != nil {
			_ = control.SetReadDeadline(time.Now().Add(drainGrace))
		}
		v.Form, v.Objection = readForm(w, r)
		v.Post, v.Time = v.Objection == nil, time.Now() // a slow body must not open a link as it was earlier
	default:
		v.Objection, v.Preflight = visit.WrongMethod(), r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
	}
	if !s.decideOnceReal(&v, from) {
		return
	}
	_ = control.SetWriteDeadline(time.Now().Add(listen.HeadTimeout))
	if from.secure && from.quic == nil && s.ports.QUIC != nil {
		v.Answer.Header = appendAltSvc(v.Answer.Header, v.Host)
	}
	if from.passed != nil && s.crowded() && !s.trusted.Has(proxy.Peer(from.passed)) {
		w.Header().Set("Connection", "close") // which over HTTP/2 sends GOAWAY
	}
	s.write(w, &v)
}

func headSize(r *http.Request) int {
	size := len(r.RequestURI) + len(r.Host)
	for name, values := range r.Header {
		for _, value := range values {
			size += lineCost + len(name) + len(value)
		}
	}
	return size
}

func (s *Server) describe(r *http.Request) visit.Request {
	target := r.RequestURI
	if !strings.HasPrefix(target, "/") {
		target = r.URL.RequestURI() // a proxy's form, with the scheme and host in front
	}
	path, query, _ := strings.Cut(target, "?")
	uncounted := r.Method == http.MethodHead || r.Method == http.MethodOptions
	for name := range r.Header {
		uncounted = uncounted || tellsPurpose(name)
	}
	return visit.Request{
		Host: []byte(r.Host), Path: []byte(path), Query: []byte(query), Time: time.Now(), Address: s.trusted.Of(r),
		UserAgent: []byte(r.UserAgent()), AcceptLanguage: []byte(strings.Join(r.Header.Values("Accept-Language"), ",")),
		Referrer: []byte(r.Referer()), Uncounted: uncounted, HasOrigin: r.Header["Origin"] != nil,
	}
}

// readForm returns the body of a POST, or why it cannot be one of our forms.
func readForm(w http.ResponseWriter, r *http.Request) ([]byte, *visit.Objection) {
	// Another site could have its visitors guess or report abuse, each from a new address.
	if r.Header.Get("Sec-Fetch-Site") == "cross-site" {
		return nil, &visit.Objection{Status: http.StatusForbidden, Text: "A form must be sent from this site's own page."}
	}
	form, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxForm))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &visit.Objection{Status: http.StatusRequestEntityTooLarge, Text: "A form may have up to 8 KiB."}
	} else if err != nil {
		return nil, &visit.Objection{Status: http.StatusBadRequest, Text: "The form did not arrive whole."}
	}
	return form, nil
}

func (s *Server) write(w http.ResponseWriter, v *visit.Visit) {
	size := v.Size()
	if !s.budget.resize(0, size) {
		panic(http.ErrAbortHandler) // which drops the request, as the fast path would
	}
	defer s.budget.resize(size, 0)
	for name, value := range v.Answer.Fields() {
		w.Header().Add(name, value)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(v.Answer.Body)))
	w.WriteHeader(v.Answer.Status)
	_, _ = w.Write(v.Answer.Body)
}
