package abuse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/screen"
	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/sys/reload"
)

// Checker compares the destinations of links with what Apply cannot know.
type Checker struct {
	DB        *service.DB
	Blocklist *reload.Value[blocklist.List] // it holds nil without a file
	Screen    *screen.Screen                // nil unless an outside service is asked
	Unchecked Unchecked
}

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

// The parts of a reason by which a later check knows it for its own.
const listingStart, silenceEnd = "a page on ", " could not be checked"

// Finding is what screening makes of a link.
type Finding struct {
	Suspicions []string // reasons to hold it
	Check      state.Check
	Err        error  // a reason to refuse it
	instead    string // the reason to hold it that stands for Err, once it exists
}

// lookup is Check of a screen.Screen or a screen.Patient.
type lookup func(ctx context.Context, urls []string) []screen.Verdict

// Check checks the destinations of links against what only this node has: the
// operator's file and the outside services. Apply checks the hosts that were
// blocked through the API. The services are not asked about the destinations of
// known, which may be nil, or an edit that repeats one would undo its approval.
func (c *Checker) Check(ctx context.Context, known *state.Link, links ...*state.Link) []Finding {
	return c.checkWith(ctx, c.Screen.Check, known, links)
}

func (c *Checker) checkWith(ctx context.Context, check lookup, known *state.Link, links []*state.Link) []Finding {
	unblocked, errs := slices.Clone(links), make([]error, len(links))
	for i, l := range links {
		if errs[i] = checkFile(c.Blocklist.Get(), l); errs[i] != nil {
			unblocked[i] = &state.Link{}
		}
	}
	findings := c.ask(ctx, check, known, unblocked)
	storable := sync.OnceValue(func() bool { return c.DB.AtLevel(ctx, 2) })
	for i := range findings {
		if findings[i].Err = cmp.Or(errs[i], findings[i].Err); findings[i].Check != (state.Check{}) && !storable() {
			findings[i].Check = state.Check{}
		}
	}
	return findings
}

// ask returns what the outside services make of each link.
func (c *Checker) ask(ctx context.Context, check lookup, known *state.Link, links []*state.Link) []Finding {
	type source struct {
		*Finding
		field string
	}
	findings := make([]Finding, len(links))
	if c.Screen == nil {
		return findings
	}
	asked := map[string]bool{}
	for _, url := range cmp.Or(known, &state.Link{}).Destinations() {
		asked[url] = true
	}
	var urls []string
	var sources []source
	for i, l := range links {
		for field, url := range l.Destinations() {
			if !asked[url] {
				urls, sources = append(urls, url), append(sources, source{&findings[i], field})
			}
		}
	}
	for i, verdict := range check(ctx, urls) {
		f, host := sources[i], blocklist.Host(urls[i])
		switch {
		case verdict.NoHost:
			f.Err, f.instead = service.Invalid(f.field, "%q has no address in DNS", host), host+" has no address in DNS"
		case len(verdict.Threats) > 0:
			f.Check.Advisory = c.Screen.Advisory()
			f.Suspicions = append(f.Suspicions, fmt.Sprintf("%s%s is listed for %s, and may be unsafe. Advisory provided by Google: %s",
				listingStart, host, strings.Join(verdict.Threats, " and "), f.Check.Advisory.URL()))
		case verdict.Err != nil:
			c.withoutAnswer(f.Finding, f.field, host, verdict.Err)
		}
	}
	return findings
}

func (c *Checker) withoutAnswer(f *Finding, field, host string, cause error) {
	if c.DB.LogLimit.Allow(strings.ReplaceAll(cause.Error(), host, "")) {
		c.DB.Log.Warn("an outside check gave no answer", "links are", c.Unchecked, "error", cause)
	}
	f.Check.Unanswered = true
	switch c.Unchecked {
	case HoldUnchecked:
		f.Suspicions = append(f.Suspicions, host+silenceEnd)
	case RefuseUnchecked:
		f.Err, f.instead = service.Invalid(field, "%q %w", host, ErrUnchecked), host+silenceEnd
	case AllowUnchecked:
	}
}

// checkFile refuses a link that leads to a host in the operator's file.
func checkFile(list *blocklist.List, l *state.Link) error {
	if list.Len() == 0 {
		return nil
	}
	for field, url := range l.Destinations() {
		if entry, listed := list.Match(blocklist.Host(url)); listed {
			return service.InField(state.BlockedHost(field, entry))
		}
	}
	return nil
}

// Patient returns Check for many calls that can wait for the outside services' quotas.
func (c *Checker) Patient() func(ctx context.Context, links ...*state.Link) []Finding {
	patient := screen.Patient{Screen: c.Screen}
	return func(ctx context.Context, links ...*state.Link) []Finding {
		return c.checkWith(ctx, patient.Check, nil, links)
	}
}

// BlockedByFile reports whether the operator's file stops a link. Without a file, it stays as it is.
func (c *Checker) BlockedByFile(l *state.Link) bool {
	if list := c.Blocklist.Get(); list != nil {
		return checkFile(list, l) != nil
	}
	return l.BlockedByFile
}
