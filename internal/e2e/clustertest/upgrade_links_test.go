//go:build integration

package clustertest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/routing"
	"atajo/internal/testkit/rig"
)

// visitAnswer is what a visit must get. Without a location, it must not see the destination either.
type visitAnswer struct {
	status   int
	location string
}

// visitAnswers is by slug.
type visitAnswers map[string]visitAnswer

const kindPage = "https://example.com/kind"

func (a visitAnswers) on(edge *rig.Node) error {
	slugs, visitor := slices.Sorted(maps.Keys(a)), edge.Visitor
	visitor.Headers = func(int) []string { return []string{firefox, "Accept-Language: pt", "Referer: https://news.example/"} }
	return visitor.Sweep(slugs, func(i int, reply rig.Reply) error {
		got, want := visitAnswer{reply.Status, reply.Header.Get("Location")}, a[slugs[i]]
		if got != want || want.location == "" && strings.Contains(string(reply.Body), kindPage) {
			return fmt.Errorf("%s answers %v, want %v", edge.Name, got, want)
		}
		return nil
	})
}

// addKinds makes a link of each kind, whose alias is the kind's name after a prefix.
func (u *upgrade) addKinds(prefix string) {
	const other, day = "https://example.com/other", 24 * time.Hour
	in := func(d time.Duration) string { return time.Now().Add(d).Format(time.RFC3339) }
	redirect, diverted, absent := visitAnswer{http.StatusFound, kindPage}, visitAnswer{http.StatusFound, other}, visitAnswer{status: http.StatusNotFound}
	for name, kind := range map[string]struct {
		admin.NewLink
		visitAnswer
	}{
		"plain":     {admin.NewLink{Options: link.Options{Title: "Año nuevo", Tags: []string{"spring"}}, Aliases: []string{prefix + "further"}}, redirect},
		"permanent": {admin.NewLink{Options: link.Options{RedirectStatus: http.StatusMovedPermanently, CacheSeconds: 60}}, visitAnswer{http.StatusMovedPermanently, kindPage}},
		"expiring":  {admin.NewLink{Options: link.Options{ExpiresAt: link.ParseTime(in(day))}}, redirect},
		"expired":   {admin.NewLink{Options: link.Options{ExpiresAt: link.ParseTime(in(-2 * day))}}, absent},
		"fallback":  {admin.NewLink{Options: link.Options{ExpiresAt: link.ParseTime(in(-2 * day)), ExpiredURL: other}}, diverted},
		"scheduled": {admin.NewLink{Options: link.Options{StartsAt: link.ParseTime(in(day))}}, absent},
		"disabled":  {admin.NewLink{Options: link.Options{Disabled: true}}, absent},
		"password":  {admin.NewLink{Password: "open sesame"}, visitAnswer{status: http.StatusOK}},
		"device":    {admin.NewLink{Options: link.Options{Rules: []routing.Rule{{Devices: []string{"desktop"}, URL: other}}}}, diverted},
		"language":  {admin.NewLink{Options: link.Options{Rules: []routing.Rule{{Languages: []string{"pt"}, URL: other}}}}, diverted},
		"split":     {admin.NewLink{Options: link.Options{Split: []routing.Variant{{URL: other}, {URL: other}}}}, diverted},
		"blocked":   {admin.NewLink{Options: link.Options{LongURL: "https://" + prefix + "bad.example/"}}, visitAnswer{status: http.StatusGone}},
	} {
		if kind.CustomAlias = prefix + name; kind.LongURL == "" {
			kind.LongURL = kindPage
		}
		u.call(u.Cores[0], http.MethodPost, "/api/v1/urls", kind.NewLink)
		u.answers[kind.CustomAlias] = kind.visitAnswer
	}
	u.answers[prefix+"further"] = redirect
	u.succeeds(client(u.Cores[0], "blocklist", "add", prefix+"bad.example"))
}

// addLaterKinds makes links with the options that the release does not know.
func (u *upgrade) addLaterKinds(prefix string) {
	for name, fields := range map[string]map[string]any{
		"limited":  {"maxVisits": 5, "aliases": []string{prefix + "limited-too"}},
		"once":     {"maxVisits": 1},
		"campaign": {"trackConversions": true, "forwardPath": true, "preview": map[string]string{"title": "Sale"}, "qr": map[string]string{"color": "#003366"}},
	} {
		fields["customAlias"], fields["longUrl"] = prefix+name, kindPage
		u.call(u.Cores[0], http.MethodPost, "/api/v1/urls", fields)
	}
}
