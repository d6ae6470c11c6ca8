package destination

import whatwg "github.com/nlnwa/whatwg-url/url"

// Target is where a browser goes for an http or https destination.
type Target struct {
	// Host is in lower case and punycode, with any trailing dot. An IP address
	// is in its canonical form, and IPv6 is in brackets.
	Host string
	// Port is empty when it is the scheme's default.
	Port string
	// Path has its dot segments resolved and its backslashes turned into
	// slashes. It is still percent-encoded.
	Path string
}

// Reach returns where a browser goes for a destination that Clean returned. It
// reports false for schemes other than http and https.
func Reach(cleaned string) (Target, bool) {
	host, ok := Host(cleaned)
	if !ok {
		return Target{}, false
	}
	u, err := whatwg.Parse(cleaned)
	if err != nil {
		return Target{}, false
	}
	return Target{Host: host, Port: u.Port(), Path: u.Pathname()}, true
}

// Host returns the host that Reach would, at a small fraction of the cost.
func Host(cleaned string) (string, bool) {
	if scheme, _, _ := cutScheme(cleaned); !isWeb(scheme) {
		return "", false
	}
	a, err := parseAddress(cleaned)
	return a.host, err == nil
}
