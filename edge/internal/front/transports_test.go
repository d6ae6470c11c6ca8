package front

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/quic-go/qpack"

	"atajo/internal/sys/certs/certstest"
	"atajo/internal/testkit/must"
)

// FuzzTransportsAgree sends one request over TLS to the fast path, HTTP/2 and HTTP/3.
func FuzzTransportsAgree(f *testing.F) {
	for _, target := range []string{"/sale", "/sale?a=%zz&ref=", "/SALE.", "/sale+", "/%EB%A9%94%EB%89%B4", "/", "/robots.txt", "/.qr/sale", "//sale", "/absent"} {
		for method := range uint8(4) {
			f.Add(method, target, "Origin", "https://a.example")
		}
	}
	for _, field := range [][2]string{
		{"User-Agent", "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X)"}, {"Accept-Language", "ja"}, {"X-Forwarded-For", "203.0.113.9"},
		{"Referer", "https://a.example/"}, {"Sec-Purpose", "prefetch"}, {"Sec-Fetch-Site", "cross-site"},
	} {
		f.Add(uint8(0), "/routed", field[0], field[1])
	}
	s := secure(f, newServer(f, testLinks(f)), certstest.New(f, "s.example"))
	h2 := &http.Transport{TLSClientConfig: s.config(), ForceAttemptHTTP2: true, DisableCompression: true}
	f.Cleanup(h2.CloseIdleConnections)

	// The rest is what the versions of HTTP, or their clients, treat differently by design.
	visible, token := regexp.MustCompile(`^[!-~]([ -~]{0,500}[!-~])?$`), regexp.MustCompile(`^[a-zA-Z0-9-]{1,40}$`)
	hopByHop := regexp.MustCompile(`(?i)^(host|connection|proxy-connection|keep-alive|te|trailer|upgrade|expect|transfer-encoding|content-length)$`)
	f.Fuzz(func(t *testing.T, method uint8, target, name, value string) {
		u, err := url.ParseRequestURI(target)
		if err != nil || u.Scheme != "" || target[0] != '/' || !visible.MatchString(target) || strings.ContainsAny(target, " #") ||
			strings.Contains(u.Path, "/.qr") && target != "/.qr/sale" || // drawings are rationed
			!token.MatchString(name) || hopByHop.MatchString(name) || !visible.MatchString(value) {
			t.Skip()
		}
		u.Scheme, u.Host = "https", s.addr
		answer := func(transport http.RoundTripper) string {
			request := &http.Request{Method: []string{"GET", "HEAD", "OPTIONS", "PUT"}[method%4], URL: u, Host: "s.example", Header: http.Header{"User-Agent": {"a"}}}
			request.Header.Set(name, value)
			r, err := transport.RoundTrip(request)
			must.Do(t, err)
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			must.Do(t, err)
			r.Header.Del("Date")
			r.Header.Del("Alt-Svc")
			if r.StatusCode == http.StatusTooManyRequests {
				t.Skip("a limit depends on the requests before")
			}
			return fmt.Sprintln(r.StatusCode, r.Header, string(body))
		}
		want := answer(overHTTP1{s})
		for _, transport := range []http.RoundTripper{h2, s.connect(t, s.config())} {
			if got := answer(transport); got != want {
				t.Fatalf("%T got %.2000s\nand HTTP/1.1 %.2000s", transport, got, want)
			}
		}
	})
}

type overHTTP1 struct{ *secured }

func (s overHTTP1) RoundTrip(request *http.Request) (*http.Response, error) {
	conn, err := tls.Dial("tcp", s.addr, s.config())
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Close = true
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	defer conn.Close()
	all, _ := io.ReadAll(conn)
	return http.ReadResponse(bufio.NewReader(strings.NewReader(string(all))), request)
}

// FuzzDecode holds what the fast path of HTTP/3 takes to what that of HTTP/1.1 makes of the same fields.
func FuzzDecode(f *testing.F) {
	for _, last := range []qpack.HeaderField{
		{Name: "user-agent", Value: "a"}, {Name: "referer", Value: "a\r\nhost: b"}, {Name: "Referer", Value: "a"}, {Name: ":path", Value: "/b"},
		{Name: "content-length", Value: "1"}, {Name: "sec-purpose", Value: "prefetch"}, {Name: "a\r\n", Value: ""},
	} {
		var head bytes.Buffer
		encoder := qpack.NewEncoder(&head)
		for _, field := range []qpack.HeaderField{{Name: ":method", Value: "GET"}, {Name: ":scheme", Value: "https"}, {Name: ":authority", Value: "s.example"}, {Name: ":path", Value: "/a?b"}, last} {
			must.Do(f, encoder.WriteField(field))
		}
		if got := new(request).decode(head.Bytes()); got != (last.Name == "user-agent" || last.Name == "sec-purpose") {
			f.Errorf("with %q the head is taken: %t", last, got)
		}
		f.Add(head.Bytes())
	}
	f.Fuzz(func(t *testing.T, head []byte) {
		var got, want request
		if !got.decode(head) {
			return
		}
		pseudo, fields := map[string]string{}, ""
		for next := qpack.NewDecoder().Decode(head); ; {
			field, err := next()
			if err != nil {
				break
			}
			if field.IsPseudo() {
				pseudo[field.Name] = field.Value
			} else {
				fields += field.Name + ":" + field.Value + "\r\n"
			}
		}
		text := pseudo[":method"] + " " + pseudo[":path"] + " HTTP/1.1\r\nHost:" + pseudo[":authority"] + "\r\n" + fields + "\r\n"
		if got.size = len(text); !want.parse([]byte(text)) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q is read as %+v, and over TCP as %+v", text, got, want)
		}
	})
}
