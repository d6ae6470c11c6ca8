package service

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"maps"
	"slices"

	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/link"
)

// AddDomain registers a host name as a domain with slugs of its own.
func (s *Service) AddDomain(ctx context.Context, name string) (admin.Domain, error) {
	host, err := link.CleanHost(name)
	if err != nil {
		return admin.Domain{}, &FieldError{"name", err}
	}
	if link.Nameless([]byte(host)) {
		return admin.Domain{}, invalid("name", "is an IP address or localhost, which always reach the default domain")
	}
	_, err = s.propose(ctx, state.Command{AddDomain: host})
	if _, refused := errors.AsType[state.Refusal](err); refused {
		err = invalid("name", "%q %w", host, err)
	}
	return admin.Domain{Name: host}, err
}

// RemoveDomain stops a domain from answering, in DNS too. Its links come back if
// it is added again.
func (s *Service) RemoveDomain(ctx context.Context, name string) error {
	host, err := link.CleanHost(name)
	if err != nil {
		return &FieldError{"name", err}
	}
	_, err = s.propose(ctx, state.Command{RemoveDomain: host})
	if _, refused := errors.AsType[state.Refusal](err); refused {
		err = invalid("name", "%q %w", host, err)
	}
	return err
}

// RenewCertificate asks the leader to replace a domain's certificates and their keys.
func (s *Service) RenewCertificate(ctx context.Context, name string) error {
	host, err := link.CleanHost(name)
	if err != nil {
		return &FieldError{"name", err}
	}
	certificates, err := s.Settings(ctx, CertificatePrefix)
	if err != nil {
		return err
	}
	if _, registered := s.Store.Head().Hosts[host]; !registered || certificates[host].Value == nil {
		return invalid("name", "%q has no certificate from ACME; if one is being asked for, the leader's log says how that goes", host)
	}
	for _, name := range []string{host, "www." + host} {
		if certificates[name].Value != nil {
			err = errors.Join(err, s.Put(ctx, state.Put{Name: RenewalPrefix + name}))
		}
	}
	return err
}

// Domains returns the domains in the order of their registration.
func (s *Service) Domains(ctx context.Context) ([]admin.Domain, error) {
	certificates, err := s.Settings(ctx, CertificatePrefix)
	if err != nil {
		return nil, err
	}
	var shown []admin.Domain
	domains := s.Store.Head().Domains
	for _, id := range slices.Sorted(maps.Keys(domains)) {
		if domains[id].Removed {
			continue
		}
		d := admin.Domain{Name: domains[id].Name, Default: id == link.DefaultDomain, FormerNames: domains[id].Former}
		if block, _ := pem.Decode(certificates[d.Name].Value); block != nil {
			if leaf, err := x509.ParseCertificate(block.Bytes); err == nil {
				d.CertificateExpiresAt = &leaf.NotAfter
			}
		}
		shown = append(shown, d)
	}
	return shown, nil
}

// domainID reads a domain's name as an edge reads a Host header. The empty name
// is the default domain's.
func (s *Service) domainID(ctx context.Context, name string) (uint32, error) {
	if id, ok := s.Store.Head().Hosts.Resolve([]byte(name)); ok {
		return id, nil
	}
	if host, err := link.CleanHost(name); err == nil {
		name = host
	}
	// Another node may just have registered it.
	if err := s.Node.CatchUp(ctx); err != nil {
		return 0, err
	}
	if id, ok := s.Store.Head().Hosts.Resolve([]byte(name)); ok {
		return id, nil
	}
	return 0, invalid("domain", "%.80q is not registered; add it with \"atajo domains add\" or POST /api/v1/domains", name)
}
