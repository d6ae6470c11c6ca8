package link

import (
	"errors"
	"strings"
	"testing"
)

func TestResolve(t *testing.T) {
	hosts := Hosts{}
	hosts.Add(Domain{ID: 2, Name: "s.example", Former: []string{"old.example"}})
	hosts.Add(Domain{ID: 3, Name: "www.old.example"})
	for want, headers := range map[uint32][]string{
		DefaultDomain: {"", "localhost", "LOCALHOST.:80", "192.0.2.1", "192.0.2.1:8080", "[::1]", "[2001:db8::1]:443"},
		2:             {"s.example", "S.Example.", "s.example.:8080", "s.example:", "WWW.s.example", "old.example"},
		3:             {"www.old.example"},
		0:             {"example", "a.s.example", "www.www.s.example", "s.example..", "1.example", strings.Repeat("a", 300)},
	} {
		for _, header := range headers {
			if got, ok := hosts.Resolve([]byte(header)); got != want || ok != (want != 0) {
				t.Errorf("%q: got %d, %v; want %d", header, got, ok, want)
			}
		}
	}
}

func TestCleanHost(t *testing.T) {
	for name, want := range map[string]string{
		" Go.Example. ": "go.example", "café.example": "xn--caf-dma.example", "go。example。": "go.example", "go": "go",
		"": "", ".": "", "a..example": "", "go.example..": "", "go.example:80": "", "https://go.example": "", "a b": "",
		strings.Repeat("a", 64) + ".example": "",
	} {
		if got, err := CleanHost(name); got != want || errors.Is(err, ErrBadDomain) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestParseBaseURL(t *testing.T) {
	for base, want := range map[string]string{
		"HTTPS://Go.Example:443/": "https://go.example", "http://go.example:443": "http://go.example:443",
		"http://127.0.0.1:8080": "http://127.0.0.1:8080", "http://[0::1]:80": "http://[::1]",
		"go.example": "", "ftp://go.example": "", "https://": "", "https://u@go.example": "", "https://go.example/a": "",
		"https://go.example?a": "", "https://go.example#a": "", "https://go.example:65536": "",
	} {
		if got, err := ParseBaseURL(base); got.BaseURL != want || errors.Is(err, ErrBadDomain) != (want == "") {
			t.Errorf("%q: got %+v, %v; want %q", base, got, err, want)
		}
	}
}

func TestFallThrough(t *testing.T) {
	const old = "https://old.example/"
	for _, c := range []struct{ notFound, slug, want string }{
		{"", "a", ""},
		{old + "missing", "a", old + "missing"},
		{old + "{slug}", "docs/api", old + "docs/api"},
		{old + "{slug}?from={slug}", "a&b=c+d", old + "a%26b%3Dc%2Bd?from=a%26b%3Dc%2Bd"},
		{old + "{slug}", "é #?%2F\r\n", old + "%C3%A9%20%23%3F%252F%0D%0A"},
		{old + "s/{slug}", "a/../../admin", old + "s/a%2F..%2F../admin"},
		{"https://old.example?s={slug}", "a", "https://old.example?s=a"},
		{"https://old.example{slug}", "x.example", ""},
		{"https://{slug}.old.example/", "x.example/", ""},
		{"https:///{slug}", "x.example", ""},
	} {
		if got := (Domain{NotFoundURL: c.notFound}).FallThrough(c.slug); got != c.want {
			t.Errorf("%q with %q: got %q, want %q", c.notFound, c.slug, got, c.want)
		}
	}
}
