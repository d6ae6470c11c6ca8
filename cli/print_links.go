package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"atajo/internal/admin"
)

func printLinks(w io.Writer, links []admin.Link) {
	several := slices.ContainsFunc(links, func(l admin.Link) bool { return l.Workspace != links[0].Workspace })
	add := func(workspace string, cells ...string) {
		if several {
			cells = slices.Insert(cells, 1, workspace)
		}
		row(w, cells...)
	}
	add("WORKSPACE", "SHORT URL", "CREATED", "STATE", "OWNER", "CLICKS", "DESTINATION")
	for _, l := range links {
		state := stateName(l.State)
		if l.Dead != nil {
			state += ", dead"
		}
		add(l.Workspace, l.ShortURL, minute(l.CreatedAt), state, l.Owner, clicksOf(l), clip(leadsTo(l)))
	}
}

// leadsTo returns where a link sends the visitors whom no rule takes.
func leadsTo(l admin.Link) string {
	var variants []string
	for _, variant := range l.Split {
		variants = append(variants, variant.URL)
	}
	return cmp.Or(strings.Join(variants, " or "), l.LongURL)
}

func printLink(w io.Writer, l admin.Link) {
	field(w, "Short URL", l.ShortURL)
	for _, alias := range l.Aliases {
		field(w, "Extra alias", alias)
	}
	printDestinations(w, l)
	field(w, "Title", l.Title)
	field(w, "Preview title", l.Preview.Title)
	field(w, "Preview text", l.Preview.Description)
	field(w, "Preview image", l.Preview.Image)
	field(w, "QR colour", l.QR.Color)
	field(w, "QR background", l.QR.Background)
	field(w, "QR logo", l.QR.Logo)
	if l.Dead != nil {
		field(w, "Dead", "the destination "+l.Dead.Reason+", since "+minute(l.Dead.Since))
	}
	field(w, "Tags", strings.Join(l.Tags, ", "))
	field(w, "Workspace", l.Workspace)
	field(w, "Owner", l.Owner)
	field(w, "State", stateName(l.State))
	field(w, "Clicks", clicksOf(l))
	if l.VisitsLeft != nil {
		field(w, "Visits left", fmt.Sprintf("%d of %d", *l.VisitsLeft, l.MaxVisits))
	}
	if l.TrackConversions {
		field(w, "Conversions", "tracked")
	}
	if l.ForwardPath {
		field(w, "Path", "what follows the slug is passed on")
	}
	if l.HasPassword {
		field(w, "Password", "required")
	}
	field(w, "Redirect", fmt.Sprintf("%d, %s", l.RedirectStatus, queryPolicy(l)))
	field(w, "Cache", cachePolicy(l))
	field(w, "Created", instant(&l.CreatedAt))
	field(w, "Created by", l.CreatedBy)
	field(w, "Edited", instant(l.UpdatedAt))
	field(w, "Deleted", instant(l.DeletedAt))
	field(w, "Starts", instant(l.StartsAt.Time()))
	field(w, "Expires", instant(l.ExpiresAt.Time()))
}

// printDestinations writes every place that a link can lead to. Rules and variants
// are as their flags take them.
func printDestinations(w io.Writer, l admin.Link) {
	field(w, "Destination", l.LongURL)
	for i, rule := range l.Rules {
		field(w, fmt.Sprintf("Rule %d", i+1), formatRule(rule))
	}
	for _, variant := range l.Split {
		field(w, "Split", formatVariant(variant))
	}
	field(w, "After expiry", l.ExpiredURL)
}

func queryPolicy(l admin.Link) string {
	switch {
	case !l.ForwardQuery:
		return "without the visitor's query"
	case l.VisitorQueryWins:
		return "with the visitor's query, which beats the stored one"
	}
	return "with the visitor's query"
}

func cachePolicy(l admin.Link) string {
	switch {
	case l.CacheSeconds == 0:
		return ""
	case l.MaxVisits > 0:
		return count(l.CacheSeconds, "second") + ", without effect beside a limit of visits"
	case l.HasPassword || len(l.Rules)+len(l.Split) > 0:
		return count(l.CacheSeconds, "second") + ", without effect beside a password, rules or a split"
	}
	return count(l.CacheSeconds, "second")
}

func stateName(state string) string {
	switch state {
	case admin.StateTakenDown:
		return "taken down"
	case admin.StateUsedUp:
		return "used up"
	}
	return state
}
