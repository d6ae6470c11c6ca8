package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/trust"
)

var (
	// ErrNoResponder reports that no responder answered a question.
	ErrNoResponder = errors.New("no DNS responder reports to this core node")
	// ErrNoEdge reports a name that no edge in DNS has.
	ErrNoEdge = errors.New("no edge of that name has reported a public address")
)

// Drain takes the edges of a name out of DNS answers.
func (s *Service) Drain(ctx context.Context, principal service.Principal, name string) error {
	return s.setDrained(ctx, principal, name, true)
}

// Undrain puts them back.
func (s *Service) Undrain(ctx context.Context, principal service.Principal, name string) error {
	return s.setDrained(ctx, principal, name, false)
}

func (s *Service) setDrained(ctx context.Context, principal service.Principal, name string, drained bool) error {
	if err := principal.Require(service.Operate); err != nil {
		return err
	}
	if err := trust.CheckName(name); err != nil {
		return service.Invalid("name", "%w", err)
	}
	if edges, _ := s.members(); drained && !slices.ContainsFunc(edges, func(e admin.Edge) bool { return e.Name == name && e.Site != nil }) {
		return fmt.Errorf("%q: %w", name, ErrNoEdge)
	}
	action := "edge.undrain"
	if drained {
		action = "edge.drain"
	}
	_, err := s.db.ProposeAs(ctx, principal, s.db.Audited(ctx, state.Command{Put: &state.Put{Name: service.DrainedPrefix + name, Remove: !drained, Announce: true}}, action, name))
	return err
}

// Explain asks each responder where it would send an address.
func (s *Service) Explain(ctx context.Context, principal service.Principal, text string) (admin.Explanations, error) {
	if err := principal.Require(service.Observe); err != nil {
		return admin.Explanations{}, err
	}
	address, err := netip.ParseAddr(text)
	if subnet, subnetErr := netip.ParsePrefix(text); subnetErr == nil {
		address, err = subnet.Masked().Addr(), nil
	}
	if err != nil {
		return admin.Explanations{}, service.Invalid("ip", "%.60q is not an IP address", text)
	}
	address = address.Unmap().WithZone("")
	answers := s.cfg.Responders.Ask(ctx, address)
	if len(answers) == 0 {
		return admin.Explanations{}, ErrNoResponder
	}
	return admin.Explanations{IP: address.String(), Responders: answers}, nil
}
