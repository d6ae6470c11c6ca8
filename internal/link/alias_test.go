package link

import (
	"errors"
	"strings"
	"testing"
	"unicode"
)

func TestAcceptedAliases(t *testing.T) {
	for _, alias := range []string{
		"a", "메뉴", "mail+", "docs/v1.2/api", "a/.b", "a...", "robots.txt/a", "admins", "👩\u200d💻", "می\u200cروم", strings.Repeat("a", MaxAlias),
	} {
		if got, err := CleanAlias(alias, []string{"admin"}); err != nil || got != alias {
			t.Errorf("%q: got %q, %v", alias, got, err)
		}
	}
	if got, err := CleanAlias(strings.Repeat("e\u0301", MaxAlias/2), nil); err != nil || got != strings.Repeat("é", MaxAlias/2) {
		t.Errorf("decomposed: got %q, %v", got, err)
	}
}

func TestRefusedAliases(t *testing.T) {
	for want, aliases := range map[error][]string{
		ErrAliasLength:    {strings.Repeat("a", MaxAlias+1), strings.Repeat("메", 86)},
		ErrAliasCharacter: {"promo?env=test", "a#b", "a%20", `a\b`, "a b", "a\t", "a\n", "a\x00", "a\x7f", "a\u00a0b", "a\u3000", "a\u200b", "a\u200db", "\u202ea", "\xff"},
		ErrAliasSegment:   {"", "/", "/a", "a/", "a//b", ".", "..", "a/./b", "a/.."},
		ErrAliasDot:       {".health", ".well-known/a"},
		ErrAliasReserved:  {"robots.txt", "Favicon.ICO", "ADMIN", "café"},
	} {
		for _, alias := range aliases {
			if _, err := CleanAlias(alias, []string{"admin", "cafe\u0301"}); !errors.Is(err, want) {
				t.Errorf("%q: got %v, want %v", alias, err, want)
			}
		}
	}
}

// Stored keys and name segments depend on these bytes.
func TestGoldenFolding(t *testing.T) {
	for slug, want := range map[string]string{"Sale/@[Z]": "sale/@[z]", "MENÜ": "menü", "Σςσ": "σσσ", "İıI": "iii", "ẞßſ": "ßßs", "메뉴": "메뉴"} {
		if got := AppendFolded(nil, []byte(slug)); string(got) != want {
			t.Errorf("%s: got %s, want %s", slug, got, want)
		}
	}
}

func TestUpperAndLowerCaseFoldAlike(t *testing.T) {
	fold := func(r rune) string { return string(AppendFolded(nil, []byte(string(r)))) }
	for r := range rune(0x20000) {
		if fold(unicode.ToUpper(r)) != fold(r) || fold(unicode.ToLower(r)) != fold(r) {
			t.Errorf("%U folds apart from its other case", r)
		}
	}
}
