// Package server answers DNS queries over UDP and TCP.
package server

import (
	"net/netip"
	"strings"

	"github.com/miekg/dns"

	"atajo/geodns/internal/steer"
	"atajo/geodns/internal/zone"
)

// World is what answers are made from. It never changes.
type World struct {
	Zones  *zone.Table
	Edges  *steer.Map
	Locate func(netip.Addr) steer.Client
}

// client places the address that a resolver asks for. A private subnet that nothing
// places stands for the resolver itself (RFC 7871, section 11.3).
func (w *World) client(address, resolver netip.Addr) steer.Client {
	client := w.Locate(address)
	if client.Point == nil && client.Region == "" && (address.IsPrivate() || address.IsLoopback()) {
		own := w.Locate(resolver.Unmap().WithZone(""))
		client.Place, client.Region = own.Place, own.Region
	}
	return client
}

// exchange is one query and its reply. It is reused for the next.
type exchange struct {
	query, reply dns.Msg
	edns         edns
	name         [256]byte
	addresses    []netip.Addr
}

// answer fills in the reply to a well-formed query from a resolver.
func (x *exchange) answer(w *World, resolver netip.Addr) {
	q := x.query.Question[0]
	if w == nil {
		x.reply.Rcode = dns.RcodeServerFailure // unlike a refusal, this is not held against the server
		return
	}
	name, z := w.Zones.Find(strings.ToLower(q.Name))
	if z == nil || q.Qclass != dns.ClassINET && q.Qclass != dns.ClassANY || q.Qtype == dns.TypeAXFR || q.Qtype == dns.TypeIXFR {
		x.reply.Rcode = dns.RcodeRefused
		return
	}
	switch {
	case name == nil:
		x.reply.Rcode = dns.RcodeNameError
	case name.Steered && (q.Qtype == dns.TypeA || q.Qtype == dns.TypeAAAA):
		if w.Edges.Empty() {
			x.reply.Rcode = dns.RcodeServerFailure // resolvers would cache an empty answer
			return
		}
		x.steer(w, q, resolver)
	case name.HTTPS && q.Qtype == dns.TypeHTTPS && w.Edges.HTTP3():
		x.steer(w, q, resolver)
	default:
		x.copyRecords(name, q)
	}
	if x.reply.Authoritative = true; len(x.reply.Answer) == 0 {
		x.reply.Ns = append(x.reply.Ns, z.SOA)
	}
}

func (x *exchange) steer(w *World, q dns.Question, resolver netip.Addr) {
	address, fromSubnet := x.edns.client(resolver)
	client := w.client(address, resolver)
	x.addresses = w.Edges.Append(x.addresses[:0], client, q.Qtype == dns.TypeAAAA)
	if q.Qtype == dns.TypeHTTPS {
		x.addresses = w.Edges.Append(x.addresses, client, true)
		x.reply.Answer = append(x.reply.Answer, zone.HTTPSRecord(q.Name, x.addresses))
	} else {
		for _, ip := range x.addresses {
			x.reply.Answer = append(x.reply.Answer, zone.AddressRecord(q.Name, ip, zone.ShortTTL))
		}
	}
	if fromSubnet && len(x.addresses) > 0 {
		x.edns.setScope(client.Scope)
	}
}

func (x *exchange) copyRecords(name *zone.Name, q dns.Question) {
	for _, rr := range name.Records {
		if rrtype := rr.Header().Rrtype; rrtype == q.Qtype || rrtype == dns.TypeCNAME {
			rr = dns.Copy(rr)
			rr.Header().Name = q.Name // in the resolver's letter case
			x.reply.Answer = append(x.reply.Answer, rr)
		}
	}
	switch {
	case q.Qtype == dns.TypeNS && len(x.reply.Answer) > 0:
		x.reply.Extra = append(x.reply.Extra, name.Zone.Glue...)
	case q.Qtype == dns.TypeANY && len(x.reply.Answer) == 0 && (name.Steered || len(name.Records) > 0):
		// RFC 8482: a small answer that is no use for amplification.
		header := dns.RR_Header{Name: q.Name, Rrtype: dns.TypeHINFO, Class: dns.ClassINET, Ttl: 3600}
		x.reply.Answer = append(x.reply.Answer, &dns.HINFO{Hdr: header, Cpu: "RFC8482"})
	}
}
