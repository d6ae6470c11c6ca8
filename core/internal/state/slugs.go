package state

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"atajo/core/internal/database"
	"atajo/internal/link"
)

// checkFree looks both ways: an alias may spell a code that was issued, and a
// new code may spell an alias.
func (t *txn) checkFree(l *Link) error {
	if !l.NoCode {
		if err := t.checkCode(l); err != nil {
			return err
		}
	}
	if l.Alias == "" {
		return nil
	}
	holder, err := t.find(&t.head.meta, Address{l.Domain, l.Alias})
	if err != nil || holder == nil {
		return err
	}
	return t.taken(holder).of("customAlias", l.Alias)
}

// checkCase refuses the new aliases of a link that another has in a different letter case, since
// visitors reach an alias in any. Imports keep what their old service had.
func (t *txn) checkCase(l, old *Link) error {
	for _, at := range l.aliases() {
		field, own := "aliases", at == Address{l.Domain, l.Alias}
		if own {
			field = "customAlias"
		}
		if t.head.Level() < 2 || own && l.ExactCase || !own && l.ExactAliases || slices.Contains(old.aliases(), at) {
			continue
		}
		prefix := foldedKey(at.Domain, []byte(at.Slug))
		err := t.scan(database.Prefixed(prefix), func(key, _ []byte) error {
			holder, err := t.byAlias(Address{at.Domain, string(key[len(prefix):])})
			if err == nil && holder.Alias != at.Slug && *cmp.Or(holder.Target, &holder.ID) != l.ID {
				err = ErrOtherCase.of(field, at.Slug)
			}
			return err
		})
		if err := cmp.Or(err, t.checkEmoji(l, field, at)); err != nil {
			return err
		}
	}
	return nil
}

// checkEmoji refuses an alias that looks like another link's, and differs only in U+FE0F.
func (t *txn) checkEmoji(l *Link, field string, at Address) error {
	for _, spelling := range link.EmojiSpellings([]byte(at.Slug)) {
		holder, err := t.byAlias(Address{at.Domain, string(spelling)})
		if err != nil {
			return err
		}
		if holder != nil && *cmp.Or(holder.Target, &holder.ID) != l.ID {
			return t.taken(holder).of(field, string(spelling))
		}
	}
	return nil
}

func (t *txn) checkID(id uint64) error {
	switch {
	case id < t.head.MinID || id >= t.head.NextID:
		return ErrIDUnusable
	case id >= t.head.RowsBelow: // as most are, which spares a lookup
		return nil
	}
	holder, err := t.link(id)
	if holder != nil {
		return ErrIDUnusable
	}
	return err
}

func (t *txn) taken(holder *Link) Refusal {
	if holder.Deleted && holder.NoCode && t.knows(holder) {
		return ErrAliasRetired
	}
	return ErrAliasTaken
}

// knows reports whether a row is in a workspace that the actor sees. A further alias is in that of its link.
func (t *txn) knows(row *Link) bool {
	if row.Target != nil && !t.rights.Spans() {
		row, _ = t.link(*row.Target) // one that cannot be read is not known
	}
	return row != nil && t.rights.Knows(row.Workspace)
}

// claimAliases checks that a link can have its further aliases, and returns how
// many are new. One that it has, or once had, gets its old ID back.
func (t *txn) claimAliases(l *Link, had []Alias) (claimed int, err error) {
	// A key may keep an alias on a domain that it does not reach, but not add or drop one.
	for _, alias := range slices.Concat(l.Aliases, had) {
		at := func(other Alias) bool { return other.Address == alias.Address }
		if !slices.ContainsFunc(l.Aliases, at) || !slices.ContainsFunc(had, at) {
			if err := t.head.CheckReach(t.rights, "aliases", alias.Address.Domain); err != nil {
				return 0, err
			}
		}
	}
	l.Aliases = slices.Clone(l.Aliases)
	for i := range l.Aliases {
		alias := &l.Aliases[i]
		if alias.Address.Domain == l.Domain && (alias.Address.Slug == l.Alias || alias.Address.Slug == l.Slug(t.head.CodeKey)) {
			return 0, ErrAliasTaken.of("aliases", alias.Address.Slug)
		}
		holder, err := t.find(&t.head.meta, alias.Address)
		switch {
		case err != nil:
			return 0, err
		case holder == nil:
			claimed++
			err = cmp.Or(t.checkID(alias.ID), t.checkUnder("aliases", alias.Address))
		case holder.Target != nil && *holder.Target == l.ID:
			alias.ID = holder.ID
		default:
			err = t.taken(holder).of("aliases", alias.Address.Slug)
		}
		if err != nil {
			return 0, err
		}
	}
	return claimed, nil
}

// Spreads reports whether the link has an alias on another domain than its own.
func (l *Link) Spreads() bool {
	return slices.ContainsFunc(l.Aliases, func(a Alias) bool { return a.Address.Domain != l.Domain })
}

// AliasedOn shows visit, once for each alias, the links that have or had a further alias on a domain. A deleted one comes as its copy.
func (r *Reader) AliasedOn(ctx context.Context, domain uint32, visit func(*Link)) error {
	return each(r.rows, database.Prefixed(binary.BigEndian.AppendUint32([]byte{tableAlias}, domain)), func(id *uint64) (bool, error) {
		if r.unwanted() {
			return false, database.ErrUnavailable
		}
		l, err := r.link(*id)
		if l != nil && l.Target != nil {
			if l, err = r.LinkOrCopy(*l.Target); l != nil {
				visit(l)
			}
		}
		return true, cmp.Or(err, ctx.Err())
	})
}
