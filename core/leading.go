package core

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"atajo/core/internal/acme"
	"atajo/core/internal/jobs"
	"atajo/core/internal/service"
	"atajo/internal/sys/resolver"
	"atajo/internal/sys/text"
)

const letsEncrypt = "https://acme-v02.api.letsencrypt.org/directory"

// newIssuer returns nil unless the operator has turned ACME on.
func (c *Core) newIssuer() (*acme.Issuer, error) {
	settings := c.cfg.ACME
	if settings.Email == "" {
		return nil, nil
	}
	port, ok := c.cfg.API.Addr().(*net.TCPAddr)
	if !ok {
		return nil, errors.New("ACME needs the admin API to listen on TCP")
	}
	lookups, err := resolver.At(c.cfg.Checks.Resolver)
	if err != nil {
		return nil, err
	}
	issuer := &acme.Issuer{
		DB: c.db, Fleet: c.fleet, Responders: c.responders,
		Log: c.cfg.Logger, Email: settings.Email, CA: cmp.Or(settings.CA, letsEncrypt), DNS: settings.DNS,
		Port: cmp.Or(settings.Port, 80), Resolver: lookups, Occupied: port,
	}
	if c.dashboard != nil {
		issuer.Dashboard = acme.Dashboard{Host: c.dashboard.site.Name, Port: c.dashboard.site.EffectivePort(), Alone: c.cfg.Cluster == nil}
	}
	if settings.RootFile != "" {
		pem, err := text.ReadFile(settings.RootFile)
		if err != nil {
			return nil, err
		}
		if issuer.Roots = x509.NewCertPool(); !issuer.Roots.AppendCertsFromPEM([]byte(pem)) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", settings.RootFile)
		}
	}
	return issuer, nil
}

// lead does the leader's work whenever this node leads, until ctx ends.
func (c *Core) lead(ctx context.Context) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	waitUntil := func(leading bool) {
		for (c.node.Leader() == c.cfg.ID) != leading && ctx.Err() == nil {
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
	}
	for waitUntil(true); ctx.Err() == nil; waitUntil(true) {
		term, end := context.WithCancel(ctx)
		var work sync.WaitGroup
		work.Go(func() { jobs.Run(term, c.cfg.Logger, c.services.leaderJobs()...) })
		work.Go(func() { c.backup.Lead(term) })
		if c.uploader != nil {
			work.Go(func() {
				defer c.uploader.Store.Close()
				c.uploader.Lead(term)
			})
		}
		if c.issuer != nil {
			work.Go(func() { c.issuer.Lead(term) })
		}
		waitUntil(false)
		end()
		work.Wait()
	}
}

func (c *Core) warnOfNoRenewal() {
	if certificates, _ := c.db.LocalSettings(service.CertificatePrefix); c.issuer == nil && len(certificates) > 0 {
		c.cfg.Logger.Warn("the cluster has certificates from ACME, which this node would not renew as the leader; give it --acme-email")
	}
}
