// Package core is a core node: it owns the writes, through Raft, serves the admin
// API, and publishes links to edges.
//
// A create goes from internal/web/api to internal/service/links, which checks it and
// proposes it to raftnode. Raft hands it to internal/state, which stores the link
// and its change. internal/peer streams the change to edges at once, and
// internal/publish later folds it into a segment.
package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"atajo/core/internal/acme"
	"atajo/core/internal/backup"
	"atajo/core/internal/continuous"
	"atajo/core/internal/database"
	"atajo/core/internal/fetch"
	"atajo/core/internal/fleet"
	"atajo/core/internal/peer"
	"atajo/core/internal/publish"
	"atajo/core/internal/service"
	"atajo/core/internal/service/abuse"
	"atajo/core/internal/service/importer"
	"atajo/core/internal/service/signin"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/clickhouse"
	"atajo/internal/destination"
	"atajo/internal/link"
	"atajo/internal/sys/certs"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/metrics"
	"atajo/internal/sys/objects"
	"atajo/internal/sys/proxy"
	"atajo/internal/sys/release"
	"atajo/internal/sys/reload"
	"atajo/internal/trust"
	"atajo/internal/wire"
	"atajo/raftnode"
	"atajo/snapshot"
)

// The folders of a node's data.
const (
	raftFolder     = "raft"
	stateFolder    = backup.StateFolder
	clicksFolder   = backup.ClicksFolder
	snapshotFolder = "snapshot"
)

// Core is a core node.
type Core struct {
	cfg  Config
	home link.Domain
	lock io.Closer

	store        *state.Store
	stats        *stats.Store
	clickHouse   *clickhouse.Store // nil unless statistics are read from there
	node         *raftnode.Node
	db           *service.DB
	fleet        *fleet.Fleet
	responders   *fleet.Responders
	publisher    *publish.Publisher
	published    *publish.Folder   // nil without Config.Publish
	uploader     *publish.Uploader // nil without Config.LinkStore
	backup       *continuous.Writer
	destinations destination.Rules
	ways         signin.Ways
	checker      *abuse.Checker
	fetcher      *fetch.Client
	issuer       *acme.Issuer // nil while ACME is off
	legacy       *wire.Legacy // of the edge in its process, if that has links

	services      services
	peers         *peer.Server
	apiCerts      *reload.Value[certs.Set]
	dashboard     *publicDashboard // nil without Config.DashboardTLS
	proxies       proxy.Trusted
	local         *listen.Queue
	peerListeners []net.Listener
	started       chan struct{}
}

