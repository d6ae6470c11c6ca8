package state

import "atajo/core/internal/database"

// An alias may spell the code of an ID that is yet to be issued. To look each new code up among the
// aliases would be a random read for each link, so at level 2 such IDs are listed, and read in order.

// idSpan is the IDs from one until before another.
type idSpan struct{ from, before uint64 }

// noteSpelled lists the ID whose code an alias spells, if there is one. A row too many does no harm.
func (t *txn) noteSpelled(alias string) error {
	id, isCode := t.head.CodeKey.ID([]byte(alias))
	if !isCode || t.head.Level() < 2 {
		return nil
	}
	t.unspelled = idSpan{}
	return t.batch.Set(numberKey(tableSpelled, id), nil, nil)
}

// checkCode refuses a new link whose generated code is an alias on its domain.
func (t *txn) checkCode(l *Link) error {
	if t.head.Reindexed() {
		if spelled, err := t.spelled(l.ID); !spelled {
			return err
		}
	}
	holder, err := t.byAlias(Address{l.Domain, t.head.CodeKey.Code(l.ID)})
	if holder != nil {
		return ErrIDUnusable
	}
	return err
}

func (t *txn) spelled(id uint64) (bool, error) {
	if t.unspelled.from <= id && id < t.unspelled.before {
		return false, nil
	}
	t.unspelled = idSpan{id, allIDs}
	err := t.scan(database.From(numberKey(tableSpelled, id)), func(key, _ []byte) error {
		t.unspelled.before = lastNumber(key)
		return database.ErrStop
	})
	return err == nil && t.unspelled.before == id, err
}
