package state

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"atajo/internal/link"
	"atajo/snapshot"
)

const reclaimAction = "link.reclaim"

// Reclaim stores links as an edge of an earlier epoch has them, under their own IDs. A link keeps
// what no edge knows, such as its title. It is safe to repeat, and its outcomes have no links.
type Reclaim struct {
	Epoch uint64 `cbor:"1,keyasint"` // the present one
	From  Reach  `cbor:"2,keyasint"` // where the edge stands
	// Links have the edge's IDs of Domains. One with a Target is a further alias.
	Links   []Link        `cbor:"3,keyasint,omitempty"`
	Domains []link.Domain `cbor:"4,keyasint,omitempty"`
	// Whole says that the core now has all that the edge has, so edges that are no further may follow.
	Whole bool `cbor:"5,keyasint,omitzero"`
	// Refused is the targets of further aliases in Links that were refused before this command.
	Refused []uint64 `cbor:"6,keyasint,omitempty"`
}

// RefusedLinks is the IDs of an edge's links that could not be taken back. The core may have an
// older version of such a link, and a new alias would open that one without its later guard.
type RefusedLinks map[uint64]bool

// TargetsOf returns those that further aliases among some links lead to.
func (r RefusedLinks) TargetsOf(links []Link) (ids []uint64) {
	for _, l := range links {
		if l.Target != nil && r[*l.Target] {
			ids = append(ids, *l.Target)
		}
	}
	return ids
}

// Reach is how far an edge has come.
type Reach struct {
	Epoch  uint64 `cbor:"1,keyasint"`
	Change uint64 `cbor:"2,keyasint"`
}

// Compare orders edges by how recent their links are.
func (r Reach) Compare(other Reach) int {
	return cmp.Or(cmp.Compare(r.Epoch, other.Epoch), cmp.Compare(r.Change, other.Change))
}

func (t *txn) reclaim(c *Reclaim) (Result, error) {
	switch {
	case c.Epoch != t.head.Origin.Epoch || c.From.Epoch >= c.Epoch:
		return Result{}, ErrOtherEpoch.of("epoch", "")
	case c.From.Compare(t.head.Reclaimed) < 0:
		return Result{}, ErrEdgeBehind.of("edge", "")
	}
	t.head.Reclaimed = c.From
	outcomes, refused := make([]Outcome, len(c.Links)), slices.Clone(c.Refused)
	for i, theirs := range c.Links {
		var err error
		before := t.head.Position.Change
		if theirs.Domain, err = t.reclaimDomain(c.Domains, theirs.Domain); err == nil {
			t.steps = 0
			err = t.reclaimRow(&theirs, refused)
		}
		outcomes[i].Updated = err == nil && t.head.Position.Change != before
		if outcomes[i].Refused, err = splitRefusal(err); err != nil {
			return Result{}, err
		}
		if outcomes[i].Refused != nil {
			refused = append(refused, theirs.ID)
		}
	}
	if c.Whole {
		t.head.Fork = snapshot.Fork{Epoch: c.From.Epoch, Change: c.From.Change, Accepted: t.head.Fork.Accepted}
	}
	return Result{Outcomes: outcomes}, nil
}

// reclaimDomain returns the ID that an edge's domain has here, and adds the domain if need be.
func (t *txn) reclaimDomain(domains []link.Domain, id uint32) (uint32, error) {
	i := slices.IndexFunc(domains, func(d link.Domain) bool { return d.ID == id })
	switch {
	case id == link.DefaultDomain:
		return id, nil
	case i < 0:
		return 0, ErrNoDomain
	}
	theirs := domains[i]
	if ours, registered := t.head.Hosts[theirs.Name]; registered {
		return ours, nil
	}
	theirs.ID, theirs.BaseURL = t.head.NewDomain(theirs.Name).ID, ""
	if _, removed := t.head.Domains[theirs.ID]; removed && theirs.Removed {
		return theirs.ID, nil
	} else if removed {
		return 0, ErrNoDomain.of("domain", theirs.Name)
	}
	if theirs.ID > maxDomains {
		return 0, ErrTooManyDomains.of("domain", theirs.Name)
	}
	theirs.Former = slices.DeleteFunc(slices.Clone(theirs.Former), func(name string) bool { return t.head.Hosts[name] != 0 })
	if err := t.checkDomain(theirs, &SetDomain{Name: theirs.Name}); err != nil {
		return 0, err
	}
	return theirs.ID, t.saveDomain("domain.add", theirs)
}

