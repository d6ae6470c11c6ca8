package peer

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"atajo/core/internal/fleet"
	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/link"
	"atajo/internal/trust"
	"atajo/internal/wire"
)

// newsInterval is how often a held request looks for news. The store's own signal
// would wake it for every link.
const newsInterval = 25 * time.Millisecond

// hold returns when there is news, or after a second without.
func hold(ctx context.Context, news func() bool) {
	ctx, cancel := context.WithTimeout(ctx, heartbeatInterval)
	defer cancel()
	for ticker := time.NewTicker(newsInterval); !news(); {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

var errNotFounded = errors.New("the core node is not in a cluster yet")

func (s *Server) checkin(r *http.Request, checkin wire.Checkin) (_ any, err error) {
	if hold(r.Context(), func() bool { return s.DB.Head().Initialised() }); !s.DB.Head().Initialised() {
		return nil, errNotFounded
	}
	if err := s.admit(r, trust.Responder); err != nil {
		return nil, err
	}
	checkin.Vitals.RolelessToken = hasRolelessToken(r)
	name, responders := nameOf(r), s.Responders
	responders.CheckIn(name, checkin)
	s.Fleet.CheckIn(name, checkin)
	var news wire.Directory
	hold(r.Context(), func() bool {
		news.Questions = responders.Questions(name, checkin.Instance)
		return news.Questions != nil || s.DB.SettingsVersion().After(checkin.SettingsVersion)
	})
	if s.DB.SettingsVersion().After(checkin.SettingsVersion) {
		if news.Registry, err = s.registry(); err != nil {
			return nil, err
		}
	}
	news.Edges = s.listings()
	return news, nil
}

// secrets answers with null unless it has a newer edition than the edge's.
func (s *Server) secrets(r *http.Request, have wire.SettingsVersion) (_ any, err error) {
	newer := func() bool { return s.DB.Head().Initialised() && s.DB.SettingsVersion().After(have) }
	var secrets *wire.Secrets
	if hold(r.Context(), newer); newer() {
		if err := s.admit(r, trust.Edge); err != nil {
			return nil, err
		}
		if secrets, err = s.tlsSecrets(); err != nil {
			return nil, err
		}
	}
	return secrets, nil
}

func (s *Server) challenge(r *http.Request) (any, error) {
	return s.keyAuthorisation(r.Context(), r.PathValue("token"))
}

// registry returns what responders need, as this node has it. It needs no quorum.
func (s *Server) registry() (*wire.Registry, error) {
	// The edition is read first: what is newer than its label is only sent again.
	registry := &wire.Registry{SettingsVersion: s.DB.SettingsVersion(), Challenges: map[string][]string{}}
	registry.Zones, registry.Revoked = s.DB.Hosts(), slices.Sorted(maps.Keys(s.DB.Head().Revoked))
	err := s.DB.Store.Read(func(r *state.Reader) error {
		drained, err := r.SettingsUnder(service.DrainedPrefix)
		if err != nil {
			return err
		}
		registry.Drained = slices.Sorted(maps.Keys(drained))
		if registry.HTTPS, err = s.httpsZones(r, registry.Zones); err != nil {
			return err
		}
		challenges, err := r.SettingsUnder(service.DNSChallengePrefix)
		for owner, challenge := range challenges {
			registry.Challenges[owner] = []string{string(challenge.Value)}
		}
		return err
	})
	return registry, err
}

// httpsZones returns those that are sure to have a certificate. A browser that finds an HTTPS record
// turns http:// into https://, and does not fall back.
func (s *Server) httpsZones(r *state.Reader, zones []string) ([]string, error) {
	home := s.DB.Head().Domains[link.DefaultDomain]
	if !strings.HasPrefix(home.BaseURL, "https://") || home.EffectivePort() != "443" {
		return nil, nil
	}
	certificates, err := r.SettingsUnder(service.CertificatePrefix)
	return slices.DeleteFunc(slices.Clone(zones), func(name string) bool {
		_, issued := certificates[name]
		return !issued && name != home.Name
	}), err
}

// tlsSecrets returns what edges need for TLS, as this node has it. It needs no quorum.
func (s *Server) tlsSecrets() (*wire.Secrets, error) {
	secrets, hosts := &wire.Secrets{SettingsVersion: s.DB.SettingsVersion()}, s.DB.Head().Hosts
	err := s.DB.Store.Read(func(r *state.Reader) error {
		certificates, err := r.SettingsUnder(service.CertificatePrefix)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(certificates)) {
			if _, registered := hosts.Resolve([]byte(name)); registered {
				secrets.Certificates = append(secrets.Certificates, string(certificates[name].Value))
			}
		}
		tickets, err := r.SettingsUnder(service.TicketPrefix)
		for _, day := range slices.Backward(slices.Sorted(maps.Keys(tickets))) {
			secrets.TicketKeys = append(secrets.TicketKeys, tickets[day].Value)
		}
		return err
	})
	return secrets, err
}

// keyAuthorisation returns the answer to an HTTP-01 challenge, or "".
func (s *Server) keyAuthorisation(ctx context.Context, token string) (string, error) {
	challenges, err := s.DB.Settings(ctx, service.HTTPChallengePrefix)
	for _, challenge := range challenges {
		if answer := string(challenge.Value); strings.HasPrefix(answer, token+".") {
			return answer, nil
		}
	}
	return "", err
}

// listings returns the edges that want to be in DNS.
func (s *Server) listings() []wire.Listing {
	var listings []wire.Listing
	for _, e := range s.Fleet.Edges() {
		// An edge that has gone silent is left to the responders' own probes.
		if e.Leaving && e.Site != nil || !e.Leaving && e.Live() {
			l := wire.Listing{Name: e.Token, Instance: e.Instance, Gone: e.Leaving}
			if e.Site != nil {
				l.Site = *e.Site // without one, the listing withdraws an earlier one
			}
			listings = append(listings, l)
		}
	}
	return listings
}

// steered reports whether DNS could send an edge's visitors elsewhere.
func (s *Server) steered(token, instance string) bool {
	return s.Fleet.Steers() && s.Fleet.Any(func(e fleet.Edge) bool {
		return e.Site != nil && e.Live() && (e.Token != token || e.Instance != instance)
	})
}