// New opens a node's data folder. The caller must call Run, which closes it.
func New(cfg Config) (_ *Core, err error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.Metrics = cmp.Or(cfg.Metrics, metrics.NewRegistry())
	cfg.policy = cmp.Or(cfg.policy, publish.DefaultPolicy())
	if cfg.Cluster != nil {
		cfg.Advertise = cmp.Or(cfg.Advertise, cfg.Cluster.Addr().String())
	}
	c := &Core{
		cfg: cfg, db: &service.DB{Dir: cfg.Dir, Log: cfg.Logger}, fleet: fleet.New(), responders: new(fleet.Responders),
		local: listen.NewQueue(), started: make(chan struct{}),
	}
	if c.home, err = link.ParseBaseURL(cfg.BaseURL); err != nil {
		return nil, err
	}
	if err := c.checkApart(c.home); err != nil {
		return nil, err
	}
	if c.destinations, err = destination.NewRules(cfg.AllowSchemes); err != nil {
		return nil, err
	}
	ways := signin.Config{DashboardURL: cfg.DashboardURL, Methods: cfg.SignIn, Issuer: cfg.OIDC.Issuer, ClientID: cfg.OIDC.ClientID, ClientSecret: cfg.OIDC.ClientSecret}
	if c.ways, err = ways.Check(); err != nil {
		return nil, err
	}
	if c.checker, err = newChecker(cfg, c.db); err != nil {
		return nil, err
	}
	if c.fetcher, err = fetch.New(cfg.AllowFetch); err != nil {
		return nil, err
	}
	if c.proxies, err = proxy.Parse(cfg.TrustedProxies); err != nil {
		return nil, err
	}
	if c.dashboard, err = c.newPublicDashboard(); err != nil {
		return nil, err
	}
	if c.issuer, err = c.newIssuer(); err != nil {
		return nil, err
	}
	if c.apiCerts, err = certs.LoadFiles(given(cfg.APICertFile), given(cfg.APIKeyFile)); err != nil {
		return nil, err
	}
	backupConfig, err := cfg.Backup.config()
	if err != nil {
		return nil, err
	}
	if cfg.LinkStore != nil {
		c.uploader = &publish.Uploader{Followed: c.followed, Damaged: c.fleet.Damaged}
		if c.uploader.Store, err = objects.Open(*cfg.LinkStore); err != nil {
			return nil, fmt.Errorf("the link store: %w", err)
		}
	}
	member, err := c.connect()
	if err != nil {
		return nil, err
	}
	if c.lock, err = release.Claim(cfg.Dir); err != nil {
		return nil, err
	}
	backup.DiscardLeftover(cfg.Dir)
	_ = os.RemoveAll(filepath.Join(cfg.Dir, importer.Folder)) // left by a crash, if it is there
	if c.store, err = openState(cfg.Dir, cfg.Logger); err != nil {
		return nil, errors.Join(err, c.lock.Close())
	}
	if err := c.openClicks(); err != nil {
		return nil, errors.Join(err, c.store.Close(), c.lock.Close())
	}
	if cfg.Publish != "" {
		if c.published, err = publish.Claim(cfg.Publish); err != nil {
			return nil, errors.Join(err, c.close())
		}
	}
	member.Machine = c.store
	if c.node, err = raftnode.New(member); err != nil {
		return nil, errors.Join(err, c.close())
	}
	c.db.Node, c.db.Store = c.node, c.store
	c.publisher = publish.New(filepath.Join(cfg.Dir, snapshotFolder), c.store, cfg.policy, cfg.Logger)
	if c.uploader != nil {
		c.uploader.Publisher, c.uploader.Confirm = c.publisher, c.node.CatchUp
	}
	c.backup = continuous.New(c.db, c.stats, backupConfig)
	c.wire(member.Dial)
	return c, nil
}

// followed reports whether a live edge is in a history.
func (c *Core) followed(origin snapshot.Origin) bool {
	return c.fleet.Any(func(e fleet.Edge) bool { return e.Live() && e.At.Origin == origin })
}

func openState(dir string, log *slog.Logger) (*state.Store, error) {
	folder := filepath.Join(dir, stateFolder)
	store, err := state.Open(folder, log)
	if errors.Is(err, database.ErrDamaged) {
		err = fmt.Errorf("%w; move %s away, and the node builds it again from its Raft log", err, folder)
	}
	return store, err
}

func (c *Core) damage() error { return cmp.Or(c.store.Damage(), c.stats.Damage()) }

func (c *Core) close() error {
	return errors.Join(c.published.Close(), c.closeClicks(), c.store.Close(), c.lock.Close())
}

func given(path string) []string {
	if path == "" {
		return nil
	}
	return []string{path}
}

// connect secures the cluster port, and returns how Raft is to use it.
func (c *Core) connect() (raftnode.Config, error) {
	cfg := c.cfg
	member := raftnode.Config{Name: cfg.ID, Dir: filepath.Join(cfg.Dir, raftFolder), Level: release.Level, Logger: cfg.Logger}
	c.peerListeners = []net.Listener{c.local}
	if cfg.Cluster == nil {
		return member, nil
	}
	identity, err := trust.Issue(cfg.Secret, trust.Peer{Role: trust.Core, Name: cfg.ID})
	if err != nil {
		return member, err
	}
	c.peerListeners = append(c.peerListeners, identity.Listen(cfg.Cluster))
	member.Address, member.Dial = cfg.Advertise, identity.Dial
	member.Join, member.BootstrapExpect = cfg.Join, cfg.BootstrapExpect
	return member, nil
}

// Dial connects an edge in this process to the node. The edge speaks the same
// protocol as one on another machine.
func (c *Core) Dial(ctx context.Context) (net.Conn, error) { return c.local.Dial(ctx) }

// Inherit has a node that would found a cluster begin a new epoch of an edge's instead, as a restore
// of an empty backup would. The edge then keeps its links. Call it before Run, with nil for no such edge.
func (c *Core) Inherit(legacy *wire.Legacy) { c.legacy = legacy }
