// Package doctor checks a deployment from the outside, as an operator would, and says what to fix.
package doctor

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/internal/admin"
	"atajo/internal/link"
)

const (
	// patience is for one question to an edge or a name server.
	patience   = 4 * time.Second
	maxDomains = 20
	atOnce     = 32
)

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Skipped Verdict = "skipped"
	Warning Verdict = "warning" // it works, but may not for long
	Failed  Verdict = "failed"
)

// Finding is one result of a check.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix,omitempty"`
}

func found(verdict Verdict, format string, args ...any) Finding {
	return Finding{Verdict: verdict, Detail: fmt.Sprintf(format, args...)}
}

func (f Finding) fix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

// orElse returns the problems that a check has found, or else one finding that all is well.
func orElse(problems []Finding, format string, args ...any) []Finding {
	if len(problems) > 0 {
		return problems
	}
	return []Finding{found(OK, format, args...)}
}

// Doctor examines the cluster behind one admin API.
type Doctor struct {
	// Call asks the API, with a path below /api/v1.
	Call func(ctx context.Context, method, path string, message, reply any) error
	// APIHost is where an edge is taken to be that shares a process with a lone core node.
	APIHost  string
	Resolver *net.Resolver
	// DashboardURL is the dashboard's public address, if it has one that is known here.
	DashboardURL string

	roots   *x509.CertPool // the system's if nil
	dnsPort string         // of name servers; 53 if empty
}

// Examine fails only if the API does not show the cluster.
func (d *Doctor) Examine(ctx context.Context) (findings []Finding, err error) {
	var cluster admin.Cluster
	if err := d.Call(ctx, http.MethodGet, "/cluster", nil, &cluster); err != nil {
		return nil, err
	}
	add := func(check string, more []Finding) {
		for _, f := range more {
			f.Check = check
			findings = append(findings, f)
		}
	}
	nodes := nodesOf(cluster)
	add("quorum", checkQuorum(cluster))
	add("edges", checkEdges(cluster))
	add("lag", d.checkLag(ctx, cluster))
	add("clocks", checkClocks(nodes))
	add("disks", checkDisks(nodes))
	add("backup", []Finding{checkBackup(cluster.Backup)})
	add("store", checkLinkStore(nodes))
	add("releases", checkReleases(cluster))
	add("tokens", checkTokens(cluster))

	if names, err := d.domains(ctx); err != nil {
		add("dns", []Finding{found(Warning, "the domains cannot be listed: %v", err).fix("mend the quorum, and ask again")})
		add("certificates", []Finding{found(Skipped, "the domains cannot be listed")})
	} else {
		if len(names) > maxDomains {
			add("dns", []Finding{found(Skipped, "only the first %d of %d domains are checked", maxDomains, len(names))})
			names = names[:maxDomains]
		}
		add("dns", d.checkDNS(ctx, cluster, names))
		add("certificates", d.checkCertificates(ctx, cluster, names))
	}
	add("dashboard", d.checkDashboard(ctx))
	add("link", d.checkLink(ctx, cluster))
	return findings, ctx.Err()
}

// domains returns the host names that visitors use.
func (d *Doctor) domains(ctx context.Context) (names []string, err error) {
	var list admin.DomainList
	if err := d.Call(ctx, http.MethodGet, "/domains", nil, &list); err != nil {
		return nil, err
	}
	for _, domain := range list.Items {
		if !domain.Unconfirmed && !link.Nameless([]byte(domain.Name)) {
			names = append(names, domain.Name)
		}
	}
	return names, nil
}

// each checks items at the same time, and returns the findings in their order.
func each[T any](ctx context.Context, items []T, check func(context.Context, T) []Finding) []Finding {
	findings := make([][]Finding, len(items))
	var checks errgroup.Group
	checks.SetLimit(atOnce)
	for i, item := range items {
		checks.Go(func() error { findings[i] = check(ctx, item); return nil })
	}
	_ = checks.Wait() // none fails
	return slices.Concat(findings...)
}
