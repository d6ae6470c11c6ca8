package systemtest

import (
	"fmt"
	"net/http"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/qr"
	"atajo/internal/testkit/must"
)

func TestReportsTellCampaignsAliasesAndScansApart(t *testing.T) {
	t.Parallel()
	s := serve(t, "--base-url", "https://go.example")
	s.prints(t, "domains", "add", "b.example")
	const query = "?utm_source=flyer"
	hasStatus(t, s.call(t, http.MethodPost, urlsRoute, object{"longUrl": page + query, "customAlias": "sale", "aliases": []string{"https://b.example/offer"}}), http.StatusCreated)
	s.settle(t)
	marked, err := qr.SVG("https://go.example/sale?_qr")
	must.Do(t, err)
	equal(t, "the API's QR code", s.call(t, http.MethodGet, urlsRoute+"/sale/qr?format=svg", nil).Body, marked)
	equal(t, "the edge's QR code", s.at("go.example").visit(t, "/.qr/sale?format=svg").Body, marked)

	s.at("go.example").redirects(t, "/sale?_qr", page+query, onPhone)
	s.at("go.example").redirects(t, "/sale?_qr&utm_campaign=Big+day", page+query+"&utm_campaign=Big+day", onPhone, "Referer: https://news.example/")
	s.at("go.example").redirects(t, "/sale?_qrs=1", page+query+"&_qrs=1", onLaptop)
	s.at("b.example").redirects(t, "/OFFER", page+query, onLaptop, "Referer: https://news.example/")
	names := func(lists ...[]admin.Share) (text string) {
		for _, list := range lists {
			for _, share := range list {
				text += fmt.Sprint(share.Name, "=", share.Clicks, " ")
			}
		}
		return text
	}
	got := s.counted(t, "sale", 4, 0)
	equal(t, "the breakdowns", names(got.Sources, got.Mediums, got.Campaigns, got.Aliases, got.Domains), "flyer=4 Big day=1 sale=3 offer=1 go.example=3 b.example=1 ")
	equal(t, "the scans", got.Scans, uint64(2))
	top := printsJSON[admin.Top](t, s, "top", "--by", "domain")
	equal(t, "the domains", top.Items, []admin.Rank{{Name: "go.example", Clicks: 3}, {Name: "b.example", Clicks: 1}})

	for domain, want := range map[string]string{"go.example": "3 2 sale=3 ", "b.example": "1 1 offer=1 "} {
		got = printsJSON[admin.Stats](t, s, "stats", "--domain", domain)
		equal(t, "the visits to "+domain, fmt.Sprint(got.Clicks, got.UniqueVisitors, " ", names(got.Aliases)), want)
		equal(t, "its top link", printsJSON[admin.Top](t, s, "top", "--domain", domain).Items[0].Clicks, got.Clicks)
		equal(t, "its ranking", printsJSON[admin.Top](t, s, "top", "--domain", domain, "--by", "domain").Items, []admin.Rank{{Name: domain, Clicks: got.Clicks}})
	}
	fails(t, s.command("stats", "--device", "phone"), "device", "desktop, mobile, tablet")
	top = printsJSON[admin.Top](t, s, "top", "--by", "domain", "--device", "desktop")
	equal(t, "the domains on desktops", top.Items, []admin.Rank{{Name: "b.example", Clicks: 1}, {Name: "go.example", Clicks: 1}})

	got = printsJSON[admin.Stats](t, s, "stats", "--referrer", "News.example")
	equal(t, "the clicks of a referrer", fmt.Sprint(got.Clicks, got.UniqueVisitors, got.Scans, *got.Filtered, " ", names(got.Devices, got.Campaigns, got.Aliases)),
		"2 2 1 {0 [bots conversions]} desktop=1 mobile=1 Big day=1 offer=1 sale=1 ")
	equal(t, "the top link's direct clicks on phones", printsJSON[admin.Top](t, s, "top", "--referrer", "direct", "--device", "mobile").Items[0].Clicks, uint64(1))
	fails(t, s.command("stats", "sale", "--country", "Spain"), "country", "ES")

	person := s.member(t, "viewer@example.com", "", "default", "viewer")
	all, err := person.Get("stats")
	must.Do(t, err)
	must.Contain(t, string(all.Body), `href="?device=mobile"`, "Big day", `id="scans" data-fresh>2`)
	some, err := person.Get("stats?device=mobile")
	must.Do(t, err)
	must.Contain(t, string(some.Body), `id="clicks" data-fresh>2`, `href="?device=mobile&amp;referrer=news.example"`)
	lacks(t, string(some.Body), "Desktop")
}