func (t *txn) reclaimRow(theirs *Link, refused []uint64) error {
	ours, err := t.link(theirs.ID)
	switch {
	case err != nil:
		return err
	case ours == nil && theirs.ID >= t.head.MinID: // no earlier epoch had it
		return ErrIDUnusable
	case ours != nil && (ours.Domain != theirs.Domain || ours.NoCode != theirs.NoCode || ours.Alias != theirs.Alias && ours.Alias != "" && theirs.Alias != ""),
		ours != nil && !theirs.Deleted && (ours.Target == nil) != (theirs.Target == nil):
		return ErrChangedSince // a folder that was put back has issued the ID again
	case theirs.Deleted:
		return t.reclaimTombstone(ours, theirs)
	case theirs.Target != nil:
		return t.reclaimAlias(ours, theirs, slices.Contains(refused, *theirs.Target))
	case theirs.VisitsLeft() > 0 && ours == nil:
		return ErrNoDestination
	case theirs.LongURL == "" && ours == nil: // it had ended, and the edge holds only its slug
		return t.reclaimNew(theirs.tombstone())
	case ours == nil:
		return t.reclaimNew(theirs)
	}
	return t.reclaimLink(ours, theirs)
}

func (t *txn) reclaimNew(l *Link) (err error) {
	if err := t.checkSlugs(l); err != nil {
		return err
	}
	if !l.Deleted {
		if err := t.checkChains(l); err != nil {
			return err
		}
		l.Owner = t.rights.Owner
		if err := t.reviewAs(l, 0); err != nil {
			return err
		}
	}
	if l.Workspace, err = t.reclaimedInto(l.Domain); err != nil {
		return err
	}
	l.CreatedAt, l.CreationEntry = t.now, t.nextEntry()
	entry := Entry{Action: reclaimAction}
	entry.addMade(l)
	return errors.Join(t.save(nil, l), t.noteMove(l.ID), t.audit(entry)) // its clicks have been in no workspace
}

// reclaimedInto returns the workspace for a link that only an edge has, which knows none. Where the
// domain does not tell, that is one without members, so that no team gets another's links.
func (t *txn) reclaimedInto(domain uint32) (uint32, error) {
	if holders := t.head.Holders(domain); len(holders) == 1 {
		return holders[0], nil
	}
	c := SetWorkspace{Name: new("reclaimed"), Domains: &[]uint32{domain}}
	if id, exists := t.head.WorkspaceNamed(*c.Name); exists && t.head.Has(id, domain) {
		return id, nil
	} else if exists {
		c.ID, c.Domains = &id, new(append(slices.Clip(t.head.Workspaces[id].Domains), domain))
	}
	result, err := t.setWorkspace(&c)
	if err != nil {
		return 0, err
	}
	return result.Workspace.ID, nil
}

// checkSlugs is checkFree for a row whose ID cannot be changed.
func (t *txn) checkSlugs(l *Link) error {
	err := t.checkFree(l)
	if errors.Is(err, ErrIDUnusable) {
		return ErrAliasTaken.of("code", l.Slug(t.head.CodeKey))
	}
	return err
}

// reviewAs brings the queue and the blocks in step with a link that had another review.
func (t *txn) reviewAs(l *Link, was link.Review) (err error) {
	switch l.Review {
	case was:
	case link.Held:
		err = t.openCase(l.ID, []string{"held before the restore"}, Check{Unanswered: l.Advisory != 0}) // an advisory must be fresh
	default:
		err = t.closeCase(l.ID)
	}
	if err == nil {
		_, err = t.reblock(l)
	}
	return err
}

