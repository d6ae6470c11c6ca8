package state

import (
	"errors"
	"fmt"
	"maps"

	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/index"
	"atajo/internal/link"
)

// txn is one call of Apply. Its reads see its own writes, so a command's result
// does not depend on which commands share its batch. An operation makes all its
// checks before its first write, because a refusal rolls nothing back.
type txn struct {
	rows
	batch *pebble.Batch
	index *index.Writer
	head  Head

	unspelled idSpan // no alias spells the code of one of these

	// These are the running command's.
	now    int64
	actor  *Actor
	rights Rights
	steps  int // taken along chains

	// sync is set by a change to who may connect. A node that restarts without a
	// quorum cannot replay its log, and must still know that.
	sync bool
}

// Apply runs commands from the Raft log. The log is what makes them durable, so
// the batch is seldom synced.
func (s *Store) Apply(applied uint64, commands [][]byte) ([][]byte, error) {
	results := make([][]byte, len(commands))
	err := s.write(func(t *txn) (err error) {
		for i, command := range commands {
			digests := t.head.Digests
			if results[i], err = t.run(command); err != nil {
				return err
			}
			if t.head.Digests != digests {
				s.beginDigest(t)
			}
		}
		t.head.Applied = applied
		return nil
	})
	return results, err
}

func (s *Store) newTxn(db *pebble.DB) *txn {
	batch := db.NewIndexedBatch()
	return &txn{rows: rows{batch, *s.segments.Load()}, batch: batch, index: index.NewWriter(batch), head: s.Head()}
}

// write commits what f does, unless it fails.
func (s *Store) write(f func(*txn) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.db.Use(func(db *pebble.DB) error {
		t := s.newTxn(db)
		defer t.batch.Close()
		if err := f(t); err != nil {
			return err
		}
		if err := errors.Join(t.index.Flush(), t.put(metaKey(), t.head.meta)); err != nil {
			return err
		}
		if t.head.Level() > s.Level() {
			if err := s.mark(t.head.Level()); err != nil {
				return err
			}
		}
		if err := t.batch.Commit(&pebble.WriteOptions{Sync: t.sync}); err != nil {
			return err
		}
		s.head.Set(t.head)
		return nil
	})
}

func (t *txn) run(entry []byte) ([]byte, error) {
	var c Command
	// A newer format may not decode at all, and then the version is the reason.
	err := decode(entry, &c)
	if err == nil || c.Format > formatVersion {
		err = checkVersion(c.Format)
	}
	if err != nil {
		return nil, fmt.Errorf("command: %w", err)
	}
	var result Result
	t.now, t.actor, t.steps = c.Time, c.By, 0
	if err = t.authorize(); err == nil {
		result, err = t.dispatch(&c)
	}
	if err == nil && c.Audit != nil {
		err = t.audit(Entry{Action: c.Audit.Action, Subject: c.Audit.Subject, In: c.Audit.In})
	}
	if refused, err := splitRefusal(err); err != nil {
		return nil, err
	} else if refused != nil {
		result = Result{Refused: refused}
	}
	return encode(result)
}

// authorize finds the actor's rights. The proposer may not yet have heard that a key was revoked, a role changed or a session ended.
func (t *txn) authorize() error {
	rights, err := t.rows.rights(t.head, t.actor, t.now)
	if t.rights = rights.writing(); err == nil && t.actor != nil && t.actor.Roles != rights.Roles() {
		err = ErrRoleChanged
	}
	if err != nil || t.actor == nil || t.actor.Session == 0 {
		return err
	}
	session, err := t.Session(SessionID{t.actor.User, t.actor.Session}, t.now)
	if session == nil && err == nil {
		err = ErrSignedOut
	}
	return err
}

