package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/state"
)

// Unchecked says what becomes of a link when an outside check gives no answer.
type Unchecked string

// The choices.
const (
	AllowUnchecked  Unchecked = "allow"
	HoldUnchecked   Unchecked = "hold"
	RefuseUnchecked Unchecked = "refuse"
)

// ErrUnchecked reports a destination that was refused for want of an answer about it.
var ErrUnchecked = errors.New("could not be checked; try again")

// finding is what screening makes of a link.
type finding struct {
	suspicions []string // reasons to hold it
	err        error    // a reason to refuse it
}

// screen checks the destinations of links against what only this node has: the
// operator's file and the outside services. Apply checks the hosts that were
// blocked through the API. The services are not asked about the destinations of
// known, which may be nil, or an edit that repeats one would undo its approval.
func (s *Service) screen(ctx context.Context, known *state.Link, links ...*state.Link) []finding {
	type source struct {
		*finding
		field string
	}
	findings := make([]finding, len(links))
	asked := map[string]bool{}
	for _, url := range cmp.Or(known, &state.Link{}).Destinations() {
		asked[url] = true
	}
	var urls []string
	var sources []source
	for i, l := range links {
		if findings[i].err = checkListed(s.Blocklist.Get(), l); findings[i].err != nil || s.Screen == nil {
			continue
		}
		for field, url := range l.Destinations() {
			if !asked[url] {
				urls, sources = append(urls, url), append(sources, source{&findings[i], field})
			}
		}
	}
	for i, verdict := range s.Screen.Check(ctx, urls) {
		f, host := sources[i], blocklist.Host(urls[i])
		switch {
		case verdict.NoHost:
			f.err = invalid(f.field, "%q has no address in DNS", host)
		case len(verdict.Threats) > 0:
			f.suspicions = append(f.suspicions, fmt.Sprintf("a page on %s is listed for %s", host, strings.Join(verdict.Threats, " and ")))
		case verdict.Err != nil:
			s.withoutAnswer(f.finding, f.field, host, verdict.Err)
		}
	}
	return findings
}

func (s *Service) withoutAnswer(f *finding, field, host string, cause error) {
	if s.silences.Allow(strings.ReplaceAll(cause.Error(), host, "")) {
		s.Log.Warn("an outside check gave no answer", "links are", s.Unchecked, "error", cause)
	}
	switch s.Unchecked {
	case HoldUnchecked:
		f.suspicions = append(f.suspicions, host+" could not be checked")
	case RefuseUnchecked:
		f.err = invalid(field, "%q %w", host, ErrUnchecked)
	case AllowUnchecked:
	}
}

// checkListed refuses a link that leads to a host in the operator's file.
func checkListed(list *blocklist.List, l *state.Link) error {
	if list.Len() == 0 {
		return nil
	}
	for field, url := range l.Destinations() {
		if entry, listed := list.Match(blocklist.Host(url)); listed {
			return inField(state.BlockedHost(field, entry))
		}
	}
	return nil
}
