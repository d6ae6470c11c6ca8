package destination

import (
	"bytes"
	"cmp"
	"slices"
)

// stackNames is how many stored parameters AppendWithQuery handles without
// allocating.
const stackNames = 32

// AppendWithQuery appends a cleaned destination to dst, with the pairs of the
// visitor's raw query (without its "?") after the stored ones and before the
// fragment. A destination that is not http or https is appended as it is.
//
// The stored bytes are never altered. A visitor's pair is dropped if it is empty
// or if the destination has a parameter of that name, however either spells it.
// In the others, "#", spaces and bytes outside printable ASCII are
// percent-encoded, so that a visitor can end neither the query nor the header.
func AppendWithQuery(dst, destination, query []byte) []byte {
	if len(query) == 0 || !hasWebScheme(destination) {
		return append(dst, destination...)
	}
	head, _, _ := bytes.Cut(destination, []byte("#"))
	_, stored, hasQuery := bytes.Cut(head, []byte("?"))

	// The visitor chooses how many lookups there are. Sorted names keep each one
	// logarithmic, and unlike a map they need no decoded copies.
	names := make([][]byte, 0, stackNames)
	for pair := range bytes.SplitSeq(stored, []byte("&")) {
		if len(pair) > 0 {
			names = append(names, nameOf(pair))
		}
	}
	slices.SortFunc(names, compareNames)

	separator := "&"
	if !hasQuery {
		separator = "?"
	} else if len(stored) == 0 || stored[len(stored)-1] == '&' {
		separator = ""
	}

	dst = append(dst, head...)
	for pair := range bytes.SplitSeq(query, []byte("&")) {
		if len(pair) == 0 {
			continue
		}
		if _, taken := slices.BinarySearchFunc(names, nameOf(pair), compareNames); taken {
			continue
		}
		dst = appendPair(append(dst, separator...), pair)
		separator = "&"
	}
	return append(dst, destination[len(head):]...)
}

func hasWebScheme(destination []byte) bool {
	scheme, _, _ := bytes.Cut(destination, []byte(":"))
	return bytes.EqualFold(scheme, []byte("https")) || bytes.EqualFold(scheme, []byte("http"))
}

func appendPair(dst, pair []byte) []byte {
	for _, c := range pair {
		if isVisible(c) && c != '#' {
			dst = append(dst, c)
		} else {
			dst = appendPercent(dst, c)
		}
	}
	return dst
}

func nameOf(pair []byte) []byte {
	name, _, _ := bytes.Cut(pair, []byte("="))
	return name
}

// compareNames orders parameter names by what a server decodes them to, so that
// "%72ef" cannot be used to get a second "ref" past the stored one.
func compareNames(a, b []byte) int {
	for len(a) > 0 && len(b) > 0 {
		ca, sizeA := decodeFormByte(a)
		cb, sizeB := decodeFormByte(b)
		if ca != cb {
			return cmp.Compare(ca, cb)
		}
		a, b = a[sizeA:], b[sizeB:]
	}
	return cmp.Compare(len(a), len(b))
}

func decodeFormByte(b []byte) (c byte, size int) {
	if b[0] == '+' {
		return ' ', 1
	}
	return decodeByte(b)
}
