package state

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"slices"
	"strconv"

	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/database"
)

const maxShares = 1000 // in a workspace

// SharePrefix begins the ID of a share, and its number follows.
const SharePrefix = "shr_"

// Share lets anyone who has its secret read the report on a link, or on the links of a workspace that pass a filter.
type Share struct {
	ID        uint64   `cbor:"1,keyasint,omitzero"`
	Workspace uint32   `cbor:"2,keyasint,omitzero"`
	Secret    string   `cbor:"3,keyasint"`
	Link      *uint64  `cbor:"4,keyasint,omitzero"`
	Tags      []string `cbor:"5,keyasint,omitempty"`
	Domains   []uint32 `cbor:"6,keyasint,omitempty"`
	Owner     string   `cbor:"7,keyasint,omitzero"` // the only one whose links its maker saw
	Name      string   `cbor:"8,keyasint,omitzero"`
	CreatedAt int64    `cbor:"9,keyasint,omitzero"`
	CreatedBy string   `cbor:"10,keyasint,omitzero"`
	Visited   *uint32  `cbor:"11,keyasint,omitzero"` // the domain whose visits it shows, of the links on Domains
}

// A share's row lies under its workspace and its link. A second row leads there from its secret.

func sharesKey(workspace uint32, link ...uint64) []byte {
	return numberKey(tableShare, append([]uint64{uint64(workspace)}, link...)...)
}

func (s *Share) key() []byte {
	if s.Link == nil {
		return sharesKey(s.Workspace, 0, s.ID)
	}
	return sharesKey(s.Workspace, *s.Link+1, s.ID)
}

func shareSecretKey(secret string) []byte {
	hash := sha256.Sum256([]byte(secret))
	return append(sharesKey(WholeCluster), hash[:]...)
}

// covers reports whether the actor sees every link that a share may show.
func (r Rights) covers(s *Share) bool {
	return r.Knows(s.Workspace) && (!r.OwnOnly || s.Owner == r.Owner) &&
		(len(r.Domains) == 0 || len(s.Domains) > 0 && !slices.ContainsFunc(s.Domains, func(id uint32) bool { return !r.Reaches(id) }))
}

// Shares returns those that an actor covers, of one workspace or of all for nil.
func (r rows) Shares(rights Rights, workspace *uint32) (all []Share, err error) {
	bounds := database.Between(sharesKey(0), sharesKey(WholeCluster))
	if workspace != nil {
		bounds = database.Prefixed(sharesKey(*workspace))
	}
	err = each(r, bounds, func(s *Share) (bool, error) {
		if rights.covers(s) {
			all = append(all, *s)
		}
		return true, nil
	})
	return all, err
}

// ShareBySecret returns the one with a secret, or ErrNoShare.
func (r rows) ShareBySecret(secret string) (s Share, err error) {
	var key []byte
	found, err := r.get(shareSecretKey(secret), &key)
	if found {
		found, err = r.get(key, &s)
	}
	if !found {
		return s, cmp.Or(err, error(ErrNoShare))
	}
	return s, err
}

func (t *txn) addShare(s Share) (Result, error) {
	if s.Link != nil { // it may have moved since the proposer looked
		if l, err := t.link(*s.Link); err != nil || !l.counted() || l.Workspace != s.Workspace {
			return Result{}, cmp.Or(err, error(ErrNotFound))
		}
	}
	all, err := collect[Share](t.rows, database.Prefixed(sharesKey(s.Workspace)), maxShares)
	switch {
	case err != nil:
		return Result{}, err
	case !t.head.exists(s.Workspace) || !t.rights.covers(&s):
		return Result{}, ErrNoWorkspace.of("workspace", "")
	case len(all) == maxShares:
		return Result{}, ErrTooManyShares
	}
	if err := t.chargeEdit(0); err != nil {
		return Result{}, err
	}
	t.head.LastShare++
	s.ID, s.CreatedAt, s.CreatedBy = t.head.LastShare, t.now, t.rights.Name
	return Result{Share: &s}, errors.Join(t.put(s.key(), s), t.put(shareSecretKey(s.Secret), s.key()), t.auditShare("share.add", &s))
}

func (t *txn) revokeShare(id uint64) error {
	within := &t.rights.Workspace
	if t.rights.Spans() {
		within = nil
	}
	all, err := t.Shares(t.rights, within)
	i := slices.IndexFunc(all, func(s Share) bool { return s.ID == id })
	if err != nil || i < 0 {
		return cmp.Or(err, error(ErrNoShare))
	}
	return errors.Join(t.dropShare(&all[i]), t.auditShare("share.revoke", &all[i]))
}

func (t *txn) auditShare(action string, s *Share) error {
	return t.audit(Entry{Action: action, Subject: SharePrefix + strconv.FormatUint(s.ID, 10), In: &s.Workspace})
}

func (t *txn) dropShare(s *Share) error {
	return errors.Join(t.batch.Delete(s.key(), nil), t.batch.Delete(shareSecretKey(s.Secret), nil))
}

func (t *txn) dropShares(bounds *pebble.IterOptions) error {
	return each(t.rows, bounds, func(s *Share) (bool, error) { return true, t.dropShare(s) })
}

// endShares removes those of a link that leaves its workspace or is erased.
func (t *txn) endShares(old, l *Link) error {
	if t.head.LastShare == 0 || old == nil || old.Workspace == l.Workspace && !l.Erased {
		return nil
	}
	return t.dropShares(database.Prefixed(sharesKey(old.Workspace, l.ID+1)))
}
