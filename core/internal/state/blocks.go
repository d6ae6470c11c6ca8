package state

import (
	"context"
	"errors"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/database"
	"atajo/core/internal/index"
	"atajo/internal/link"
)

const maxBlocks = 100_000

// Block keeps links from leading to a host or its subdomains.
type Block struct {
	Host   string `cbor:"1,keyasint"`
	Note   string `cbor:"2,keyasint,omitzero"`
	Time   int64  `cbor:"3,keyasint,omitzero"`
	Remove bool   `cbor:"4,keyasint,omitzero"` // only in a command
}

// Task says that links to a host may be out of step with the blocks. One command
// cannot change any number of links, so a Block leaves a task, Rechecks work
// through it, and a new leader finds what an old one left undone.
type Task struct {
	Host   string `cbor:"1,keyasint"`
	Number uint64 `cbor:"2,keyasint"` // tells it from a later task for the same host
}

// Recheck brings links into step with the blocks and with the operator's file.
type Recheck struct {
	Links      []uint64    `cbor:"1,keyasint,omitempty"` // to compare with the blocks
	Done       *Task       `cbor:"2,keyasint,omitzero"`
	FileBlocks []FileBlock `cbor:"3,keyasint,omitempty"`
}

// FileBlock is what the proposer's file says of a link, which Apply cannot check.
type FileBlock struct {
	_       struct{} `cbor:",toarray"`
	ID      uint64
	Change  uint64 // the link's at the time; one that has changed since can be stopped, but not freed
	Blocked bool
}

func (t *txn) block(c Block) (Result, error) {
	var old Block
	found, err := t.get(blockKey(c.Host), &old)
	switch {
	case err != nil:
		return Result{}, err
	case c.Remove && !found:
		return Result{}, ErrNotBlocked.of("host", c.Host)
	case !found && t.head.Blocks >= maxBlocks:
		return Result{}, ErrTooManyBlocks.of("host", c.Host)
	}
	action := "host.block"
	if c.Time = t.now; c.Remove {
		t.head.Blocks--
		action, err = "host.unblock", t.batch.Delete(blockKey(c.Host), nil)
	} else if err = t.put(blockKey(c.Host), c); !found {
		t.head.Blocks++
	}
	if err != nil {
		return Result{}, err
	}
	task := Task{Host: c.Host, Number: t.nextEntry()}
	if err := t.audit(Entry{Action: action, Subject: c.Host, Note: c.Note}); err != nil {
		return Result{}, err
	}
	return Result{Task: &task}, t.put(taskKey(c.Host), task)
}

// checkBlocks refuses a link that leads to a blocked host.
func (r rows) checkBlocks(m meta, l *Link) error {
	if m.Blocks == 0 {
		return nil
	}
	for field, url := range l.Destinations() {
		if err := r.checkBlock(field, url); err != nil {
			return err
		}
	}
	return nil
}

func (r rows) checkBlock(field, url string) error {
	for host := range blocklist.Parents(blocklist.Host(url)) {
		if found, err := r.get(blockKey(host), new(Block)); err != nil {
			return err
		} else if found {
			return BlockedHost(field, host)
		}
	}
	return nil
}

// Blocked reports whether a destination is on a blocked host.
func (r *Reader) Blocked(url string) (bool, error) {
	host, err := r.blockOf(r.meta, &Link{Options: link.Options{LongURL: url}})
	return host != "", err
}

// BlockedHost returns the refusal of a field that leads to a blocked host.
func BlockedHost(field, host string) error { return ErrBlocked.of(field, host) }

// blockOf returns the blocked host that a link leads to, or "".
func (r rows) blockOf(m meta, l *Link) (host string, err error) {
	refused, err := splitRefusal(r.checkBlocks(m, l))
	if refused != nil {
		host = refused.Value
	}
	return host, err
}

func (t *txn) reblock(l *Link) (host string, err error) {
	host, err = t.blockOf(t.head.meta, l)
	l.BlockedByAdmin = host != ""
	return host, err
}

// OutOfStep looks at the links to a host, after a cursor, and returns up to a weight
// of those that a Recheck would block or unblock. The cursor to go on from is nil at the end.
func (r *Reader) OutOfStep(ctx context.Context, host string, from index.Cursor, weight int) (next *index.Cursor, ids []uint64, err error) {
	const looks = 100_000
	var failure error
	next, err = r.Search(ctx, Filter{Host: host}, from, looks, func(l *Link) bool {
		var blocked string
		if blocked, failure = r.blockOf(r.meta, l); failure != nil || weight <= 0 {
			return false
		}
		if (blocked != "") != l.BlockedByAdmin {
			ids, weight = append(ids, l.ID), weight-l.Weight()
		}
		return true
	})
	return next, ids, errors.Join(err, failure)
}

func (t *txn) recheck(c *Recheck) (Result, error) {
	var result Result
	for _, id := range c.Links {
		if err := t.reflag(id, &result, t.reblock); err != nil {
			return Result{}, err
		}
	}
	for _, listing := range c.FileBlocks {
		err := t.reflag(listing.ID, &result, func(l *Link) (string, error) {
			if listing.Blocked || l.Change == listing.Change {
				l.BlockedByFile = listing.Blocked
			}
			return "the blocklist file", nil
		})
		if err != nil {
			return Result{}, err
		}
	}
	if c.Done == nil {
		return result, nil
	}
	var task Task
	if _, err := t.get(taskKey(c.Done.Host), &task); err != nil || task != *c.Done {
		return result, err
	}
	return result, t.batch.Delete(taskKey(task.Host), nil)
}

// reflag saves and counts a link if set changes whether it is blocked or listed.
func (t *txn) reflag(id uint64, result *Result, set func(*Link) (cause string, err error)) error {
	old, err := t.link(id)
	if !old.counted() {
		return err
	}
	l := *old
	cause, err := set(&l)
	if err != nil || l.BlockedByAdmin == old.BlockedByAdmin && l.BlockedByFile == old.BlockedByFile {
		return err
	}
	action := "link.unblock"
	if l.BlockedByAdmin && !old.BlockedByAdmin || l.BlockedByFile && !old.BlockedByFile {
		action = "link.block"
	}
	err = t.revise(action, cause, old, &l)
	result.Links, result.Change = result.Links+1, l.Change
	return err
}

// Tasks returns some of the tasks that are not done.
func (r *Reader) Tasks(limit int) ([]Task, error) {
	return collect[Task](r.rows, database.Table(tableTask), limit)
}

// BlocksFrom returns some blocks in the order of their hosts, from a host on.
func (r *Reader) BlocksFrom(host string, limit int) ([]Block, error) {
	return collect[Block](r.rows, database.From(blockKey(host)), limit)
}

// Links shows visit the links in the order of their IDs, from an ID on, until they
// have a weight. It returns the ID to go on from, or 0 at the end.
func (r *Reader) Links(from uint64, weight int, visit func(*Link)) (next uint64, err error) {
	err = r.eachLink(from, allIDs, func(l *Link) error {
		if weight <= 0 {
			next = l.ID
			return database.ErrStop
		}
		if weight -= l.Weight(); l.counted() {
			visit(l)
		}
		return nil
	})
	return next, err
}
