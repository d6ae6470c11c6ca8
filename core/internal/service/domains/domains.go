// Package domains has the operations on domains and their certificates.
package domains

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/service"
	"atajo/core/internal/service/abuse"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/destination"
	"atajo/internal/link"
	"atajo/internal/sys/text"
)

// Service runs the operations on domains.
type Service struct {
	// DashboardURL, if set, is where no domain may answer.
	DashboardURL string

	db           *service.DB
	destinations destination.Rules
	checker      *abuse.Checker
	certified    func() []string
}

// New returns the service. certified returns the names that get certificates, and is nil while ACME is off.
func New(db *service.DB, destinations destination.Rules, checker *abuse.Checker, certified func() []string) *Service {
	return &Service{db: db, destinations: destinations, checker: checker, certified: certified}
}

const maxRobots = 16 << 10

// Add registers a host name as a domain with slugs of its own.
func (s *Service) Add(ctx context.Context, principal service.Principal, asked admin.NewDomain) (admin.Domain, error) {
	if err := principal.Require(service.Operate); err != nil {
		return admin.Domain{}, err
	}
	host, err := link.CleanHost(asked.Name)
	if err != nil {
		return admin.Domain{}, service.Invalid("name", "%w", err)
	}
	if link.Nameless([]byte(host)) {
		return admin.Domain{}, service.Invalid("name", "is an IP address or localhost, which always reach the default domain")
	}
	patch := admin.DomainPatch{RootURL: service.Given(asked.RootURL), NotFoundURL: service.Given(asked.NotFoundURL), Robots: service.Given(asked.Robots)}
	patch.AppleApps, patch.AndroidApps = service.Given(asked.AppleApps), service.Given(asked.AndroidApps)
	return s.set(ctx, principal, state.SetDomain{Name: host, Add: true}, patch)
}

// Edit changes what a domain answers where it has no link.
func (s *Service) Edit(ctx context.Context, principal service.Principal, name string, asked admin.DomainPatch) (admin.Domain, error) {
	return s.EditWithNames(ctx, principal, name, asked, nil)
}

// EditWithNames is Edit for an import, which may bring the domain's former names too.
func (s *Service) EditWithNames(ctx context.Context, principal service.Principal, name string, asked admin.DomainPatch, formerNames []string) (admin.Domain, error) {
	right := service.Manage
	if len(formerNames) > 0 {
		right = service.Operate
	}
	if err := principal.Require(right); err != nil {
		return admin.Domain{}, err
	}
	return s.setExisting(ctx, principal, state.SetDomain{Name: name, Former: formerNames}, asked)
}

// Confirm lets a domain that an import has registered have DNS answers and a certificate.
func (s *Service) Confirm(ctx context.Context, principal service.Principal, name string) (admin.Domain, error) {
	if err := principal.Require(service.Operate); err != nil {
		return admin.Domain{}, err
	}
	return s.setExisting(ctx, principal, state.SetDomain{Name: name, Unconfirmed: new(false)}, admin.DomainPatch{})
}

// setExisting is set for a domain that is registered, under any of its names.
func (s *Service) setExisting(ctx context.Context, principal service.Principal, command state.SetDomain, asked admin.DomainPatch) (admin.Domain, error) {
	id, err := s.db.KnownDomain(ctx, principal, "name", command.Name)
	if _, unknown := errors.AsType[*service.FieldError](err); unknown && !errors.Is(err, state.ErrNotGiven) {
		err = service.Invalid("name", "%.80q %w", command.Name, state.ErrNoDomain)
	}
	if err != nil {
		return admin.Domain{}, err
	}
	command.Name = s.db.Head().Domains[id].Name
	return s.set(ctx, principal, command, asked)
}