func (t *txn) reclaimLink(ours, theirs *Link) (err error) {
	var kept *Link
	l := *ours
	if ours.Deleted {
		if kept, err = t.kept(ours.ID); err != nil {
			return err
		}
		l = *cmp.Or(kept, ours)
		l.Deleted, l.DeletedAt, l.DeletedByAdmin, l.Aliases, l.Alias, l.RestoredAt = false, 0, false, nil, theirs.Alias, t.now
	}
	before, blocked := l, l.BlockedByAdmin || l.BlockedByFile
	l.answerAs(theirs, link.Time(t.now))
	if _, err := t.reblock(&l); err != nil {
		return err
	}
	if l.Review == link.TakenDown && blocked && (l.BlockedByAdmin || l.BlockedByFile) { // edges cannot tell a block from a takedown
		l.Review, l.Advisory = before.Review, before.Advisory
	}
	// The destinations of a limited link may have changed with its guards, and no edge has them.
	looser := theirs.MaxVisits > 0 && l.admitsMoreThan(ours)
	if looser && (l.Review == link.TakenDown || l.Disabled || l.UsedUp()) {
		l.keepGuardsOf(&before)
		looser = false
	}
	if sameAnswer(ours, &l) || l.LongURL == "" {
		return nil
	}
	if err := cmp.Or(t.checkUntouched(ours), t.checkChains(&l)); err != nil {
		return err
	}
	if looser {
		return ErrFewerGuards
	}
	if ours.Alias != l.Alias {
		if err := t.checkSlugs(&l); err != nil {
			return err
		}
	}
	if kept != nil {
		err = t.drop(kept)
	}
	if l.EditedAt = t.now; err == nil {
		err = t.reviewAs(&l, before.Review)
	}
	return cmp.Or(err, t.revise(reclaimAction, "", ours, &l))
}

// answerAs gives the link all that decides a visit to another. Of a dormant one, an edge knows only that it has expired.
func (l *Link) answerAs(other *Link, now link.Time) {
	l.Review, l.Advisory, l.Disabled = other.Review, other.Advisory, other.Disabled
	if other.MaxVisits > 0 { // an edge has none of its destinations, and of its visits only whether any are left
		whole := *other
		whole.LongURL, whole.Rules, whole.Split = l.LongURL, l.Rules, l.Split
		whole.BlockedByFile = l.BlockedByFile && other.Review == link.TakenDown // which is how an edge shows a block
		other, l.Visits = &whole, max(l.Visits, other.Visits)
	}
	if other.LongURL == "" {
		l.StartsAt, l.ExpiresAt, l.ExpiredURL = 0, min(cmp.Or(l.ExpiresAt, now), now), ""
		return
	}
	l.Password, l.BlockedByFile, l.ExactCase = other.Password, other.BlockedByFile, other.ExactCase
	for _, o := range link.AllOptions() {
		if o.DecidesVisit {
			o.Copy(&l.Options, &other.Options)
		}
	}
}

// admitsMoreThan reports whether the link may let a visitor through whom another version of it stops.
func (l *Link) admitsMoreThan(other *Link) bool {
	return other.Deleted || other.Disabled && !l.Disabled || l.Review < other.Review ||
		other.Password != "" && l.Password != other.Password ||
		l.StartsAt < other.StartsAt || other.ExpiresAt != 0 && (l.ExpiresAt == 0 || l.ExpiresAt > other.ExpiresAt) ||
		other.MaxVisits != 0 && l.MaxVisits > other.MaxVisits
}

