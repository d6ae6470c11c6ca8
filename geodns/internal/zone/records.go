package zone

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"atajo/internal/link"
	"atajo/internal/sys/text"
)

const (
	defaultTTL = 3600
	maxRecords = 100_000
)

// Records is the operator's own records.
type Records []dns.RR

// ReadRecords reads a zone file. It may hold several zones, each after its $ORIGIN.
func ReadRecords(path string) (*Records, error) {
	contents, err := text.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var records Records
	parser := dns.NewZoneParser(strings.NewReader(contents+"\n"), "", path)
	parser.SetDefaultTTL(defaultTTL)
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		if rr, err = asSent(rr); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		h := rr.Header()
		h.Name = dns.CanonicalName(h.Name)
		switch {
		case h.Rrtype == dns.TypeSOA:
			continue // the responder makes its own
		case strings.HasPrefix(h.Name, "*."), h.Rrtype == dns.TypeDNAME, h.Class != dns.ClassINET:
			return nil, fmt.Errorf("%s: %s: wildcards, DNAME and classes other than IN are not supported", path, h.Name)
		case len(records) == maxRecords:
			return nil, fmt.Errorf("%s has more than the limit of %d records", path, maxRecords)
		}
		records = append(records, rr)
	}
	if err := parser.Err(); err != nil && strings.Contains(contents, "$ORIGIN") {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w (without an $ORIGIN line, a name must end with a dot)", err)
	}
	return &records, nil
}

// asSent returns a record as a resolver would read it. The parser lets through
// records that would spoil a reply, and spells names in ways that no query does.
func asSent(rr dns.RR) (dns.RR, error) {
	h := rr.Header()
	var m dns.Msg
	packet, err := (&dns.Msg{Answer: []dns.RR{rr}}).Pack()
	if err == nil {
		err = m.Unpack(packet)
	}
	if err == nil {
		_, err = m.Pack()
	}
	// Types from 128 to 255 are for questions and transactions (RFC 6895).
	meta := h.Rrtype == dns.TypeOPT || h.Rrtype >= 128 && h.Rrtype <= 255
	if err != nil || meta || isBlank(rr) || len(m.Answer) != 1 || m.Answer[0].Header().Rdlength == 0 {
		return nil, fmt.Errorf("%s %s is incomplete, or not a record that can be sent", h.Name, dns.Type(h.Rrtype))
	}
	return m.Answer[0], nil
}

// isBlank reports whether a record's line ended at its type.
func isBlank(rr dns.RR) bool {
	newRecord, known := dns.TypeToRR[rr.Header().Rrtype]
	if !known {
		return false
	}
	blank := newRecord()
	*blank.Header() = *rr.Header()
	return dns.IsDuplicate(rr, blank)
}

// NameServers is the responders' names, and the addresses of those that have glue.
type NameServers struct {
	// Cleaned is what was parsed, in lower case and punycode, without spaces or a last dot.
	Cleaned []string

	names []string
	glue  Records
}

// ParseNameServers reads values such as "ns1.example.com=192.0.2.1". A name is
// given again for each further address.
func ParseNameServers(texts []string) (ns NameServers, err error) {
	for _, text := range texts {
		name, address, hasAddress := strings.Cut(text, "=")
		host, err := link.CleanHost(name)
		ip, badIP := netip.ParseAddr(strings.TrimSpace(address))
		if err != nil || link.Nameless([]byte(host)) || hasAddress && badIP != nil {
			return ns, fmt.Errorf("the name server %q is not HOSTNAME or HOSTNAME=IP, such as ns1.go.example.com=192.0.2.1", text)
		}
		if ns.Cleaned = append(ns.Cleaned, host); hasAddress {
			ns.Cleaned[len(ns.Cleaned)-1] += "=" + ip.Unmap().String()
		}
		if host += "."; !slices.Contains(ns.names, host) {
			ns.names = append(ns.names, host)
		}
		if hasAddress {
			ns.glue = append(ns.glue, AddressRecord(host, ip.Unmap(), defaultTTL))
		}
	}
	if len(ns.names) == 0 {
		return ns, errors.New("a responder needs the host name of at least one name server")
	}
	return ns, nil
}

// AddressRecord returns an A or AAAA record.
func AddressRecord(name string, ip netip.Addr, ttl uint32) dns.RR {
	if ip.Is4() {
		return &dns.A{Hdr: header(name, dns.TypeA, ttl), A: ip.AsSlice()}
	}
	return &dns.AAAA{Hdr: header(name, dns.TypeAAAA, ttl), AAAA: ip.AsSlice()}
}

// HTTPSRecord returns the record that tells browsers of HTTP/3 at some addresses (RFC 9460).
func HTTPSRecord(name string, ips []netip.Addr) dns.RR {
	var v4, v6 []net.IP
	for _, ip := range ips {
		if ip.Is4() {
			v4 = append(v4, ip.AsSlice())
		} else {
			v6 = append(v6, ip.AsSlice())
		}
	}
	// HTTP/1.1 is implied, and is what an edge prefers over TCP.
	values := []dns.SVCBKeyValue{&dns.SVCBAlpn{Alpn: []string{"h3"}}}
	if v4 != nil {
		values = append(values, &dns.SVCBIPv4Hint{Hint: v4})
	}
	if v6 != nil {
		values = append(values, &dns.SVCBIPv6Hint{Hint: v6})
	}
	return &dns.HTTPS{SVCB: dns.SVCB{Hdr: header(name, dns.TypeHTTPS, ShortTTL), Priority: 1, Target: ".", Value: values}}
}

func header(name string, rrtype uint16, ttl uint32) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: rrtype, Class: dns.ClassINET, Ttl: ttl}
}
