package index

import (
	"testing"

	"atajo/internal/testkit/corpus"
)

func TestLooseMatcher(t *testing.T) {
	for _, c := range []struct {
		query, text string
		want        bool
	}{
		{"cafe", "Café", true}, {"café", "cafe", true}, {"cafe", "caf%C3%A9", true}, {"cafe", "cafe\u0301", true}, {"lodz", "Łódź", true}, {"diyarbakir", "Diyarbakır", true},
		{"strasse", "Straße", true}, {"viet", "Việt", true}, {"αθηνα", "Αθήνα", true}, {"كتب", "كَتَبَ", true}, {"istanbul", "İstanbul", true},
		{"か", "が", false}, {"कल", "काल", false}, {"afe", "café", false},
	} {
		words := new(Writer).documentOf(&Entry{Texts: []string{c.text}, Loose: true})
		if got := Matcher(c.query, true)([]string{c.text}); got != c.want || got && !newFilter(Query{Text: c.query, Loose: true}).admits(words) {
			t.Errorf("%q in %q: the matcher says %t, want it and the index to say %t", c.query, c.text, got, c.want)
		}
	}
}

func TestWordsWithoutAccentsNeverChange(t *testing.T) {
	got := corpus.Fingerprint(func(text string) string { return string(appendWords(nil, wordsIn(true, text+" a"+text+"\u0323b"))) })
	if want := "635059e0998834f1"; got != want {
		t.Errorf("the fingerprint is %s, and stored indexes need %s", got, want)
	}
}
