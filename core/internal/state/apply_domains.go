package state

import (
	"encoding/json"
	"maps"
	"slices"

	"atajo/internal/link"
)

const maxDomains = 10_000

func (t *txn) addDomain(name string) (Result, error) {
	if _, taken := t.head.Hosts[name]; taken {
		return Result{}, ErrDomainExists
	}
	if len(t.head.Domains) >= maxDomains {
		return Result{}, ErrTooManyDomains
	}
	id := slices.Max(slices.AppendSeq([]uint32{link.DefaultDomain}, maps.Keys(t.head.Domains))) + 1
	domain := link.Domain{ID: id, Name: name}
	return Result{Domain: domain}, t.saveDomain(domain)
}

// rebase renames the default domain. Its links stay, and so do its old names.
func (t *txn) rebase(domain link.Domain) error {
	if id, taken := t.head.Hosts[domain.Name]; taken && id != link.DefaultDomain {
		return ErrDomainExists
	}
	domain.Former = slices.DeleteFunc(t.head.Domains[link.DefaultDomain].Names(), func(name string) bool {
		return name == domain.Name || link.Nameless([]byte(name))
	})
	return t.saveDomain(domain)
}

func (t *txn) saveDomain(domain link.Domain) error {
	value, err := json.Marshal(domain)
	if err != nil {
		return err
	}
	// Readers share the maps of the published head.
	t.head.Domains, t.head.Hosts = maps.Clone(t.head.Domains), maps.Clone(t.head.Hosts)
	t.head.Domains[domain.ID] = domain
	t.head.Hosts.Add(domain)
	if err := t.batch.Set(domainKey(domain.ID), value, nil); err != nil {
		return err
	}
	return t.emit(link.KindDomain, uint64(domain.ID), value)
}
