package screen

import (
	"net/netip"
	"net/url"
	"strings"

	"atajo/internal/destination"
)

// maxQuery bounds the encoded URLs in one request. Both services take them in the
// request line, which servers and proxies commonly limit to 8 KiB.
const maxQuery = 7 << 10

// nameOf returns the name that a browser would look up for a destination, or ""
// if it would look up none. The name ends in a dot, which keeps the system's search
// domains from being tried.
func nameOf(cleaned string) string {
	host, _ := destination.Host(cleaned)
	name := strings.TrimSuffix(host, ".")
	if _, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
		return ""
	}
	if host == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return ""
	}
	return name + "."
}

// pageOf returns the URL that a browser would request for a destination, or "" if
// that is not http or https. Sending the destination as written would let an odd
// spelling show the service one page and the visitor another.
func pageOf(cleaned string) string {
	target, ok := destination.Reach(cleaned)
	if !ok {
		return ""
	}
	scheme, _, _ := strings.Cut(cleaned, ":")
	origin := strings.ToLower(scheme) + "://" + target.Host
	if target.Port != "" {
		origin += ":" + target.Port
	}
	page := origin + target.Path
	request, _, _ := strings.Cut(cleaned, "#")
	if _, query, found := strings.Cut(request, "?"); found && fits(page+"?"+query) {
		return page + "?" + query
	}
	// Padding must not be a way to make the check fail. A listed host or folder
	// still matches a URL that has lost its query and its last segments.
	if fits(page) {
		return page
	}
	head := page[:maxQuery/len("%XX")] // longer than any origin
	return head[:strings.LastIndexByte(head, '/')+1]
}

func fits(page string) bool { return encodedSize(page) <= maxQuery }

func encodedSize(page string) int { return len(url.QueryEscape(page)) }
