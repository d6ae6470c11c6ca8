package shortcode

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSmallPermutationsAreBijections(t *testing.T) {
	for half := uint(1); half <= 7; half++ {
		full := uint64(1) << (2 * half)
		for _, size := range []uint64{full, full - 1, full * 4 / 5, full/4 + 1} {
			f := feistel{k0: size, k1: uint64(half), half: half, size: size}
			seen := make([]bool, size)
			for n := range size {
				image := f.forward(n)
				if image >= size || seen[image] || f.backward(image) != n {
					t.Fatalf("%+v takes %d to %d", f, n, image)
				}
				seen[image] = true
			}
		}
	}
}

func TestCodesAndIDsPairUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.Make[Key]().Draw(t, "key")
		for _, id := range []uint64{0, 1, 1<<halfBits - 1, 1 << halfBits, Count - 1, rapid.Uint64Max(Count-1).Draw(t, "id")} {
			code := key.Code(id)
			if back, ok := key.ID([]byte(code)); !ok || back != id || len(code) != Length || strings.Trim(code, alphabet) != "" {
				t.Fatalf("%d gives %q, which gives %d, %v", id, code, back, ok)
			}
		}
		for _, code := range []string{"0000000", "zzzzzzz", rapid.StringMatching(`[0-9A-Za-z]{7}`).Draw(t, "code")} {
			if id, ok := key.ID([]byte(code)); !ok || id >= Count || key.Code(id) != code {
				t.Fatalf("%q gives %d, %v", code, id, ok)
			}
		}
	})
}

func TestOtherTextIsNoCode(t *testing.T) {
	for _, text := range []string{"", "abcdef", "abcdefgh", "abc-efg", "abcdef\x00", "abcdeé"} {
		if id, ok := (Key{}).ID([]byte(text)); ok {
			t.Errorf("%q gives %d", text, id)
		}
	}
}

// Codes are printed on paper: these may never change.
func TestGoldenCodes(t *testing.T) {
	key := Key([]byte("0123456789abcdef"))
	for id, want := range map[uint64]string{
		0: "4lhfPRG", 1: "qRyurFl", 2: "WdTakEL", 3: "CYZYglg", 4: "wCdoeDG", 5: "x5lYuCu", 6: "6gMfWp6", 7: "UyYfkWE",
		1_000_000_000: "coGfc3l", Count - 1: "9sMRg1y",
	} {
		if got := key.Code(id); got != want {
			t.Errorf("ID %d: got %s, want %s", id, got, want)
		}
	}
}
