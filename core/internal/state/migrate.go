package state

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"atajo/core/internal/database"
)

// migrate brings some rows of level 1 to level 2, from where the last call left off. Every
// step is a command, so it resumes under a new leader, and all nodes go through the same states.
func (t *txn) migrate(limit int) error {
	for _, table := range []struct {
		name    byte
		migrate func(key, value []byte) (next []byte, err error)
	}{{tableHistory, t.recoverCopy}, {tableLink, t.indexAnew}, {tableOutcome, t.reduceOutcome}} {
		for t.head.Migration != "" && t.head.Migration[0] <= table.name {
			if limit--; limit < 0 {
				return nil
			}
			from, next := max(t.head.Migration, string(table.name)), []byte{table.name + 1}
			err := t.scan(database.Between([]byte(from), next), func(key, value []byte) (err error) {
				next, err = table.migrate(key, value)
				return cmp.Or(err, database.ErrStop)
			})
			if t.head.Migration = string(next); err != nil {
				return err
			}
		}
	}
	t.head.Migration = ""
	return nil
}

// recoverCopy makes a link that was deleted at level 1 restorable, from the audit entry of its delete.
func (t *txn) recoverCopy(key, _ []byte) (next []byte, err error) {
	id := binary.BigEndian.Uint64(key[1:])
	next = historyKey(id+1, 0)
	tombstone, err := t.link(id)
	if err != nil || !tombstone.Deleted || tombstone.Erased {
		return next, err
	}
	if kept, err := t.kept(id); kept != nil || err != nil {
		return next, err
	}
	var deletion *Entry
	err = t.History(tombstone, 0, func(e *Entry) bool {
		if e.Link != nil && e.Link.Before.counted() {
			deletion = e
		}
		return deletion == nil
	})
	if err != nil || deletion == nil {
		return next, err
	}
	l := *deletion.Link.Before
	deleter, _ := t.head.KeyNamed(t.rights, deletion.KeyName) // one that is gone may have been an admin's
	l.DeletedByAdmin = deletion.KeyName != ServiceName && (deleter.Role != Editor || deleter.CreatedAt > deletion.Time)
	if l.Generation != tombstone.Generation { // its statistics were erased since
		l.Generation, l.Imported = tombstone.Generation, Imported{}
	}
	for _, at := range l.aliases() {
		holder, err := t.byAlias(at)
		if err == nil && (holder == nil || *cmp.Or(holder.Target, &holder.ID) != id) {
			err = t.put(releasedKey(at), id)
		}
		if err != nil {
			return nil, err
		}
	}
	return next, t.keep(l, deletion.Time)
}

// indexAnew gives a link its entry of level 2 in the index, among the duplicates and among the spelled codes, and counts its tags.
func (t *txn) indexAnew(key, value []byte) (next []byte, err error) {
	var l Link
	if err := decode(value, &l); err != nil {
		return nil, err
	}
	t.index.Update(l.indexEntry(t.head.CodeKey, false), l.indexEntry(t.head.CodeKey, true))
	return linkKey(lastNumber(key) + 1), cmp.Or(t.move(l.duplicateKey(false), l.duplicateKey(true)), t.noteSpelled(l.Alias), t.countTags(&l, 1), t.awaitExpiry(nil, &l))
}

// reduceOutcome leaves of a remembered link only its ID, so that no erasure need look for it.
func (t *txn) reduceOutcome(key, value []byte) (next []byte, err error) {
	var outcome Outcome
	if err := decode(value, &outcome); err != nil {
		return nil, err
	}
	return append(bytes.Clone(key), 0), t.put(key, t.remembered(outcome))
}
