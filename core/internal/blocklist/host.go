// Package blocklist names the hosts that links may not point to.
//
// An entry stands for a host and everything under it. Entries and destinations
// are both reduced to the host that a browser would reach, so no spelling of a
// blocked host gets past a comparison of strings.
package blocklist

import (
	"errors"
	"iter"
	"net/netip"
	"strings"

	"atajo/internal/destination"
)

// maxName is the length of the longest name in DNS.
const maxName = 253

// Reasons to refuse an entry. Users read them after the name of the field.
var (
	errNotHost  = errors.New("is not a host; give a name such as example.com, or an IP address")
	errTooLong  = errors.New("is longer than the 253 characters that a host name can have")
	errWildcard = errors.New(`may hold "*" only at the start, as in *.example.com`)
	errRange    = errors.New("is a range of addresses; give one address, or a name")
)

// CleanHost returns the canonical host for an entry that a person wrote: a host,
// with or without "*." in front, or a URL, of which only the host counts.
func CleanHost(entry string) (string, error) {
	entry = strings.TrimSpace(entry)
	if entry == "" {
		return "", destination.ErrEmpty
	}
	authority, err := authorityOf(entry)
	if err != nil {
		return "", err
	}
	name, wildcard := strings.CutPrefix(strings.TrimPrefix(authority, "*"), ".")
	if !wildcard {
		name = authority
	}
	if strings.Contains(name, "*") {
		return "", errWildcard
	}

	cleaned, err := destination.Rules{}.Clean("http://" + name)
	if errors.Is(err, destination.ErrUserInfo) {
		return "", err
	}
	host := Host(cleaned)
	switch {
	case err != nil || !isAddress(host) && !isName(host):
		return "", errNotHost
	case len(host) > maxName:
		return "", errTooLong
	}
	return host, nil
}

// authorityOf returns an entry's host and port, as they would stand in a URL.
func authorityOf(entry string) (string, error) {
	rest, isURL := cutScheme(entry)
	end := strings.IndexAny(rest, `/\?#`)
	switch {
	case end < 0 && isIPv6(rest):
		return "[" + rest + "]", nil
	case end < 0:
		return rest, nil
	case isURL:
		return rest[:end], nil
	case rest[end] != '/':
		// An ad blocker's "example.com##.banner" does not mean the whole site.
		return "", errNotHost
	}
	if _, err := netip.ParsePrefix(entry); err == nil {
		return "", errRange
	}
	return rest[:end], nil
}

// Host returns the canonical host of a destination that destination.Rules has
// cleaned, or "" if it has none. A name is in lower case and punycode, without a
// trailing dot. An IPv6 address has no brackets, and one that maps an IPv4
// address is that address. The result depends on nothing but the argument.
func Host(cleanedURL string) string {
	host, ok := destination.Host(cleanedURL)
	if !ok {
		// A scheme that the operator allows, such as ftp, leads to a host too.
		rest, found := cutScheme(cleanedURL)
		if !found {
			return ""
		}
		host, _ = destination.Host("http://" + rest)
	}
	if strings.HasPrefix(host, "[") {
		if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
			return addr.Unmap().String()
		}
	}
	if strings.HasSuffix(host, "..") {
		// Without its dots the name may read as an IPv4 address.
		return Host("http://" + strings.TrimRight(host, "."))
	}
	return strings.TrimSuffix(host, ".")
}

// Parents yields a canonical host and then each domain above it, nearest first.
// An IP address has no domain above it.
func Parents(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if isAddress(host) {
			yield(host)
			return
		}
		for name := host; name != "" && yield(name); {
			_, name, _ = strings.Cut(name, ".")
		}
	}
}

// cutScheme returns what follows a leading "scheme://", or else all of text.
func cutScheme(text string) (rest string, found bool) {
	end := strings.IndexAny(text, `:/\?#`)
	if end > 0 && strings.HasPrefix(text[end:], "://") {
		return text[end+len("://"):], true
	}
	return text, false
}

// isAddress reports whether a canonical host is an IP address. To a browser, a
// host whose last label is a number is never a name.
func isAddress(host string) bool {
	last := host[strings.LastIndexByte(host, '.')+1:]
	return last != "" && strings.TrimLeft(last, "0123456789") == "" || strings.Contains(host, ":")
}

func isIPv6(text string) bool {
	if !strings.Contains(text, ":") {
		return false
	}
	addr, err := netip.ParseAddr(text)
	return err == nil && addr.Is6()
}

// isName is stricter than a browser, to which "a.example,b.example" is one host.
// Such an entry is a mistake, and would block nothing.
func isName(host string) bool {
	for label := range strings.SplitSeq(host, ".") {
		if label == "" || strings.ContainsFunc(label, isForeign) {
			return false
		}
	}
	return true
}

func isForeign(c rune) bool {
	return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_'
}