// keepGuardsOf takes each guard of another version that may stop a visitor whom the link lets through.
func (l *Link) keepGuardsOf(other *Link) {
	if l.Review < other.Review {
		l.Review, l.Advisory = other.Review, other.Advisory
	}
	l.Disabled, l.Password, l.StartsAt = l.Disabled || other.Disabled, cmp.Or(other.Password, l.Password), max(l.StartsAt, other.StartsAt)
	l.ExpiresAt = cmp.Or(min(l.ExpiresAt, other.ExpiresAt), l.ExpiresAt, other.ExpiresAt)
	if l.ExpiresAt != 0 && l.StartsAt >= l.ExpiresAt { // the two have no time in common
		l.StartsAt, l.ExpiresAt = other.StartsAt, other.ExpiresAt
	}
	l.MaxVisits = cmp.Or(min(l.MaxVisits, other.MaxVisits), l.MaxVisits)
}

// sameAnswer compares what an admin or an owner decides about visits.
func sameAnswer(a, b *Link) bool {
	decided := func(l Link) []byte {
		l.BlockedByAdmin, l.BlockedByFile, l.Generation = false, false, 0
		return l.Record().Append(nil)
	}
	return bytes.Equal(decided(*a), decided(*b))
}

// checkUntouched refuses to undo what has been decided here since the edge's history and this one parted.
func (t *txn) checkUntouched(l *Link) error {
	touched := l.Erased
	err := t.History(l, 0, func(e *Entry) bool {
		if e.Time < cmp.Or(t.head.PartedAt, t.head.RestoredAt) {
			return false
		}
		if r := e.Link; e.Action != reclaimAction {
			touched = touched || r == nil || r.Before == nil || r.After == nil || !sameAnswer(r.Before, r.After)
		}
		return !touched
	})
	if err == nil && touched {
		return ErrChangedSince
	}
	return err
}

func (t *txn) reclaimAlias(ours, theirs *Link, targetRefused bool) error {
	target, err := t.link(*theirs.Target)
	switch {
	case err != nil:
		return err
	case ours != nil && *ours.Target != *theirs.Target:
		return ErrChangedSince
	case ours != nil && !ours.Deleted:
		return nil
	case !target.counted():
		return ErrNotFound
	case len(target.Aliases) >= MaxAliases:
		return ErrLacksAlias.of("", theirs.Alias)
	case ours == nil || ours.Alias == "":
		err = t.checkSlugs(theirs)
	}
	l := *target
	l.Aliases = append(slices.Clip(l.Aliases), Alias{theirs.ID, Address{theirs.Domain, theirs.Alias}})
	l.ExactAliases = l.ExactAliases || theirs.ExactCase
	// Unless the link is as the edge has it, an alias could open it without its later guard.
	if err = cmp.Or(err, t.checkUntouched(target), t.checkChains(&l)); err != nil {
		return err
	}
	if targetRefused {
		return ErrLinkRefused
	}
	return t.revise(reclaimAction, "", target, &l)
}

func (t *txn) reclaimTombstone(ours, theirs *Link) (err error) {
	switch {
	case ours == nil && theirs.NoCode && theirs.Alias == "":
		return nil
	case ours == nil:
		if err := t.reclaimNew(theirs.tombstone()); !errors.Is(err, ErrAliasTaken) && !errors.Is(err, ErrAliasRetired) {
			return err
		}
		return nil // the slug is in use again, and no link is lost
	case ours.Deleted:
	case ours.Target != nil:
		err = t.dropAlias(ours)
	default:
		if err = t.checkUntouched(ours); err == nil {
			l := *ours
			l.Review = max(l.Review, theirs.Review)
			err = t.discard(reclaimAction, &l)
		}
	}
	if err != nil || theirs.Alias != "" || ours.Alias == "" {
		return err
	}
	if ours, err = t.link(ours.ID); err != nil {
		return err
	}
	return t.release(ours)
}

func (t *txn) dropAlias(pointer *Link) error {
	target, err := t.link(*pointer.Target)
	if err != nil || !target.counted() {
		return cmp.Or(err, error(ErrNotFound))
	}
	l := *target
	l.Aliases = slices.DeleteFunc(slices.Clone(l.Aliases), func(a Alias) bool { return a.ID == pointer.ID })
	return t.revise(reclaimAction, "", target, &l)
}
