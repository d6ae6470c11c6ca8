package systemtest

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
)

// hasGoldenTeam looks at the sample of level 2. A build with the tag "faults" has made it, so its 133 links are packed.
// The workspace sales has a person's link, a limited one, a deleted one, and one that has moved in with its clicks.
func (s *server) hasGoldenTeam(t *testing.T) {
	for query, want := range map[string]string{
		"workspace=sales":                 "ticket offer moved",
		"workspace=sales&state=deleted":   "deleted",
		"workspace=default&q=example+com": "late home",
		"createdBy=" + someone:            "offer",
		"host=example.net":                "offer",
		"tag=print":                       "offer", // in another letter case
		"q=afterwards":                    "offer", // of its destination after expiry
		"q=cafe":                          "home",  // without its accent
	} {
		var codes []string
		for _, l := range s.list(t, query).Items {
			codes = append(codes, l.Code)
		}
		equal(t, query, strings.Join(codes, " "), want)
	}
	for workspace, want := range map[string]uint64{"sales": 7, "default": 1} {
		report, err := s.admin.Stats("", "from=2027-01-01&to=2027-01-01&referrer=news.example&workspace="+workspace)
		must.Do(t, err)
		equal(t, "the clicks of "+workspace, report.Clicks, want)
	}

	found := s.list(t, "q=generated+127").Items
	if equal(t, "links found", len(found), 1); len(found) == 1 {
		equal(t, "a packed destination", found[0].LongURL, "https://example.org/generated/127")
		s.redirects(t, "/"+found[0].Code, found[0].LongURL)
	}
	s.redirects(t, "/home", "https://example.com/edited")
	s.redirects(t, "/ticket", "https://example.com/ticket", onPhone) // the second of its two visits
	hasStatus(t, s.visit(t, "/ticket", onPhone), http.StatusNotFound)
	equal(t, "the image's type", s.visit(t, "/.image/offer").Header.Get("Content-Type"), "image/png")
	must.Contain(t, leadsTo(t, s.admin.NewTab(t).Post("sign-in", "email", someone, "password", passphrase), "links").Text, "example.net/offer")
	w := decode[admin.Webhook](t, s.call(t, http.MethodGet, "/api/v1/webhooks/wh_1", nil), http.StatusOK)
	equal(t, "the webhook", fmt.Sprintln(w.URL, w.Workspace, w.Events, w.Paused), "http://127.0.0.1:1/hook sales [link.created] true\n")
	s.awaitMetric(t, "atajo_core_links", 133)
}

func TestGoldenFolderOfLevel2Opens(t *testing.T) {
	t.Parallel()
	s := unpackGolden(t, "v2")
	succeeds(t, s.command("snapshot", "verify"))
	s.start(t, "--base-url", "http://s.example")
	s.hasGoldenTeam(t)
	must.Contain(t, s.admin.NewTab(t).Get("shared/hqcya7gs7fwjpiocm3nar435bk").Text, "Sales so far") // a restore ends it
	s.redirects(t, "/"+s.alias(t, "new", page).Code, page)
	lacks(t, s.Stderr(), "unusable")
}

func TestGoldenRaftSnapshotAndLogGiveTheSameState(t *testing.T) {
	t.Parallel()
	s := unpackGolden(t, "v2")
	must.Do(t, os.RemoveAll(s.data("core", "state")))
	s.start(t, "--base-url", "http://s.example")
	s.hasGoldenTeam(t)
}
