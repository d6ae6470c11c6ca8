package words

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAliasWithAnOffensiveWord(t *testing.T) {
	for _, alias := range []string{
		"shit", "SHIT", "sHiT", "oh-shit", "oh_shit.pdf", "team/shit/list", "OhShit", "ohShitNo",
		"sh1t", "5h1t", "s1ut", "bu11sh1t", "a55hole", "shit2026", "5hit2026", "99shit", "ｓｈｉｔ", "🙂shit",
		"motherfuckers",
	} {
		if !InAlias(alias) {
			t.Errorf("%q passes", alias)
		}
	}
}

func TestHarmlessAlias(t *testing.T) {
	for _, alias := range []string{
		"", "-", "Scunthorpe", "class", "analytics", "cocktail", "assets", "ClassAssignment", "bass",
		"Penistone", "shiitake", "Matsushita", "Arsenal", "therapist", "pakistan", "sniggering",
		"fire-retardant", "swanky", "moby-dick", "summa-cum-laude", "maine-coon", "van-dyke",
		"blue-tit", "sex-education", "455", "galaxy-a55", "room/4455", "assé", "maß", "日本語",
		strings.Repeat("1", 256),
	} {
		if InAlias(alias) {
			t.Errorf("%q is refused", alias)
		}
	}
}

func TestCode(t *testing.T) {
	for code, want := range map[string]bool{
		"shitXq9": true, "Xq9SHIT": true, "x5H1Tq9": true, "Qs1uTxx": true, "xx455xx": true,
		"zD1cKzz": true, "zzzzCuM": true, "wetback": true,
		"": false, "aZ3k9Qx": false, "shiXtq9": false, "1111111": false, "0000000": false,
	} {
		if got := InCode(code); got != want {
			t.Errorf("InCode(%q) = %v", code, got)
		}
	}
}

func randomCodes(n int) []string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	random := rand.New(rand.NewPCG(1, 2))
	codes := make([]string, n)
	for i := range codes {
		var code [7]byte
		for j := range code {
			code[j] = alphabet[random.IntN(len(alphabet))]
		}
		codes[i] = string(code[:])
	}
	return codes
}

func TestFewCodesAreSkipped(t *testing.T) {
	codes, skipped := randomCodes(200_000), 0
	for _, code := range codes {
		if InCode(code) {
			skipped++
		}
	}
	t.Logf("%.2f%% of codes are skipped", 100*float64(skipped)/float64(len(codes)))
	if skipped == 0 || skipped > len(codes)/100 {
		t.Errorf("%d of %d codes are skipped", skipped, len(codes))
	}
}

func TestCodeCheckDoesNotAllocate(t *testing.T) {
	if n := testing.AllocsPerRun(100, func() { InCode("aZ1k1Qx") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzInAlias(f *testing.F) {
	for _, seed := range []string{"OhShit", "class", "5h1t-2", "ｓｈｉｔ", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, alias string) {
		found := InAlias(alias)
		if InAlias("docs/"+alias+"/new") != found {
			t.Errorf("harmless segments change the verdict on %q", alias)
		}
		if !InAlias(alias + "/shit") {
			t.Errorf("%q hides the next segment", alias)
		}
	})
}

func BenchmarkInCode(b *testing.B) {
	codes := randomCodes(4096)
	for i := 0; b.Loop(); i++ {
		InCode(codes[i%len(codes)])
	}
}
