package state

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/database"
	"atajo/internal/link"
)

// rows reads tables, from a batch in Apply and from a snapshot everywhere else.
type rows struct {
	from     pebble.Reader
	segments segments
}

func (r rows) get(key []byte, row any) (found bool, err error) {
	return database.Get(r.from, key, func(_, value []byte) error {
		if err := decode(value, row); err != nil {
			return fmt.Errorf("row %q: %w", key, err)
		}
		return nil
	})
}

func (r rows) scan(bounds *pebble.IterOptions, visit database.Visit) error {
	return database.Scan(r.from, bounds, visit)
}

func (r rows) scanBackward(bounds *pebble.IterOptions, visit database.Visit) error {
	return database.Walk(r.from, bounds, (*pebble.Iterator).Last, (*pebble.Iterator).Prev, visit)
}

// each shows visit the rows within bounds, until it wants no more.
func each[T any](r rows, bounds *pebble.IterOptions, visit func(*T) (more bool, err error)) error {
	return r.scan(bounds, func(_, value []byte) error {
		row := new(T)
		if err := decode(value, row); err != nil {
			return err
		}
		more, err := visit(row)
		if !more && err == nil {
			return database.ErrStop
		}
		return err
	})
}

// collect returns the first rows within bounds.
func collect[T any](r rows, bounds *pebble.IterOptions, limit int) (all []T, err error) {
	err = r.scan(bounds, func(_, value []byte) error {
		if len(all) == limit {
			return database.ErrStop
		}
		all = append(all, *new(T))
		return decode(value, &all[len(all)-1])
	})
	return all, err
}

func (r rows) readMeta() (meta, error) {
	m := meta{FeatureLevel: 1}
	if _, err := r.get(metaKey(), &m); err != nil {
		return meta{}, err
	}
	return m, checkLevel(m.Level())
}

func (r rows) readHead() (head Head, err error) {
	head = Head{
		Domains: map[uint32]link.Domain{}, Hosts: link.Hosts{}, Revoked: map[string]bool{}, Confirmed: map[string]bool{},
		Keys: map[uint64]APIKey{}, KeyIDs: map[Hash]uint64{},
		Workspaces: map[uint32]Workspace{}, WorkspaceIDs: map[string]uint32{}, Given: map[uint32]int{},
	}
	if head.meta, err = r.readMeta(); err != nil {
		return Head{}, err
	}
	err = r.scan(database.Table(tableDomain), func(_, value []byte) error {
		var domain link.Domain
		err := json.Unmarshal(value, &domain)
		head.Domains[domain.ID] = domain
		head.Hosts.Add(domain)
		return err
	})
	for table, names := range map[byte]map[string]bool{tableRevoked: head.Revoked, tableConfirmed: head.Confirmed} {
		err = errors.Join(err, r.scan(database.Table(table), func(key, _ []byte) error {
			names[string(key[1:])] = true
			return nil
		}))
	}
	keys, keysErr := collect[APIKey](r, database.Table(tableKey), maxKeys)
	for _, key := range keys {
		head.Keys[key.ID], head.KeyIDs[key.Hash] = key, key.ID
	}
	workspaces, workspacesErr := collect[Workspace](r, database.Table(tableWorkspace), maxWorkspaces)
	if len(workspaces) == 0 || workspaces[0].ID != DefaultWorkspace { // it has no row until it is changed
		workspaces = append(workspaces, Workspace{Name: "default"})
	}
	return head.WithWorkspaces(workspaces...), errors.Join(err, keysErr, workspacesErr)
}

func (r rows) linkAt(key []byte) (*Link, error) {
	var l Link
	if found, err := r.get(key, &l); !found {
		return nil, err
	}
	return &l, nil
}

func (r rows) byAlias(address Address) (*Link, error) {
	var id uint64
	if found, err := r.get(aliasKey(address.Domain, []byte(address.Slug)), &id); !found {
		return nil, err
	}
	return r.link(id)
}

// find returns the row at exactly an address, or nil.
func (r rows) find(m *meta, address Address) (*Link, error) {
	if id, isCode := m.CodeKey.ID([]byte(address.Slug)); isCode && id < m.RowsBelow {
		if l, err := r.link(id); err != nil || l != nil && !l.NoCode && l.Domain == address.Domain {
			return l, err
		}
	}
	return r.byAlias(address)
}

// resolve is find, but goes from a further alias to its link.
func (r rows) resolve(m *meta, address Address) (*Link, error) {
	l, err := r.find(m, address)
	if l != nil && l.Target != nil && !l.Deleted {
		return r.link(*l.Target)
	}
	return l, err
}

// live returns the link at exactly an address, or ErrNotFound.
func (r rows) live(m *meta, address Address) (*Link, error) {
	l, err := r.resolve(m, address)
	if err == nil && (l == nil || l.Deleted) {
		return nil, ErrNotFound
	}
	return l, err
}
