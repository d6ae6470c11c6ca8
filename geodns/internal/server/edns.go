package server

import (
	"bytes"
	"net/netip"

	"github.com/miekg/dns"
)

// maxUDP is the largest reply that is not fragmented on any ordinary path.
const maxUDP = 1232

const familyIPv6 = 2

// edns is a query's OPT record (RFC 6891) and client subnet (RFC 7871).
type edns struct {
	asked   *dns.OPT
	subnet  *dns.EDNS0_SUBNET
	address netip.Addr // of the subnet

	reply   dns.OPT
	options [1]dns.EDNS0
}

// read returns the error code for a query that breaks the rules, or 0.
func (e *edns) read(query *dns.Msg, packet []byte) (rcode int) {
	*e = edns{}
	for _, rr := range query.Extra {
		if opt, ok := rr.(*dns.OPT); ok {
			if e.asked != nil || opt.Hdr.Name != "." {
				rcode = dns.RcodeFormatError
			}
			e.asked = opt
		}
	}
	switch {
	case e.asked == nil || rcode != 0:
		return rcode
	case e.asked.Version() != 0:
		return dns.RcodeBadVers
	}
	for _, option := range e.asked.Option {
		if subnet, ok := option.(*dns.EDNS0_SUBNET); ok && (e.subnet != nil || !e.readSubnet(subnet, packet)) {
			e.subnet = nil
			return dns.RcodeFormatError
		}
	}
	return 0
}

func (e *edns) readSubnet(subnet *dns.EDNS0_SUBNET, packet []byte) bool {
	// The address must have just the bytes of its prefix. The parser pads or cuts it
	// without a word, so the option's length is looked for in the packet.
	start := [...]byte{0, dns.EDNS0SUBNET, 0, 4 + (subnet.SourceNetmask+7)/8, 0, byte(subnet.Family), subnet.SourceNetmask}
	if !bytes.Contains(packet[headerSize:], start[:]) {
		return false
	}
	address, _ := netip.AddrFromSlice(subnet.Address)
	if subnet.Family != familyIPv6 {
		address = address.Unmap()
	}
	// Bits beyond the prefix must be zero.
	if netip.PrefixFrom(address, int(subnet.SourceNetmask)).Masked().Addr() != address {
		return false
	}
	subnet.SourceScope = 0
	e.subnet, e.address = subnet, address
	return true
}

// client returns the address to steer by, and whether it is the subnet's. An
// empty subnet is a resolver's way of saying that it will not tell.
func (e *edns) client(resolver netip.Addr) (netip.Addr, bool) {
	if e.subnet == nil || e.subnet.SourceNetmask == 0 {
		return resolver.Unmap().WithZone(""), false
	}
	return e.address.Unmap(), true
}

func (e *edns) setScope(bits int) {
	if e.address.Is4In6() {
		bits += 96
	}
	e.subnet.SourceScope = uint8(bits)
}

// limit returns the most bytes that the resolver takes over UDP.
func (e *edns) limit() int {
	if e.asked == nil {
		return dns.MinMsgSize
	}
	return min(max(int(e.asked.UDPSize()), dns.MinMsgSize), maxUDP)
}

// attach adds an OPT record if the query had one. Of its options and flags, only
// the subnet and DO come back.
func (e *edns) attach(reply *dns.Msg) {
	if e.asked == nil {
		return
	}
	e.reply = dns.OPT{Hdr: dns.RR_Header{Name: ".", Rrtype: dns.TypeOPT}}
	e.reply.SetUDPSize(maxUDP)
	e.reply.SetDo(e.asked.Do())
	if e.subnet != nil {
		e.options[0] = e.subnet
		e.reply.Option = e.options[:]
	}
	reply.Extra = append(reply.Extra, &e.reply)
}
