// Package zone is the part of a responder's answers that is the same for everyone.
package zone

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/miekg/dns"

	"atajo/internal/wire"
)

// ShortTTL is for addresses of edges and for negative answers.
const ShortTTL = 30

// Table is every name that the responder is authoritative for. It never changes.
type Table struct {
	names map[string]*Name
}

// Name is a name that exists. One with no records has names below it.
type Name struct {
	Zone    *Zone
	Steered bool // its addresses are those of edges
	HTTPS   bool // and so are the hints of its HTTPS record
	Records []dns.RR
}

// Zone is a domain.
type Zone struct {
	Apex string
	SOA  dns.RR
	Glue []dns.RR // of the name servers that are in any of our zones
}

// NewTable builds the zones of a registry. It leaves out, and returns as an error,
// the operator's records that cannot be served.
func NewTable(registry *wire.Registry, ns NameServers, records Records, serial uint32) (*Table, error) {
	t := &Table{names: map[string]*Name{}}
	var zones []*Zone
	for _, name := range registry.Zones {
		z := t.addZone(name+".", ns, serial)
		zones = append(zones, z)
	}
	// Resolvers take NXDOMAIN to deny all that is below a name (RFC 8020), so the
	// names between a domain and one inside it must exist.
	for _, z := range zones {
		if _, outer := t.Find(parent(z.Apex)); outer != nil {
			t.ensure(parent(z.Apex), outer)
		}
	}
	var glue []dns.RR
	for _, rr := range ns.glue {
		if t.add(rr) == nil {
			glue = append(glue, rr)
		}
	}
	var refused []error
	for _, rr := range records {
		if err := t.add(rr); err != nil && len(refused) < 5 {
			refused = append(refused, fmt.Errorf("%s %s %w", rr.Header().Name, dns.Type(rr.Header().Rrtype), err))
		}
	}
	for owner, values := range registry.Challenges {
		for _, value := range values {
			_ = t.add(&dns.TXT{Hdr: header(owner+".", dns.TypeTXT, 1), Txt: []string{value}}) // the CA reports one that is missing
		}
	}
	for _, z := range zones {
		z.Glue = glue
		// An edge takes www for the domain itself, unless the operator has other plans.
		www := t.ensure("www."+z.Apex, z)
		www.Steered = www.Steered || !slices.ContainsFunc(www.Records, isAddressOrAlias)
	}
	for _, apex := range registry.HTTPS {
		if name := t.names[apex+"."]; name != nil {
			name.HTTPS = !slices.ContainsFunc(name.Records, func(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeHTTPS })
		}
	}
	for _, server := range ns.names {
		if name, z := t.Find(server); z != nil && (name == nil || !slices.ContainsFunc(name.Records, isAddressOrAlias)) {
			refused = append(refused, fmt.Errorf("the name server %s is inside %s, so it needs a name and address of its own, as in ns1.%[2]s=IP", server, z.Apex))
		}
	}
	return t, errors.Join(refused...)
}

// Sum changes with what NewTable makes of the same arguments.
func Sum(registry *wire.Registry, ns NameServers, records Records) uint32 {
	sum := crc32.NewIEEE()
	fmt.Fprintln(sum, registry.Zones, registry.HTTPS, registry.Challenges, ns.Cleaned)
	for _, rr := range records {
		fmt.Fprintln(sum, rr)
	}
	return sum.Sum32()
}

func (t *Table) addZone(apex string, ns NameServers, serial uint32) *Zone {
	z := &Zone{Apex: apex, SOA: &dns.SOA{
		Hdr: header(apex, dns.TypeSOA, ShortTTL), Ns: ns.names[0], Mbox: "hostmaster." + apex,
		Serial: serial, Refresh: 7200, Retry: 1800, Expire: 14 * 86400, Minttl: ShortTTL,
	}}
	top := &Name{Zone: z, Steered: true, Records: []dns.RR{z.SOA}}
	for _, server := range ns.names {
		top.Records = append(top.Records, &dns.NS{Hdr: header(apex, dns.TypeNS, defaultTTL), Ns: server})
	}
	t.names[apex] = top
	return z
}

func (t *Table) add(rr dns.RR) error {
	owner, rrtype := rr.Header().Name, rr.Header().Rrtype
	name, z := t.Find(owner)
	switch {
	case z == nil:
		return errors.New("is in no registered domain")
	case rrtype == dns.TypeNS && owner == z.Apex:
		return nil // --ns says who the name servers are
	case rrtype == dns.TypeNS:
		return errors.New("is a delegation, which is not supported")
	case owner == z.Apex && isAddressOrAlias(rr):
		return errors.New("would hide the edges")
	case name != nil && slices.ContainsFunc(name.Records, func(old dns.RR) bool { return dns.IsDuplicate(old, rr) }):
		return nil
	case name != nil && len(name.Records) > 0 && (rrtype == dns.TypeCNAME || name.Records[0].Header().Rrtype == dns.TypeCNAME):
		return errors.New("shares its name with a CNAME")
	}
	name = t.ensure(owner, z)
	name.Records = append(name.Records, rr)
	return nil
}

// ensure makes a name exist, and those between it and its zone's apex.
func (t *Table) ensure(owner string, z *Zone) *Name {
	for name := owner; t.names[name] == nil; name = parent(name) {
		t.names[name] = &Name{Zone: z}
	}
	return t.names[owner]
}

// Find returns a name, which is in lower case, if it exists, and the zone that it
// is in, if that is ours.
func (t *Table) Find(owner string) (*Name, *Zone) {
	if name := t.names[owner]; name != nil {
		return name, name.Zone
	}
	for owner != "" {
		if owner = parent(owner); t.names[owner] != nil {
			return nil, t.names[owner].Zone
		}
	}
	return nil, nil
}

// Steered reports whether a name, in lower case, has the addresses of edges.
func (t *Table) Steered(owner []byte) bool {
	name := t.names[string(owner)]
	return name != nil && name.Steered
}

func parent(name string) string {
	next, _ := dns.NextLabel(name, 0)
	return name[next:]
}

func isAddressOrAlias(rr dns.RR) bool {
	rrtype := rr.Header().Rrtype
	return rrtype == dns.TypeA || rrtype == dns.TypeAAAA || rrtype == dns.TypeCNAME
}
