// Package proxy tells a client's address from that of the proxies before it.
package proxy

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unsafe"

	"atajo/internal/sys/listen"
)

// Trusted is the proxies whose word on a client's address counts. Its zero value
// trusts none.
type Trusted struct {
	networks []netip.Prefix
}

// Parse reads networks in CIDR notation, and single addresses.
func Parse(proxies []string) (Trusted, error) {
	var t Trusted
	for _, text := range proxies {
		text = strings.TrimSpace(text)
		network, err := netip.ParsePrefix(text)
		if address, addressErr := netip.ParseAddr(text); addressErr == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return Trusted{}, fmt.Errorf("the trusted proxy %q is neither an IP address nor a network such as 10.0.0.0/8", text)
		}
		if network = network.Masked(); network.Addr().Is4In6() {
			network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
		}
		t.networks = append(t.networks, network)
	}
	return t, nil
}

// Has reports whether an address, as [Peer] gives it, is a proxy's.
func (t Trusted) Has(address netip.Addr) bool {
	return slices.ContainsFunc(t.networks, func(network netip.Prefix) bool { return network.Contains(address) })
}

// IdleTimeout outlasts the ten minutes for which Google's load balancers keep an idle
// connection. If the server closes first, a request that is on its way gets a 502.
const IdleTimeout = 620 * time.Second

// Idle returns how long a peer's connection may be idle.
func (t Trusted) Idle(peer netip.Addr) time.Duration {
	if t.Has(plain(peer)) {
		return IdleTimeout
	}
	return listen.IdleTimeout
}

// NewServer returns a server whose idle connections outlast those of the proxies.
// net/http has one limit for all peers.
func (t Trusted) NewServer(handler http.Handler, log *slog.Logger) *http.Server {
	server := listen.NewServer(handler, log)
	if len(t.networks) > 0 {
		server.IdleTimeout = IdleTimeout
	}
	return server
}

// Client returns who is behind a request that came from peer with these values of
// X-Forwarded-For. Each proxy adds its own peer on the right, so the first hop from
// the right that is not trusted is the client, and all before it is hearsay. A hop
// that is no address leaves the proxy that wrote it as the client. Client does not
// allocate for a list of addresses.
func (t Trusted) Client(peer netip.Addr, forwardedFor ...[]byte) netip.Addr {
	client := plain(peer)
	for _, hops := range slices.Backward(forwardedFor) {
		for len(hops) > 0 && t.Has(client) {
			comma := bytes.LastIndexByte(hops, ',')
			hop := bytes.Trim(hops[comma+1:], " \t")
			if hops = hops[:max(comma, 0)]; len(hop) == 0 {
				continue
			}
			address, ok := parseHop(hop)
			if !ok {
				return client
			}
			client = address
		}
	}
	return client
}

// parseHop reads an address, which some proxies give with a port or in brackets.
func parseHop(hop []byte) (netip.Addr, bool) {
	if inner, bracketed := bytes.CutPrefix(hop, []byte("[")); bracketed {
		hop, _, _ = bytes.Cut(inner, []byte("]"))
	} else if bytes.Count(hop, []byte(":")) == 1 {
		hop, _, _ = bytes.Cut(hop, []byte(":"))
	}
	// A copy would be allocated. The string lives on only in the zone and the error,
	// and both are dropped here.
	address, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(hop), len(hop)))
	return plain(address), err == nil
}

// Of returns the client of a request. It is the zero Addr if the request did not
// come over IP.
func (t Trusted) Of(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	var forwardedFor [][]byte
	for _, hops := range r.Header.Values("X-Forwarded-For") {
		forwardedFor = append(forwardedFor, []byte(hops))
	}
	return t.Client(peer.Addr(), forwardedFor...)
}

// Peer returns the address at the other end of a TCP connection, and the zero Addr
// for any other. On a connection from [Trusted.Listen] it waits for the first bytes.
func Peer(conn net.Conn) netip.Addr {
	tcp, _ := conn.RemoteAddr().(*net.TCPAddr)
	return plain(tcp.AddrPort().Addr())
}

// Network returns what limits count as one client: an IPv4 address, or the /64 of
// an IPv6 address, since one subscriber has all of that.
func Network(address netip.Addr) netip.Prefix {
	address = plain(address)
	network, _ := address.Prefix(min(address.BitLen(), 64)) // only a length out of range fails
	return network
}

// plain gives an address the one form in which it is compared.
func plain(address netip.Addr) netip.Addr { return address.Unmap().WithZone("") }
