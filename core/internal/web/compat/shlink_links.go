package compat

import (
	"context"
	"slices"
	"strings"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/link"
)

func (a *Adapters) shlinkCreate(c shlinkCall) (any, error) {
	asked := admin.NewLink{Options: link.Options{VisitorQueryWins: true}} // as on every link of Shlink's
	_, err := decodeFields(c.body, map[string]any{
		"longUrl": &asked.LongURL, "customSlug": &asked.CustomAlias, "domain": &asked.Domain, "title": &asked.Title,
		"tags": &asked.Tags, "validSince": &asked.StartsAt, "validUntil": &asked.ExpiresAt,
		"forwardQuery": &asked.DropQuery, "maxVisits": &asked.MaxVisits, "findIfExists": &asked.ReuseExisting,
	})
	if err != nil {
		return nil, err
	}
	l, reused, err := a.Links.Create(c.Context(), c.principal, "", asked)
	if err == nil && reused {
		l, err = a.withTags(c.Context(), c.principal, l, asked)
	}
	return a.shlinkLink(l), err
}

// withTags returns a link like the reused one that has the tags asked for, and makes it
// if need be. findIfExists compares tags, which reuseExisting does not.
func (a *Adapters) withTags(ctx context.Context, principal service.Principal, reused admin.Link, asked admin.NewLink) (admin.Link, error) {
	tags := trimTags(asked.Tags)
	tagged := func(l admin.Link) bool {
		return !slices.ContainsFunc(tags, func(tag string) bool { return !state.HasTag(l.Tags, tag) })
	}
	if tagged(reused) {
		return reused, nil
	}
	if asked.CustomAlias == "" {
		query := admin.LinkQuery{LinkFilter: admin.LinkFilter{Tags: tags[:1], Domain: reused.Domain, Owner: reused.Owner}, Paging: admin.Paging{Limit: maxPageSize}}
		if len(reused.LongURL) <= maxSearch {
			query.Text = reused.LongURL
		}
		page, err := a.Links.List(ctx, principal, query)
		if err != nil {
			return admin.Link{}, err
		}
		for _, l := range page.Items {
			if tagged(l) && answersAlike(l, reused) {
				return l, nil
			}
		}
	}
	asked.ReuseExisting = false
	made, _, err := a.Links.Create(ctx, principal, "", asked)
	return made, err
}

// answersAlike reports whether two links of one owner and domain make no difference to a visitor.
func answersAlike(a, b admin.Link) bool {
	return a.State == b.State && a.HasPassword == b.HasPassword &&
		!slices.ContainsFunc(link.AllOptions(), func(o link.Option) bool { return o.DecidesVisit && o.Differs(&a.Options, &b.Options) })
}

// trimTags returns tags as the service stores them.
func trimTags(asked []string) (tags []string) {
	for _, tag := range asked {
		if tag = strings.TrimSpace(tag); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

func (a *Adapters) shlinkGet(c shlinkCall) (any, error) {
	l, err := a.Links.Get(c.Context(), c.principal, c.query.get("domain"), c.PathValue("code"))
	if err != nil {
		return nil, err
	}
	return a.shlinkLink(l), checkCounted(l)
}

func (a *Adapters) shlinkEdit(c shlinkCall) (any, error) {
	var patch admin.LinkPatch
	given, err := decodeFields(c.body, map[string]any{
		"longUrl": &patch.LongURL, "title": &patch.Title, "tags": &patch.Tags,
		"validSince": &patch.StartsAt, "validUntil": &patch.ExpiresAt, "forwardQuery": &patch.DropQuery, "maxVisits": &patch.MaxVisits,
	})
	if err != nil {
		return nil, err
	}
	for name, option := range map[string]string{
		"title": "title", "tags": "tags", "validSince": "startsAt", "validUntil": "expiresAt", "forwardQuery": "forwardQuery", "maxVisits": "maxVisits",
	} {
		if given[name] != nil {
			patch.Name(option)
		}
	}
	if url := given["longUrl"]; url != nil && string(url) != "null" { // it has no default for null to restore
		patch.Name("longUrl")
	}
	l, err := a.Links.Edit(c.Context(), c.principal, c.query.get("domain"), c.PathValue("code"), patch)
	return a.shlinkLink(l), err
}

func (a *Adapters) shlinkDelete(c shlinkCall) (any, error) {
	return nil, a.Links.Delete(c.Context(), c.principal, c.query.get("domain"), c.PathValue("code"), admin.Deletion{})
}
