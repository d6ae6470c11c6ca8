package destination

import (
	"bytes"
	"cmp"
	"slices"
)

// stackNames is how many winning parameters a merge handles without allocating.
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
	taken := sortedNames(make([][]byte, 0, stackNames), stored)
	dst = appendPairs(append(dst, head...), separatorAfter(stored, hasQuery), query, taken)
	return append(dst, destination[len(head):]...)
}

// AppendWithQueryFirst is like [AppendWithQuery], but where both have a parameter
// of one name it drops the stored pairs and keeps the visitor's.
func AppendWithQueryFirst(dst, destination, query []byte) []byte {
	if len(query) == 0 || !hasWebScheme(destination) {
		return append(dst, destination...)
	}
	head, _, _ := bytes.Cut(destination, []byte("#"))
	_, stored, hasQuery := bytes.Cut(head, []byte("?"))
	replaced := sortedNames(make([][]byte, 0, stackNames), query)

	dst = append(dst, head[:len(head)-len(stored)]...)
	start := len(dst)
	for pair := range bytes.SplitAfterSeq(stored, []byte("&")) {
		if !hasName(replaced, bytes.TrimSuffix(pair, []byte("&"))) {
			dst = append(dst, pair...)
		}
	}
	dst = appendPairs(dst, separatorAfter(dst[start:], hasQuery), query, nil)
	return append(dst, destination[len(head):]...)
}

// sortedNames appends the names of a query's parameters. The visitor chooses how
// many lookups there are. Sorted names keep each one logarithmic, and unlike a map
// they need no decoded copies.
func sortedNames(names [][]byte, query []byte) [][]byte {
	for pair := range bytes.SplitSeq(query, []byte("&")) {
		if len(pair) > 0 {
			names = append(names, nameOf(pair))
		}
	}
	slices.SortFunc(names, compareNames)
	return names
}

func hasName(sorted [][]byte, pair []byte) bool {
	_, found := slices.BinarySearchFunc(sorted, nameOf(pair), compareNames)
	return found && len(pair) > 0
}

func separatorAfter(stored []byte, hasQuery bool) string {
	switch {
	case !hasQuery:
		return "?"
	case len(stored) == 0 || stored[len(stored)-1] == '&':
		return ""
	}
	return "&"
}

// appendPairs appends the visitor's pairs whose names are not taken.
func appendPairs(dst []byte, separator string, query []byte, taken [][]byte) []byte {
	for pair := range bytes.SplitSeq(query, []byte("&")) {
		if len(pair) > 0 && !hasName(taken, pair) {
			dst, separator = appendPair(append(dst, separator...), pair), "&"
		}
	}
	return dst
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