func (t *txn) dispatch(c *Command) (Result, error) {
	switch {
	case c.Init != nil:
		if err := t.init(c.Init); err != nil || c.Level == 0 {
			return Result{}, err
		}
		fallthrough
	case c.Level != 0:
		return Result{}, t.raise(c.Level)
	case c.Lease != 0:
		return t.lease(c.Lease)
	case c.Create != nil:
		return t.create(c.Create)
	case c.TakeVisits != nil:
		return t.takeVisits(c.TakeVisits)
	case c.Convert != nil:
		return t.convert(*c.Convert)
	case c.Import != nil:
		return t.importLinks(c.Import)
	case c.Edit != nil:
		return t.edit(c.Edit)
	case c.Delete != nil:
		return t.delete(c.Delete)
	case c.SetDomain != nil:
		return t.setDomain(c.SetDomain)
	case c.StartJob != nil:
		return t.startJob(*c.StartJob)
	case c.JobLinks != nil:
		return Result{}, t.listJobLinks(c.JobLinks)
	case c.Step != nil:
		return Result{}, t.step(c.Step)
	case c.EndJob != nil:
		return Result{}, t.endJob(c.EndJob)
	case c.SetPreset != nil:
		return Result{}, t.setPreset(c.SetPreset)
	case c.AddShare != nil:
		return t.addShare(*c.AddShare)
	case c.RevokeShare != 0:
		return Result{}, t.revokeShare(c.RevokeShare)
	case c.Rebase != nil:
		return Result{}, t.rebase(*c.Rebase)
	case c.Sweep != nil:
		return Result{}, t.sweep(*c.Sweep)
	case c.Revoke != "":
		return Result{}, t.revoke(c.Revoke)
	case c.Accept != 0:
		return Result{}, t.accept(c.Accept)
	case c.Put != nil:
		return Result{}, t.putSetting(c.Put)
	case c.RemoveDomain != "":
		return Result{}, t.removeDomain(c.RemoveDomain)
	case c.AddKey != nil:
		return t.addKey(*c.AddKey)
	case c.EditKey != nil:
		return t.editKey(c.EditKey)
	case c.RevokeKey != "":
		return Result{}, t.revokeKey(c.RevokeKey)
	case c.Block != nil:
		return t.block(*c.Block)
	case c.Recheck != nil:
		return t.recheck(c.Recheck)
	case c.ReportAbuse != nil:
		return Result{}, t.reportAbuse(c.ReportAbuse)
	case c.Decide != nil:
		return t.decide(c.Decide)
	case len(c.Rescreen) > 0:
		return Result{}, t.rescreen(c.Rescreen)
	case c.EraseStats != nil:
		return Result{}, t.eraseStats(*c.EraseStats)
	case c.Erase != nil:
		return Result{}, t.erase(*c.Erase)
	case c.Restore != nil:
		return t.restore(c.Restore)
	case c.Retain != nil:
		return Result{}, t.retain(c.Retain)
	case c.Confirm != nil:
		return Result{}, t.confirm(c.Confirm)
	case c.Migrate != 0:
		return Result{}, t.migrate(c.Migrate)
	case c.Reclaim != nil:
		return t.reclaim(c.Reclaim)
	case c.AddImage != nil:
		return Result{}, t.addImage(*c.AddImage)
	case c.SweepImages != 0:
		return Result{}, t.sweepImages(c.SweepImages)
	case c.SetProbing != nil:
		return Result{}, t.setProbing(*c.SetProbing)
	case c.Probes != nil:
		return Result{}, t.noteProbes(c.Probes)
	case c.SetWebhook != nil, c.Send != nil, c.FeedWebhook != nil, c.Attempts != nil, c.NoteExpiries != 0:
		return t.dispatchWebhooks(c)
	case c.Diverged != 0:
		t.diverge(c.Diverged)
		return Result{}, nil
	case c.Digest:
		t.head.Digests++
		return Result{}, nil
	case c.SkipIDs != 0:
		t.skipIDs(c.SkipIDs)
		return Result{}, nil
	}
	return t.dispatchAccess(c)
}

// dispatchAccess is dispatch for the commands about workspaces and people.
func (t *txn) dispatchAccess(c *Command) (Result, error) {
	switch {
	case c.SetWorkspace != nil:
		return t.setWorkspace(c.SetWorkspace)
	case c.SetMember != nil:
		return Result{}, t.setMember(*c.SetMember)
	case c.SetGroup != nil:
		return Result{}, t.setGroup(*c.SetGroup)
	case c.Invite != nil:
		return t.invite(*c.Invite)
	case c.Withdraw != nil:
		return Result{}, t.withdraw(c.Withdraw)
	case c.Join != nil:
		return t.acceptInvitation(*c.Join)
	case c.EditUser != nil:
		return Result{}, t.editUser(c.EditUser)
	case c.RemoveUser != 0:
		return Result{}, t.removeUser(c.RemoveUser)
	case c.SetCredentials != nil:
		return Result{}, t.setCredentials(c.SetCredentials)
	case c.SignIn != nil:
		return t.signIn(c.SignIn)
	case c.EndSession != nil:
		return Result{}, t.endSession(*c.EndSession)
	case c.Deny != nil:
		return Result{}, t.deny(c.Deny)
	case len(c.KeyUses) > 0:
		return Result{}, t.noteUses(c.KeyUses)
	case c.Audit != nil:
		return Result{}, nil
	}
	return Result{}, errors.New("a command has no operation")
}

func (t *txn) init(c *Init) error {
	if t.head.Initialised() {
		return ErrInitialised
	}
	if _, err := t.addKey(APIKey{Hash: c.AdminKey, Name: firstKeyName, Role: Admin, Owner: firstKeyName}); err != nil {
		return err
	}
	t.head.Origin, t.head.CodeKey = c.Origin, c.CodeKey
	if c.Setup != nil {
		if err := t.storeInvitation(&Invitation{Token: *c.Setup, Workspace: WholeCluster, Role: Admin}); err != nil {
			return err
		}
	}
	if c.After != nil {
		t.followPredecessor(*c.After)
	}
	if err := t.emit(link.KindCodeKey, 0, c.CodeKey[:]); err != nil {
		return err
	}
	return t.saveDomain("domain.add", c.Domain)
}

const maxRevoked = 10_000

func (t *txn) revoke(name string) error {
	if len(t.head.Revoked) >= maxRevoked && !t.head.Revoked[name] {
		return ErrTooManyRevoked
	}
	t.head.Revoked = maps.Clone(t.head.Revoked)
	t.head.Revoked[name], t.sync = true, true
	t.head.SettingsVersion++
	return t.put(revokedKey(name), t.now)
}

func (t *txn) put(key []byte, row any) error {
	value, err := encode(row)
	if err != nil {
		return err
	}
	return t.batch.Set(key, value, nil)
}
