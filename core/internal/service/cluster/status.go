package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"atajo/core/internal/fleet"
	"atajo/core/internal/service"
	"atajo/core/internal/service/recovery"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/sys/metrics"
	"atajo/internal/wire"
)

// Status returns what this node knows of its cluster. It needs no quorum.
func (s *Service) Status(ctx context.Context, principal service.Principal) (admin.Cluster, error) {
	if err := principal.Require(service.Observe); err != nil {
		return admin.Cluster{}, err
	}
	return s.status(ctx), nil
}

func (s *Service) status(ctx context.Context) admin.Cluster {
	cores, members := []admin.Core{}, s.db.Node.Members(ctx)
	diverged := s.Diverged(members)
	for _, m := range members {
		met := s.cfg.Fleet.Core(m.Name)
		if m.Name == s.cfg.Name {
			met = fleet.Core{Vitals: s.Vitals(), Seen: time.Now()}
		}
		cores = append(cores, admin.Core{
			ID: m.Name, Address: m.Address, Voter: m.Voter, Reachable: m.Reachable, Applied: m.Applied, Logged: m.Logged, Level: m.Level,
			Vitals: met.Vitals, SeenAt: met.Seen.UTC(), Digest: latestDigest(s.digestsOf(m.Name)), Diverged: slices.Contains(diverged, m.Name),
		})
	}
	head := s.db.Head()
	edges, responders := s.members()
	cluster := admin.Cluster{
		Responders: responders, RespondersInUse: len(responders) > 0, Drained: append([]string{}, s.drained()...),
		ID: head.Origin.Cluster.String(), Epoch: strconv.FormatUint(head.Origin.Epoch, 10), Leader: s.db.Node.Leader(),
		Change: head.Position.Change, Links: head.Position.Links, Level: head.Level(),
		Cores: cores, Edges: edges, Suspended: recovery.CountSuspended(head, s.cfg.Fleet),
		Revoked: append([]string{}, slices.Sorted(maps.Keys(head.Revoked))...),
	}
	cluster.Outdated, cluster.Backup = outdated(cluster), s.cfg.Backup()
	return cluster
}

// Vitals returns this node's own.
func (s *Service) Vitals() wire.Vitals {
	vitals := wire.OwnVitals(s.db.Dir)
	if err := s.cfg.Uploader.Failure(); err != nil {
		vitals.LinkStoreError = err.Error()
	}
	if err := s.cfg.Damage(); err != nil {
		vitals.Damage = err.Error()
	}
	return vitals
}

// drained returns the names of the drained edges, or none while the store cannot be read.
func (s *Service) drained() []string {
	drained, _ := s.db.LocalSettings(service.DrainedPrefix)
	return slices.Sorted(maps.Keys(drained))
}

func (s *Service) presentEdges(edges []fleet.Edge) []admin.Edge {
	head, drained, shown := s.db.Head(), s.drained(), make([]admin.Edge, len(edges))
	for i, e := range edges {
		shown[i] = admin.Edge{
			Name: e.Token, Instance: e.Instance, State: edgeState(head, e, slices.Contains(drained, e.Token)), Losses: e.Held, Site: e.Site, Clicks: e.Clicks, Ports: e.Ports, Vitals: e.Vitals,
			Change: e.At.Position.Change, Links: e.At.Position.Links, SeenAt: e.Seen.UTC().Truncate(time.Millisecond),
		}
	}
	return shown
}

func edgeState(head state.Head, e fleet.Edge, drained bool) string {
	switch {
	case e.Leaving:
		return admin.EdgeStopped
	case !e.Live():
		return admin.EdgeLost
	case e.At == wire.Point{}:
		return admin.EdgeStarting
	case e.At.Origin.Cluster != head.Origin.Cluster || e.At.Origin.Epoch > head.Origin.Epoch:
		return admin.EdgeForeign
	case e.Diverged:
		return admin.EdgeDiverged
	case e.Held != nil:
		return admin.EdgeHeld
	case e.Draining || drained:
		return admin.EdgeDraining
	}
	return admin.EdgeLive
}

// WaitForEdges returns once every live edge has a change or, for 0, every change
// acknowledged before the call. It describes the edges to a principal who may observe them.
func (s *Service) WaitForEdges(ctx context.Context, principal service.Principal, change uint64, timeout time.Duration) (admin.Reached, error) {
	if err := principal.Require(service.Read); err != nil {
		return admin.Reached{}, err
	}
	if err := s.db.Node.CatchUp(ctx); err != nil {
		return admin.Reached{}, err
	}
	head := s.db.Head()
	if change > head.Position.Change {
		return admin.Reached{}, service.Invalid("change", "is %d, but the latest is %d", change, head.Position.Change)
	}
	point := wire.Point{Origin: head.Origin, Position: head.Position}
	point.Position.Change = cmp.Or(change, head.Position.Change)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	edges, err := s.cfg.Fleet.Wait(ctx, point)
	if !principal.Has(service.Observe) {
		if errors.Is(err, fleet.ErrBehind) {
			err = fleet.ErrBehind // without their names
		}
		return admin.Reached{Change: point.Position.Change, Edges: []admin.Edge{}, Lost: []admin.Edge{}}, err
	}
	all, _ := s.members()
	lost := slices.DeleteFunc(all, func(e admin.Edge) bool { return e.State != admin.EdgeLost })
	return admin.Reached{Change: point.Position.Change, Edges: s.presentEdges(edges), Lost: lost}, err
}

// AddMetrics adds those of the fleet.
func (s *Service) AddMetrics(m metrics.Set) {
	m.Gauge("edges", `Edges by their state in "atajo cluster status".`, func(emit metrics.Emit) {
		states := map[string]float64{admin.EdgeLive: 0, admin.EdgeDraining: 0, admin.EdgeStarting: 0, admin.EdgeHeld: 0, admin.EdgeDiverged: 0, admin.EdgeForeign: 0, admin.EdgeStopped: 0, admin.EdgeLost: 0}
		edges, _ := s.members()
		for _, edge := range edges {
			states[edge.State]++
		}
		for state, edges := range states {
			emit(edges, state)
		}
	}, "state")
	m.Gauge("responders", `DNS responders that are "live" or "lost".`, func(emit metrics.Emit) {
		var live, lost float64
		_, responders := s.members()
		for _, responder := range responders {
			live, lost = live+metrics.Truth(!responder.Lost), lost+metrics.Truth(responder.Lost)
		}
		emit(live, "live")
		emit(lost, "lost")
	}, "state")
}
