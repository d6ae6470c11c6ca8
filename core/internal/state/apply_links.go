package state

import (
	"errors"

	"atajo/internal/link"
)

func (t *txn) create(c *Create) (Result, error) {
	memory, err := t.recall(c.Request)
	if err != nil {
		return Result{}, err
	}
	outcomes := make([]Outcome, len(c.Items))
	for i := range c.Items {
		item := &c.Items[i]
		outcomes[i], err = memory.once(item.Index, func() (Outcome, error) {
			err := t.createLink(&item.Link)
			if refusal, refused := errors.AsType[Refusal](err); refused {
				return Outcome{Refusal: refusal}, nil
			}
			return Outcome{Link: &item.Link}, err
		})
		if err != nil {
			return Result{}, err
		}
	}
	return Result{Outcomes: outcomes}, nil
}

func (t *txn) createLink(l *Link) error {
	if err := t.checkFree(l); err != nil {
		return err
	}
	if err := t.checkChain(l); err != nil {
		return err
	}
	if l.Alias != "" {
		if err := t.put(aliasKey(l.Domain, []byte(l.Alias)), l.ID); err != nil {
			return err
		}
	}
	l.CreatedAt = t.now
	if err := t.batch.Set(createdKey(l), nil, nil); err != nil {
		return err
	}
	t.head.Position.Links++
	return t.save(l)
}

// checkFree looks both ways: an alias may spell a code that was issued, and a
// new code may spell an alias.
func (t *txn) checkFree(l *Link) error {
	if holder, err := t.link(l.ID); err != nil {
		return err
	} else if holder != nil || l.ID < t.head.MinID || l.ID >= t.head.NextID {
		return ErrIDUnusable
	}
	if !l.NoCode {
		if holder, err := t.byAlias(Address{l.Domain, t.head.CodeKey.Code(l.ID)}); err != nil {
			return err
		} else if holder != nil {
			return ErrIDUnusable
		}
	}
	if l.Alias == "" {
		return nil
	}
	switch holder, err := t.find(t.head.CodeKey, Address{l.Domain, l.Alias}); {
	case err != nil || holder == nil:
		return err
	case holder.Deleted && holder.NoCode:
		return ErrAliasRetired
	}
	return ErrAliasTaken
}

func (t *txn) edit(c *Edit) (Result, error) {
	l, err := t.live(t.head.CodeKey, c.Address)
	if err != nil {
		return Result{}, err
	}
	c.Patch.ApplyTo(l)
	if c.Patch.URL != nil {
		if err := t.checkChain(l); err != nil {
			return Result{}, err
		}
	}
	return Result{Outcomes: []Outcome{{Link: l}}}, t.save(l)
}

func (t *txn) delete(c *Delete) (Result, error) {
	l, err := t.find(t.head.CodeKey, c.Address)
	if err != nil {
		return Result{}, err
	}
	release := c.Release && l != nil && l.Alias != ""
	if l == nil || l.Deleted && !release {
		return Result{}, ErrNotFound
	}
	if !l.Deleted {
		t.head.Position.Links--
		if err := t.batch.Delete(createdKey(l), nil); err != nil {
			return Result{}, err
		}
	}
	tombstone := &Link{ID: l.ID, Domain: l.Domain, Alias: l.Alias, NoCode: l.NoCode, CreatedAt: l.CreatedAt, Deleted: true}
	if release {
		tombstone.Alias = ""
		if err := t.batch.Delete(aliasKey(l.Domain, []byte(l.Alias)), nil); err != nil {
			return Result{}, err
		}
	}
	return Result{Outcomes: []Outcome{{Link: tombstone}}}, t.save(tombstone)
}

// save stores a link and sends its record down the feed.
func (t *txn) save(l *Link) error {
	if err := t.emit(link.KindRecord, l.ID, l.AppendRecord(nil)); err != nil {
		return err
	}
	l.Change = t.head.Position.Change
	return t.put(linkKey(l.ID), l)
}
