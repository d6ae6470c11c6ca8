//go:build !go1.27

// Stored logs were applied with whatwg-url and Unicode 15.0, which later versions
// of Go do not have. These tests hold our own parser equal to that.

package destination

import (
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/unicode/norm"

	"atajo/internal/testkit/corpus"
)

// libraryHost refuses the hosts that the library reads differently from a browser.
func libraryHost(given string) (string, bool) {
	u, err := whatwg.Parse("http://" + given + "/")
	if given == "" || err != nil || strings.ContainsRune(unescape(given), 'ẞ') ||
		u.IsIPv6() && (strings.Count(given, "[") != 1 || strings.Count(given, "]") != 1) ||
		u.IsIPv4() && strings.ContainsAny(norm.NFKC.String(unescape(given)), "+-") {
		return "", false
	}
	return u.Hostname(), true
}

func compareHost(t *testing.T, given string) {
	t.Helper()
	if given, _ = cutPort(before(given, authorityEnd+"@\t\r\n")); len(given) > maxHost {
		return
	}
	want, valid := libraryHost(given)
	if got, ok := standardHost(given); got != want || ok != valid {
		t.Fatalf("%+q is the host %q, %t; the library says %q, %t", given, got, ok, want, valid)
	}
	if got, ok := plainHost(given); ok && got != want {
		t.Fatalf("%+q is the plain host %q; the library says %q", given, got, want)
	}
}

func compareTarget(t *testing.T, cleaned string) {
	t.Helper()
	got, ok := Reach(cleaned)
	if !ok {
		return
	}
	u, err := whatwg.Parse(cleaned)
	if err != nil {
		t.Fatalf("%q reaches %+v; the library says %v", cleaned, got, err)
	}
	if want := (Target{u.Hostname(), u.Port(), u.Pathname()}); got != want {
		t.Fatalf("%q reaches %+v; the library says %+v", cleaned, got, want)
	}
}

func FuzzHostMatchesLibrary(f *testing.F) {
	for _, given := range []string{
		"example.com", "WWW.Example.COM", "a_B.Example", "-a-.b--c.d-", "a..b", ".a", "a.", ".", "1.2.3.a", "0x7f.a",
		"a.0x7f", "1.2.3.4", "0x7f.1", "017.0x.65535.", "1.2.3.4.5", "4294967296", "a.-1", "1.xn--", "99999999999999999999z",
		"xn--a.example", "a.XN--caf-dma", "caf%C3%A9.example", "ب\u200cب.א1", "क्\u200dष", "a≠_b", strings.Repeat("a", 300),
		"[::1]", "[[::1]]", "[::FFFF:1.2.3.4]", "[1:0:0:2:0:0:0:3]", "[::1.2.3.04]", "[fe80::1%25a]", "[1:2:3:4:5:6:7::]", "[00001::]",
		".2TH%cD\x8b", "caf\xc3%A9.example",
	} {
		f.Add(given)
	}
	f.Fuzz(compareHost)
}

// FuzzPiecesMatchLibrary reaches the rules on scripts, which random bytes seldom do.
func FuzzPiecesMatchLibrary(f *testing.F) {
	pieces := corpus.AwkwardPieces()
	f.Add([]byte{0, 9, 33})
	f.Fuzz(func(t *testing.T, choices []byte) {
		var text strings.Builder
		for _, choice := range choices {
			text.WriteString(pieces[int(choice)%len(pieces)])
		}
		compareHost(t, text.String())
		compareTarget(t, "http://a/"+escape(text.String()))
	})
}

func FuzzReachMatchesLibrary(f *testing.F) {
	for _, tail := range []string{"a", "a:080/", "a:0443?/b", "a:00#/", `a\b\..\%2E%2e/./c/.`, "a/b//../%2e", "a/\"<>`{}^|%zz?"} {
		f.Add(tail)
	}
	f.Fuzz(func(t *testing.T, tail string) {
		compareTarget(t, "http://"+escape(tail))
		compareTarget(t, "HTTPS://"+escape(tail))
	})
}

func TestRealURLsMatchLibrary(t *testing.T) {
	reached := 0
	for _, raw := range corpus.URLs(t) {
		if _, ok := Reach(escape(raw)); ok {
			reached++
		}
		compareTarget(t, escape(raw))
	}
	if reached < 305_638 {
		t.Errorf("only %d URLs lead anywhere", reached)
	}
}

func TestStandardCasesMatchLibrary(t *testing.T) {
	for _, file := range []string{"wpt/toascii.json", "wpt/urltestdata.json"} {
		for _, c := range standardCases[struct{ Input string }](t, file) {
			compareHost(t, c.Input)
			compareHost(t, strings.TrimLeft(c.Input[strings.IndexByte(c.Input, ':')+1:], "/"))
			compareTarget(t, escape(c.Input))
		}
	}
}