func (s *Service) set(ctx context.Context, principal service.Principal, command state.SetDomain, asked admin.DomainPatch) (admin.Domain, error) {
	var p service.Patcher
	command.RootURL = service.Field(&p, "rootUrl", asked.RootURL, s.domainDestination)
	command.NotFoundURL = service.Field(&p, "notFoundUrl", asked.NotFoundURL, s.cleanNotFound)
	command.Robots = service.Field(&p, "robots", asked.Robots, cleanRobots)
	command.AppleApps = appFile(&p, "appleAppSiteAssociation", "object", asked.AppleApps)
	command.AndroidApps = appFile(&p, "assetLinks", "array", asked.AndroidApps)
	command.LinksOf = service.Field(&p, "linksOf", asked.LinksOf, func(name string) (string, error) {
		if name == "" {
			return "", nil
		}
		id, err := s.db.KnownDomain(ctx, principal, "linksOf", name)
		if err != nil {
			return "", err
		}
		head := s.db.Head()
		return head.Domains[id].Name, service.InField(head.CheckReach(principal.Rights, "linksOf", id))
	})
	if p.Err != nil {
		return admin.Domain{}, p.Err
	}
	result, err := s.change(ctx, state.Command{SetDomain: &command, By: &principal.Actor})
	if errors.Is(err, state.ErrClosesLoop) && !principal.Spans() && s.db.Head().Divided() { // the link may be another workspace's
		err = service.Invalid("name", "has a link that %w", state.ErrClosesLoop)
	}
	return present.Domain(result.Domain), err
}

// Rename gives the default domain another base URL. Its links and its old names go on working.
func (s *Service) Rename(ctx context.Context, principal service.Principal, asked admin.Rename) (admin.Domain, error) {
	if err := principal.Require(service.Operate); err != nil {
		return admin.Domain{}, err
	}
	home, err := link.ParseBaseURL(asked.BaseURL)
	if err != nil {
		return admin.Domain{}, service.Invalid("baseUrl", "%w", err)
	}
	if err := s.rename(ctx, state.Command{Rebase: &home, By: &principal.Actor}); err != nil {
		return admin.Domain{}, err
	}
	err = s.db.Node.CatchUp(ctx)
	return present.Domain(s.db.Head().Domains[link.DefaultDomain]), err
}

func (s *Service) rename(ctx context.Context, command state.Command) error {
	_, err := s.change(ctx, command)
	if errors.Is(err, state.ErrExists) {
		err = fmt.Errorf("the base URL cannot name %s, which %w as another domain; remove that first", command.Rebase.Name, err)
	}
	return err
}

func (s *Service) domainDestination(raw string) (string, error) {
	cleaned, err := s.destinations.CleanOptional(raw)
	if entry, listed := s.checker.Blocklist.Get().Match(blocklist.Host(cleaned)); listed {
		return "", fmt.Errorf("%q %w", entry, state.ErrBlocked)
	}
	return cleaned, err
}

func (s *Service) cleanNotFound(raw string) (string, error) {
	cleaned, err := s.domainDestination(raw)
	rest := strings.ToLower(strings.ReplaceAll(cleaned, link.SlugMark, ""))
	if strings.Contains(rest, "{") || strings.Contains(rest, "%7bslug") {
		return "", fmt.Errorf("has a placeholder other than %s", link.SlugMark)
	}
	if cleaned != "" && (link.Domain{NotFoundURL: cleaned}).FallThrough("x") == "" {
		return "", fmt.Errorf("has %s before its path, where a visitor would choose the host", link.SlugMark)
	}
	return cleaned, err
}

// cleanRobots gives the text of a file the same form however it was saved.
func cleanRobots(robots string) (string, error) {
	if len(robots) > maxRobots {
		return "", fmt.Errorf("is %d bytes, and the limit is %d", len(robots), maxRobots)
	}
	return text.Read(strings.NewReader(robots))
}

// Remove stops a domain from answering, in DNS too. Its links come back if
// it is added again.
func (s *Service) Remove(ctx context.Context, principal service.Principal, name string) error {
	if err := principal.Require(service.Operate); err != nil {
		return err
	}
	host, err := link.CleanHost(name)
	if err != nil {
		return service.Invalid("name", "%w", err)
	}
	_, err = s.change(ctx, state.Command{RemoveDomain: host, By: &principal.Actor})
	return err
}

