package service

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/raftnode"
)

// Created is the answer to one of the links that Create was asked for.
type Created struct {
	Link admin.Link
	Err  error
}

// Create makes links and answers for each in order. A link that is refused does
// not stop the others. With an idempotency key, a repeat of the call returns the
// links that the first one made. The error is for a call that made no link
// because of something other than its items.
func (s *Service) Create(ctx context.Context, caller Caller, idempotencyKey string, links []admin.NewLink) ([]Created, error) {
	request, err := newRequest(caller, idempotencyKey, links)
	if err != nil {
		return nil, err
	}
	answers := make([]Created, len(links))
	var queue []state.Item
	for i, asked := range links {
		l, err := s.newLink(ctx, asked)
		if answers[i].Err = err; err == nil {
			queue = append(queue, state.Item{Index: i, Link: l})
		}
	}

	for progressed := false; len(queue) > 0; progressed = true {
		n := commandLength(queue)
		again, err := s.createSome(ctx, request, queue[:n], answers)
		if errors.Is(err, state.ErrRequestChanged) {
			err = &FieldError{"Idempotency-Key", err}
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

// createSome proposes items as one command, and returns those that need another ID.
func (s *Service) createSome(ctx context.Context, request *state.Request, items []state.Item, answers []Created) (again []state.Item, err error) {
	for i := range items {
		if items[i].Link.ID, err = s.nextID(ctx); err != nil {
			return nil, fmt.Errorf("take an ID: %w", err)
		}
	}
	result, err := s.propose(ctx, state.Command{Create: &state.Create{Items: items, Request: request}})
	if err != nil {
		return nil, err
	}
	head := s.Store.Head()
	for i, outcome := range result.Outcomes {
		switch answer := &answers[items[i].Index]; outcome.Refusal {
		case 0:
			answer.Link = present(head, outcome.Link)
		case state.ErrIDUnusable:
			again = append(again, items[i])
		case state.ErrLoop:
			answer.Err = &FieldError{"longUrl", outcome.Refusal}
		default:
			answer.Err = invalid("customAlias", "%q %w", items[i].Link.Alias, outcome.Refusal)
		}
	}
	return again, nil
}

// commandLength returns how many items fit one command with room to spare.
func commandLength(items []state.Item) int {
	const fixed = 64 // more than the numbers and field tags of an item take
	budget := raftnode.MaxCommand / 2
	for i := range items {
		l := &items[i].Link
		budget -= fixed + len(l.URL) + len(l.Alias) + len(l.Title)
		for _, tag := range l.Tags {
			budget -= 3 + len(tag)
		}
		if budget < 0 {
			return i + 1
		}
	}
	return len(items)
}

// newRequest compares bodies by what they ask for, not by their spacing or order.
func newRequest(caller Caller, idempotencyKey string, links []admin.NewLink) (*state.Request, error) {
	if idempotencyKey == "" {
		return nil, nil
	}
	body := sha256.New()
	if err := json.NewEncoder(body).Encode(links); err != nil {
		return nil, err
	}
	return &state.Request{
		ID:   sha256.Sum256(fmt.Appendf(nil, "%d %s", caller.KeyID, idempotencyKey)),
		Body: state.Hash(body.Sum(nil)),
	}, nil
}
