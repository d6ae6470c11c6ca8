package state

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"net/netip"
	"slices"
	"strings"

	"atajo/core/internal/database"
	"atajo/internal/destination"
	"atajo/internal/link"
)

const (
	// maxChain is the most of our own links in a row that a destination may lead
	// through. Browsers give up after twenty redirects.
	maxChain = 16
	// Rules make chains branch, and a check holds up every other command. A step is a
	// lookup, or the reading of stepBytes of a URL.
	linkSteps    = 2 << 10
	commandSteps = 16 << 10
	stepBytes    = 128
)

// chain follows destinations through our own links and domains, as visits would
// once a change is saved. A loop is a chain that does not end.
type chain struct {
	rows
	head    Head
	pending *Link // the link as it is about to be saved, or nil
	// released is aliases that are about to be freed.
	released []Address
	deleted  *Link // a link that is about to be deleted, or nil
	steps    int
}

func (t *txn) checkChains(pending *Link) error {
	var steps int
	defer func() { t.steps += steps }()
	for field, url := range pending.Destinations() {
		if _, ours := t.head.ownHost(url); !ours {
			continue
		}
		if pending.forwardsTo(field) && t.head.Answers(url) {
			return ErrForwardsHere.of("forwardPath", "")
		}
		if t.steps > commandSteps {
			return ErrManyChains.of(field, "")
		}
		c := chain{rows: t.rows, head: t.head, pending: pending, steps: steps}
		err := c.check(field, url)
		if steps = c.steps; err != nil {
			return err
		}
	}
	return nil
}

