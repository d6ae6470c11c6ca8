package links

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"atajo/core/internal/service"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/raftnode"
)

// Created is the answer to one of the links that CreateMany was asked for.
type Created struct {
	Link   admin.Link
	Reused bool // it was there before
	Err    error
}

// Create makes a link. With an idempotency key, a repeat of the call returns the link that the first one made.
func (s *Service) Create(ctx context.Context, principal service.Principal, idempotencyKey string, asked admin.NewLink) (_ admin.Link, reused bool, err error) {
	if err := principal.Require(service.Shorten); err != nil {
		return admin.Link{}, false, err
	}
	answers, err := s.create(ctx, principal, idempotencyKey, []admin.NewLink{asked})
	if err != nil {
		return admin.Link{}, false, err
	}
	return answers[0].Link, answers[0].Reused, answers[0].Err
}

// CreateMany makes links and answers for each in order. A link that is refused does
// not stop the others. The error is for a call that made no link because of something
// other than its items.
func (s *Service) CreateMany(ctx context.Context, principal service.Principal, idempotencyKey string, links []admin.NewLink) ([]Created, error) {
	if err := principal.Require(service.Write); err != nil {
		return nil, err
	}
	return s.create(ctx, principal, idempotencyKey, links)
}

func (s *Service) create(ctx context.Context, principal service.Principal, idempotencyKey string, links []admin.NewLink) (answers []Created, err error) {
	defer func() { s.creates.note(len(links), answers, err) }()
	request, err := s.newRequest(ctx, principal, idempotencyKey, links)
	if err != nil {
		return nil, err
	}
	// Only Apply knows whether a link will be reused, and so cost nothing. A principal
	// without a key does not get that far.
	reuses := !principal.Anonymous() && slices.ContainsFunc(links, func(l admin.NewLink) bool { return l.ReuseExisting })
	if principal.Limit != 0 && !reuses {
		err := s.db.Store.Read(func(r *state.Reader) error {
			return r.CheckAllowance(&principal.Actor, principal.Rights, request, s.db.Now().UnixMilli())
		})
		if err != nil {
			return nil, err
		}
	}
	answers = make([]Created, len(links))
	queue := s.prepare(ctx, principal, links, answers)

	for progressed := false; len(queue) > 0; progressed = true {
		n := commandLength(queue)
		again, err := s.createSome(ctx, principal, request, queue[:n], answers)
		if errors.Is(err, state.ErrRequestOfKey) { // the level has risen on the way
			if request, err = s.ownersRequest(ctx, principal, idempotencyKey, links); err == nil {
				again, err = s.createSome(ctx, principal, request, queue[:n], answers)
			}
		}
		if err != nil && !progressed {
			return nil, err
		}
		if err != nil {
			for _, item := range queue {
				answers[item.Index].Err = err
			}
			break
		}
		queue = slices.Concat(again, queue[n:])
	}
	return answers, nil
}

// prepare answers for the links that this node can refuse by itself, and returns the rest.
func (s *Service) prepare(ctx context.Context, principal service.Principal, links []admin.NewLink, answers []Created) []state.Item {
	items := make([]state.Item, 0, len(links))
	for i, asked := range links {
		l, err := s.newLink(ctx, principal, asked)
		if answers[i].Err = err; err == nil {
			items = append(items, state.Item{Index: i, Link: l, Reuse: asked.ReuseExisting})
		}
	}
	clean := make([]*state.Link, len(items))
	for i := range items {
		clean[i] = &items[i].Link
	}
	for i, found := range s.checker.Check(ctx, nil, clean...) {
		items[i].Suspicions, items[i].Check, answers[items[i].Index].Err = found.Suspicions, found.Check, found.Err
	}
	return slices.DeleteFunc(items, func(item state.Item) bool { return answers[item.Index].Err != nil })
}

