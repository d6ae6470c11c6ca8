package routing

import (
	"slices"
	"strings"
	"testing"
)

func TestPreferences(t *testing.T) {
	for header, want := range map[string]string{
		"":                                 "",
		"pt-BR,pt;q=0.9,en;q=0.8":          "pt-BR pt en",
		"en;q=0.001, de ; Q=0.55 ,fr;q=1.": "fr de en",
		"de;q=0.5,en;q=0.50,fr;q=0.5":      "de en fr",
		"de,en;q=1.5":                      "de en",
		"de;q=0,*,,en;q=0.000,fr;q=0.1":    "fr",
		"a;q=x,b;q=,c;q=-1,d;q=2,e;x=1,f;q=0.5x,g": "g",

		strings.Repeat(",", maxAcceptEntries) + "en":               "",
		"de," + strings.Repeat(" ", maxAcceptBytes-5) + "en;q=0":   "de",
		"de," + strings.Repeat(" ", maxAcceptBytes-5) + "en,fr,it": "de en",
		strings.Repeat("a", maxAcceptBytes+1):                      "",
	} {
		p := parsePreferences(header)
		var got []string
		for _, liked := range p.entries[:p.count] {
			got = append(got, liked.tag)
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}

func FuzzParsePreferences(f *testing.F) {
	f.Add("pt-BR,pt;q=0.9, *;q=0.1,en;q=1.0000")
	f.Fuzz(func(t *testing.T, header string) {
		p, ceiling := parsePreferences(header), fullQuality
		for _, liked := range p.entries[:p.count] {
			if liked.quality < 1 || liked.quality > ceiling || liked.tag == "" || !strings.Contains(header, liked.tag) {
				t.Fatalf("got %+v", p)
			}
			ceiling = liked.quality
		}
	})
}

func FuzzCleanLanguage(f *testing.F) {
	for _, text := range []string{"PT_br", "zh-hant-tw", "de-1996", "i-klingon"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tag, err := cleanLanguage(text)
		if err != nil {
			return
		}
		if again, err := cleanLanguage(tag); err != nil || again != tag {
			t.Errorf("%q became %q and then %q, %v", text, tag, again, err)
		}
		if p := parsePreferences(tag); p.rank([]string{tag}) != 0 {
			t.Errorf("%q does not fit a visitor who asks for it", tag)
		}
	})
}
