// Package steer chooses the edges for a client.
package steer

import (
	"cmp"
	"math/rand/v2"
	"net/netip"
	"slices"

	"atajo/internal/geoip"
)

// maxAddresses keeps an answer within 512 bytes for any ordinary name.
const maxAddresses = 8

// Status is how fit an edge is for visitors. Answers are drawn from the best that any edge has.
type Status int

// An edge that answers comes before one that does not, whatever else is wrong with it.
const (
	Healthy   Status = iota
	Stale            // it answers, but lacks changes
	Withdrawn        // it answers, but was taken out on purpose
	Unsteady         // it answers at times
	Down
	Gone // it was taken out on purpose, and does not answer
)

// Edge is an edge and what the responder thinks of it.
type Edge struct {
	Name     string
	Instance string
	IPs      []netip.Addr
	Dead     []netip.Addr // those of IPs that fail while another answers
	Point    *geoip.Point // nil if it gave no location
	Region   string
	Weight   uint16
	HTTP3    bool
	Status   Status
	Health   string // its status, in words
}

// Unprobed is the Health of an edge that the responder has only just heard of.
const Unprobed = "not probed yet"

// Faulty reports whether probes have found something wrong with an edge that is meant to serve.
func (e Edge) Faulty() bool {
	return len(e.Dead) > 0 || e.Status != Healthy && e.Status != Withdrawn && e.Status != Gone && e.Health != Unprobed
}

// Map is the edges at one time. Only its counts change.
type Map struct {
	edges   []Edge
	v4, v6  family
	answers answers
}

// family is the edges that can answer for one type of address, by location.
type family struct {
	locations []location
	standard  Status // the worst that it admits
}

// location is the edges of one region or, lacking that, of one point.
type location struct {
	region  string
	members []member
	total   float64 // of the members' weights
	most    float64
}

type member struct {
	*Edge
	addresses []netip.Addr
}

// NewMap returns the map of some edges, which it keeps. Its counts go on from those of
// the map before, which may be nil.
//
// A family falls back to unhealthy edges, because the fault may be the responder's
// own, and a wrong address is better than none. But IPv6 falls no further than IPv4
// must, since clients prefer it and can do without it.
func NewMap(edges []Edge, before *Map) *Map {
	m := &Map{edges: edges, v4: newFamily(edges, netip.Addr.Is4, Gone), answers: cmp.Or(before, &Map{}).answers.carry(edges)}
	m.v6 = newFamily(edges, netip.Addr.Is6, m.v4.standard)
	return m
}

// HTTP3 reports whether there are edges, and all that have not left serve HTTP/3. It is the same for
// every client, as resolvers share negative answers.
func (m *Map) HTTP3() bool {
	return !m.Empty() && !slices.ContainsFunc(m.edges, func(e Edge) bool { return !e.HTTP3 && e.Status <= max(Down, m.v4.standard) })
}

// newFamily is empty for every client or for none, as resolvers share negative answers.
func newFamily(edges []Edge, wanted func(netip.Addr) bool, lowest Status) (f family) {
	for ; ; f.standard++ {
		for i := range edges {
			addresses := slices.DeleteFunc(slices.Clone(edges[i].IPs), func(a netip.Addr) bool {
				return !wanted(a) || f.standard < Down && slices.Contains(edges[i].Dead, a)
			})
			if len(addresses) > 0 && edges[i].Status <= f.standard {
				f.add(member{&edges[i], addresses})
			}
		}
		if len(f.locations) > 0 || f.standard == lowest {
			return f
		}
	}
}

func (f *family) add(m member) {
	i := slices.IndexFunc(f.locations, func(l location) bool {
		p := l.members[0].Point
		return l.region == m.Region && (m.Region != "" || p == m.Point || p != nil && m.Point != nil && *p == *m.Point)
	})
	if i < 0 {
		i, f.locations = len(f.locations), append(f.locations, location{region: m.Region})
	}
	l := &f.locations[i]
	l.members, l.total, l.most = append(l.members, m), l.total+float64(m.Weight), max(l.most, float64(m.Weight))
}

// Edges returns the edges, which the caller must not change.
func (m *Map) Edges() []Edge { return m.edges }

// Empty reports whether no edge is known at all.
func (m *Map) Empty() bool { return len(m.edges) == 0 }

func (m *Map) family(v6 bool) *family {
	if v6 {
		return &m.v6
	}
	return &m.v4
}

// Append appends a client's answer to addresses. It appends none only if the
// family is empty.
func (m *Map) Append(addresses []netip.Addr, client Client, v6 bool) []netip.Addr {
	locations, _ := m.family(v6).choose(client)
	m.answers.count(locations)
	limit := len(addresses) + maxAddresses
	for i, first := 0, rand.N(max(len(locations), 1)); i < len(locations) && len(addresses) < limit; i++ {
		share := max(1, maxAddresses/len(locations))
		addresses = locations[(first+i)%len(locations)].append(addresses, min(len(addresses)+share, limit))
	}
	return addresses
}

type reason int

const (
	pinned reason = iota
	nearest
	everywhere
)

func (f *family) choose(client Client) ([]location, reason) {
	best, nearness := -1, -2.0
	for i := range f.locations {
		l := &f.locations[i]
		if client.Region != "" && l.region == client.Region {
			return f.locations[i : i+1], pinned
		}
		for _, m := range l.members {
			if m.Point != nil && client.Point != nil && m.Point.Nearness(client.Point) > nearness {
				best, nearness = i, m.Point.Nearness(client.Point)
			}
		}
	}
	if best < 0 {
		return f.locations, everywhere
	}
	return f.locations[best : best+1], nearest
}

// append draws edges so that both the chance of coming first, which most clients
// go by, and the chance of appearing, which survives a resolver's shuffle, are in
// proportion to weight. Edges of equal weight all appear.
func (l *location) append(addresses []netip.Addr, limit int) []netip.Addr {
	first := 0
	for draw := rand.Float64() * l.total; first < len(l.members)-1; first++ {
		if draw -= float64(l.members[first].Weight); draw < 0 {
			break
		}
	}
	for i := range l.members {
		m := &l.members[(first+i)%len(l.members)]
		leads := float64(m.Weight) / l.total
		if i == 0 || rand.Float64()*(1-leads) < float64(m.Weight)/l.most-leads {
			for _, address := range m.addresses {
				// Edges behind one balancer share an address, and a set of records has no repeats.
				if len(addresses) < limit && !slices.Contains(addresses, address) {
					addresses = append(addresses, address)
				}
			}
		}
	}
	return addresses
}
