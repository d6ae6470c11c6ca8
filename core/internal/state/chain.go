package state

import (
	"bytes"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"atajo/internal/destination"
	"atajo/internal/link"
)

// maxChain is the most of our own links that a destination may lead through.
// Browsers give up after twenty redirects.
const maxChain = 16

// checkChain follows a link's destination through our own links, as visits would
// once the link is saved. A loop is a chain that does not end.
func (t *txn) checkChain(pending *Link) error {
	l := pending
	for range maxChain + 1 {
		address, ours := t.head.ownAddress(l.URL)
		if !ours {
			return nil
		}
		var err error
		if l, err = t.visit(address, pending); err != nil || l == nil || l.Deleted {
			return err
		}
	}
	return ErrLoop
}

// visit returns the link that a visitor to an address would be redirected by.
func (t *txn) visit(address Address, pending *Link) (*Link, error) {
	if l, err := t.exact(address, pending); l != nil || err != nil {
		return l, err
	}
	for guess := range link.Guesses([]byte(address.Slug)) {
		find := t.exact
		if guess.AnyCase {
			find = t.anyCase
		}
		l, err := find(Address{address.Domain, string(guess.Slug)}, pending)
		if l != nil && guess.Preview {
			return nil, nil
		}
		if l != nil || err != nil {
			return l, err
		}
	}
	return nil, nil
}

func (t *txn) exact(address Address, pending *Link) (*Link, error) {
	if address.Domain == pending.Domain && (address.Slug == pending.Alias || address.Slug == pending.Slug(t.head.CodeKey)) {
		return pending, nil
	}
	return t.find(t.head.CodeKey, address)
}

func (t *txn) anyCase(address Address, pending *Link) (*Link, error) {
	prefix := foldedKey(address.Domain, []byte(address.Slug))
	var spellings []string
	if pending.Alias != "" && bytes.Equal(prefix, foldedKey(pending.Domain, []byte(pending.Alias))) {
		spellings = append(spellings, pending.Alias)
	}
	err := t.scan(between(prefix, after(prefix)), func(key, _ []byte) error {
		if alias := string(key[len(prefix):]); !slices.Contains(spellings, alias) {
			spellings = append(spellings, alias)
		}
		if len(spellings) > 1 {
			return errStop
		}
		return nil
	})
	if err != nil || len(spellings) != 1 {
		return nil, err
	}
	return t.exact(Address{address.Domain, spellings[0]}, pending)
}

// ownAddress returns the address that a destination names, if it is one of ours.
func (h Head) ownAddress(longURL string) (Address, bool) {
	host, ok := destination.Host(longURL)
	if !ok {
		return Address{}, false
	}
	domain, ok := h.Hosts.Resolve([]byte(host))
	if !ok {
		return Address{}, false
	}
	target, ok := destination.Reach(longURL)
	if !ok || !h.listensAt(target) {
		return Address{}, false
	}
	slug, ok := link.AppendSlug(nil, []byte(target.Path))
	return Address{domain, string(slug)}, ok
}

// listensAt tells our edges from other servers that resolve to a domain of ours:
// one on another port, or at some other IP address.
func (h Head) listensAt(target destination.Target) bool {
	home := h.Domains[link.DefaultDomain]
	base, err := url.Parse(home.BaseURL)
	if err != nil {
		return false
	}
	if link.Nameless([]byte(target.Host)) {
		return target.Port == base.Port() && (target.Host == home.Name || loopback(target.Host) && loopback(home.Name))
	}
	return target.Port == "" || target.Port == base.Port()
}

func loopback(host string) bool {
	ip, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "localhost" || ip.IsLoopback()
}
