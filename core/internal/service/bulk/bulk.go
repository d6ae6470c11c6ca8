// Package bulk has the operations that change many links at once. Each starts a job, which
// the leader takes through its links in small commands.
package bulk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"atajo/core/internal/index"
	"atajo/core/internal/service"
	"atajo/core/internal/service/abuse"
	"atajo/core/internal/service/links"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/sys/disk"
)

// partsAtOnce is how many parts of a job's list fit a command, however scattered the IDs are.
const partsAtOnce = 32

// ErrMoreMatch reports a request for more links than its sender was shown.
var ErrMoreMatch = errors.New("nothing was changed, since more links match than were expected")

// Service runs the operations on many links.
type Service struct {
	db        *service.DB
	validator *links.Validator
	checker   *abuse.Checker
}

// New returns the service.
func New(db *service.DB, validator *links.Validator, checker *abuse.Checker) *Service {
	return &Service{db: db, validator: validator, checker: checker}
}

// Start counts the links that a request selects and, unless it is a dry run, starts a job on exactly those.
func (s *Service) Start(ctx context.Context, principal service.Principal, asked admin.Bulk) (admin.Started, error) {
	principal, action, ids, err := s.plan(ctx, principal, asked)
	if err != nil || asked.DryRun {
		return admin.Started{Matched: len(ids)}, err
	}
	return s.start(ctx, principal, action, ids)
}

// RenameTag gives a tag another name on all its links. If that name is in use, it merges the two.
func (s *Service) RenameTag(ctx context.Context, principal service.Principal, name string, how admin.TagChange, to admin.TagPatch) (admin.Started, error) {
	return s.changeTag(ctx, principal, name, how, admin.Bulk{Action: state.RenameTags, NewTag: to.Name})
}

// DeleteTag takes a tag off all its links.
func (s *Service) DeleteTag(ctx context.Context, principal service.Principal, name string, how admin.TagChange) (admin.Started, error) {
	return s.changeTag(ctx, principal, name, how, admin.Bulk{Action: state.RemoveTags})
}

func (s *Service) changeTag(ctx context.Context, principal service.Principal, name string, how admin.TagChange, asked admin.Bulk) (admin.Started, error) {
	asked.Workspace, asked.Tags, asked.Filter = how.Workspace, []string{name}, &admin.LinkFilter{Tags: []string{name}}
	principal, action, ids, err := s.plan(ctx, principal, asked)
	if err == nil && len(ids) == 0 {
		err = service.Invalid("tag", "%.80q %w", name, state.ErrNoTag)
	}
	if err != nil || how.DryRun {
		return admin.Started{Matched: len(ids)}, err
	}
	return s.start(ctx, principal, action, ids)
}

// plan checks a request, and returns the sorted IDs of its links.
func (s *Service) plan(ctx context.Context, principal service.Principal, asked admin.Bulk) (_ service.Principal, action state.Action, ids []uint64, err error) {
	if principal, err = s.db.Enter(ctx, principal, asked.Workspace, service.Write); err != nil {
		return principal, action, nil, err
	}
	if err := cmp.Or(principal.Verify(), s.db.RequireLevel(ctx, 2)); err != nil { // a count reveals what a list does
		return principal, action, nil, err
	}
	if action, err = s.cleanAction(ctx, principal, asked); err != nil {
		return principal, action, nil, err
	}
	add := func(l *state.Link) bool {
		if action.Name != state.ReplaceHost || leadsTo(l, action.OldHost) {
			ids = append(ids, l.ID)
		}
		return len(ids) <= state.MaxJobLinks
	}
	switch {
	case (asked.Filter == nil) == (len(asked.Codes) == 0):
		err = service.Invalid("codes", "or else a filter must say which links to change")
	case asked.Filter == nil:
		err = s.eachNamed(ctx, principal, asked, add)
	case asked.Domain != "":
		err = service.Invalid("domain", "is only for codes; put it in the filter")
	default:
		err = s.eachMatching(ctx, principal, *asked.Filter, action, add)
	}
	slices.Sort(ids)
	switch ids = slices.Compact(ids); {
	case err != nil:
	case len(ids) > state.MaxJobLinks:
		err = service.Invalid("filter", "matches more than the limit of %d links for a job; narrow it, such as by date", state.MaxJobLinks)
	case asked.AtMost != nil && len(ids) > *asked.AtMost:
		err = fmt.Errorf("%w: %d, not %d", ErrMoreMatch, len(ids), *asked.AtMost)
	}
	return principal, action, ids, err
}

func (s *Service) eachNamed(ctx context.Context, principal service.Principal, asked admin.Bulk, visit func(*state.Link) bool) error {
	addresses := make([]state.Address, len(asked.Codes))
	for i, code := range asked.Codes {
		host, slug := links.SplitAlias(code)
		var err error
		if addresses[i], err = s.db.Address(ctx, principal, cmp.Or(host, asked.Domain), slug); err != nil {
			return err
		}
	}
	return s.db.Read(ctx, func(r *state.Reader) error {
		for i, address := range addresses {
			l, err := r.LinkOrDeleted(principal.Rights, address)
			if err == nil {
				err = s.db.Head().CheckSight(principal.Rights, l)
			}
			if err != nil {
				return service.Invalid("codes", "%.80q: %w", asked.Codes[i], err)
			}
			visit(l)
		}
		return nil
	})
}

