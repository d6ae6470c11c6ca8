package destination

import (
	"errors"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

func operatorRules(tb testing.TB) Rules {
	tb.Helper()
	rules, err := NewRules([]string{"market", "ftp", "com.example.app"})
	if err != nil {
		tb.Fatal(err)
	}
	return rules
}

func padded(prefix string, length int) string {
	return prefix + strings.Repeat("a", length-len(prefix))
}

func keptAsGiven() []string {
	return []string{
		"https://example.com/q3%20plan/",
		"https://example.com/out?to=https%3A%2F%2Fshop.example%2F%3Fq%3Da%2520b%23x",
		"https://example.com/?red+blue",
		"https://example.com/?print#p2",
		padded("https://maps.example/dir/@52.5,13.4,9z/data=!4m2!", 5000),
		"https://example.com",
		"HTTPS://Example.COM:443/a/../b/%7e?z=1&a=2&",
		"https://example.com/100%/%zz/{a|b}^`\"<>",
		"https://example.com/@bob?to=a@b.example#@",
		"https://example.com:/",
		"https://example.com./",
		"https://my_site.example/",
		"https://xn--caf-dma.example/",
		"https://caf%C3%A9.example/",
		`https://a.example\@b.example/`,
		"http://intranet/",
		"http://0x7f.1/",
		"http://[2001:DB8:0::1]:8080/",
		"tel:+15550100",
		"tel:123",
		"TEL:123",
		"sms:+15550100?body=hi",
		"mailto:bob@example.com",
		"mailto:?subject=hi",
		"market://details?id=org.example.app",
		"market://",
		"com.example.app:80",
		"ftp://files.example/a",
	}
}

type change struct{ raw, want string }

func changed() []change {
	return []change{
		{" \t https://example.com/\r\n", "https://example.com/"},
		{"\ufeff\u00a0https://example.com/\u3000\u0085", "https://example.com/"},
		{"https://example.com/a\ufeff", "https://example.com/a%EF%BB%BF"},
		{"example.com", "https://example.com"},
		{"Example.com./x", "https://Example.com./x"},
		{"example.com:8080/x", "https://example.com:8080/x"},
		{"example.com?to=http://a.example", "https://example.com?to=http://a.example"},
		{"localhost", "https://localhost"},
		{"localhost:3000", "https://localhost:3000"},
		{"192.0.2.1:8080/x", "https://192.0.2.1:8080/x"},
		{"[2001:db8::1]:8080/x", "https://[2001:db8::1]:8080/x"},
		{"café.example:8080/a b", "https://xn--caf-dma.example:8080/a%20b"},
		{"https://café.example/menu", "https://xn--caf-dma.example/menu"},
		{"HTTP://CAFÉ.Example:080/a/../É", "HTTP://xn--caf-dma.example:080/a/../%C3%89"},
		{"https://faß.example", "https://xn--fa-hia.example"},
		{"https://ｅｘａｍｐｌｅ。com/", "https://example.com/"},
		{"https://%63afé.example/", "https://xn--caf-dma.example/"},
		{"ftp://café.example/", "ftp://xn--caf-dma.example/"},
		{"https://example.com/a b%20c?d é#f g", "https://example.com/a%20b%20c?d%20%C3%A9#f%20g"},
		{"https://example.com/caf\xe9\x85", "https://example.com/caf%E9%85"},
		{"mailto:zoë@café.example", "mailto:zo%C3%AB@caf%C3%A9.example"},
		{"market://café/", "market://caf%C3%A9/"},
		{"tel:+1 555 0100", "tel:+1%20555%200100"},
	}
}

func refused() map[error][]string {
	return map[error][]string{
		ErrEmpty: {"", " \n\ufeff", "mailto:", "tel: ", "market:"},
		ErrControl: {
			"https://example.com/a\r\nSet-Cookie: a=b", "https://exa\tmple.com/", "java\nscript:alert(1)",
			"\x00https://example.com/", "https://example.com/\x7f", "https://example.com/a\u0085b", "tel:1\u009f",
		},
		ErrNotURL: {
			"hello", "hello.", "not a url", "see example.com", "example.com is down", "a,b.c", "42", "3.14",
			"/path", "//example.com", `\\example.com`, "./a.html", "../a", ".example.com", "a..b", "?q=1", "#top",
			"://example.com", "http//example.com", "bob@example.com", "10:30", "12:30pm", "ｊavascript:alert(1)",
		},
		ErrScheme: {
			"javascript:alert(1)", " JavaScript:1", "javascript://example.com/%0Aalert(1)", "data:text/html,x",
			"file:///etc/hosts", "vbscript:x", "blob:https://example.com/x", "view-source:https://example.com",
			"ws://example.com", `C:\notes.txt`, "org.example.other://x", "intranet:8080",
		},
		ErrSlashes: {
			"http:", "http:example.com", "https:/example.com", "http:80", "https://", "https:///example.com",
			`https:\\example.com`, `https:/\example.com`, `https://\example.com`, "https://?q", "ftp:a:b@files.example",
		},
		ErrUserInfo: {
			"https://bob@example.com", "https://bob:secret@example.com", "https://@example.com", "https://:@example.com",
			"https://bank.example:443@evil.example", "ftp://bob@files.example", "market://bob@details", `market://a\@b`,
		},
		ErrHost: {
			"https://:443", "https://a b.example", "https://a%20b.example", "https://a%2Fb.example", "https://a<b.example",
			"https://a／b.example", "https://a＠b.example", "https://\u00ad/", "https://caf\xe9.example",
			"https://faẞ.example", "https://fa%E1%BA%9E.example",
			"http://256.0.0.1", "http://1.2.3.4.5", "http://example.1",
			"http://-1", "http://1.2.3.+4", "http://1.2.3.%2B4", "http://1.2.3.＋4", "http://0x-1",
			"http://[::1", "http://[[::1]]", "http://[::1]]:80", "http://[::1]x", "http://[fe80::1%25eth0]",
			padded("https://", 2*maxHost), "market://details:x",
		},
		ErrPort: {
			"https://example.com:65536", "https://example.com:http", "https://example.com:-1", "https://example.com:+1",
			"https://example.com:80:80", "https://example.com:８０", "http://[::1]:x", "example.com:99999/x",
		},
	}
}

func TestCleanKeepsWhatWasGiven(t *testing.T) {
	rules := operatorRules(t)
	for _, raw := range keptAsGiven() {
		if got, err := rules.Clean(raw); got != raw || err != nil {
			t.Errorf("Clean(%q) = %q, %v; want it unchanged", raw, got, err)
		}
	}
}

func TestCleanChanges(t *testing.T) {
	rules := operatorRules(t)
	for _, c := range changed() {
		if got, err := rules.Clean(c.raw); got != c.want || err != nil {
			t.Errorf("Clean(%q) = %q, %v; want %q", c.raw, got, err, c.want)
		}
	}
}

func TestCleanRefuses(t *testing.T) {
	rules := operatorRules(t)
	for want, inputs := range refused() {
		for _, raw := range inputs {
			if got, err := rules.Clean(raw); got != "" || !errors.Is(err, want) {
				t.Errorf("Clean(%q) = %q, %v; want %q", raw, got, err, want)
			}
		}
	}
}

func TestCleanLimitsTheStoredLength(t *testing.T) {
	const site = "https://example.com/"
	for _, c := range []struct {
		name, raw string
		want      error
	}{
		{"at the limit", padded(site, MaxLength), nil},
		{"over only before trimming", padded(site, MaxLength) + "\n", nil},
		{"one byte over", padded(site, MaxLength+1), ErrTooLong},
		{"over once escaped", padded(site+" ", MaxLength), ErrTooLong},
		{"over once given a scheme", padded("example.com/", MaxLength), ErrTooLong},
	} {
		if _, err := (Rules{}).Clean(c.raw); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
	}
}

func TestReasonsDoNotEchoLongInputOrPasswords(t *testing.T) {
	long := strings.Repeat("x", 8000)
	for _, raw := range []string{
		long, long + ":a", "https://" + long, "https://example.com:" + long, long + long + long,
		"https://bob:secret@example.com", "bob:secret@example.com", "bob.smith:secret@example.com",
	} {
		_, err := Rules{}.Clean(raw)
		if err == nil || len(err.Error()) > 200 || strings.Contains(err.Error(), "secret") {
			t.Errorf("Clean(%s): %.300v", excerpt(raw), err)
		}
	}
}

func FuzzClean(f *testing.F) {
	for _, raw := range keptAsGiven() {
		f.Add(raw[:min(len(raw), 100)])
	}
	for _, c := range changed() {
		f.Add(c.raw)
	}
	for _, inputs := range refused() {
		for _, raw := range inputs {
			f.Add(raw[:min(len(raw), 100)])
		}
	}
	rules := operatorRules(f)
	f.Fuzz(func(t *testing.T, raw string) {
		cleaned, err := rules.Clean(raw)
		if err != nil {
			return
		}
		if len(cleaned) > MaxLength || strings.ContainsFunc(cleaned, outsideVisibleASCII) {
			t.Fatalf("Clean(%q) = %q, which cannot go in Location", raw, cleaned)
		}
		if again, err := rules.Clean(cleaned); again != cleaned {
			t.Fatalf("Clean(%q) = %q, and then %q, %v", raw, cleaned, again, err)
		}

		u, err := whatwg.Parse(cleaned)
		if err != nil || !rules.allows(u.Scheme()) || u.Username() != "" || u.Password() != "" {
			t.Fatalf("Clean(%q) = %q, which a browser reads as %v, %v", raw, cleaned, u, err)
		}
		if host, ok := Host(cleaned); ok != isWeb(u.Scheme()) || ok && host != u.Hostname() {
			t.Fatalf("Host(%q) = %q, %t; a browser reaches %q", cleaned, host, ok, u.Hostname())
		}
	})
}

func outsideVisibleASCII(c rune) bool { return c <= ' ' || c > '~' }
