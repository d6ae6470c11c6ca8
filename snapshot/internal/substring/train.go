package substring

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// MaxSample is the most text, in bytes, worth giving to [Train], which ignores
// any more. Beyond it training takes longer and the table is hardly better.
const MaxSample = 12 << 20

// These tune training. None is part of the stored form.
const (
	maxLength = 64 // bytes in an entry
	mergeAt   = 3  // sightings that make a pair of entries a candidate
	holdOut   = 64 // one text in this many is kept unseen, to estimate the gain

	// Real URLs stay below these. They bound the memory that other input takes.
	maxTexts      = 1 << 19
	maxCandidates = 1 << 18
	maxNodes      = 1 << 20
)

// literals is the number of one-byte entries. Every table has them all, so that
// any text can be encoded, and they lead every list of candidates.
const literals = 256

// Train learns a table from a sample, which it does not modify. The same sample
// always gives the same table.
func Train(sample [][]byte) *Encoder {
	texts := draw(sample)
	n := (len(texts) + holdOut/2) / holdOut
	unseen, learned := texts[:n], texts[n:]

	c := propose(learned)
	e := newEncoder(c.choose(learned))
	e.learnedSize = int64(size(learned))
	e.learnedSaving = e.saving(learned[:min(len(learned), 4096)])
	e.unseenSaving = e.saving(unseen)
	return e
}

// draw returns a bounded part of sample, shuffled so that a bound reached in
// training does not favour the texts that come first.
func draw(sample [][]byte) [][]byte {
	texts := make([][]byte, min(len(sample), maxTexts))
	for i := range texts {
		texts[i] = sample[int64(i)*int64(len(sample))/int64(len(texts))]
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(texts), func(i, j int) {
		texts[i], texts[j] = texts[j], texts[i]
	})
	room := MaxSample
	for i, text := range texts {
		if len(text) >= room {
			return append(texts[:i], text[:room])
		}
		room -= len(text)
	}
	return texts
}

// candidates are the substrings that may become entries.
type candidates struct {
	list [][]byte
	ids  *trie // the index in list
}

func (c *candidates) add(s []byte) bool {
	if len(c.list) == maxCandidates || !c.ids.add(s, len(c.list)) {
		return false
	}
	c.list = append(c.list, s)
	return true
}

// propose splits texts into the candidates known so far, and joins two into a
// new one whenever they have been neighbours often enough.
func propose(texts [][]byte) *candidates {
	total := size(texts)
	c := &candidates{ids: newTrie(literals + min(total/4, maxNodes))}
	for b := range literals {
		c.add([]byte{byte(b)})
	}
	pairs := newPairCounts(total)
	for _, text := range texts {
		var left, start int // the previous candidate, and where it starts
		for at := 0; at < len(text); {
			right, n := c.ids.longest(text[at:])
			end := at + n
			if at > 0 && end-start <= maxLength && pairs.see(left, right) && c.add(text[start:end]) {
				left = len(c.list) - 1
			} else {
				left, start = right, at
			}
			at = end
		}
	}
	return c
}

// choose returns the candidates that save most on texts, as many as have tokens.
func (c *candidates) choose(texts [][]byte) [][]byte {
	gains := c.gains(texts)
	ids := c.sorted(func(a, b int) int { return cmp.Compare(gains[b], gains[a]) })

	entries := slices.Clone(c.list[:literals])
	groups := literals / groupEntries
	var ofLength [maxLength + 1]int
	for _, id := range ids {
		if gains[id] <= 0 {
			break
		}
		entry := c.list[id]
		if ofLength[len(entry)]%groupEntries == 0 {
			if groups == maxGroups {
				continue
			}
			groups++
		}
		ofLength[len(entry)]++
		entries = append(entries, entry)
	}
	return entries
}

// gains estimates the bytes that each candidate saves on texts: a token for each
// use, less its own place in the table. This is what fits a table to a small
// sample, and what drops the candidates that were only steps to longer ones.
func (c *candidates) gains(texts [][]byte) []int {
	gains := make([]int, len(c.list))
	credit := func(text []byte, amount int) {
		for len(text) > 0 {
			id, n := c.ids.longest(text)
			gains[id] += amount
			text = text[n:]
		}
	}
	for _, text := range texts {
		credit(text, tokenSize)
	}
	// The uses of a candidate that does not pay fall to the shorter ones that
	// spell it, so the longest are settled first.
	for _, id := range c.sorted(func(a, b int) int { return len(c.list[b]) - len(c.list[a]) }) {
		s, saved := c.list[id], gains[id]
		gains[id] -= len(s)
		if 0 < saved && saved <= len(s) {
			prefix, n := c.ids.longest(s[:len(s)-1])
			gains[prefix] += saved
			credit(s[n:], saved)
		}
	}
	return gains
}

// sorted returns the indexes of the candidates other than the literals.
func (c *candidates) sorted(compare func(a, b int) int) []int {
	ids := make([]int, len(c.list)-literals)
	for i := range ids {
		ids[i] = literals + i
	}
	slices.SortFunc(ids, compare)
	return ids
}
