package routing

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
)

const target = "https://example.com/"

func golden(tb testing.TB) []byte {
	tb.Helper()
	stored, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		tb.Fatal(err)
	}
	return bytes.TrimSpace(stored)
}

func TestGoldenRouting(t *testing.T) {
	want := Routing{
		Rules: []Rule{
			{
				Devices: []string{"mobile", "tablet"}, Systems: []string{"ios"},
				Countries: []string{"BR", "PT"}, Languages: []string{"pt", "zh-Hant"}, URL: target + "app",
			},
			{Countries: []string{"GB"}, URL: target + "gb"},
		},
		Split: []Variant{{Name: "A", URL: target + "a", Weight: 3}, {Name: "nuevo", URL: target + "b", Weight: 1}},
	}
	if got, err := Parse(golden(t)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v, %v", got, err)
	}
	if got, err := json.Marshal(want); err != nil || !bytes.Equal(got, golden(t)) {
		t.Errorf("wrote %s, %v", got, err)
	}
}

func TestNoRouting(t *testing.T) {
	for _, stored := range []string{"", "{}", `{"rules":null,"split":[]}`} {
		if r, err := Parse([]byte(stored)); err != nil || r.Choose(1, Visitor{}) != (Choice{}) {
			t.Errorf("%q: got %+v, %v", stored, r, err)
		}
	}
}

func TestParseRefusesWhatItCannotFollow(t *testing.T) {
	for _, edit := range [][2]string{
		{`"systems"`, `"cities"`}, {`"split"`, `"schedule"`}, {`"weight":1`, `"weight":1,"sticky":true`},
		{`"ios"`, `"fuchsia"`}, {`"tablet"`, `"watch"`}, {`["GB"]`, `[]`}, {`"https://example.com/gb"`, `""`},
		{`"weight":1`, `"weight":0`}, {`"weight":1`, `"weight":-3`}, {`"weight":1`, `"weight":9223372036854775807`},
		{`1}]}`, `1}]`}, {`1}]}`, `1}]}{}`}, {`1}]}`, `1}]}}`},
	} {
		stored := strings.Replace(string(golden(t)), edit[0], edit[1], 1)
		if r, err := Parse([]byte(stored)); err == nil {
			t.Errorf("%s as %s: got %+v", edit[0], edit[1], r)
		}
	}
}

func TestParseKeepsAWithdrawnCountry(t *testing.T) {
	if _, err := Parse(bytes.Replace(golden(t), []byte("GB"), []byte("YU"), 1)); err != nil {
		t.Error(err)
	}
}

func TestNeedsCountry(t *testing.T) {
	r := Routing{Rules: []Rule{{Languages: []string{"pt-BR"}}}}
	if r.NeedsCountry() {
		t.Error("true without a country")
	}
	if r.Rules = append(r.Rules, Rule{Countries: []string{"BR"}}); !r.NeedsCountry() {
		t.Error("false with a country")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(golden(f), iPhone, "pt-BR,en;q=0.5", "BR")
	f.Add(golden(f), "", "", "")
	f.Fuzz(func(t *testing.T, stored []byte, userAgent, languages, country string) {
		r, err := Parse(stored)
		if err != nil {
			return
		}
		v := Visitor{UserAgent: userAgent, AcceptLanguage: languages, Country: country}
		choice := r.Choose(1, v)
		if decided := choice.Rule > 0 || len(r.Split) > 0; decided != (choice.URL != "") {
			t.Errorf("got %+v", choice)
		}
		if stored, err = json.Marshal(r); err != nil {
			t.Fatal(err)
		}
		if again, err := Parse(stored); err != nil || again.Choose(1, v) != choice {
			t.Errorf("stored again as %s, it chooses otherwise: %v", stored, err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	stored := golden(b)
	for b.Loop() {
		if _, err := Parse(stored); err != nil {
			b.Fatal(err)
		}
	}
}