func (s *Service) eachMatching(ctx context.Context, principal service.Principal, filter admin.LinkFilter, action state.Action, visit func(*state.Link) bool) error {
	// A list ignores a blank condition. Here a variable that a script forgot to set would select every link.
	for _, value := range slices.Concat(filter.Tags, []string{cmp.Or(filter.Text, "-"), cmp.Or(filter.Owner, "-"), cmp.Or(filter.CreatedBy, "-")}) {
		if strings.TrimSpace(value) == "" {
			return service.Invalid("filter", "has a blank condition; leave it out to mean any")
		}
	}
	filter.Host = cmp.Or(filter.Host, action.OldHost)
	if action.Name == state.RestoreLinks {
		filter.State = cmp.Or(filter.State, admin.StateDeleted)
	}
	selected, err := s.db.Select(ctx, principal, filter)
	if err != nil {
		return err
	}
	selected.OnRemoved = action.Name == state.RemoveTags || action.Name == state.RenameTags // or the tag would stay in the list of tags
	return s.db.Store.Read(func(r *state.Reader) error {
		_, err := selected.Each(ctx, r, index.Cursor{}, math.MaxInt, visit)
		return err
	})
}

// cleanAction also refuses a field that its action would ignore.
func (s *Service) cleanAction(ctx context.Context, principal service.Principal, asked admin.Bulk) (a state.Action, err error) {
	a.Name = asked.Action
	takes, known := map[string][]string{
		state.AddTags: {"tags"}, state.RemoveTags: {"tags"}, state.RenameTags: {"tags", "newTag"}, state.ExpireLinks: {"expiresAt"}, state.MoveLinks: {"moveTo"},
		state.ReplaceHost: {"oldHost", "newHost"}, state.DisableLinks: nil, state.EnableLinks: nil, state.DeleteLinks: nil, state.RestoreLinks: nil,
	}[a.Name]
	if !known {
		return a, service.Invalid("action", "%.40q is not an action, such as addTags or delete", a.Name)
	}
	if a.Tags, err = service.CleanTags(asked.Tags); err != nil {
		return a, err
	}
	for _, field := range [][2]string{
		{"tags", cmp.Or(a.Tags...)}, {"newTag", asked.NewTag}, {"expiresAt", asked.ExpiresAt}, {"moveTo", asked.MoveTo}, {"oldHost", asked.OldHost}, {"newHost", asked.NewHost},
	} {
		switch name, given := field[0], field[1] != ""; {
		case given && !slices.Contains(takes, name):
			return a, service.Invalid(name, "has no meaning for %s", a.Name)
		case !given && slices.Contains(takes, name) && name != "expiresAt":
			return a, service.Invalid(name, "is empty")
		}
	}
	switch a.Name {
	case state.RenameTags:
		a.NewTag, err = service.CleanName("newTag", asked.NewTag)
	case state.ExpireLinks:
		a.ExpiresAt, err = service.ParseTime("expiresAt", asked.ExpiresAt)
	case state.MoveLinks:
		var there service.Principal
		there, err = s.db.Enter(ctx, principal, asked.MoveTo, service.Write)
		a.MoveTo, err = there.Workspace, cmp.Or(principal.Require(service.Manage), err)
	case state.ReplaceHost:
		if a.OldHost, err = cleanHost("oldHost", asked.OldHost); err == nil {
			a.NewHost, err = cleanHost("newHost", asked.NewHost)
		}
	}
	return a, err
}

func (s *Service) start(ctx context.Context, principal service.Principal, action state.Action, ids []uint64) (admin.Started, error) {
	if err := disk.CheckSpace(s.db.Dir); err != nil {
		return admin.Started{}, err
	}
	ctx = context.WithoutCancel(ctx) // half a list is of no use
	result, err := s.db.ProposeAs(ctx, principal, state.Command{StartJob: &state.Job{Workspace: s.homeOf(principal), Action: action, Matched: len(ids)}})
	if err != nil {
		return admin.Started{}, err
	}
	list := state.JobLinks{Job: result.Job.ID}
	for list.Parts = range slices.Chunk(state.PackIDs(ids), partsAtOnce) {
		if _, err := s.db.Propose(ctx, state.Command{JobLinks: &list}); err != nil {
			return admin.Started{}, err
		}
		list.From += partsAtOnce * state.JobPart
	}
	return admin.Started{ID: result.Job.Name(), Matched: len(ids)}, nil
}

// homeOf returns where a principal's jobs are kept. One that may span workspaces is for none of them to see.
func (s *Service) homeOf(principal service.Principal) uint32 {
	if principal.Listed() == nil && s.db.Head().Divided() {
		return state.WholeCluster
	}
	return principal.Workspace
}
