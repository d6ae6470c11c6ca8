package substring

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// roundTrip checks that texts survive, and returns their size with the table.
func roundTrip(tb testing.TB, e *Encoder, texts [][]byte) int {
	tb.Helper()
	table, stored := parse(tb, e.Table()), len(e.Table())
	var tokens, got []byte
	for _, text := range texts {
		var ok bool
		tokens = e.Append(tokens[:0], text)
		if got, ok = table.Append(got[:0], tokens); !ok || !bytes.Equal(got, text) {
			tb.Fatalf("%q came back as %q, %v", text, got, ok)
		}
		stored += len(tokens)
	}
	return stored
}

// noise returns n texts of random bytes, each below alphabet.
func noise(n, length, alphabet int) [][]byte {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([][]byte, n)
	for i := range texts {
		texts[i] = make([]byte, length)
		for j := range texts[i] {
			texts[i][j] = byte(random.IntN(alphabet))
		}
	}
	return texts
}

func TestRoundTrip(t *testing.T) {
	// Texts are made of a few pieces, so that there is something to learn.
	build := func(t *rapid.T) [][]byte {
		pieces := rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 1, 8).Draw(t, "pieces")
		text := rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(p [][]byte) []byte {
			return slices.Concat(p...)
		})
		return rapid.SliceOfN(text, 1, 200).Draw(t, "texts")
	}
	for seed := range 300 {
		texts := rapid.Custom(build).Example(seed)
		roundTrip(t, Train(texts[:len(texts)/2]), texts)
	}
}

func TestTrainIsRepeatable(t *testing.T) {
	sample := noise(2000, 50, 4)
	a, b := Train(sample), Train(sample)
	if !bytes.Equal(a.Table(), b.Table()) || a.Gain(1e6) != b.Gain(1e6) {
		t.Error("one sample gave two results")
	}
	if !reflect.DeepEqual(sample, noise(2000, 50, 4)) {
		t.Error("the sample was modified")
	}
}

func TestOddSamples(t *testing.T) {
	run := bytes.Repeat([]byte{'a'}, 16<<10)
	for name, test := range map[string]struct {
		sample [][]byte
		gains  bool
	}{
		"nothing":        {},
		"one short text": {sample: [][]byte{[]byte("https://example.com/")}},
		"empty texts":    {sample: make([][]byte, maxTexts+1)},
		"random bytes":   {sample: noise(64, 16<<10, 256)},
		"runs":           {slices.Repeat([][]byte{run}, 64), true},
		"one huge text":  {[][]byte{make([]byte, MaxSample+1)}, true},
		"repeated noise": {slices.Repeat(noise(32, 16<<10, 256), 12), true},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			e := Train(test.sample)
			runtime.ReadMemStats(&after)
			if n := after.TotalAlloc - before.TotalAlloc; n > 100<<20 {
				t.Errorf("training allocated %d bytes", n)
			}
			if gain := e.Gain(int64(size(test.sample))); gain > 0 != test.gains {
				t.Errorf("gain is %d", gain)
			}
			roundTrip(t, e, test.sample)
			roundTrip(t, e, noise(1, 4096, 256))
		})
	}
}

// FuzzRoundTrip is best run with -fuzzminimizetime=0: the random placement of
// trie nodes varies coverage between runs, which stalls the minimizer.
func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte{}, []byte("\x00\xff"))
	f.Add(bytes.Repeat([]byte("https://example.com/\n"), 20), []byte("https://example.org/"))
	f.Fuzz(func(t *testing.T, lines, text []byte) {
		sample := bytes.Split(lines, []byte("\n"))
		roundTrip(t, Train(sample), append(sample, text))
	})
}

func BenchmarkTrainOdd(b *testing.B) {
	const length, n = 16 << 10, MaxSample >> 14
	for name, sample := range map[string][][]byte{
		"random":   noise(n, length, 256),
		"runs":     noise(n, length, 1),
		"binary":   noise(n, length, 2),
		"repeated": slices.Repeat(noise(n/12, length, 256), 12),
		"short":    noise(maxTexts, MaxSample/maxTexts, 16),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Train(sample)
			}
		})
	}
}
