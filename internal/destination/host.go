package destination

import (
	"strings"
	"unicode/utf8"

	"atajo/internal/unicode15"
)

// maxHost bounds the work of punycode, which is quadratic. It leaves room for
// the longest name in DNS, 253 characters, at four bytes each.
const maxHost = 1024

// canonicalHost returns the host as the URL Standard serializes it. The given
// host must be free of the delimiters that surround a host in a URL.
func canonicalHost(given string) (string, bool) {
	if len(given) > maxHost {
		return "", false
	}
	if host, ok := plainHost(given); ok {
		return host, true
	}
	host, ok := standardHost(given)
	if !ok || isASCII(given) {
		return host, ok
	}
	// This host is stored in place of the given one, so it has to pass the same
	// checks and lead to the same place.
	again, ok := canonicalHost(host)
	return host, ok && again == host
}

// plainHost is a shortcut around standardHost, which would dominate the cost of
// a batch. It takes only names that the standard does nothing to but put in
// lower case: they have no escapes, no punycode to verify, and a last label
// that starts with a letter and so is no part of an IPv4 address.
func plainHost(given string) (string, bool) {
	last := given[strings.LastIndexByte(given, '.')+1:]
	if last == "" || !isLetter(last[0]) || !all(given, isNameByte) {
		return "", false
	}
	host := lower(given)
	return host, !strings.Contains(host, unicode15.PunycodePrefix)
}

// standardHost is the URL Standard's host parser, with Unicode 15.0 for good: the
// state machine reads stored destinations with it. It refuses the hosts that
// browsers could read otherwise, since a wrong host would slip past every host check.
func standardHost(given string) (string, bool) {
	if strings.HasPrefix(given, "[") {
		return ipv6Host(given)
	}
	// A browser does not join a raw byte and an escaped one into a character.
	if !utf8.ValidString(given) {
		return "", false
	}
	name := unescape(given)
	host, ok := unicode15.ToASCII(name)
	// Unicode 15.0 makes "ss" of the capital sharp s, and later versions "ß".
	if !ok || !all(host, isVisible) || strings.ContainsAny(host, `#%/:<>?@[\]^|`) || strings.ContainsRune(name, 'ẞ') {
		return "", false
	}
	labels := strings.Split(strings.TrimSuffix(host, "."), ".")
	switch {
	case !endsInNumber(labels):
		return host, true
	case strings.ContainsAny(unicode15.NFKC(name), "+-"):
		return "", false
	}
	return ipv4Host(labels)
}
