package systemtest

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/routing"
	"atajo/internal/testkit/rig"
)

func TestShlinkVisitsTagsDomainsAndRules(t *testing.T) {
	t.Parallel()
	s := serve(t, "--base-url", "https://go.example")
	s.create(t, admin.NewLink{Options: link.Options{LongURL: page, Tags: []string{"x/1", "y"}}, CustomAlias: "a/b"})
	s.create(t, admin.NewLink{Options: link.Options{LongURL: page, Tags: []string{"y"}}, CustomAlias: "c"})
	s.redirects(t, "/a/b", page, onPhone)
	s.redirects(t, "/a/b", page, onPhone)
	for range 3 {
		s.redirects(t, "/c", page, "User-Agent: Googlebot/2.1")
	}
	s.counted(t, "a/b", 2, 0)
	s.counted(t, "c", 0, 3)
	get := func(t *testing.T, path string) object {
		return decode[object](t, s.shlink(t, http.MethodGet, "/rest/v3"+path, nil), http.StatusOK)
	}
	sum := func(clicks, bots float64) object {
		return object{"total": clicks + bots, "nonBots": clicks, "bots": bots}
	}

	t.Run("visits", func(t *testing.T) {
		s.shlinkLists(t, "orderBy=visits-DESC", "c a/b", 2)
		s.shlinkLists(t, "orderBy=nonBotVisits-DESC", "a/b c", 2)
		equal(t, "the totals", get(t, "/visits"), object{"visits": object{"nonOrphanVisits": sum(2, 3), "orphanVisits": sum(0, 0)}})
		at := func(d time.Duration) string { return url.QueryEscape(time.Now().Add(d).Format(time.RFC3339)) }
		for path, want := range map[string][2]int{
			"/short-urls/a/b/visits": {2, 2}, "/tags/x/1/visits": {2, 2}, "/tags/y/visits?excludeBots=true": {2, 2},
			"/domains/DEFAULT/visits": {5, 5}, "/visits/non-orphan?itemsPerPage=3&page=2": {2, 5}, "/visits/orphan": {0, 0},
			"/visits/non-orphan?itemsPerPage=3&page=3": {0, 5}, "/visits/non-orphan?endDate=" + at(-48*time.Hour): {0, 0},
			"/visits/non-orphan?startDate=" + at(-time.Hour) + "&endDate=" + at(0): {5, 5},
		} {
			list := decode[struct {
				Visits struct {
					Data []struct {
						Date               time.Time
						Referer, UserAgent string
						VisitLocation      any
					}
					Pagination struct{ TotalItems int }
				}
			}](t, s.shlink(t, http.MethodGet, "/rest/v3"+path, nil), http.StatusOK).Visits
			equal(t, path, [2]int{len(list.Data), list.Pagination.TotalItems}, want)
			for _, v := range list.Data {
				if v.Date.Minute() != 0 || time.Since(v.Date) > 2*time.Hour || v.Referer+v.UserAgent != "" || v.VisitLocation != nil {
					t.Errorf("%s has the visit %+v, and only its hour is known", path, v)
				}
			}
		}
		shlinkRefused(t, s.shlink(t, http.MethodGet, "/rest/v3/domains/absent.example/visits", nil), http.StatusNotFound, "domain-not-found")
		shlinkRefused(t, s.shlink(t, http.MethodGet, "/rest/v3/mercure-info", nil), http.StatusNotImplemented, "mercure-not-configured")
	})

	t.Run("tags", func(t *testing.T) {
		tags := func(path string) any { return get(t, path)["tags"].(object)["data"] }
		equal(t, "their statistics", tags("/tags/stats?orderBy=visits-DESC"), any([]any{
			object{"tag": "y", "shortUrlsCount": 2.0, "visitsSummary": sum(2, 3)}, object{"tag": "x/1", "shortUrlsCount": 1.0, "visitsSummary": sum(2, 0)},
		}))
		shlinkRefused(t, s.shlink(t, http.MethodPut, "/rest/v3/tags", object{"oldName": "x/1", "newName": "Y"}), http.StatusConflict, "tag-conflict")
		shlinkRefused(t, s.shlink(t, http.MethodPut, "/rest/v3/tags", object{"oldName": "q", "newName": "z"}), http.StatusNotFound, "tag-not-found")
		hasStatus(t, s.shlink(t, http.MethodPut, "/rest/v3/tags", object{"oldName": "x/1", "newName": "z"}), http.StatusNoContent)
		equal(t, "after a renaming", tags("/tags"), any([]any{"y", "z"}))
		hasStatus(t, s.shlink(t, http.MethodDelete, "/rest/v3/tags?tags[]=absent&tags[]=y", nil), http.StatusNoContent)
		equal(t, "after a deletion", tags("/tags"), any([]any{"z"}))
	})

	t.Run("rules", func(t *testing.T) {
		const path = shortURLs + "/a/b/redirect-rules"
		rules := []routing.Rule{{Devices: []string{"mobile"}, Countries: []string{"DE", "AT"}, URL: page + "/de"}}
		hasStatus(t, s.call(t, http.MethodPatch, urlsRoute+"/a%2Fb", object{"rules": rules}), http.StatusOK)
		shown := get(t, "/short-urls/a/b/redirect-rules")
		equal(t, "rules for two countries", len(shown["redirectRules"].([]any)), 2)
		equal(t, "saved as they were shown", decode[object](t, s.shlink(t, http.MethodPost, path, object{"redirectRules": shown["redirectRules"]}), http.StatusOK), shown)

		when := func(conditions ...object) object {
			return object{"redirectRules": []object{{"longUrl": page + "/app", "conditions": conditions}}}
		}
		device := func(value string) object { return object{"type": "device", "matchValue": value} }
		hasStatus(t, s.shlink(t, http.MethodPost, path, when(device("mobile"))), http.StatusOK)
		for _, asked := range []object{when(object{"type": "ip-address", "matchValue": "192.0.2.1"}), when(device("ios"), device("android")), when(device("toaster")), when()} {
			shlinkInvalid(t, s.shlink(t, http.MethodPost, path, asked), "redirectRules")
		}
		s.settle(t)
		s.redirects(t, "/a/b", page+"/app", onPhone)
	})

	t.Run("domains", func(t *testing.T) {
		const path = "/rest/v3/domains/redirects"
		redirects := object{"baseUrlRedirect": page, "regular404Redirect": page + "/404", "invalidShortUrlRedirect": page + "/404"}
		asked := object{"domain": "go.example", "baseUrlRedirect": page, "regular404Redirect": nil, "invalidShortUrlRedirect": page + "/404"}
		equal(t, "the edit", decode[object](t, s.shlink(t, http.MethodPatch, path, asked), http.StatusOK), redirects)
		equal(t, "the list", get(t, "/domains")["domains"].(object)["data"], any([]any{object{"domain": "go.example", "isDefault": true, "redirects": redirects}}))
		shlinkInvalid(t, s.shlink(t, http.MethodPatch, path, object{"domain": "go.example", "regular404Redirect": page, "invalidShortUrlRedirect": page + "/2"}), "regular404Redirect")
		equal(t, "after a removal", decode[object](t, s.shlink(t, http.MethodPatch, path, object{"domain": "go.example", "regular404Redirect": nil}), http.StatusOK),
			object{"baseUrlRedirect": page, "regular404Redirect": nil, "invalidShortUrlRedirect": nil})
	})

	equal(t, "deleted visits", decode[object](t, s.shlink(t, http.MethodDelete, shortURLs+"/c/visits", nil), http.StatusOK), object{"deletedVisits": 3.0})
	equal(t, "what is left", get(t, "/short-urls/c")["visitsSummary"], any(sum(0, 0)))
}

