package state

import (
	"cmp"
	"fmt"
	"slices"

	"atajo/internal/link"
)

// The names of actions, which are stored.
const (
	AddTags      = "addTags"
	RemoveTags   = "removeTags"
	RenameTags   = "renameTags"
	ExpireLinks  = "expire"
	DisableLinks = "disable"
	EnableLinks  = "enable"
	MoveLinks    = "move"
	DeleteLinks  = "delete"
	RestoreLinks = "restore"
	ReplaceHost  = "replaceHost"
)

// Action is what a job does to each link.
type Action struct {
	Name      string   `cbor:"1,keyasint"`
	Tags      []string `cbor:"2,keyasint,omitempty"`
	NewTag    string   `cbor:"3,keyasint,omitzero"`
	ExpiresAt int64    `cbor:"4,keyasint,omitzero"` // or 0 for at once
	MoveTo    uint32   `cbor:"5,keyasint,omitzero"`
	OldHost   string   `cbor:"6,keyasint,omitzero"`
	NewHost   string   `cbor:"7,keyasint,omitzero"`
}

// Step takes a job through its next few links. It has no effect unless the job is at From,
// so a new leader can repeat one whose outcome it does not know.
type Step struct {
	Job   uint64     `cbor:"1,keyasint"`
	From  int        `cbor:"2,keyasint,omitzero"`
	Links []StepLink `cbor:"3,keyasint"`
}

// StepLink is a link of a step, with what only the proposer can find out about it.
type StepLink struct {
	ID            uint64   `cbor:"1,keyasint,omitzero"`
	Edit          *Edit    `cbor:"2,keyasint,omitzero"` // that replaces a host
	Refused       *Refused `cbor:"3,keyasint,omitzero"`
	BlockedByFile bool     `cbor:"4,keyasint,omitzero"` // as in a Restore
}

func (t *txn) step(c *Step) error {
	job, err := t.Job(c.Job)
	if err != nil || job.EndedAt != 0 || job.Done != c.From {
		return err
	}
	if refused, err := splitRefusal(t.resumeAs(&job.By)); err != nil {
		return err
	} else if refused != nil {
		job.Failure = ErrLostRights
		return t.saveJob(job)
	}
	job.WaitsUntil = 0
	for i, item := range c.Links {
		before := t.head.Position.Change
		refused, err := splitRefusal(t.act(job, item))
		switch {
		case err != nil:
			return err
		case refused == nil:
			if t.head.Position.Change != before {
				job.Changed++
			}
		case refused.Reason == ErrEditLimit:
			job.WaitsUntil = t.now + refused.Wait
			return t.saveJob(job)
		case refused.Reason == ErrStale, refused.Reason == ErrManyChains && i > 0: // the next step tries it again
			return t.saveJob(job)
		default:
			if job.Refused++; job.Refused <= MaxRefusals {
				err = t.put(jobLinkKey(job.ID, jobRefusals, uint64(job.Done)), RefusedLink{item.ID, refused.Reason, refused.Field})
			}
		}
		if job.Done++; err != nil {
			return err
		}
	}
	return t.saveJob(job)
}

// resumeAs gives the rest of the command the name and the present rights of one who may write.
func (t *txn) resumeAs(actor *Actor) error {
	rights, err := t.rows.rights(t.head, actor, t.now)
	if t.actor, t.rights = actor, rights.writing(); err == nil && rights.Role != Admin && rights.Role != Editor {
		return ErrLostRights
	}
	return err
}

// act goes through the commands for one link, and so makes their checks and their entries in the audit trail.
func (t *txn) act(job *Job, item StepLink) error {
	l, err := t.link(item.ID)
	switch action := job.Action.Name; {
	case err != nil:
	case l == nil || !t.rights.Knows(l.Workspace):
		err = ErrNotFound
	case item.Refused != nil:
		err = item.Refused
	case action == DeleteLinks && l.Deleted, action == RestoreLinks && !l.Deleted:
	case action == RestoreLinks:
		address := Address{l.Domain, cmp.Or(l.Slug(t.head.CodeKey), t.head.CodeKey.Code(l.ID))}
		_, err = t.restore(&Restore{Address: address, BlockedByFile: item.BlockedByFile})
	case l.Deleted:
		err = ErrDeletedMeanwhile
	case action == DeleteLinks:
		_, err = t.delete(&Delete{Address: Address{l.Domain, l.Slug(t.head.CodeKey)}})
	default:
		edit := *cmp.Or(item.Edit, job.editOf(l))
		if edit.Address = (Address{l.Domain, l.Slug(t.head.CodeKey)}); len(edit.Patch.Tags) > MaxTags {
			return ErrTooManyTags
		}
		_, err = t.edit(&edit)
	}
	return err
}

// editOf returns what the job makes of a link as it is now, so that it undoes nobody's edit.
func (j *Job) editOf(l *Link) *Edit {
	var edit Edit
	switch a, p := j.Action, &edit.Patch; a.Name {
	case AddTags, RemoveTags, RenameTags:
		p.Tags = a.retag(l.Tags)
		p.Name("tags")
	case ExpireLinks:
		if p.ExpiresAt = link.Time(cmp.Or(a.ExpiresAt, j.CreatedAt)); a.ExpiresAt != 0 || l.ExpiresAt == 0 || l.ExpiresAt > p.ExpiresAt {
			p.Name("expiresAt")
		}
	case DisableLinks, EnableLinks:
		p.Disabled = a.Name == DisableLinks
		p.Name("disabled")
	case MoveLinks:
		edit.MoveTo = &a.MoveTo
	}
	return &edit
}

func (a Action) retag(tags []string) (next []string) {
	if a.Name == AddTags {
		return slices.Concat(tags, slices.DeleteFunc(slices.Clone(a.Tags), func(tag string) bool { return HasTag(tags, tag) }))
	}
	if !slices.ContainsFunc(tags, func(tag string) bool { return HasTag(a.Tags, tag) }) {
		return tags
	}
	for _, tag := range tags {
		switch {
		case !HasTag(a.Tags, tag) && folded(tag) != folded(a.NewTag):
			next = append(next, tag)
		case a.Name == RenameTags && !slices.Contains(next, a.NewTag):
			next = append(next, a.NewTag)
		}
	}
	return next
}

func (r Refusal) aboutManyLinks() string {
	return map[Refusal]string{
		ErrNoJob:            fmt.Sprintf("no job has this ID; a workspace keeps its latest %d", maxKeptJobs),
		ErrTooManyJobs:      fmt.Sprintf("%d jobs are running in this workspace, which is the limit; wait for one, or cancel it", maxRunningJobs),
		ErrCancelled:        "it was cancelled",
		ErrLostRights:       "the key or the person who asked for it may no longer change links here",
		ErrRestored:         "the cluster was restored while it ran; ask again if you still want it",
		ErrUnlisted:         "the request broke off before the job had all its links, so none was changed; ask again",
		ErrTooManyTags:      fmt.Sprintf("it would have more than the limit of %d tags", MaxTags),
		ErrDeletedMeanwhile: "it is deleted; restore it first",
		ErrBadDestination:   "would not be a valid destination; edit the link by itself to see why",
		ErrUncheckedHost:    "could not be checked; try again",
		ErrStale:            "the link has changed since you read it; read it again, and repeat your change if it still fits",
		ErrNoTag:            "is not the tag of any link; \"atajo tags\" lists them",
		ErrNoPreset:         "is not a preset of the workspace; \"atajo presets\" lists them",
		ErrTooManyPresets:   fmt.Sprintf("is one more than the limit of %d presets in a workspace; remove some", maxPresets),
	}[r]
}
