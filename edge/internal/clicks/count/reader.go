package count

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/dchest/siphash"

	"atajo/edge/internal/view"
	"atajo/internal/agent"
	"atajo/internal/clicks"
	"atajo/internal/geoip"
	"atajo/internal/shortcode"
	"atajo/internal/sys/proxy"
)

// maxRemembered bounds the user agents, referrers and campaigns that need not be read again.
const maxRemembered = 1 << 13

// reader makes events of clicks.
type reader struct {
	locate func(netip.Addr) geoip.Place
	raw    bool

	overlay    *view.Overlay
	codeKey    shortcode.Key
	visitorKey [2]uint64

	agents    map[uint64]agent.Agent // by the hash of the header
	referrers map[string]string      // by the host as it was sent
	campaigns map[string]campaign    // by the query
	slugs     strings.Builder        // holds many, so that none is allocated alone
}

func newReader(cfg Config) reader {
	return reader{
		locate: cfg.Locate, raw: cfg.Raw, agents: map[uint64]agent.Agent{}, referrers: map[string]string{},
		campaigns: map[string]campaign{},
	}
}

// follow takes the cluster's settings from an overlay. The key of visitors comes from
// the key of codes, which is secret, the same on every edge, and never changes.
func (r *reader) follow(overlay *view.Overlay) {
	if r.overlay = overlay; r.codeKey == overlay.Key() {
		return
	}
	r.codeKey = overlay.Key()
	sum := sha256.Sum256(append([]byte("atajo visitors"), r.codeKey[:]...))
	r.visitorKey = [2]uint64{binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])}
}

func (r *reader) read(e *clicks.Event, c *click, texts *buffer) {
	userAgent, referrer, alias := texts.take(c.userAgent), texts.take(c.referrer), texts.take(c.alias)
	visited, query := texts.take(c.visitedAlias), texts.take(c.campaign)
	agentHash := xxhash.Sum64(userAgent)
	client, known := r.agents[agentHash]
	if !known {
		client = remember(r.agents, agentHash, agent.Parse(string(userAgent)))
	}
	if e.Subject, e.Time, e.Bot = c.subject, c.time, client.Bot; e.Bot && !r.raw {
		return // a tally takes nothing else of a bot
	}
	place := r.locate(c.address)
	e.Visitor = r.visitor(c.address, agentHash)
	e.Names = [clicks.Dimensions]string{
		clicks.Country: fit(place.Country), clicks.City: fit(place.City), clicks.Referrer: r.referrer(referrer),
		clicks.Device: client.Device, clicks.System: client.System, clicks.Browser: client.Browser, clicks.Variant: fit(c.variant),
	}
	if c.rule > 0 {
		e.Names[clicks.Rule] = strconv.Itoa(int(c.rule))
	}
	code := r.slug(c.subject.Link(), alias)
	e.Names[clicks.VisitedCode], e.Names[clicks.VisitedDomain] = fit(code), fit(r.overlay.DomainName(c.visitedDomain))
	if len(visited) > 0 {
		e.Names[clicks.VisitedCode] = fit(r.slug(0, visited))
	}
	if c.scanned {
		e.Names[clicks.Via] = clicks.ViaQR
	}
	if len(query) > 0 {
		utm, known := r.campaigns[string(query)]
		if !known {
			utm = remember(r.campaigns, string(query), campaignOf(string(query)))
		}
		e.Names[clicks.UTMSource], e.Names[clicks.UTMMedium], e.Names[clicks.UTMCampaign] = utm[0], utm[1], utm[2]
	}
	if r.raw {
		e.Domain, e.Code, e.Network = r.overlay.DomainName(c.domain), code, network(c.address)
	}
}

// slug returns the one that came with a click, or without one the link's code.
func (r *reader) slug(link uint64, slug []byte) string {
	if len(slug) == 0 {
		slug = r.codeKey.AppendCode(make([]byte, 0, shortcode.Length), link)
	}
	if r.slugs.Cap()-r.slugs.Len() < len(slug) {
		r.slugs.Reset()
		r.slugs.Grow(4 << 10)
	}
	r.slugs.Write(slug)
	return r.slugs.String()[r.slugs.Len()-len(slug):]
}

func remember[Key comparable, Value any](in map[Key]Value, key Key, value Value) Value {
	if len(in) == maxRemembered {
		clear(in)
	}
	in[key] = value
	return value
}

// visitor stands for one browser at one address. An IPv6 address counts by its /64,
// since devices change the rest every day.
func (r *reader) visitor(address netip.Addr, agentHash uint64) uint64 {
	var message [24]byte
	*(*[16]byte)(message[:]) = proxy.Network(address).Addr().As16()
	binary.LittleEndian.PutUint64(message[16:], agentHash)
	return siphash.Hash(r.visitorKey[0], r.visitorKey[1], message[:]) >> (64 - clicks.VisitorBits)
}

func (r *reader) referrer(header []byte) string {
	sent := authority(header)
	if len(sent) == 0 {
		return ""
	}
	host, known := r.referrers[string(sent)]
	if !known {
		host = remember(r.referrers, string(sent), hostOf(string(sent)))
	}
	return host
}

// network returns the /24 of an IPv4 address, or the /48 of an IPv6 one.
func network(address netip.Addr) string {
	bits := 48
	if address.Is4() {
		bits = 24
	}
	prefix, _ := address.Prefix(bits) // only a length out of range fails
	if !prefix.IsValid() {
		return ""
	}
	return prefix.String()
}

// fit cuts a name to the length of a facet's, between characters.
func fit(name string) string {
	for len(name) > clicks.MaxName {
		_, size := utf8.DecodeLastRuneInString(name)
		name = name[:len(name)-size]
	}
	return name
}
