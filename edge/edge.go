// Package edge answers visitors from memory, and follows a core to keep that
// memory current.
//
// A visit goes from internal/front, which reads the request, to internal/visit,
// which decides the answer from an internal/view. internal/replica builds the
// views from the core's segments and feed, and caches them on disk.
//
// On Linux it runs GOMAXPROCS-1 event loops, so a program that wants one for each processor
// raises that number by one.
//
// A click goes from internal/visit to internal/clicks/count, which sums it into a batch.
// That waits in a clicks/spool until clicks/ship has delivered it.
package edge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"atajo/edge/internal/clicks/count"
	"atajo/edge/internal/cold"
	"atajo/edge/internal/country"
	"atajo/edge/internal/folder"
	"atajo/edge/internal/front"
	"atajo/edge/internal/keyring"
	"atajo/edge/internal/page"
	"atajo/edge/internal/peers"
	"atajo/edge/internal/priority"
	"atajo/edge/internal/replica"
	"atajo/edge/internal/visit"
	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/metrics"
	"atajo/internal/sys/objects"
	"atajo/internal/sys/proxy"
	"atajo/internal/sys/release"
	"atajo/internal/sys/reload"
	"atajo/internal/wire"
)

// coreTimeout is how long a visitor waits for the core to take a report, or to grant a visit.
// It leaves time to pass over two silent core nodes.
const coreTimeout = 8 * time.Second

// Edge answers visitors on its listeners, from New until Run returns.
type Edge struct {
	cfg     Config
	lock    io.Closer
	clients []*wire.Client
	cores   *wire.Cores // nil, like clients, for an edge that is fed from a folder
	folder  *folder.Source
	site    *wire.Site
	keyring *keyring.Keyring // nil without TLS
	peers   *peers.Peers
	replica *replica.Replica
	decider *visit.Decider
	server  *front.Server

	cold      *cold.Reader
	linkStore objects.Store // nil without Config.LinkStore

	trusted   proxy.Trusted
	pages     *reload.Value[page.Set]
	countries *country.Finder

	counter *count.Counter // nil if there are no outputs
	pace    rateMeter
	outputs []clickOutput
}

// New opens an edge's cache. The caller must call Run, which closes it.
func New(cfg Config) (*Edge, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	e := &Edge{cfg: cfg}
	source, err := e.connect()
	if err != nil {
		return nil, err
	}
	if e.site, err = cfg.Site.listing(cfg.Listener, cfg.QUIC != nil); err != nil {
		return nil, err
	}
	if e.site != nil && e.folder != nil {
		return nil, errors.New("an edge that is fed from a folder cannot register its public address with the core")
	}
	if e.trusted, err = proxy.Parse(cfg.TrustedProxies); err != nil {
		return nil, err
	}
	if e.pages, err = page.Open(cfg.Pages); err != nil {
		return nil, err
	}
	if e.countries, err = country.New(cfg.GeoIP, cfg.Logger); err != nil {
		return nil, err
	}
	if cfg.TLSListener != nil {
		if e.keyring, err = keyring.Open(filepath.Join(cfg.Dir, "secrets.json"), cfg.CertFiles, cfg.KeyFiles, cfg.Logger); err != nil {
			return nil, err
		}
	}
	limits := replica.DefaultLimits()
	limits.Memory, limits.OwnCore = cfg.LinkMemory, cfg.DialCore != nil
	if err := e.openCold(&limits); err != nil {
		return nil, err
	}
	if e.lock, err = release.Claim(cfg.Dir); err != nil {
		return nil, err
	}
	if e.peers, err = peers.Open(filepath.Join(cfg.Dir, "peers.json"), cfg.Logger); err != nil {
		return nil, errors.Join(err, e.lock.Close())
	}
	if e.replica, err = replica.New(filepath.Join(cfg.Dir, "snapshot"), source, limits, cfg.Logger); err != nil {
		return nil, errors.Join(err, e.lock.Close())
	}
	if err := e.openClicks(); err != nil {
		return nil, errors.Join(err, e.replica.Close(), e.lock.Close())
	}
	e.decider = e.newDecider()
	e.server = front.NewServer(e.decider, e.trusted, cfg.Logger)
	if cfg.Metrics != nil {
		e.addMetrics(metrics.Set{Registry: cfg.Metrics, Role: "edge"})
	}
	return e, nil
}

// SetRedirectLimit replaces Config.RedirectLimit, at any time, and forgets the visits so far.
func (e *Edge) SetRedirectLimit(perMinute int) { e.decider.SetLimit(perMinute) }

// Legacy returns what a core needs to succeed the one that the edge has followed, or nil if there was none.
func (e *Edge) Legacy() *wire.Legacy { return e.replica.Legacy() }

func (e *Edge) connect() (_ replica.Source, err error) {
	if e.cfg.Folder != "" {
		e.folder = folder.New(e.cfg.Folder)
		return e.folder, nil
	}
	if e.clients, err = wire.Connect(e.cfg.DialCore, e.cfg.Core, e.cfg.Token); err != nil {
		return nil, err
	}
	e.cores = wire.NewCores(e.clients)
	return e.cores, nil
}

