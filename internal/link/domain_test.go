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
