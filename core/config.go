package core

import (
	"log/slog"
	"net"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"atajo/core/internal/publish"
	"atajo/internal/sys/objects"
)

// Config says how to run a core node.
type Config struct {
	ID      string       // the node's name
	Dir     string       // its data folder
	API     net.Listener // where it serves the admin API; Run closes it
	BaseURL string       // names the default domain of a new cluster, or of a lone node that has only a loopback address

	// Cluster is where it serves other core nodes and edges; Run closes it. Without
	// it the node stays alone, and the four fields after it are not used.
	Cluster net.Listener
	// Advertise is the address at which the other nodes reach Cluster; its own if empty.
	Advertise string
	// Secret is the same on every core node, and the root of all trust between them.
	Secret string
	// A node with an empty Dir joins the cluster at these addresses or, if there
	// is none, founds one when BootstrapExpect nodes are there.
	Join            []string
	BootstrapExpect int

	// DashboardURL is the public address of the dashboard and the API: a scheme, a host and
	// perhaps a port, with no slash at the end. It is empty if the operator named none.
	DashboardURL string
	// DashboardTLS, if set, has the node serve that address itself.
	DashboardTLS *DashboardTLS

	// SignIn is some of "password", "passkey" and "sso". If it is empty, people can use all that the rest allows.
	SignIn []string
	OIDC   OIDC

	// With these PEM files, which are reloaded when they change, the API speaks TLS.
	APICertFile, APIKeyFile string
	ACME                    ACME

	// TrustedProxies is the networks and addresses whose word on a client's address counts.
	TrustedProxies []string

	// Publish, if set, is a folder to keep a copy of the snapshot and the feed in.
	Publish string

	// LinkStore, if set, gets a copy of the snapshot while this node leads, for edges to load and to read cold links from.
	LinkStore *objects.Config

	// Backup, if set, is kept up to date while this node leads.
	Backup *Backup

	// AdminKey becomes the first API key if this node gives the cluster its identity.
	AdminKey string
	// LocalKey, if set, is an admin key that only this run of this node accepts.
	LocalKey string

	AllowSchemes  []string // for destinations, besides the built-in ones
	ReservedSlugs []string // besides the built-in ones
	// AllowOffensiveSlugs lets an alias hold any word. Generated codes never do.
	AllowOffensiveSlugs bool
	// Anonymous lets anyone who reaches the API create plain links without a key.
	Anonymous bool
	// Blocklist is a file of hosts that no link may lead to. It is reloaded when it changes.
	Blocklist string
	Checks    Checks
	// AllowFetch is the ranges and addresses, besides public ones, that webhooks and previews may reach.
	AllowFetch []string

	// StatsDays is how many days of statistics to keep, or 0 for all. Totals are always kept.
	StatsDays int
	// With ClickHouse, statistics are read from there, and the edges must send it their events.
	ClickHouse *ClickHouse

	// OnStart, if set, is called once the node can take writes.
	OnStart func(Started)
	Logger  *slog.Logger // slog.Default() if nil
	// Metrics gets the node's, and is what the API serves. A new one is made if it is nil.
	Metrics *prometheus.Registry

	policy publish.Policy
}

// DashboardTLS says how a node serves an https:// DashboardURL that has a host name.
type DashboardTLS struct {
	// Listener is where; Run closes it. Without one, the connections come from ServeDashboard.
	Listener net.Listener
	// A certificate for the host among these pairs of PEM files, which are reloaded, comes before ACME's.
	CertFiles, KeyFiles []string
}

// OIDC is the OpenID Connect provider for single sign-on, and what it calls this cluster. The zero value is none.
type OIDC struct{ Issuer, ClientID, ClientSecret string }

// ClickHouse is a server that keeps the statistics.
type ClickHouse struct {
	URL      string // of its HTTP interface, with any user name and database
	Password string
}

// ACME says how to get certificates for the edges and the dashboard.
type ACME struct {
	// Email turns ACME on, and agrees to the CA's terms in its holder's name.
	Email    string
	CA       string // the URL of the CA's directory; Let's Encrypt's if empty
	RootFile string // PEM certificates to trust for the CA, instead of the system's
	DNS      bool   // prove control through the responders (DNS-01), not the edges (HTTP-01)
	Port     int    // on which the CA asks for HTTP-01; 80 if zero
}

// Checks says which outside services are asked about destinations. The zero value asks none.
type Checks struct {
	DNS      bool   // refuse a host that has no address
	Resolver string // the host:port to ask, instead of the system's resolver; ACME's checks ask it too

	// With one of these keys, a link that Google's service lists is held for review.
	SafeBrowsingKey, WebRiskKey string
	ThreatAPI                   string // replaces the service's base URL

	Timeout time.Duration // for all the checks of a request; three seconds if 0
	// OnFailure is "allow", "hold" or "refuse", for a link whose check gives no
	// answer. It is "hold" if empty.
	OnFailure string
}

// Started tells how a node found its cluster.
type Started struct {
	AdminKeyWorks bool   // Config.AdminKey is one of the cluster's keys
	BaseURL       string // of the default domain
	SetupURL      string // the link that sets up the first admin, if this start has founded the cluster
	BackupKey     string // the key of the continuous backup, if the cluster has made it and it is yet to be shown
	Suspended     bool   // keys or tokens from before a restore wait to be confirmed
	Shown         func() // to be called once BackupKey has been shown
}
