package bulk

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/service"
	"atajo/core/internal/service/abuse"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/routing"
)

type checkFunc = func(context.Context, ...*state.Link) []abuse.Finding

// cleanHost refuses the rest of a URL, and a wildcard: whoever gives those means something else than all of exactly one host.
func cleanHost(field, asked string) (string, error) {
	asked = strings.TrimSpace(asked)
	if _, _, err := net.SplitHostPort(asked); err == nil || strings.ContainsAny(asked, `/\?#*`) || strings.HasPrefix(asked, ".") {
		return "", service.Invalid(field, "must be a host alone, such as www.example.com; schemes, ports and paths stay as they are")
	}
	host, err := blocklist.CleanHost(asked)
	if err != nil {
		return "", service.Invalid(field, "%w", err)
	}
	return host, nil
}

func leadsTo(l *state.Link, host string) bool {
	for _, url := range l.Destinations() {
		if blocklist.Host(url) == host {
			return true
		}
	}
	return false
}

// withHost gives a stored destination another host, and keeps its other bytes.
func withHost(url, host string) string {
	scheme, rest, found := strings.Cut(url, "://")
	if !found {
		return url
	}
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndexByte(rest[:end], '@') + 1
	if port := strings.LastIndexByte(rest[:end], ':'); port >= start && rest[end-1] != ']' {
		end = port
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return scheme + "://" + rest[:start] + host + rest[end:]
}

// replaceHost gives the links of a step their edits, after the checks that this node makes of any edit.
func (s *Service) replaceHost(ctx context.Context, action state.Action, next []*state.Link, items []state.StepLink, check checkFunc) {
	fresh := make([]*state.Link, len(next))
	for i, l := range next {
		patch, changed, err := s.hostPatch(ctx, action, l)
		items[i].Edit, fresh[i] = &state.Edit{Patch: patch, IfChange: []uint64{l.Change}}, changed
		if err != nil {
			items[i], fresh[i] = state.StepLink{ID: l.ID, Refused: refusalOf(err)}, &state.Link{}
		}
	}
	for i, found := range check(ctx, fresh...) {
		if found.Err != nil {
			items[i] = state.StepLink{ID: next[i].ID, Refused: refusalOf(found.Err)}
		} else if edit := items[i].Edit; edit != nil {
			edit.Suspicions, edit.Check = found.Suspicions, found.Check
		}
	}
}

// hostPatch also returns a link with only the new destinations, since a check of the others would undo their approval.
func (s *Service) hostPatch(ctx context.Context, action state.Action, l *state.Link) (p state.Patch, fresh *state.Link, err error) {
	fresh = new(state.Link)
	replace := func(option string, url *string) (replaced string) {
		if *url == "" || blocklist.Host(*url) != action.OldHost {
			return ""
		}
		clean, cleanErr := s.validator.Destinations.Clean(withHost(*url, action.NewHost))
		if cleanErr != nil {
			err = service.Invalid(option, "%w", cleanErr)
		}
		p.Name(option)
		*url = clean
		return clean
	}
	p.LongURL, p.ExpiredURL, p.Rules, p.Split = l.LongURL, l.ExpiredURL, slices.Clone(l.Rules), slices.Clone(l.Split)
	fresh.LongURL, fresh.ExpiredURL = replace("longUrl", &p.LongURL), replace("expiredUrl", &p.ExpiredURL)
	for i := range p.Rules {
		if url := replace("rules", &p.Rules[i].URL); url != "" {
			fresh.Rules = append(fresh.Rules, routing.Rule{URL: url})
		}
	}
	for i := range p.Split {
		if url := replace("split", &p.Split[i].URL); url != "" {
			fresh.Split = append(fresh.Split, routing.Variant{URL: url})
		}
	}
	if err == nil { // for its limits; the rules and variants keep their numbers and names, and so their clicks
		_, err = s.validator.Patch(ctx, service.Principal{}, l.Domain, admin.LinkPatch{Patch: p.Patch})
	}
	return p, fresh, err
}

// refusalOf keeps of an error only what tells nothing of the link, which may be erased later.
func refusalOf(err error) *state.Refused {
	refused := &state.Refused{Reason: state.ErrBadDestination}
	if field, ok := errors.AsType[*service.FieldError](err); ok {
		refused.Field = field.Field
	}
	switch {
	case errors.Is(err, state.ErrBlocked):
		refused.Reason = state.ErrBlocked
	case errors.Is(err, abuse.ErrUnchecked):
		refused.Reason = state.ErrUncheckedHost
	}
	return refused
}

// liftFileBlocks lets the links answer again that no longer lead to a host in the operator's file.
func (s *Service) liftFileBlocks(ctx context.Context, edited []*state.Link) (err error) {
	for i := 0; i < len(edited) && err == nil; i++ {
		l := edited[i]
		if !l.BlockedByFile {
			continue
		}
		err = s.db.Read(ctx, func(r *state.Reader) (err error) {
			l, err = r.ByID(l.ID)
			return err
		})
		if err == nil && l.BlockedByFile {
			err = s.checker.LiftFileBlock(ctx, l)
		}
	}
	return err
}
