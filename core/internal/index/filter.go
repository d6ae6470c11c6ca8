package index

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// filter is a query in the dictionary's words. A link must meet every clause.
type filter []clause

// clause holds for a link with a word that begins with one of its prefixes or, if it is negated, for any other.
type clause struct {
	prefixes []string
	negated  bool
}

func newFilter(q Query) filter {
	prefixes := append(q.prefixesOf(q.Text), wordsOf(q.Terms)...)
	// A long prefix tends to be rare, and covers few words.
	slices.SortFunc(prefixes, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	var f filter
	if len(q.NoneOf) > 0 {
		f = append(f, clause{prefixes: wordsOf(q.NoneOf), negated: true})
	}
	for _, prefix := range slices.Compact(prefixes) {
		f = append(f, clause{prefixes: []string{prefix}})
	}
	for _, either := range q.Either {
		for _, prefix := range q.prefixesOf(either.Text) {
			f = append(f, clause{prefixes: append(wordsOf([]Term{either.Term}), prefix)})
		}
	}
	if len(q.AnyOf) > 0 {
		f = append(f, clause{prefixes: wordsOf(q.AnyOf)})
	}
	if q.Kind != 0 {
		f = append(f, clause{prefixes: []string{string([]byte{0, q.Kind})}})
	}
	return f
}

func (q Query) prefixesOf(text string) (prefixes []string) {
	words := document{words: appendWords(nil, wordsIn(q.Loose, text))}
	for word := range words.allWords() {
		prefixes = append(prefixes, string(word))
	}
	return prefixes
}

func wordsOf(terms []Term) []string {
	words := make([]string, len(terms))
	for i, term := range terms {
		words[i] = string(term.appendWord(nil))
	}
	return words
}

func (f filter) admits(c *document) bool {
	return !slices.ContainsFunc(f, func(cl clause) bool { return !cl.admits(c) })
}

// admits first looks for the bytes of a prefix, which is far quicker than to read the words.
func (cl clause) admits(c *document) bool {
	occurs := slices.ContainsFunc(cl.prefixes, func(prefix string) bool {
		// Zeros are too common to search by.
		return bytes.Contains(c.words, []byte(strings.TrimPrefix(prefix, "\x00")))
	})
	if !occurs {
		return cl.negated
	}
	// Terms come last, and all have one size.
	for rest := c.words; len(rest) > termSize && rest[len(rest)-termSize-1] == termSize && rest[len(rest)-termSize] == 0; rest = rest[:len(rest)-termSize-1] {
		if cl.begins(rest[len(rest)-termSize:]) {
			return !cl.negated
		}
	}
	for word := range c.allWords() {
		if cl.begins(word) {
			return !cl.negated
		}
	}
	return cl.negated
}

func (cl clause) begins(word []byte) bool {
	return slices.ContainsFunc(cl.prefixes, func(prefix string) bool { return len(word) >= len(prefix) && string(word[:len(prefix)]) == prefix })
}

// match sets slots to those of a partition that pass the filter; with no clauses that
// includes the vacant ones. A clause that rules out the partition moves to the front,
// since it is likely to rule out the next one too.
func (f filter) match(ctx context.Context, it *pebble.Iterator, pages *packer, partition uint64, slots *slotSet) error {
	slots.fill()
	for i, cl := range f {
		var found slotSet
		for _, prefix := range cl.prefixes {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := pages.lookUp(it, partition, prefix, &found); err != nil {
				return err
			}
		}
		for i := 0; cl.negated && i < len(found); i++ {
			found[i] = ^found[i]
		}
		if !slots.intersect(&found) {
			copy(f[1:], f[:i])
			f[0] = cl
			break
		}
	}
	return nil
}
