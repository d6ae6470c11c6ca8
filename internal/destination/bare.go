package destination

import (
	"errors"
	"net/netip"
	"strings"
)

// cleanBare cleans text that has no scheme. Nearly any word is a valid host to
// a browser, so the text must also look as if it was meant to be one: otherwise
// a title in the wrong column of an import would become a link.
func cleanBare(text string) (string, error) {
	a, err := parseAddress("https://" + text)
	if errors.Is(err, ErrPort) && strings.Contains(before(text, ":"), ".") {
		return "", err
	}
	if err != nil || !a.hostIsEvident() {
		return "", ErrNotURL
	}
	return a.cleaned(), nil
}

// hostIsEvident reports whether the host is localhost, an IP address written
// the usual way, or a name of two labels or more.
func (a address) hostIsEvident() bool {
	if a.host == "localhost" || strings.HasPrefix(a.host, "[") {
		return true
	}
	if _, err := netip.ParseAddr(a.host); err == nil {
		// A browser also reads "42" and "3.14" as IPv4 addresses.
		return a.givenHost == a.host
	}
	name := strings.TrimSuffix(a.host, ".")
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || !all(label, isNameByte) {
			return false
		}
	}
	return strings.Contains(name, ".")
}

// isHostAndPort reports whether what cutScheme found is better read as a host
// and a port.
func isHostAndPort(scheme, rest string) bool {
	port := before(rest, authorityEnd)
	return port != "" && all(port, isDigit) && (scheme == "localhost" || strings.Contains(scheme, "."))
}