// createSome proposes items as one command, and returns those that need other IDs.
func (s *Service) createSome(ctx context.Context, principal service.Principal, request *state.Request, items []state.Item, answers []Created) (again []state.Item, err error) {
	for i := range items {
		if err := s.ids.Assign(ctx, &items[i].Link); err != nil {
			return nil, fmt.Errorf("take an ID: %w", err)
		}
	}
	result, err := s.db.ProposeAs(ctx, principal, state.Command{Create: &state.Create{Items: items, Request: request}})
	if err != nil {
		return nil, err
	}
	head, now := s.db.Head(), s.db.Now()
	for i, outcome := range result.Outcomes {
		switch answer := &answers[items[i].Index]; {
		case outcome.Refused == nil:
			if answer.Link, answer.Reused = present.Link(head, outcome.Link, now), outcome.Reused; !outcome.Reused {
				answer.Link.Clicks = new(uint64)
			} else if !principal.Anonymous() {
				answer.Link = s.withTotal(ctx, outcome.Link)
			}
		case errors.Is(outcome.Refused, state.ErrIDUnusable):
			again = append(again, items[i])
		default:
			answer.Err = service.InField(outcome.Refused)
		}
	}
	return again, nil
}

// CommandBudget is the most bytes of items in one command, which leaves room to spare.
const CommandBudget = raftnode.MaxCommand / 2

// commandLength returns how many items fit one command.
func commandLength(items []state.Item) int {
	budget := CommandBudget
	for i := range items {
		if budget -= SizeOf(&items[i]); budget < 0 {
			return max(i, 1)
		}
	}
	return len(items)
}

// SizeOf returns more than the bytes of an item.
func SizeOf(item *state.Item) int {
	const (
		fixed   = 128  // more than the numbers and field tags of an item take
		perPart = 2560 // more than a rule takes beside its destination
	)
	l := &item.Link
	size := fixed + len(l.Alias) + len(l.Title) + len(l.Owner) + len(l.CreatedBy) + len(l.Password) + perPart*(len(l.Rules)+len(l.Split))
	for _, url := range l.Destinations() {
		size += len(url)
	}
	size += len(l.Preview.Title) + len(l.Preview.Description) + 2*len(l.Preview.Image) + 2*len(l.QR.Logo)
	for _, text := range slices.Concat(l.Tags, item.Suspicions) {
		size += 3 + len(text)
	}
	for _, alias := range l.Aliases {
		size += fixed + len(alias.Address.Slug)
	}
	return size
}

// newLink checks a request for a link. Its fields go through the same rules as
// those of an edit.
func (s *Service) newLink(ctx context.Context, principal service.Principal, asked admin.NewLink) (l state.Link, err error) {
	plain := admin.NewLink{Options: link.Options{LongURL: asked.LongURL}, ReuseExisting: asked.ReuseExisting, Sent: asked.Sent}
	if principal.Anonymous() && !reflect.DeepEqual(asked, plain) {
		return l, fmt.Errorf("without a key, only longUrl and reuseExisting can be given; for more, %w", service.ErrKeyNeeded)
	}
	if asked.ReuseExisting && len(asked.Aliases) > 0 {
		return l, service.Invalid("reuseExisting", "cannot be given with aliases")
	}
	if principal, err = s.db.Enter(ctx, principal, asked.Workspace, service.Shorten); err != nil {
		return l, err
	}
	if l.Domain, err = s.db.ReachedDomain(ctx, principal, asked.Domain); err != nil {
		return l, err
	}
	if l.Workspace, err = s.db.WorkspaceFor(principal, l.Domain); err != nil {
		return l, err
	}
	if asked.CustomAlias != "" {
		if l.Alias, err = s.validator.cleanAlias(asked.CustomAlias); err != nil {
			return l, service.Invalid("customAlias", "%w", err)
		}
		l.NoCode, l.ExactCase = true, asked.ExactCase
	}
	if err := s.applyPreset(ctx, l.Workspace, asked.UTMPreset, &asked.Options); err != nil {
		return l, err
	}
	patch, err := s.validator.Patch(ctx, principal, l.Domain, admin.LinkPatch{
		Patch: link.PatchOf(asked.Options, "longUrl", "owner"), Aliases: admin.Set(&asked.Aliases), ExpiresIn: asked.ExpiresIn, Password: service.Given(asked.Password),
	})
	patch.ApplyTo(&l)
	return l, err
}
