package core

import (
	"log/slog"
	"net"

	"atajo/core/internal/publish"
)

// Config says how to run a core node.
type Config struct {
	ID      string       // the node's name
	Dir     string       // its data folder
	API     net.Listener // where it serves the admin API; Run closes it
	BaseURL string       // names the default domain

	// Cluster is where it serves other core nodes and edges; Run closes it. Without
	// it the node stays alone, and the four fields after it are not used.
	Cluster net.Listener
	// Advertise is the address at which the other nodes reach Cluster.
	Advertise string
	// Secret is the same on every core node, and the root of all trust between them.
	Secret string
	// A node with an empty Dir joins the cluster at these addresses or, if there
	// is none, founds one when BootstrapExpect nodes are there.
	Join            []string
	BootstrapExpect int

	// With these PEM files, which are reloaded when they change, the API speaks TLS.
	APICertFile, APIKeyFile string
	ACME                    ACME

	// TrustedProxy is the networks and addresses whose word on a client's address counts.
	TrustedProxy []string

	// Publish, if set, is a folder to keep a copy of the snapshot and the feed in.
	Publish string

	// AdminKey becomes the first API key if this node gives the cluster its identity.
	AdminKey string
	// LocalKey, if set, is an admin key that only this run of this node accepts.
	LocalKey string

	AllowSchemes  []string // for destinations, besides the built-in ones
	ReservedSlugs []string // besides the built-in ones

	// OnStart, if set, is called once the node can take writes.
	OnStart func(Started)
	Logger  *slog.Logger // slog.Default() if nil

	policy publish.Policy
}

// ACME says how to get certificates for the edges.
type ACME struct {
	// Email turns ACME on, and agrees to the CA's terms in its holder's name.
	Email    string
	CA       string // the URL of the CA's directory; Let's Encrypt's if empty
	RootFile string // PEM certificates to trust for the CA, instead of the system's
	DNS      bool   // prove control through the responders (DNS-01), not the edges (HTTP-01)
}

// Started tells how a node found its cluster.
type Started struct {
	AdminKeyWorks bool // Config.AdminKey is one of the cluster's keys
}
