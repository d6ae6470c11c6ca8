package destination

import "testing"

func TestReach(t *testing.T) {
	for cleaned, want := range map[string]Target{
		"https://s.example":                 {"s.example", "", "/"},
		"HTTPS://S.Example.:0443/B?q#f":     {"s.example.", "", "/B"},
		"http://s.example:443/a%2Fb%20c":    {"s.example", "443", "/a%2Fb%20c"},
		`https://s.example\x\..\y/%2e%2E/b`: {"s.example", "", "/b"},
		`https://s.example\@other.example`:  {"s.example", "", "/@other.example"},
		"https://s.example#@other.example":  {"s.example", "", "/"},
		"https://%73%2Eexample/":            {"s.example", "", "/"},
		"https://caf%C3%A9.example/":        {"xn--caf-dma.example", "", "/"},
		"http://0x7f.1/":                    {"127.0.0.1", "", "/"},
		"http://2130706433/":                {"127.0.0.1", "", "/"},
		"http://[2001:DB8:0::1]:8080/":      {"[2001:db8::1]", "8080", "/"},
		"mailto:bob@s.example":              {},
		"ftp://s.example/":                  {},
		"":                                  {},
	} {
		wantOK := want != Target{}
		if got, ok := Reach(cleaned); got != want || ok != wantOK {
			t.Errorf("Reach(%q) = %+v, %t; want %+v", cleaned, got, ok, want)
		}
		if got, ok := Host(cleaned); got != want.Host || ok != wantOK {
			t.Errorf("Host(%q) = %q, %t; want %q", cleaned, got, ok, want.Host)
		}
	}
}