// Run serves until ctx ends, and lets visits finish before it returns.
func (e *Edge) Run(ctx context.Context) error {
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	tasks.Go(func() { e.replica.Run(following) })
	tasks.Go(func() { e.followLevel(following) })
	tasks.Go(func() { e.purgeClicks(following) })
	tasks.Go(func() {
		if e.replica.WaitReady(following) != nil {
			return
		}
		if e.cfg.OnReady != nil {
			e.cfg.OnReady()
		}
		priority.Lower()
		e.countries.Watch(following)
	})
	for _, client := range e.clients {
		tasks.Go(func() { e.replica.Report(following, client, e.describe) })
		tasks.Go(func() { e.replica.Offer(following, client) })
	}
	if e.folder != nil {
		tasks.Go(func() { e.folder.Watch(following, e.cfg.Logger) })
	} else {
		tasks.Go(func() { e.peers.Run(following, e.listPeers) })
	}
	tasks.Go(func() { e.pages.Watch(following, e.cfg.Logger) })

	ports := front.Ports{Plain: e.trusted.Listen(e.cfg.Listener)}
	if e.keyring != nil {
		tasks.Go(func() { e.keyring.Run(following, e.cores) })
		ports.TLS, ports.QUIC = e.trusted.Listen(e.cfg.TLSListener), e.cfg.QUIC
		ports.Config, ports.Diversion = e.keyring.Config, e.cfg.Dashboard.diversion()
		var err error
		if ports.ResetKey, err = keyring.ResetKey(filepath.Join(e.cfg.Dir, "reset.key")); err != nil {
			e.cfg.Logger.Warn("cannot keep a key in the data folder; after a crash, browsers will be slow to leave their HTTP/3 connections", "error", err)
		}
	}

	serving, stopServing := context.WithCancel(following)
	tasks.Go(func() {
		defer stopServing()
		select {
		case <-ctx.Done():
			e.leaveDNS(serving)
		case <-serving.Done():
		}
	})
	counting, stopCounting := context.WithCancel(following)
	var counted sync.WaitGroup
	counted.Go(func() { e.runClicks(counting) })
	err := e.server.Serve(serving, ports)

	stopCounting()
	counted.Wait()
	stopFollowing()
	tasks.Wait()
	for _, client := range e.clients {
		client.Close()
	}
	if e.linkStore != nil {
		e.linkStore.Close()
	}
	return errors.Join(err, e.replica.Close(), e.lock.Close())
}

func (e *Edge) newDecider() *visit.Decider {
	ctx := context.Background() // a visit outlasts the stop, and each call has a time limit
	cfg := visit.Config{
		Limit: e.cfg.RedirectLimit, Pages: e.pages.Get, Country: e.countries.Of, CountriesLoaded: e.countries.Loaded,
		FromFolder: e.folder != nil, Dashboard: e.cfg.Dashboard.site(), ReadCold: e.cold.Read, Logger: e.cfg.Logger,
	}
	if e.counter != nil {
		cfg.Count = e.counter.Add
	}
	if e.cores != nil {
		cfg.Synced, cfg.Lags = func() time.Time { return e.replica.Progress().Synced }, e.peers.Ahead
		cfg.KeyAuthorisation = func(token string) string {
			answer, _ := e.cores.KeyAuthorisation(ctx, token) // the CA reports a missing answer to the core
			return answer
		}
		cfg.Image = func(id string) ([]byte, error) {
			ctx, cancel := context.WithTimeout(ctx, imageTimeout)
			defer cancel()
			return e.cores.Image(ctx, id)
		}
		cfg.ReportAbuse = func(report wire.AbuseReport) error {
			ctx, cancel := context.WithTimeout(ctx, coreTimeout)
			defer cancel()
			return e.cores.ReportAbuse(ctx, report)
		}
		cfg.TakeVisits = func(visits wire.Visits) (wire.Grants, error) {
			ctx, cancel := context.WithTimeout(ctx, coreTimeout)
			defer cancel()
			return e.cores.TakeVisits(ctx, visits)
		}
	}
	return visit.NewDecider(e.replica, cfg)
}

// leaveDNS fails the health check, and serves on until resolvers have forgotten the edge.
func (e *Edge) leaveDNS(ctx context.Context) {
	e.decider.Drain()
	if e.site == nil || !e.replica.Steered() || e.cfg.DrainTime <= 0 {
		return
	}
	e.cfg.Logger.Info("leaving DNS before stopping; a second signal stops at once", "wait", e.cfg.DrainTime)
	ctxsync.Sleep(ctx, e.cfg.DrainTime)
}

// followLevel keeps the data folder's feature level at the cluster's. An edge that is too
// old goes on following, since takedowns must reach it, and refuses the links that it cannot enforce.
func (e *Edge) followLevel(ctx context.Context) {
	for {
		level, changed := e.replica.Level.Watch()
		if level > release.Level {
			e.cfg.Logger.Error("this edge's release is too old for the cluster; links that use newer features answer 503 until it is upgraded",
				"supports", release.Level, "cluster", level)
		}
		if err := release.Mark(e.cfg.Dir, min(level, release.Level)); err != nil {
			e.cfg.Logger.Warn("cannot note the feature level in the data folder", "error", err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

const imageTimeout = 5 * time.Second
