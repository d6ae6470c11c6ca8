package snapshot

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"runtime/debug"

	"github.com/cespare/xxhash/v2"

	"atajo/internal/link"
)

const (
	// nameHash names the function of NameHash in manifests.
	nameHash  = "xxh64-top40"
	hashBytes = 5
	hashBits  = 8 * hashBytes
)

// NameHash returns the key under which name segments file an alias. Spellings
// that differ only in letter case share it. The cluster's ID is mixed in so that
// outsiders cannot choose aliases that collide. It does not allocate for a slug
// of a legal length.
func NameHash(cluster Cluster, domain uint32, slug []byte) uint64 {
	b := make([]byte, 0, len(cluster)+4+2*link.MaxAlias)
	b = binary.LittleEndian.AppendUint32(append(b, cluster[:]...), domain)
	return xxhash.Sum64(link.AppendFolded(b, slug)) >> (64 - hashBits)
}

// Name says that the link with an ID had an alias with a hash. It is only a
// hint: hashes collide and aliases are released, so the record must confirm it.
type Name struct {
	Hash uint64
	ID   uint64
}

// Names is a mapped name segment. It is safe for concurrent lookups.
type Names struct {
	m          *mapping
	castagnoli *crc32.Table
}

// OpenNames maps and checks a name segment in dir.
func OpenNames(dir string, origin Origin, segment Segment) (*Names, error) {
	m, err := mapSegment(dir, origin, segment, kindNames)
	if err != nil {
		return nil, err
	}
	h := &m.header
	if h.Encoding < 1 || h.Encoding > 8 || h.IndexBase > hashBits || m.spans() != 1<<h.IndexBase {
		_ = m.close()
		return nil, fmt.Errorf("%s: %w", segment.Name, damaged("the index does not match the header"))
	}
	return &Names{m: m, castagnoli: castagnoli()}, nil
}

// Close unmaps the segment.
func (n *Names) Close() error { return n.m.close() }

// Append appends to ids every ID that is filed under a NameHash.
func (n *Names) Append(ids []uint64, hash uint64) (out []uint64, err error) {
	defer n.m.guard(debug.SetPanicOnFault(true), &err)
	bucket, err := n.bucket(bucketOf(hash, n.m.header.IndexBase))
	for size := n.entrySize(); len(bucket) >= size; bucket = bucket[size:] {
		if readUint(bucket[:hashBytes]) == hash {
			ids = append(ids, readUint(bucket[hashBytes:size]))
		}
	}
	return ids, err
}

// bucket returns the entries of the i-th bucket. A name that went missing unnoticed
// would not only hide its link: it could pass the visit to another letter case.
func (n *Names) bucket(i uint64) ([]byte, error) {
	span, err := n.m.span(i)
	if err != nil {
		return nil, err
	}
	if len(span) < crc32.Size || keyedSum(n.castagnoli, i, span[crc32.Size:]) != binary.LittleEndian.Uint32(span) {
		return nil, damaged("bucket %d does not match its checksum", i)
	}
	return span[crc32.Size:], nil
}

func (n *Names) entrySize() int { return hashBytes + int(n.m.header.Encoding) }

func bucketOf(hash uint64, bits uint32) uint64 {
	return hash % (1 << hashBits) >> (hashBits - bits)
}

func readUint(b []byte) (n uint64) {
	for i, c := range b {
		n |= uint64(c) << (8 * i)
	}
	return n
}
