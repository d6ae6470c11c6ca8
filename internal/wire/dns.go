package wire

import (
	"net/netip"

	"atajo/snapshot"
)

// Site is where an edge serves visitors, which it tells in order to be in DNS.
type Site struct {
	IPs       []netip.Addr `json:"ips"`
	Location  string       `json:"location,omitempty"` // "LATITUDE,LONGITUDE"
	Region    string       `json:"region,omitempty"`
	Weight    uint16       `json:"weight"`
	HealthURL string       `json:"healthUrl"`
	HTTP3     bool         `json:"http3,omitempty"`
}

// Listing is an edge as responders get to know it.
type Listing struct {
	Name     string `json:"name"`
	Instance string `json:"instance"`
	Site     Site   `json:"site"`
	Gone     bool   `json:"gone,omitempty"` // it has said goodbye
}

// SettingsVersion tells one state of the cluster's settings from another. Links do not
// count among them.
type SettingsVersion struct {
	Origin  snapshot.Origin `json:"origin"`
	Version uint64          `json:"version"`
}

// After reports whether e should replace another version.
func (e SettingsVersion) After(old SettingsVersion) bool {
	return e.Origin.Epoch > old.Origin.Epoch || e.Origin.Cluster != old.Origin.Cluster || e.Origin == old.Origin && e.Version > old.Version
}

// Registry is the replicated part of what a responder needs.
type Registry struct {
	SettingsVersion

	Zones      []string            `json:"zones"`
	HTTPS      []string            `json:"https,omitempty"`   // the zones that browsers may be told to reach only over TLS, on port 443
	Drained    []string            `json:"drained,omitempty"` // names of edges
	Revoked    []string            `json:"revoked,omitempty"`
	Challenges map[string][]string `json:"challenges,omitempty"` // TXT values for ACME, by owner name
}

// Checkin is what a responder tells every core node, about once a second.
type Checkin struct {
	Instance        string          `json:"instance"`
	SettingsVersion SettingsVersion `json:"edition"` // of the registry that it serves
	Vitals          Vitals          `json:"vitals"`
	// NameServers is its --ns.
	NameServers []string `json:"nameServers,omitempty"`
	// Faults is the edges that it leaves out of answers, wholly or in part, and not on purpose.
	Faults []Fault `json:"faults,omitempty"`
	// Explained answers the questions of the last Directory.
	Explained map[uint64]Explanation `json:"explained,omitempty"`
}

// Fault is what a responder has found wrong with an edge.
type Fault struct {
	Edge     string `json:"edge"`
	Instance string `json:"instance"`
	Health   string `json:"health"`
}

// Directory answers a Checkin, within a second.
type Directory struct {
	Registry *Registry `json:"registry,omitempty"` // only if it is newer than the responder's
	Edges    []Listing `json:"edges"`              // those that report to this node
	// Questions asks where addresses would be sent.
	Questions map[uint64]netip.Addr `json:"questions,omitempty"`
}

// Explanation is why a responder gives an address the edges that it does.
type Explanation struct {
	Country  string          `json:"country,omitempty"`
	City     string          `json:"city,omitempty"`
	Location string          `json:"location,omitempty" doc:"Latitude and longitude; the country's centre without a city database"`
	Scope    string          `json:"scope" doc:"The network that gets the same answer"`
	A        Verdict         `json:"a"`
	AAAA     Verdict         `json:"aaaa"`
	Edges    []ExplainedEdge `json:"edges"`
}

// Verdict is the answer for one type of address.
type Verdict struct {
	Edges  []string `json:"edges" doc:"The edges that the answer is drawn from, by weight"`
	Reason string   `json:"reason"`
}

// ExplainedEdge is an edge as a responder sees it.
type ExplainedEdge struct {
	Name       string   `json:"name"`
	IPs        []string `json:"ips"`
	Region     string   `json:"region,omitempty"`
	Weight     uint16   `json:"weight"`
	Kilometres *int     `json:"kilometres,omitempty"`
	Health     string   `json:"health" doc:"healthy, or why not"`
}

// Secrets is what an edge needs to serve TLS. It travels only to those who ask for
// it, and never in a segment, a feed or a published folder.
type Secrets struct {
	SettingsVersion

	Certificates []string `json:"certificates"` // PEM: a chain and its key
	TicketKeys   [][]byte `json:"ticketKeys"`   // newest first
}