// checkRelease refuses to free aliases, with the delete of their link unless that is nil, if
// what visitors would meet there instead leads back.
func (t *txn) checkRelease(deleted *Link, aliases []Address) error {
	if t.head.Level() < 2 {
		return nil
	}
	for _, at := range aliases {
		c := chain{rows: t.rows, head: t.head, released: aliases, deleted: deleted}
		// Any other spelling may now catch the visits in a third one.
		starts, prefix := []Address{at}, foldedKey(at.Domain, []byte(at.Slug))
		err := t.scan(database.Prefixed(prefix), func(key, _ []byte) error {
			if starts = append(starts, Address{at.Domain, string(key[len(prefix):])}); len(starts) > 3 {
				return database.ErrStop // with several left, none does
			}
			return nil
		})
		for i := 0; i < len(starts) && err == nil; i++ {
			if err = c.from(starts[i], 0); errors.Is(err, ErrLoop) {
				err = ErrClosesLoop.of("release", starts[i].Slug)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *chain) check(field, url string) error {
	err := c.follow(url, 0)
	if errors.Is(err, ErrLoop) {
		return ErrLoop.of(field, "")
	}
	return err
}

func (c *chain) follow(url string, depth int) error {
	domain, ours := c.head.ownHost(url)
	if ours || depth > 0 {
		if c.steps += 1 + len(url)/stepBytes; c.steps > linkSteps {
			return ErrLoop
		}
	}
	if !ours {
		return nil
	}
	address, ours := c.head.addressIn(domain, url)
	if !ours {
		return nil
	}
	return c.from(address, depth)
}

func (c *chain) from(address Address, depth int) error {
	next, err := c.destinations(address)
	if err != nil || len(next) == 0 {
		return err
	}
	if depth == maxChain {
		return ErrLoop
	}
	for _, url := range next {
		if err := c.follow(url, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// destinations returns where visitors to an address may be sent, now or later.
func (c *chain) destinations(address Address) (urls []string, err error) {
	domain := c.head.Domains[address.Domain]
	if address.Slug == "" {
		urls = append(urls, cmp.Or(domain.RootURL, domain.FallThrough("")))
	} else if l, preview, err := c.visit(address); err != nil || preview {
		return nil, err
	} else if l == nil || l.Deleted {
		urls = append(urls, domain.FallThrough(address.Slug))
	} else {
		for _, url := range l.Destinations() {
			urls = append(urls, url)
		}
		if c.head.Level() >= 2 { // any link may be deleted, disabled or past its time one day
			urls = append(urls, domain.Fallback())
		}
	}
	slices.Sort(urls)
	return slices.DeleteFunc(slices.Compact(urls), func(url string) bool { return url == "" }), nil
}

// missesLoop reports whether a domain hands its misses on, from domain to domain,
// without end. Whether a link stands in the way today does not count.
func (c *chain) missesLoop(domain link.Domain) bool {
	for range maxChain {
		address, ours := c.head.ownAddress(domain.FallThrough("x"))
		if !ours {
			return false
		}
		domain = c.head.Domains[address.Domain]
	}
	return true
}

// Meant returns the link that a visitor to an address would meet, or nil.
func (r *Reader) Meant(address Address) (*Link, error) {
	l, _, err := (&chain{rows: r.rows, head: Head{meta: r.meta}}).visit(address)
	if !l.counted() {
		return nil, err
	}
	return l, err
}

// visit returns the link or tombstone that a visitor to an address would meet, or nil.
func (c *chain) visit(address Address) (l *Link, preview bool, err error) {
	domains := c.head.Domains[address.Domain].Searched(address.Domain, c.head.Hosts.Resolve)
	for _, domain := range domains {
		if l, err := c.exact(Address{domain, address.Slug}); l != nil || err != nil {
			return l, false, err
		}
	}
	if l, preview, err = c.guess(domains, link.Guesses([]byte(address.Slug))); l != nil || err != nil || c.head.Level() < 2 {
		return l, preview, err
	}
	if l, err = c.forwarder(domains, address.Slug); l != nil || err != nil {
		return l, false, err
	}
	return c.guess(domains, link.LooseGuesses([]byte(address.Slug)))
}

// forwarder returns the link that forwards the rest of a slug as a path, or nil.
func (c *chain) forwarder(domains []uint32, slug string) (*Link, error) {
	for end := len(slug) - 1; end > 0; end-- {
		for i := 0; i < len(domains) && slug[end] == '/' && end <= link.MaxAlias; i++ {
			l, err := c.exact(Address{domains[i], slug[:end]})
			if l == nil && err == nil {
				l, err = c.anyCase(Address{domains[i], slug[:end]})
			}
			if err != nil || l.counted() && l.ForwardPath {
				return l, err
			}
		}
	}
	return nil, nil
}

// checkUnder refuses an alias that would take a path from a link that the actor does not see.
func (t *txn) checkUnder(field string, at Address) error {
	c := chain{rows: t.rows, head: t.head}
	l, err := c.forwarder([]uint32{at.Domain}, at.Slug)
	if l != nil && err == nil && !t.rights.Sees(l) {
		err = ErrAliasTaken.of(field, at.Slug)
	}
	return err
}

func (c *chain) guess(domains []uint32, guesses iter.Seq[link.Guess]) (l *Link, preview bool, err error) {
	for _, domain := range domains {
		for guess := range guesses {
			find := c.exact
			if guess.AnyCase {
				find = c.anyCase
			}
			if l, err := find(Address{domain, string(guess.Slug)}); l != nil || err != nil {
				return l, guess.Preview, err
			}
		}
	}
	return nil, false, nil
}

func (c *chain) exact(address Address) (*Link, error) {
	c.steps++
	p := c.pending
	if slices.Contains(p.aliases(), address) || p != nil && address == (Address{p.Domain, p.Slug(c.head.CodeKey)}) {
		return p, nil
	}
	if slices.Contains(c.released, address) {
		return nil, nil
	}
	l, err := c.resolve(&c.head.meta, address)
	if l != nil && c.deleted != nil && l.ID == c.deleted.ID {
		return l.tombstone(), err
	}
	if l != nil && p != nil && l.ID == p.ID { // through an alias that it is losing
		return l.tombstone(), err
	}
	return l, err
}

// aliases returns the link's addresses other than its generated code.
func (l *Link) aliases() (addresses []Address) {
	if l == nil {
		return nil
	}
	if l.Alias != "" {
		addresses = append(addresses, Address{l.Domain, l.Alias})
	}
	for _, alias := range l.Aliases {
		addresses = append(addresses, alias.Address)
	}
	return addresses
}

// exactAt reports whether one of the link's aliases() answers in no other letter case.
func (l *Link) exactAt(i int) bool {
	if i == 0 && l.Alias != "" {
		return l.ExactCase
	}
	return l.ExactAliases
}

func (c *chain) anyCase(address Address) (*Link, error) {
	c.steps++
	prefix := foldedKey(address.Domain, []byte(address.Slug))
	var spellings []string
	for i, own := range c.pending.aliases() {
		if bytes.Equal(prefix, foldedKey(own.Domain, []byte(own.Slug))) && !c.pending.exactAt(i) {
			spellings = append(spellings, own.Slug)
		}
	}
	err := c.scan(database.Prefixed(prefix), func(key, _ []byte) error {
		alias := string(key[len(prefix):])
		if c.steps++; c.steps > linkSteps {
			return database.ErrStop
		}
		if holder, err := c.byAlias(Address{address.Domain, alias}); err != nil || holder != nil && holder.ExactCase {
			return err
		}
		if !slices.Contains(spellings, alias) && !slices.Contains(c.released, Address{address.Domain, alias}) {
			spellings = append(spellings, alias)
		}
		if len(spellings) > 1 {
			return database.ErrStop
		}
		return nil
	})
	if err != nil || len(spellings) != 1 {
		return nil, err
	}
	return c.exact(Address{address.Domain, spellings[0]})
}

func (h Head) ownHost(longURL string) (domain uint32, ours bool) {
	if host, ok := destination.Host(longURL); ok {
		return h.Hosts.Resolve([]byte(host))
	}
	return 0, false
}

// ownAddress returns the address that a destination names, if it is one of ours.
// The root of a domain has the empty slug.
func (h Head) ownAddress(longURL string) (Address, bool) {
	domain, ok := h.ownHost(longURL)
	if !ok {
		return Address{}, false
	}
	return h.addressIn(domain, longURL)
}

// addressIn is ownAddress for a destination whose host is known to be the domain's.
func (h Head) addressIn(domain uint32, longURL string) (Address, bool) {
	target, ok := destination.Reach(longURL)
	if !ok || !h.listensAt(target) {
		return Address{}, false
	}
	slug, ok := link.AppendSlug(nil, []byte(target.Path))
	glued := h.Level() >= 2 && len(slug) > 0 && slug[0] != '.' // what is not UTF-8 may be cut off
	return Address{domain, string(slug)}, ok || glued || target.Path == "/"
}

// forwardsTo reports whether the destinations in an option get the visitor's path.
func (l *Link) forwardsTo(option string) bool { return l.ForwardPath && option != "expiredUrl" }

// Answers reports whether our own edges answer at a destination, whatever its path. A link that
// forwards paths must not lead there, or its visitors could choose a loop.
func (h Head) Answers(longURL string) bool {
	_, ours := h.ownHost(longURL)
	target, ok := destination.Reach(longURL)
	return ours && ok && h.listensAt(target)
}

// listensAt tells our edges from other servers that resolve to a domain of ours:
// one on another port, or at some other IP address.
func (h Head) listensAt(target destination.Target) bool {
	home := h.Domains[link.DefaultDomain]
	if strings.Contains(home.Name, "%") { // an IPv6 address with a zone, which no destination can name
		return false
	}
	if link.Nameless([]byte(target.Host)) {
		return target.Port == home.Port() && (target.Host == home.Name || Loopback(target.Host) && Loopback(home.Name))
	}
	return target.Port == "" || target.Port == home.Port()
}

// Loopback reports whether a host name or address stands for the machine that uses it.
func Loopback(host string) bool {
	ip, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "localhost" || ip.IsLoopback()
}
