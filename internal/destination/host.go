package destination

import (
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/unicode/norm"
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

// plainHost is a shortcut around the library, which would dominate the cost of
// a batch. It takes only names that the standard does nothing to but put in
// lower case: they have no escapes, no punycode to verify, and a last label
// that starts with a letter and so is no part of an IPv4 address.
func plainHost(given string) (string, bool) {
	last := given[strings.LastIndexByte(given, '.')+1:]
	if last == "" || !isLetter(last[0]) || !all(given, isNameByte) {
		return "", false
	}
	host := strings.ToLower(given)
	return host, !strings.Contains(host, "xn--")
}

// standardHost asks the library, and refuses the hosts that the library reads
// differently from a browser: a wrong host would slip past every host check.
func standardHost(given string) (string, bool) {
	u, err := whatwg.Parse("http://" + given + "/")
	switch {
	case given == "" || err != nil:
		return "", false
	case strings.ContainsRune(unescape(given), 'ẞ'):
		// The library's Unicode 15.0 tables make it "ss", and later ones "ß".
		return "", false
	case u.IsIPv6() && (strings.Count(given, "[") != 1 || strings.Count(given, "]") != 1):
		// The library strips any number of brackets.
		return "", false
	case u.IsIPv4() && strings.ContainsAny(norm.NFKC.String(unescape(given)), "+-"):
		// The library takes signed numbers: "-1" would be 255.255.255.255.
		return "", false
	}
	return u.Hostname(), true
}

func browserParses(text string) bool {
	_, err := whatwg.Parse(text)
	return err == nil
}
