package state

import (
	"bytes"
	"cmp"
	"slices"

	"atajo/internal/link"
)

// revise is save with an entry in the audit trail.
func (t *txn) revise(action, note string, old, l *Link) error {
	if err := t.save(old, l); err != nil {
		return err
	}
	return t.audit(Entry{Action: action, Note: note, Link: &Revision[Link]{old, l}})
}

// save replaces a link, or adds one for a nil old, and keeps every table that is
// derived from links in step.
//
// An edge may have only the first few of these changes. So an alias comes after
// the link that it leads to, and the link's change number is that of the last.
func (t *txn) save(old, l *Link) error {
	if l.Dormant && (l.ExpiresAt != old.ExpiresAt || l.ExpiredURL != "") {
		l.Dormant = false
	}
	if old.counted() && old.LongURL != l.LongURL {
		l.Dead, l.DeadSince = "", 0
	}
	if l.MaxVisits == 0 { // the next limit counts from when it is set
		l.Visits = 0
	}
	if old.counted() {
		t.head.Position.Links--
	}
	if l.counted() {
		t.head.Position.Links++
	}
	if err := t.emit(link.KindRecord, l.ID, l.published().Append(nil)); err != nil {
		return err
	}
	for _, pointer := range changedPointers(old, l) {
		if err := t.save(nil, pointer); err != nil {
			return err
		}
	}
	if l.Alias != "" && (old == nil || old.Alias == "") {
		if err := cmp.Or(t.put(aliasKey(l.Domain, []byte(l.Alias)), l.ID), t.noteSpelled(l.Alias)); err != nil {
			return err
		}
	}
	if old.counted() && l.Deleted {
		if err := t.closeCase(l.ID); err != nil {
			return err
		}
	}
	if err := cmp.Or(t.reindex(old, l), t.place(old, l), t.endShares(old, l), t.awaitExpiry(old, l), t.useImages(old, l)); err != nil {
		return err
	}
	l.Change, t.head.RowsBelow = t.head.Position.Change, max(t.head.RowsBelow, l.ID+1)
	row, err := l.MarshalCBOR() // which put would copy and check again
	if err != nil {
		return err
	}
	return t.batch.Set(linkKey(l.ID), row, nil)
}

// changedPointers returns the rows of the aliases that a link gains or loses.
func changedPointers(old, l *Link) (pointers []*Link) {
	var before []Alias
	exact := l.ExactAliases
	if old != nil {
		before, exact = old.Aliases, exact || old.ExactAliases
	}
	pointer := func(a Alias) *Link {
		return &Link{ID: a.ID, Domain: a.Address.Domain, Alias: a.Address.Slug, NoCode: true, Target: &l.ID, ExactCase: exact}
	}
	for _, alias := range l.Aliases {
		if !slices.Contains(before, alias) {
			pointers = append(pointers, pointer(alias))
		}
	}
	for _, alias := range before {
		if !slices.Contains(l.Aliases, alias) {
			p := pointer(alias)
			p.Review = l.Review
			pointers = append(pointers, p.tombstone())
		}
	}
	return pointers
}

// tombstone returns what is left of a row once it is deleted: its slug, and
// whether visitors are told that it was taken down.
func (l *Link) tombstone() *Link {
	left := &Link{
		ID: l.ID, Domain: l.Domain, Alias: l.Alias, NoCode: l.NoCode, Deleted: true,
		CreatedAt: l.CreatedAt, CreationEntry: l.CreationEntry, Target: l.Target, Generation: l.Generation, ExactCase: l.ExactCase, Erased: l.Erased,
		Workspace: l.Workspace,
	}
	if l.Review == link.TakenDown {
		left.Review = link.TakenDown
	}
	return left
}

func (t *txn) reindex(old, l *Link) error {
	if !old.counted() && !l.counted() {
		return nil
	}
	loose := t.head.reindexed(l.ID)
	t.index.Update(old.indexEntry(t.head.CodeKey, loose), l.indexEntry(t.head.CodeKey, loose))
	if loose {
		if err := t.recountTags(old, l); err != nil {
			return err
		}
	}
	if err := cmp.Or(t.countIn(old, -1), t.countIn(l, 1), t.countImported(old, -1), t.countImported(l, 1), t.move(old.duplicateKey(loose), l.duplicateKey(loose))); err != nil {
		return err
	}
	return t.move(old.expiryKey(), l.expiryKey())
}

// move replaces a key that has no value. Either key may be nil.
func (t *txn) move(from, to []byte) (err error) {
	if bytes.Equal(from, to) {
		return nil
	}
	if from != nil {
		err = t.batch.Delete(from, nil)
	}
	if to != nil && err == nil {
		err = t.batch.Set(to, nil, nil)
	}
	return err
}

// expiryKey counts a link's time as expired from its latest edit, import or restore, if that is
// later. An expiry that was set in the past by mistake can then be put right.
func (l *Link) expiryKey() []byte {
	if !l.counted() || l.ExpiresAt == 0 || l.ExpiredURL != "" {
		return nil
	}
	table := byte(tableExpiry)
	if l.Dormant {
		table = tableDormant
	}
	return numberKey(table, uint64(max(int64(l.ExpiresAt), l.StoredAt().UnixMilli(), l.EditedAt, l.RestoredAt)), l.ID)
}
