// Package words finds English obscenities and slurs in slugs.
//
// Refusing a harmless alias annoys a person, while skipping a harmless code costs
// one ID. So aliases are judged by their whole words, and codes by every substring
// and a longer list.
package words

import (
	"bytes"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// InAlias reports whether an alias has an offensive word, in any letter case and
// with digits for up to half of its letters. Words are set apart by anything but
// letters and digits, or by capitals as in "TwoWords".
func InAlias(alias string) bool {
	for run := range strings.FieldsFuncSeq(norm.NFKC.String(alias), isSeparator) {
		if isOffensiveWord(run) {
			return true
		}
		for word, rest := cutAtCapital(run); word != "" && word != run; word, rest = cutAtCapital(rest) {
			if isOffensiveWord(word) {
				return true
			}
		}
	}
	return false
}

// InCode reports whether any part of a generated code reads as an unwelcome word,
// in any letter case and with digits for any of its letters. It does not allocate.
func InCode(code string) bool {
	var buffer [longest]byte
	for start := range len(code) {
		word := buffer[:0]
		for i := start; i < len(code) && len(word) < longest; i++ {
			word = append(word, letterFor(code[i]))
			if len(word) >= shortest && spells(word, true) {
				return true
			}
		}
	}
	return false
}

func isSeparator(c rune) bool {
	return !unicode.In(c, unicode.Letter, unicode.Digit, unicode.Mark)
}

// cutAtCapital splits before the first capital that follows a small letter.
func cutAtCapital(run string) (word, rest string) {
	afterSmall := false
	for i, c := range run {
		if afterSmall && unicode.IsUpper(c) {
			return run[:i], run[i:]
		}
		afterSmall = unicode.IsLower(c)
	}
	return run, ""
}

// isOffensiveWord reads the digits at either end both as letters and as a number
// beside the word.
func isOffensiveWord(word string) bool {
	const digits = "0123456789"
	return readsOffensive(word) || readsOffensive(strings.TrimRight(word, digits)) ||
		readsOffensive(strings.Trim(word, digits))
}

func readsOffensive(word string) bool {
	if len(word) > longest {
		return false
	}
	letters, digits := make([]byte, 0, longest), 0
	for _, c := range []byte(word) {
		if '0' <= c && c <= '9' {
			digits++
		}
		letters = append(letters, letterFor(c))
	}
	// What is mostly digits is a number or a model, such as "455" or "a55".
	return 2*digits <= len(word) && spells(letters, false)
}

// letterFor returns the small letter that c can be read as. It leaves "1", which
// can be read as two.
func letterFor(c byte) byte {
	switch {
	case 'A' <= c && c <= 'Z':
		return c - 'A' + 'a'
	case '0' <= c && c <= '9':
		return "o1zeasgtbg"[c-'0']
	}
	return c
}

// spells reports whether word is listed, with each "1" read as "i" or as "l". It
// tries the readings in place, and leaves word as it was.
func spells(word []byte, strict bool) bool {
	i := bytes.IndexByte(word, '1')
	if i < 0 {
		if strict {
			return isUnwelcome(word)
		}
		return isOffensive(word)
	}
	found := false
	for _, letter := range []byte("il") {
		word[i] = letter
		found = found || spells(word, strict)
	}
	word[i] = '1'
	return found
}