// RenewCertificate asks the leader to get a domain new certificates and keys, or its first, now.
func (s *Service) RenewCertificate(ctx context.Context, principal service.Principal, name string) error {
	if err := principal.Require(service.Operate); err != nil {
		return err
	}
	host, err := link.CleanHost(name)
	if err != nil {
		return service.Invalid("name", "%w", err)
	}
	if s.certified == nil {
		return service.Invalid("name", "%q gets no certificate from ACME, which --acme-email turns on", host)
	}
	if err := s.db.Node.CatchUp(ctx); err != nil {
		return err
	}
	names := s.certified()
	if !slices.Contains(names, host) {
		return service.Invalid("name", "%q gets no certificate from ACME, since it is not a confirmed domain", host)
	}
	for _, name := range []string{host, "www." + host} {
		if slices.Contains(names, name) {
			renewal := state.Command{Put: &state.Put{Name: service.RenewalPrefix + name}}
			if _, err := s.db.ProposeAs(ctx, principal, s.db.Audited(ctx, renewal, "certificate.renew", name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// List returns the domains that a principal reaches, in the order of their registration.
func (s *Service) List(ctx context.Context, principal service.Principal) ([]admin.Domain, error) {
	if err := principal.Require(service.Read); err != nil {
		return nil, err
	}
	certificates, err := s.db.Settings(ctx, service.CertificatePrefix)
	if err != nil {
		return nil, err
	}
	shown := s.known(principal)
	for i, d := range shown {
		shown[i].CertificateExpiresAt = service.CertificateEnd(certificates[d.Name])
	}
	return shown, nil
}

// change runs a command about domains, unless it would close a loop through their links.
func (s *Service) change(ctx context.Context, command state.Command) (state.Result, error) {
	if err := s.checkNames(command); err != nil {
		return state.Result{}, err
	}
	if err := s.db.Node.CatchUp(ctx); err != nil {
		return state.Result{}, err
	}
	if err := s.db.Store.CheckLoops(ctx, command, s.db.Now()); err != nil {
		return state.Result{}, service.InField(err)
	}
	return s.db.Propose(ctx, command)
}

// ReplaceLoopback renames the default domain of a lone node that has only a loopback address,
// which is no name that anyone has been given.
func (s *Service) ReplaceLoopback(ctx context.Context, home link.Domain) error {
	if old := s.db.Head().Domains[link.DefaultDomain]; old.BaseURL == home.BaseURL || !state.Loopback(old.Name) || len(s.db.Node.Members(ctx)) > 1 {
		return nil
	}
	return cmp.Or(s.rename(ctx, state.Command{Rebase: &home}), s.db.Node.CatchUp(ctx))
}

// DefaultName returns the name of the default domain, which every short link of it shows.
func (s *Service) DefaultName() string { return s.db.Head().Domains[link.DefaultDomain].Name }

// Known is List as this node has them, without certificates. It needs no quorum.
func (s *Service) Known(principal service.Principal) ([]admin.Domain, error) {
	if err := principal.Require(service.Read); err != nil {
		return nil, err
	}
	return s.known(principal), nil
}

// Usable is Known for those of the principal's workspace, with the one for new links first.
func (s *Service) Usable(principal service.Principal) ([]admin.Domain, error) {
	if err := principal.Require(service.Read); err != nil {
		return nil, err
	}
	head := s.db.Head()
	ids := head.Workspaces[principal.Workspace].Domains
	if principal.Workspace == state.DefaultWorkspace {
		ids = slices.DeleteFunc(slices.Sorted(maps.Keys(head.Domains)), func(id uint32) bool { return !head.Has(principal.Workspace, id) })
	}
	return reached(head, principal, ids), nil
}

func (s *Service) known(principal service.Principal) []admin.Domain {
	head := s.db.Head()
	return reached(head, principal, slices.Sorted(maps.Keys(head.Domains)))
}

func reached(head state.Head, principal service.Principal, ids []uint32) []admin.Domain {
	shown := []admin.Domain{}
	for _, id := range ids {
		if d := head.Domains[id]; !d.Removed && head.CheckReach(principal.Rights, "", id) == nil {
			if other, found := head.Hosts[d.LinksOf]; found && !principal.Spans() && !head.Has(principal.Workspace, other) {
				d.LinksOf = ""
			}
			shown = append(shown, present.Domain(d))
		}
	}
	return shown
}
