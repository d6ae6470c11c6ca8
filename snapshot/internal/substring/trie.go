package substring

import "math/rand/v2"

// A trie finds the longest entry that starts a text. Its nodes are the slots of
// one hash table, which holds no pointers for the collector to follow.
//
// A node is placed by a hash of its whole prefix rather than of its parent, so
// the processor can fetch the nodes along a text without waiting for each.
type trie struct {
	nodes []node
	room  int // how many more nodes fit
	// The multiplier is random so that nobody can craft texts that collide. It
	// decides where nodes lie, never what matches.
	multiplier uint64
}

type node struct {
	edge  uint32 // from edgeTo; 0 in a free slot
	value uint32 // 1 more than the value of the entry that ends here, or 0
}

// root is the parent of the first nodes. It is beyond the slots of the largest
// trie, and still fits in an edge.
const root = 1<<23 - 1

func edgeTo(parent int, b byte) uint32 { return uint32(parent+1)<<8 | uint32(b) }

// newTrie returns a trie with room for n nodes, one for each distinct prefix.
func newTrie(n int) *trie {
	return &trie{nodes: make([]node, 2*n), room: n, multiplier: rand.Uint64() | 1}
}

func (t *trie) extend(hash uint64, b byte) uint64 {
	return ((hash ^ hash>>32) + uint64(b) + 1) * t.multiplier
}

// find returns the slot that holds an edge, or else the free slot where it goes.
func (t *trie) find(hash uint64, edge uint32) int {
	i := reduce(hash, len(t.nodes))
	for t.nodes[i].edge != edge && t.nodes[i].edge != 0 {
		if i++; i == len(t.nodes) {
			i = 0
		}
	}
	return i
}

// add gives a value to a new entry, and reports whether it was new and fitted.
func (t *trie) add(entry []byte, value int) bool {
	at, hash := root, uint64(0)
	for _, b := range entry {
		edge := edgeTo(at, b)
		hash = t.extend(hash, b)
		if at = t.find(hash, edge); t.nodes[at].edge == 0 {
			if t.room == 0 {
				return false
			}
			t.nodes[at].edge = edge
			t.room--
		}
	}
	if t.nodes[at].value != 0 {
		return false
	}
	t.nodes[at].value = uint32(value + 1)
	return true
}

// longest returns the value and length of the longest entry that starts text.
func (t *trie) longest(text []byte) (value, length int) {
	at, hash := root, uint64(0)
	for i, b := range text {
		hash = t.extend(hash, b)
		at = t.find(hash, edgeTo(at, b))
		n := t.nodes[at]
		if n.edge == 0 {
			break
		}
		if n.value != 0 {
			value, length = int(n.value), i+1
		}
	}
	return value - 1, length
}

// countPrefixes returns how many nodes sorted entries need.
func countPrefixes(sorted [][]byte) (n int) {
	var previous []byte
	for _, entry := range sorted {
		common := 0
		for common < min(len(previous), len(entry)) && previous[common] == entry[common] {
			common++
		}
		n, previous = n+len(entry)-common, entry
	}
	return n
}
