package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/jobs"
	"atajo/core/internal/peer"
	"atajo/core/internal/screen"
	"atajo/core/internal/service"
	"atajo/core/internal/service/abuse"
	"atajo/core/internal/service/access"
	"atajo/core/internal/service/bulk"
	"atajo/core/internal/service/cluster"
	"atajo/core/internal/service/deadlinks"
	"atajo/core/internal/service/domains"
	"atajo/core/internal/service/importer"
	"atajo/core/internal/service/links"
	"atajo/core/internal/service/previews"
	"atajo/core/internal/service/recovery"
	"atajo/core/internal/service/reports"
	"atajo/core/internal/service/signin"
	"atajo/core/internal/service/users"
	"atajo/core/internal/service/webhooks"
	"atajo/core/internal/service/workspaces"
	"atajo/core/internal/web/api"
	"atajo/core/internal/web/compat"
	"atajo/core/internal/web/dashboard"
	"atajo/core/internal/web/problem"
	"atajo/internal/sys/listen"
	"atajo/internal/sys/reload"
	"atajo/raftnode"
)

// services is every operation of a node.
type services struct {
	Access     *access.Service
	Links      *links.Service
	Bulk       *bulk.Service
	Domains    *domains.Service
	Abuse      *abuse.Service
	Reports    *reports.Service
	Cluster    *cluster.Service
	Recovery   *recovery.Service
	Importer   *importer.Service
	Workspaces *workspaces.Service
	Users      *users.Service
	Webhooks   *webhooks.Service
	DeadLinks  *deadlinks.Service
	Previews   *previews.Service
	SignIn     *signin.Service
}

// wire builds the operations and the cluster port's server from a node whose stores are open.
func (c *Core) wire(dial raftnode.Dial) {
	cfg, db, s := c.cfg, c.db, &c.services
	validator := &links.Validator{DB: db, Destinations: c.destinations, Reserved: cfg.ReservedSlugs, AllowOffensive: cfg.AllowOffensiveSlugs}
	ids := &links.IDs{DB: db, Reserved: cfg.ReservedSlugs}
	var certified func() []string
	if c.issuer != nil {
		certified = c.issuer.Names
	}
	s.Access = access.New(db, access.Config{ClusterSecret: cfg.Secret, LocalKey: cfg.LocalKey, Anonymous: cfg.Anonymous, Started: c.started})
	s.Workspaces = workspaces.New(db)
	s.Users = users.New(db, c.dashboardURL())
	s.SignIn = signin.New(db, c.ways)
	s.Links = links.New(db, validator, ids, c.checker, c.stats)
	s.Bulk = bulk.New(db, validator, c.checker)
	s.Domains = domains.New(db, c.destinations, c.checker, certified)
	s.Domains.DashboardURL = cfg.DashboardURL
	s.Abuse = abuse.New(db, c.checker)
	s.Webhooks = webhooks.New(db, c.stats, c.fetcher)
	s.Previews, s.DeadLinks = previews.New(db, c.fetcher, c.destinations), deadlinks.New(db, c.fetcher)
	validator.CleanImage, validator.CleanLogo = s.Previews.CleanImage, s.Previews.CleanLogo
	s.Reports = reports.New(db, c.stats, c.clickHouse)
	s.Reports.DashboardURL = c.dashboardURL()
	s.Cluster = cluster.New(db, cluster.Config{
		Name: cfg.ID, Alone: cfg.Cluster == nil, Fleet: c.fleet, Responders: c.responders, Publisher: c.publisher, Metrics: cfg.Metrics, Started: c.started,
		Backup: c.backup.Status, Uploader: c.uploader, Damage: c.damage,
	})
	s.Recovery = recovery.New(db, c.stats, c.fleet, c.destinations, c.checker)
	s.Importer = importer.New(db, validator, ids, c.checker, s.Abuse, s.Domains, c.stats)
	c.peers = &peer.Server{
		Name: cfg.ID, Address: cfg.Advertise, Opened: time.Now(), DB: db, Publisher: c.publisher, Fleet: c.fleet, Responders: c.responders,
		Stats: c.stats, Reports: s.Reports, Cluster: s.Cluster, Dial: dial, Object: c.object,
	}
}

// dashboardURL returns the public address of the dashboard or, without one, that of the API's listener.
func (c *Core) dashboardURL() string {
	own := listen.URL(c.cfg.API)
	if c.cfg.APICertFile != "" {
		own = strings.Replace(own, "http:", "https:", 1)
	}
	return cmp.Or(c.cfg.DashboardURL, own)
}

