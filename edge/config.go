package edge

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"atajo/internal/sys/objects"
)

// Config says how to run an edge. Its links come from Core, Folder or DialCore.
type Config struct {
	Dir      string       // its cache, which it can rebuild, and the clicks that it has not delivered
	Listener net.Listener // where it answers visitors; Run closes it

	// TLSListener, if set, is where it answers over TLS; Run closes it. Certificates
	// come from the core and from pairs of PEM files, which are reloaded.
	TLSListener         net.Listener
	CertFiles, KeyFiles []string
	// QUIC, if set, is the same port over UDP, where it answers HTTP/3; Run closes it.
	QUIC net.PacketConn

	Dashboard Dashboard

	// TrustedProxies is the networks and addresses whose word on a visitor's address
	// counts, in X-Forwarded-For or the PROXY protocol.
	TrustedProxies []string
	// RedirectLimit is how many visits one address may make in a minute; 0 for any number.
	RedirectLimit int
	// Pages is a folder of templates to use instead of the built-in ones. GeoIP is a
	// database to use instead of the built-in one. Both are reloaded.
	Pages, GeoIP string

	// LinkMemory is how many bytes of memory the segments may take; 0 for as many as they need.
	// Past it the edge keeps their indexes and the busy ones, and reads the rest from Dir.
	LinkMemory int
	// LinkDisk is how many bytes of Dir they may take; 0 for as many as they need. Past it the oldest
	// links are cold: the edge reads one when it is visited, ColdReads times a second at most (1,000 if 0).
	LinkDisk  int64
	ColdReads int
	// LinkStore, if set, is where the core keeps its segments. The edge loads them and reads cold links there, before it asks the core.
	LinkStore *objects.Config

	Clicks Clicks

	Site Site
	// DrainTime is how long a stopping edge that is in DNS goes on serving after it
	// has begun to fail its health check.
	DrainTime time.Duration

	// Core is the cluster addresses of core nodes, and Token what admits the edge.
	Core  []string
	Token string
	// Folder is a copy of the folder that a core node publishes.
	Folder string
	// DialCore connects to a core node in the same process.
	DialCore func(context.Context) (net.Conn, error)

	// OnReady, if set, is called once the edge has links to answer from.
	OnReady func()
	Logger  *slog.Logger         // slog.Default() if nil
	Metrics *prometheus.Registry // gets the edge's, if it is set
}
