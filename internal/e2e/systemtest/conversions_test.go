package systemtest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

const conversionsRoute = "/api/v1/conversions"

func TestConversionsCountOnceAndFollowTheirLink(t *testing.T) {
	t.Parallel()
	s := serve(t, "--allow-fetch", "127.0.0.1")
	var delivered sync.Map
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		delivered.Store(r.Header.Get("Webhook-Id"), string(body))
	}))
	defer receiver.Close()
	hasStatus(t, s.call(t, http.MethodPost, "/api/v1/webhooks", object{"url": receiver.URL, "events": []string{admin.EventConversionCreated}}), http.StatusCreated)
	s.prints(t, "workspaces", "add", "second", "--domain", "127.0.0.1")
	s.prints(t, "shorten", page, "--alias", "shop", "--tag", "spring", "--track-conversions", "--visitor-query-wins", "--redirect-status", "301",
		"--split", "1 "+page+"?atajo_id=stored#top", "--split", "1 "+page+"?b#top")
	s.prints(t, "shorten", page, "--alias", "cached", "--track-conversions", "--cache-seconds", "60")
	s.settle(t)
	click := func(slug string) string {
		reply := s.visit(t, slug+"?atajo_id=mine&ref=x&%61tajo_id=mine", onPhone)
		to, err := url.Parse(reply.Header.Get("Location"))
		must.Do(t, err)
		equal(t, "the redirect", []any{len(to.Query()["atajo_id"]), to.Query().Get("ref"), reply.Header.Get("Cache-Control"), reply.Header.Get("Set-Cookie")}, []any{1, "x", "no-store", ""})
		return to.Query().Get("atajo_id")
	}
	ids := []string{click("/shop"), click("/shop"), click("/shop"), click("/shop"), click("/cached")}
	sale := func(click int, id string, amount any, currency string) object {
		return object{"clickId": ids[click], "event": "sale", "externalId": id, "amount": amount, "currency": currency}
	}
	post := func(by *server, body object, status int) {
		t.Helper()
		hasStatus(t, by.call(t, http.MethodPost, conversionsRoute, body), status)
	}
	post(s, sale(0, "a", 0.1, "eur"), http.StatusCreated)
	post(s, sale(0, "a", "0.10", "EUR"), http.StatusOK)
	post(s, sale(0, "b", json.Number("99999999999999.2001"), "EUR"), http.StatusCreated)
	post(s, sale(1, "c", 500, "JPY"), http.StatusCreated)
	s.prints(t, "convert", ids[1], "<lead>", "d")
	remarks(t, s.command("convert", ids[1], "<lead>", "d"), "posted before")
	for _, other := range []object{sale(0, "a", 0.2, "EUR"), sale(0, "a", 0.1, "USD"), sale(1, "a", 0.1, "EUR"), sale(4, "a", 0.1, "EUR")} {
		post(s, other, http.StatusConflict)
	}
	for _, bad := range []object{sale(0, "e", -1, "EUR"), sale(0, "e", "1.00001", "EUR"), sale(0, "e", 1, ""), sale(0, "e", "", "EUR"), sale(0, "", 1, "EUR"), sale(0, "e", true, "EUR")} {
		post(s, bad, http.StatusUnprocessableEntity)
	}
	second := s.as(t, admin.NewKey{Name: "second", Role: admin.RoleAdmin, Workspace: "second"})
	post(second, sale(0, "a", 0.1, "EUR"), http.StatusNotFound)

	shown := s.counted(t, "shop", 4, 0).Conversions
	want := admin.Yield{Conversions: 4, Clicks: 4, ConvertedClicks: 2, Rate: 0.5, Revenue: []admin.Money{{Amount: "99999999999999.3001", Currency: "EUR"}, {Amount: "500.00", Currency: "JPY"}}}
	equal(t, "the link's conversions", shown.Yield, want)
	equal(t, "those of the visitor's variant", shown.Variants[0].Revenue, want.Revenue)
	of := func(by *server, query string) *admin.Conversions {
		return decode[admin.Stats](t, by.call(t, http.MethodGet, "/api/v1/stats?"+query, nil), http.StatusOK).Conversions
	}
	equal(t, "the tag's", of(s, "tag=spring").Yield, want)
	equal(t, "those of others", []*admin.Conversions{of(s, "tag=autumn"), of(s, "from=2020-01-01&to=2020-01-02"), of(s, "device=mobile"), of(second, "")}, make([]*admin.Conversions, 4))
	must.Contain(t, s.prints(t, "stats", "shop"), "4 conversions from 50.0% of 4 clicks", "99,999,999,999,999.3001 EUR, 500.00 JPY")
	must.Contain(t, s.prints(t, "stats", "shop", "--csv"), "total conversions,,4,,,4,2,0.5000,,", "event revenue,sale,,,,,,,500.00,JPY")
	report, err := s.member(t, "viewer@example.com", "", "default", admin.RoleAdmin).Get("stats")
	must.Do(t, err)
	must.Contain(t, string(report.Body), "Revenue in JPY", "&lt;lead&gt;")
	_, shared, _ := strings.Cut(printsJSON[admin.SharedReport](t, s, "shares", "add", "shop").URL, "/ui/")
	report, err = rig.Dashboard{Addr: s.admin.Addr}.Get(shared)
	must.Do(t, err)
	hasStatus(t, report, http.StatusOK)
	lacks(t, string(report.Body), "JPY")
	must.Do(t, s.Await(func() error {
		var all string
		for _, body := range delivered.Range {
			all += body.(string)
		}
		if strings.Count(all, admin.EventConversionCreated) != 4 {
			return fmt.Errorf("the webhook got %s", all)
		}
		return holds(all, `"externalId":"a","amount":"0.10","currency":"EUR"`)
	}))

	s.edit(t, "shop", object{"workspace": "second"})
	post(second, sale(0, "a", 0.1, "EUR"), http.StatusOK)
	equal(t, "the revenue that has moved", of(second, "").Revenue, want.Revenue)
	equal(t, "what has stayed", of(s, "workspace=default"), nil)
	post(s, sale(4, "a", 7, "EUR"), http.StatusCreated)

	hasStatus(t, second.call(t, http.MethodDelete, urlsRoute+"/shop/stats", nil), http.StatusNoContent)
	equal(t, "what an erasure leaves", of(second, ""), nil)
	post(second, sale(2, "f", 1, "EUR"), http.StatusNotFound)
}

func TestOnlyAClickConvertsInTheRate(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.prints(t, "shorten", page, "--alias", "shop", "--track-conversions")
	s.settle(t)
	clickID := regexp.MustCompile(`atajo_id=([\w-]+)`)
	for i, reply := range []rig.Reply{
		s.visit(t, "/shop", onPhone),
		s.visit(t, "/shop", "User-Agent: curl/8.5.0"),
		s.visit(t, "/shop", onPhone, "Sec-Purpose: prefetch"),
		s.visit(t, "/shop+", onPhone),
	} {
		s.prints(t, "convert", clickID.FindStringSubmatch(reply.Header.Get("Location") + string(reply.Body))[1], "lead", fmt.Sprint(i))
	}
	s.visit(t, "/shop", onPhone)
	want := admin.Yield{Conversions: 4, Clicks: 2, ConvertedClicks: 1, Rate: 0.5, Revenue: []admin.Money{}}
	equal(t, "the conversions", s.counted(t, "shop", 2, 1).Conversions.Yield, want)
}
