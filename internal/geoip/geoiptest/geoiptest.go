// Package geoiptest makes the smallest of .mmdb databases, for tests.
package geoiptest

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// Map is a record or a part of one. Its values are Map, float64, uint16 and
// strings of at most 28 bytes.
type Map = map[string]any

// Database returns a database of IPv4 alone, in which 128.0.0.0/1 has the record
// and 0.0.0.0/1 has none.
func Database(record Map) []byte {
	const nodes, gap = 1, 16
	tree := []byte{0, 0, nodes, 0, 0, nodes + gap}
	metadata := Map{"node_count": uint16(nodes), "record_size": uint16(24), "ip_version": uint16(4), "binary_format_major_version": uint16(2)}
	return slices.Concat(tree, make([]byte, gap), encode(record), []byte("\xab\xcd\xefMaxMind.com"), encode(metadata))
}

// encode writes a value after a byte that holds its type and size.
func encode(value any) []byte {
	switch value := value.(type) {
	case string:
		return append([]byte{2<<5 | byte(len(value))}, value...)
	case float64:
		return binary.BigEndian.AppendUint64([]byte{3<<5 | 8}, math.Float64bits(value))
	case uint16:
		return binary.BigEndian.AppendUint16([]byte{5<<5 | 2}, value)
	case Map:
		b := []byte{7<<5 | byte(len(value))}
		for key, item := range value {
			b = slices.Concat(b, encode(key), encode(item))
		}
		return b
	}
	panic(fmt.Sprintf("cannot encode a %T", value))
}
