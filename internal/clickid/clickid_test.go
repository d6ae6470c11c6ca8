package clickid

import (
	"errors"
	"strings"
	"testing"

	"atajo/internal/clicks"
	"atajo/internal/shortcode"
)

const golden = "cqQBW2R6TqAf_13S-4tbuovHyVD66uBK1GVFX_uVyV50tSQvhaLDMUp84f_4HMNkz7Llj"

func sample() Click {
	return Click{Subject: clicks.SubjectOf(1<<41+5, 7), Time: 1_900_000_000_123, Rule: 65535, Variant: "Größe"}
}

func TestAnIDSaysItsClickOnlyAsItWasMade(t *testing.T) {
	seal := New(shortcode.Key{1})
	fresh := string(seal.Append(nil, sample()))
	for _, id := range []string{golden, fresh} {
		if got, err := seal.Parse(id); got != sample() || err != nil {
			t.Errorf("%s says %+v: %v", id, got, err)
		}
	}
	bot := sample()
	bot.Uncounted = true
	if got, err := seal.Parse(string(seal.Append(nil, bot))); got != bot || err != nil {
		t.Errorf("a bot's ID says %+v: %v", got, err)
	}
	if fresh == string(seal.Append(nil, sample())) {
		t.Error("two clicks have one ID")
	}
	if _, err := New(shortcode.Key{2}).Parse(fresh); !errors.Is(err, ErrForeign) {
		t.Errorf("another cluster gets %v", err)
	}
	for i := range fresh {
		for _, other := range []string{fresh[:i], fresh[:i] + "\n" + fresh[i:], fresh[:i] + string(fresh[i]^1) + fresh[i+1:]} {
			if _, err := seal.Parse(other); err == nil {
				t.Errorf("%q passes for %q", other, fresh)
			}
		}
	}
	shortest, longest := seal.Append(nil, Click{}), seal.Append(nil, Click{Variant: strings.Repeat("x", 64)})
	if _, err := seal.Parse(string(longest)); err != nil || len(shortest) != 60 || len(longest) != 145 {
		t.Errorf("IDs have %d to %d characters: %v", len(shortest), len(longest), err)
	}
}

func FuzzParse(f *testing.F) {
	seal := New(shortcode.Key{1})
	for _, seed := range []string{golden, golden + "=", "", "c", "c\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if _, err := seal.Parse(id); (err == nil) != (id == golden) {
			t.Errorf("%q gives %v", id, err)
		}
	})
}

func BenchmarkAppend(b *testing.B) {
	seal, buffer := New(shortcode.Key{1}), make([]byte, 0, 128)
	for b.Loop() {
		seal.Append(buffer, sample())
	}
}
