package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"atajo/core/internal/fleet"
	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
)

// memberPrefix is followed by a member's key. The value is the fleet.Member in JSON.
const memberPrefix = "member/"

// ErrNoSilentMember reports a name that there is nothing to forget of.
var ErrNoSilentMember = errors.New("no lost or stopped edge or responder has that name; stop one before you forget it")

// roster returns the members as this node has them. It needs no quorum.
func (s *Service) roster() (fleet.Roster, error) {
	roster := fleet.Roster{}
	if s.cfg.Alone { // it can have none but those in its own process
		return roster, nil
	}
	settings, err := s.db.LocalSettings(memberPrefix)
	for key, setting := range settings {
		var m fleet.Member
		err = errors.Join(err, json.Unmarshal(setting.Value, &m))
		roster[key] = m
	}
	return roster, err
}

// members returns the edges and responders. While the store cannot be read, it has only those that report.
func (s *Service) members() ([]admin.Edge, []admin.Responder) {
	roster, _ := s.roster()
	reports, checkins := s.cfg.Fleet.List(roster)
	responders, faults := make([]admin.Responder, len(checkins)), map[[2]string][]admin.DNSFault{}
	for i, r := range checkins {
		responders[i] = admin.Responder{
			Name: r.Token, Instance: r.Instance, Lost: !r.Live(), SeenAt: r.Seen.UTC(), NameServers: r.NameServers, Vitals: r.Vitals,
		}
		for _, fault := range r.Faults {
			if edge := [2]string{fault.Edge, fault.Instance}; r.Live() {
				faults[edge] = append(faults[edge], admin.DNSFault{Responder: r.Token, Health: fault.Health})
			}
		}
	}
	edges := s.presentEdges(reports)
	for i, e := range edges {
		edges[i].DNSFaults = faults[[2]string{e.Name, e.Instance}]
	}
	return edges, responders
}

// keepRoster stores who has joined the fleet, changed or gone silent.
func (s *Service) keepRoster(ctx context.Context) error {
	if s.cfg.Alone || !s.cfg.Fleet.Complete() {
		return nil
	}
	roster, err := s.roster()
	if err != nil {
		return err
	}
	changed, removed := s.cfg.Fleet.Revise(roster, s.db.Head().Revoked)
	for _, m := range changed {
		put, err := putMember(m)
		if err == nil {
			err = s.db.Put(ctx, put)
		}
		if err != nil {
			return err
		}
	}
	for _, key := range removed {
		if err := s.db.Put(ctx, state.Put{Name: memberPrefix + key, Remove: true}); err != nil {
			return err
		}
	}
	return nil
}

func putMember(m fleet.Member) (state.Put, error) {
	value, err := json.Marshal(m)
	return state.Put{Name: memberPrefix + m.Key(), Value: value}, err
}

// Forget takes the silent edges and responders of a name off the list. One that reports again is listed again.
func (s *Service) Forget(ctx context.Context, principal service.Principal, name string) error {
	if err := principal.Require(service.Operate); err != nil {
		return err
	}
	if err := s.db.Node.CatchUp(ctx); err != nil {
		return err
	}
	roster, err := s.roster()
	if err != nil {
		return err
	}
	outcome := fmt.Errorf("%.100q: %w", name, ErrNoSilentMember)
	for _, m := range s.cfg.Fleet.Members(roster) {
		if m.Name != name || m.Silent.IsZero() {
			continue
		}
		m.Forgotten = time.Now()
		put, err := putMember(m)
		if err == nil {
			_, err = s.db.ProposeAs(ctx, principal, s.db.Audited(ctx, state.Command{Put: &put}, m.Role+".forget", name))
		}
		if outcome = nil; err != nil {
			return err
		}
	}
	return outcome
}
