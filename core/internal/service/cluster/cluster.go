// Package cluster has the operations on core nodes, edges and responders, and founds and upgrades a cluster.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"atajo/core/internal/fleet"
	"atajo/core/internal/jobs"
	"atajo/core/internal/publish"
	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/trust"
	"atajo/raftnode"
)

// Config is the parts of a node that the operations on its cluster use.
type Config struct {
	Name       string // the node's
	Alone      bool   // it has no cluster port
	Fleet      *fleet.Fleet
	Responders *fleet.Responders
	Publisher  *publish.Publisher
	Uploader   *publish.Uploader // nil without a link store
	Metrics    prometheus.Gatherer
	Backup     func() *admin.Backup
	Damage     func() error // in a file of the node's stores
	// Started is closed once the node knows its cluster and has caught up.
	Started <-chan struct{}
}

// Service runs the operations on the cluster and its members.
type Service struct {
	db  *service.DB
	cfg Config
}

// New returns the service.
func New(db *service.DB, cfg Config) *Service { return &Service{db: db, cfg: cfg} }

// Jobs returns the leader's.
func (s *Service) Jobs() []jobs.Job {
	return []jobs.Job{
		{Name: "raise the feature level", Every: 200 * time.Millisecond, Run: s.raiseLevel},
		{Name: "migrate rows", Every: 200 * time.Millisecond, Run: s.migrate},
		{Name: "ask for digests", Every: time.Second, Run: s.digestAsker()},
		{Name: "store the fleet's members", Every: time.Second / 2, Run: s.keepRoster},
		{Name: "rotate the TLS ticket keys", Every: time.Minute, Run: s.rotateTickets},
	}
}

// ID returns the cluster's, which is no secret.
func (s *Service) ID() string { return s.db.Head().Origin.Cluster.String() }

// Ready reports why a write could not succeed now.
func (s *Service) Ready(ctx context.Context) error {
	select {
	case <-s.cfg.Started:
		return s.db.Ready(ctx)
	default:
		return raftnode.ErrNoQuorum
	}
}

// Metrics returns this node's.
func (s *Service) Metrics(principal service.Principal) (prometheus.Gatherer, error) {
	if err := principal.Require(service.Observe); err != nil {
		return nil, err
	}
	return s.cfg.Metrics, nil
}

// BuildSnapshot puts every change so far into this node's segments.
func (s *Service) BuildSnapshot(ctx context.Context, principal service.Principal) (admin.Snapshot, error) {
	if err := principal.Require(service.Operate); err != nil {
		return admin.Snapshot{}, err
	}
	if err := s.db.Node.CatchUp(ctx); err != nil {
		return admin.Snapshot{}, err
	}
	m, err := s.cfg.Publisher.Flush(ctx)
	summary := admin.Snapshot{Change: m.Flushed, Links: m.Position.Links}
	for _, segment := range slices.Concat(m.Links, m.Names) {
		summary.Bytes += segment.Size
	}
	return summary, err
}

// RemoveCore takes a core node out of the cluster.
func (s *Service) RemoveCore(ctx context.Context, principal service.Principal, name string) error {
	if err := principal.Require(service.Operate); err != nil {
		return err
	}
	err := s.db.Node.Remove(ctx, name)
	if err == nil {
		s.db.AuditDone(ctx, principal, "core.remove", name)
	}
	return err
}

// Transfer makes a core node the leader or, for "", any but the present one.
func (s *Service) Transfer(ctx context.Context, principal service.Principal, name string) error {
	if err := principal.Require(service.Operate); err != nil {
		return err
	}
	err := s.db.Node.Transfer(ctx, name)
	if err == nil {
		s.db.AuditDone(ctx, principal, "core.transfer", cmp.Or(name, s.db.Node.Leader()))
	}
	return err
}

// Revoke makes every core node refuse the tokens of a name, for good.
func (s *Service) Revoke(ctx context.Context, principal service.Principal, name string) error {
	if err := principal.Require(service.Operate); err != nil {
		return err
	}
	if err := trust.CheckName(name); err != nil {
		return service.Invalid("name", "%w", err)
	}
	_, err := s.db.ProposeAs(ctx, principal, s.db.Audited(ctx, state.Command{Revoke: name}, "token.revoke", name))
	if errors.Is(err, state.ErrTooManyRevoked) {
		err = service.Invalid("name", "%w", err)
	}
	if err != nil {
		return err
	}
	return s.replaceTickets(ctx) // the token's holder may have them
}
