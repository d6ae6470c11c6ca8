package server

import (
	"encoding/binary"
	"net/netip"

	"github.com/miekg/dns"

	"atajo/geodns/internal/zone"
)

// plainQuery is nearly all that a responder is asked: one question for addresses,
// with at most a client subnet and a cookie. Unpacking and packing it with
// miekg/dns costs more than the rest of the answer, so it is read in place. A
// differential fuzz test holds the two ways equal.
type plainQuery struct {
	name     []byte // in lower case, with dots
	question []byte // the header and question as they were sent
	v6       bool
	opt      []byte     // the OPT record's fixed part, if there is one
	subnet   []byte     // the whole client subnet option, if there is one
	client   netip.Addr // its address
}

const (
	optSize    = 11 // of an OPT record with no options
	scopeIndex = 7  // in a client subnet option
)

// answerPlain returns the reply to a plain query for a steered name. For any other
// packet, valid or not, it returns nil.
func (x *exchange) answerPlain(w *World, packet, buffer []byte, resolver netip.Addr) []byte {
	q := plainQuery{name: x.name[:0], client: resolver.Unmap().WithZone("")}
	if w == nil || !q.parse(packet) || !w.Zones.Steered(q.name) {
		return nil
	}
	client := w.client(q.client, resolver)
	if x.addresses = w.Edges.Append(x.addresses[:0], client, q.v6); len(x.addresses) == 0 {
		return nil
	}
	const authoritativeReply, recursionDesired, checkingDisabled, dnssecOK = 0x84, 0x01, 0x10, 0x80
	b := append(buffer[:0], q.question...)
	b[2], b[3], b[7] = authoritativeReply|b[2]&recursionDesired, b[3]&checkingDisabled, byte(len(x.addresses))
	typeAndClass := q.question[len(q.question)-4:]
	for _, ip := range x.addresses {
		b = append(append(b, 0xc0, headerSize), typeAndClass...) // its name points to the question's
		b = append(binary.BigEndian.AppendUint32(b, zone.ShortTTL), 0, byte(ip.BitLen()/8))
		bytes := ip.As16()
		b = append(b, bytes[16-ip.BitLen()/8:]...)
	}
	if q.opt != nil {
		b = append(b, 0, 0, byte(dns.TypeOPT), maxUDP>>8, maxUDP&0xff, 0, 0, q.opt[7]&dnssecOK, 0, 0, byte(len(q.subnet)))
	}
	if b = append(b, q.subnet...); q.subnet != nil {
		b[len(b)-len(q.subnet)+scopeIndex] = byte(client.Scope)
	}
	if len(b) > dns.MinMsgSize {
		return nil
	}
	return b
}

func (q *plainQuery) parse(packet []byte) bool {
	const replyAndOpcode = 0xf8
	if packet[2]&replyAndOpcode != 0 || string(packet[4:11]) != "\x00\x01\x00\x00\x00\x00\x00" || packet[11] > 1 {
		return false
	}
	rest, ok := q.parseName(packet[headerSize:])
	if !ok || len(rest) < 4 || binary.BigEndian.Uint16(rest[2:]) != dns.ClassINET {
		return false
	}
	qtype := binary.BigEndian.Uint16(rest)
	q.v6, rest = qtype == dns.TypeAAAA, rest[4:]
	q.question = packet[:len(packet)-len(rest)]
	if qtype != dns.TypeA && !q.v6 {
		return false
	}
	if packet[11] == 0 {
		return len(rest) == 0
	}
	return q.parseOPT(rest)
}

func (q *plainQuery) parseName(in []byte) (rest []byte, ok bool) {
	const longestLabel, longestName = 63, 254
	for len(in) > 0 && in[0] > 0 {
		size := int(in[0])
		if size > longestLabel || size >= len(in) || len(q.name)+size >= longestName {
			return nil, false
		}
		for _, c := range in[1 : 1+size] {
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' {
				return nil, false
			}
			q.name = append(q.name, c)
		}
		q.name, in = append(q.name, '.'), in[1+size:]
	}
	return in[min(1, len(in)):], len(in) > 0
}

func (q *plainQuery) parseOPT(in []byte) bool {
	if len(in) < optSize || string(in[:3]) != "\x00\x00\x29" || in[6] != 0 || int(binary.BigEndian.Uint16(in[9:])) != len(in)-optSize {
		return false
	}
	for q.opt, in = in[:optSize], in[optSize:]; len(in) >= 4; {
		code, size := binary.BigEndian.Uint16(in), 4+int(binary.BigEndian.Uint16(in[2:]))
		if size > len(in) || code != dns.EDNS0COOKIE && (code != dns.EDNS0SUBNET || q.subnet != nil || !q.parseSubnet(in[:size])) {
			return false
		}
		in = in[size:]
	}
	return len(in) == 0
}

func (q *plainQuery) parseSubnet(option []byte) bool {
	if len(option) <= scopeIndex+1 || option[4] != 0 || option[scopeIndex] != 0 {
		return false
	}
	family, bits, prefix := option[5], int(option[6]), option[scopeIndex+1:]
	var bytes [16]byte
	copy(bytes[:], prefix)
	address := netip.AddrFrom16(bytes)
	if family != familyIPv6 {
		address = netip.AddrFrom4([4]byte(bytes[:]))
	}
	q.subnet, q.client = option, address
	return (family == 1 || family == familyIPv6) && len(prefix) == (bits+7)/8 && !address.Is4In6() &&
		netip.PrefixFrom(address, bits).Masked().Addr() == address
}
