package core

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/core/internal/jobs"
	"atajo/core/internal/purge"
	"atajo/core/internal/service"
	"atajo/core/internal/service/recovery"
	"atajo/core/internal/state"
	"atajo/core/internal/web/problem"
	"atajo/internal/link"
	"atajo/internal/sys/certs"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/metrics"
	"atajo/raftnode"
)

// Run serves until ctx ends or the node fails. It stops in the order that fails no
// request: the API drains, then a leader hands over, and only then does the
// cluster port close, through which the others were forwarding.
func (c *Core) Run(ctx context.Context) error {
	apiStage, stopAPI := context.WithCancel(ctx)
	raftStage, stopRaft := context.WithCancel(context.WithoutCancel(ctx))
	peerStage, stopPeers := context.WithCancel(context.WithoutCancel(ctx))
	defer stopAPI()
	defer stopRaft()
	defer stopPeers()

	var group errgroup.Group
	// A part that fails starts the same orderly stop.
	run := func(part func() error) {
		group.Go(func() error {
			err := part()
			if err != nil {
				stopAPI()
			}
			return err
		})
	}
	purger := &purge.Purger{Name: c.cfg.ID, Node: c.node, Store: c.store, Publisher: c.publisher, Fleet: c.fleet, Log: c.cfg.Logger}
	set := metrics.Set{Registry: c.cfg.Metrics, Role: "core"}
	c.addMetrics(set, purger)
	answers := problem.NewAnswers(set)
	run(func() error {
		defer stopRaft()
		defer c.backup.Flush(raftStage)
		return c.serveAPI(apiStage, answers)
	})
	run(func() error {
		defer stopPeers()
		return c.node.Run(raftStage)
	})

	run(func() error { c.apiCerts.Watch(apiStage, c.cfg.Logger); return nil })
	run(func() error { c.checker.Blocklist.Watch(apiStage, c.cfg.Logger); return nil })

	for _, listener := range c.peerListeners {
		server := listen.NewServer(c.peers.Handler(), c.cfg.Logger)
		server.BaseContext = func(net.Listener) context.Context { return peerStage } // ends the feeds
		server.ConnState = c.noteStranger
		run(func() error { return listen.Serve(peerStage, server, listener) })
	}
	run(func() error { c.peers.Run(peerStage); return nil })

	run(func() error {
		if err := c.start(raftStage); err != nil || raftStage.Err() != nil {
			return err
		}
		run(func() error { c.lead(raftStage); return nil })
		run(func() error { jobs.Run(peerStage, c.cfg.Logger, c.services.nodeJobs()...); return nil }) // by the cluster's time, which is known from here on
		run(func() error { jobs.Run(raftStage, c.cfg.Logger, c.backup.NodeJobs()...); return nil })
		run(func() error { purger.Run(raftStage); return nil })
		if c.published != nil {
			run(func() error { c.publisher.Mirror(peerStage, c.published); return nil })
		}
		return c.publisher.Run(peerStage)
	})
	return errors.Join(group.Wait(), c.close())
}

// serveAPI serves the API and the dashboard, at each of their addresses, until ctx ends or one fails.
func (c *Core) serveAPI(ctx context.Context, answers *problem.Answers) error {
	group, ctx := errgroup.WithContext(ctx)
	handler := answers.Measure(c.handler(ctx))
	group.Go(func() error { return listen.Serve(ctx, c.proxies.NewServer(handler, c.cfg.Logger), c.apiListener()) })
	if c.dashboard != nil {
		group.Go(func() error { return c.dashboard.serve(ctx, handler, c.proxies) })
		group.Go(func() error { c.dashboard.files.Watch(ctx, c.cfg.Logger); return nil })
	}
	return group.Wait()
}

func (c *Core) apiListener() net.Listener {
	listener := c.proxies.Listen(c.cfg.API)
	if c.cfg.APICertFile == "" {
		return listener
	}
	return tls.NewListener(listener, certs.ServerConfig(func(*tls.ClientHelloInfo) *tls.Certificate { return c.apiCerts.Get().First() }))
}

// start waits for a quorum, however long that takes.
func (c *Core) start(ctx context.Context) error {
	const pause = 50 * time.Millisecond
	setupSecret, setup := service.NewToken(time.Now().Add(state.SetupLifetime))
	for ctx.Err() == nil {
		err := c.node.CatchUp(ctx) // a store that is built again from the log has no cluster until then
		// Before a cluster is founded, whose admin key is shown only once. One that is joined is known only afterwards.
		if err == nil && len(c.cfg.Join) == 0 {
			err = c.checkPublished()
		}
		if err == nil {
			err = c.services.Cluster.Start(ctx, c.cfg.AdminKey, setup, c.home, c.legacy)
		}
		if err == nil {
			err = c.services.Domains.ReplaceLoopback(ctx, c.home)
		}
		if err == nil {
			err = c.checkPublished()
		}
		for _, domain := range c.store.Head().Domains {
			err = cmp.Or(err, c.checkApart(domain))
		}
		if err == nil {
			err = c.backup.Start(ctx)
		}
		if errors.Is(err, raftnode.ErrNoQuorum) || errors.Is(err, raftnode.ErrUnknownOutcome) {
			time.Sleep(pause)
			continue
		}
		if err != nil {
			return err
		}
		c.warnOfNoJoin(ctx)
		c.warnOfNoRenewal()
		close(c.started)
		if c.cfg.OnStart != nil {
			c.cfg.OnStart(Started{
				AdminKeyWorks: c.services.Access.Knows(c.cfg.AdminKey), BaseURL: c.store.Head().Domains[link.DefaultDomain].BaseURL,
				Suspended: recovery.CountSuspended(c.store.Head(), c.fleet) > 0, SetupURL: c.setupURL(setupSecret),
				BackupKey: c.backup.UnshownKey(), Shown: c.backup.KeyShown,
			})
		}
		break
	}
	return nil
}

// setupURL returns the link for the first admin, or "" unless this run has founded the cluster with it.
func (c *Core) setupURL(secret string) string {
	err := c.store.Read(func(r *state.Reader) error {
		_, err := r.Invitation(service.ParseToken(secret), c.db.Now().UnixMilli())
		return err
	})
	if err != nil {
		return ""
	}
	return c.dashboardURL() + service.JoinPath + secret
}

func (c *Core) checkPublished() error {
	if c.published == nil {
		return nil
	}
	head := c.store.Head()
	if legacy := c.legacy; legacy != nil && !head.Initialised() {
		return c.published.Check(legacy.Origin)
	}
	return c.published.Check(head.Origin)
}
