package destination

import (
	"strings"
	"testing"
)

func FuzzPlainHostMatchesLibrary(f *testing.F) {
	for _, given := range []string{
		"example.com", "WWW.Example.COM", "a_B.Example", "-a-.b--c.d-", "a..b", ".a", "a.", "1.2.3.a", "0x7f.a",
		"a.0x7f", "1.2.3.4", "xn--a.example", "a.XN--caf-dma", "caf%C3%A9.example", strings.Repeat("a", 300),
	} {
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, given string) {
		got, ok := plainHost(given)
		if !ok {
			return
		}
		if want, ok := standardHost(given); !ok || got != want {
			t.Fatalf("plainHost(%q) = %q; the library says %q, %t", given, got, want, ok)
		}
	})
}

func TestPlainURLsAllocateNothing(t *testing.T) {
	allocations := testing.AllocsPerRun(100, func() {
		cleaned, err := Rules{}.Clean("https://www.example.com:8443/a/b?c=d#e")
		if _, ok := Host(cleaned); err != nil || !ok {
			t.Fatalf("no host in %q: %v", cleaned, err)
		}
	})
	if allocations != 0 {
		t.Errorf("got %v allocations, want 0", allocations)
	}
}
