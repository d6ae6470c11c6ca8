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
	for _, domain := range t.head.Domains {
		if domain.Name == name { // it was removed, and its links are still there
			domain.Removed = false
			return Result{Domain: domain}, t.saveDomain(domain)
		}
	}
	if len(t.head.Domains) >= maxDomains {
		return Result{}, ErrTooManyDomains
	}
	id := slices.Max(slices.AppendSeq([]uint32{link.DefaultDomain}, maps.Keys(t.head.Domains))) + 1
	domain := link.Domain{ID: id, Name: name}
	return Result{Domain: domain}, t.saveDomain(domain)
}

// removeDomain stops a name from answering. The default domain can lose only a
// former name.
func (t *txn) removeDomain(name string) error {
	id, registered := t.head.Hosts[name]
	domain := t.head.Domains[id]
	switch {
	case !registered:
		return ErrNoDomain
	case name != domain.Name:
		domain.Former = slices.DeleteFunc(slices.Clone(domain.Former), func(former string) bool { return former == name })
	case id == link.DefaultDomain:
		return ErrDefaultDomain
	default:
		domain.Removed = true
	}
	return t.saveDomain(domain)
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
	t.head.Hosts.Replace(t.head.Domains[domain.ID], domain)
	t.head.Domains[domain.ID] = domain
	t.head.Edition++
	if err := t.batch.Set(domainKey(domain.ID), value, nil); err != nil {
		return err
	}
	return t.emit(link.KindDomain, uint64(domain.ID), value)
}