// nodeJobs returns the background work that every node does.
func (s *services) nodeJobs() []jobs.Job {
	return slices.Concat(s.Access.NodeJobs(), s.Reports.NodeJobs())
}

// leaderJobs returns the background work that only the leader does.
func (s *services) leaderJobs() []jobs.Job {
	return slices.Concat(s.Access.Jobs(), s.Links.Jobs(), s.Bulk.Jobs(), s.Abuse.Jobs(), s.Webhooks.Jobs(), s.Previews.Jobs(), s.DeadLinks.Jobs(), s.Reports.Jobs(), s.Cluster.Jobs())
}

// handler returns all that the admin listener serves. Live streams end with serving.
func (c *Core) handler(serving context.Context) http.Handler {
	s, problems, mux := c.services, &problem.Explainer{Log: c.cfg.Logger}, http.NewServeMux()
	admin := &api.API{
		Access: s.Access, Links: s.Links, Bulk: s.Bulk, Domains: s.Domains, Abuse: s.Abuse, Reports: s.Reports, Cluster: s.Cluster, Recovery: s.Recovery, Importer: s.Importer,
		Workspaces: s.Workspaces, Users: s.Users, Webhooks: s.Webhooks, DeadLinks: s.DeadLinks, Previews: s.Previews,
		Problems: problems, Proxies: c.proxies, Serving: serving, Log: c.cfg.Logger,
	}
	pages := &dashboard.Dashboard{
		Access: s.Access, Links: s.Links, Bulk: s.Bulk, Domains: s.Domains, Abuse: s.Abuse, Reports: s.Reports, Cluster: s.Cluster,
		SignIn: s.SignIn, Files: admin.ServeAs, Problems: problems, Proxies: c.proxies, Now: c.db.Now, Serving: serving,
		Workspaces: s.Workspaces, Users: s.Users, Webhooks: s.Webhooks, DeadLinks: s.DeadLinks,
	}
	adapters := &compat.Adapters{Access: s.Access, Links: s.Links, Domains: s.Domains, Cluster: s.Cluster, Reports: s.Reports, Bulk: s.Bulk, Problems: problems, Proxies: c.proxies}
	mux.Handle("/", admin.Handler())
	pages.Register(mux)
	adapters.Register(mux)
	return problem.NoteRefusals(mux, s.Access, c.proxies)
}

// newChecker reads the configuration's rules against abuse.
func newChecker(cfg Config, db *service.DB) (c *abuse.Checker, err error) {
	checks := cfg.Checks
	c = &abuse.Checker{DB: db, Unchecked: cmp.Or(abuse.Unchecked(checks.OnFailure), abuse.HoldUnchecked)}
	if !slices.Contains([]abuse.Unchecked{abuse.AllowUnchecked, abuse.HoldUnchecked, abuse.RefuseUnchecked}, c.Unchecked) {
		return nil, fmt.Errorf("when a check fails, the choices are allow, hold and refuse, not %q", checks.OnFailure)
	}
	c.Screen, err = screen.New(screen.Config{
		Resolve: checks.DNS, Resolver: checks.Resolver, Timeout: checks.Timeout,
		SafeBrowsingKey: checks.SafeBrowsingKey, WebRiskKey: checks.WebRiskKey, ThreatAPI: checks.ThreatAPI,
	})
	if err != nil {
		return nil, err
	}
	c.Blocklist, err = reload.Load(func() (*blocklist.List, error) { return loadBlocklist(cfg.Blocklist, cfg.Logger) }, given(cfg.Blocklist)...)
	// A failed download must not keep the node down. A wrong path should.
	if _, unread := errors.AsType[*fs.PathError](err); err != nil && !unread {
		cfg.Logger.Error("new links are not checked against the blocklist until it is mended; those that it stopped stay stopped", "error", err)
		return c, nil
	}
	return c, err
}

func loadBlocklist(path string, log *slog.Logger) (*blocklist.List, error) {
	if path == "" {
		return nil, nil
	}
	list, err := blocklist.Load(path)
	if err != nil {
		return nil, err
	}
	if count, first := list.Skipped(); count > 0 {
		log.Warn("lines of the blocklist were skipped", "file", path, "lines", count, "first", first)
	}
	return list, nil
}