func TestShlinkShortensInOneStep(t *testing.T) {
	t.Parallel()
	s := serve(t, "--base-url", "https://go.example")
	s.alias(t, "shorten", page)
	const route = shortURLs + "/shorten"
	nobody, longURL := s.holding(""), page+"?a=1&b=2"
	asked := route + "?longUrl=" + url.QueryEscape(longURL) + "&apiKey=" + url.QueryEscape(s.admin.Key)
	equal(t, "the destination", decode[object](t, nobody.call(t, http.MethodGet, asked, nil), http.StatusOK)["longUrl"], any(longURL))
	for _, reply := range []rig.Reply{nobody.call(t, http.MethodGet, asked+"&format=txt", nil), nobody.call(t, http.MethodGet, asked, nil, "Accept: text/plain")} {
		s.redirects(t, strings.TrimPrefix(string(reply.Body), "https://go.example"), longURL)
	}
	for path, status := range map[string]int{
		route + "?longUrl=" + page: http.StatusUnauthorized, asked + "x&format=txt": http.StatusUnauthorized,
		route + "?apiKey=" + url.QueryEscape(s.admin.Key): http.StatusBadRequest, asked + "&b=2": http.StatusBadRequest, asked + "&format=xml": http.StatusBadRequest,
	} {
		hasStatus(t, nobody.call(t, http.MethodGet, path, nil), status)
	}
	equal(t, "the link of that name", decode[object](t, s.shlink(t, http.MethodGet, route, nil), http.StatusOK)["shortCode"], any("shorten"))
	s.shlinkLists(t, "itemsPerPage=1&page=4", "shorten", 4)
}
