package substring

// pairCounts counts pairs of candidates in a fixed space. A slot holds a tag
// from the pair's hash above a count, and a newcomer evicts the pair in its
// slot. A miscount can cost a little compression, never correctness, and the
// hash is fixed so that training is repeatable.
type pairCounts []uint16

const countMask = 1<<3 - 1

// newPairCounts returns enough slots for the pairs in size bytes of URLs.
func newPairCounts(size int) pairCounts { return make(pairCounts, 1+size/2) }

// see counts a pair, and reports whether that makes mergeAt sightings.
func (p pairCounts) see(left, right int) bool {
	const golden = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	hash := (uint64(left)<<32 | uint64(right)) * golden
	hash = (hash ^ hash>>32) * golden
	slot, tag := &p[reduce(hash, len(p))], uint16(hash>>16)&^countMask
	if *slot&^countMask != tag {
		*slot = tag
	}
	if *slot++; *slot&countMask < mergeAt {
		return false
	}
	*slot = 0
	return true
}

// reduce maps a hash to [0, n) by its high bits, without a division.
func reduce(hash uint64, n int) int { return int((hash >> 32) * uint64(n) >> 32) }
