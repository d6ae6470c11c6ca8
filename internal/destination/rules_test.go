package destination

import (
	"errors"
	"testing"
)

func TestOperatorAllowsAScheme(t *testing.T) {
	const app = "market://details?id=org.example.app"
	if _, err := (Rules{}).Clean(app); !errors.Is(err, ErrScheme) {
		t.Errorf("by default: got %v, want %v", err, ErrScheme)
	}
	for _, name := range []string{"market", "MARKET", "market:", "Market://", " market "} {
		rules, err := NewRules([]string{"https", name})
		if err != nil {
			t.Fatalf("NewRules(%q): %v", name, err)
		}
		for _, raw := range []string{app, "tel:+15550100"} {
			if got, err := rules.Clean(raw); got != raw {
				t.Errorf("with %q: Clean(%q) = %q, %v", name, raw, got, err)
			}
		}
	}
}

func TestNewRulesRefuses(t *testing.T) {
	for want, names := range map[error][]string{
		ErrSchemeUnsafe: {"javascript", "JavaScript:", "data", "file://", "vbscript", "blob"},
		ErrSchemeName:   {"", ":", "://", "1up", "my app", "my_app", "a,b", "app:/", "app//", "app://x", "é", "mar\u212aet"},
	} {
		for _, name := range names {
			if _, err := NewRules([]string{"market", name}); !errors.Is(err, want) {
				t.Errorf("NewRules(%q): got %v, want %q", name, err, want)
			}
		}
	}
}
