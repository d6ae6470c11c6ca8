package substring

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

const MaxSample = 12 << 20

var (
	maxLength = 32
	threshold = 3
	maxNodes  = 1 << 20
	rounds    = 1
	costW     = 1.0
	lossC     = 0.0
)

func Train(sample [][]byte) *Encoder {
	texts := slices.Clone(sample)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	n := len(texts) / 64
	unseen, learned := texts[:n], texts[n:]
	entries, t := merge(learned)
	for r := rounds - 1; r >= 0; r-- {
		entries = prune(entries, t, learned, r)
		if r > 0 {
			t = newTrie(maxNodes)
			for i, e := range entries {
				t.add(e, i)
			}
		}
	}
	e := newEncoder(entries)
	e.learnedSize, e.learnedSaving, e.unseenSaving = int64(size(learned)), e.saving(learned[:n]), e.saving(unseen)
	return e
}

func merge(texts [][]byte) (entries [][]byte, t *trie) {
	total := size(texts)
	t = newTrie(256 + min(total/4, maxNodes))
	for b := range 256 {
		entries = append(entries, []byte{byte(b)})
		t.add(entries[b], b)
	}
	pairs := make([]uint16, 1+min(total, MaxSample)/2)
	for _, text := range texts {
		prev, start := 0, 0
		for at := 0; at < len(text); {
			id, n := t.longest(text[at:])
			end := at + n
			if at > 0 && end-start <= maxLength {
				h := (uint64(prev)<<32 | uint64(id)) * 0x9e3779b97f4a7c15
				h = (h ^ h>>32) * 0x9e3779b97f4a7c15
				p := &pairs[h>>32*uint64(len(pairs))>>32]
				tag := uint16(h>>16) &^ 15
				if *p&^15 != tag {
					*p = tag
				}
				*p++
				if int(*p&15) >= threshold {
					*p = 0
					if t.add(text[start:end], len(entries)) {
						prev, at = len(entries), end
						entries = append(entries, text[start:end])
						continue
					}
				}
			}
			prev, start, at = id, at, end
		}
	}
	return entries, t
}

func prune(entries [][]byte, t *trie, texts [][]byte, r int) [][]byte {
	uses := make([]float64, len(entries))
	for _, text := range texts {
		for len(text) > 0 {
			id, n := t.longest(text)
			uses[id]++
			text = text[n:]
		}
	}
	ids := make([]int, 0, len(entries))
	for i := 256; i < len(entries); i++ {
		ids = append(ids, i)
	}
	slices.SortStableFunc(ids, func(a, b int) int { return len(entries[b]) - len(entries[a]) })
	score := make([]float64, len(entries))
	base := slices.Clone(uses)
	limit := (65536 - 32*maxLength - 256) * (2 + r) / 2
	bar := 0.0
	var kept []int
	for it := 0; it < 6; it++ {
		copy(uses, base)
		kept = kept[:0]
		var parts []int
		for _, id := range ids {
			e := entries[id]
			p, n := t.longest(e[:len(e)-1])
			parts = append(parts[:0], p)
			for e = e[n:]; len(e) > 0; e = e[n:] {
				p, n = t.longest(e)
				parts = append(parts, p)
			}
			score[id] = uses[id]*2*(1+lossC*float64(len(parts)-2)) - costW*float64(len(entries[id]))/float64(1+r)
			if score[id] > bar {
				kept = append(kept, id)
			} else {
				for _, p := range parts {
					uses[p] += uses[id]
				}
			}
		}
		if len(kept) <= limit {
			break
		}
		slices.SortStableFunc(kept, func(a, b int) int { return cmp.Compare(score[b], score[a]) })
		bar = score[kept[limit]]
	}
	out := entries[:256:256]
	for _, id := range kept[:min(len(kept), limit)] {
		out = append(out, entries[id])
	}
	return out
}
