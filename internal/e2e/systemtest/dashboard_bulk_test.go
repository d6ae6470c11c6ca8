package systemtest

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"atajo/internal/testkit/must"
)

func TestDashboardChangesManyLinks(t *testing.T) {
	t.Parallel()
	s := serve(t, "--base-url", "https://go.example")
	p := s.signIn(t)
	p.submit("presets", url.Values{"name": {"News"}, "source": {"letter"}, "medium": {"email"}})
	form := url.Values{"longUrl": {page}, "customAlias": {"a"}, "tags": {"Print"}, "utmPreset": {"News"}, "utm_medium": {"own"}}
	must.Contain(t, p.submit("links", form), "utm_source=letter&utm_medium=own", `name="link" value="https://go.example/a"`)
	s.alias(t, "b", page)

	// run confirms an action, and waits for its job.
	run := func(query string, form url.Values, want string) {
		t.Helper()
		form.Set("atMost", p.get("bulk?"+query, http.StatusOK).Field("atMost"))
		job := strings.TrimPrefix(p.post("bulk?"+query, form, http.StatusSeeOther).Header.Get("Location"), "/ui/")
		for strings.Contains(p.read(job), "Cancel the job") && t.Context().Err() == nil {
			s.settle(t)
		}
		must.Contain(t, p.read(job), want)
	}
	run("action=addTags&link=https://go.example/b", url.Values{"tags": {"<web>"}}, "1 of 1 link changed")
	run("action=renameTags&ofTag=print", url.Values{"newTag": {"<web>"}}, "1 of 1 link changed")
	must.Contain(t, string(p.get("tags", http.StatusOK).Body), "&lt;web&gt;", "2 links")
	must.Contain(t, string(p.post("bulk?action=delete&every=yes", url.Values{"atMost": {"1"}}, http.StatusConflict).Body), "Nothing was changed", "2, not 1", "Delete 2 links")
	run("action=delete&every=yes&q=letter", url.Values{}, "1 of 1 link changed")
	must.Contain(t, string(p.get("bulk?action=delete", http.StatusBadRequest).Body), "No link is selected")

	must.Contain(t, s.prints(t, "bulk", "restore", "--all"), "1 link")
	must.Contain(t, s.prints(t, "bulk", "restore", "--all", "--yes"), "1 changed")
	must.Contain(t, p.read("jobs"), "Restore links", "Delete links")
}

func TestAReportKeepsEveryTagOfItsList(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.prints(t, "shorten", page, "--alias", "both", "--tag", "a,b")
	p := s.signIn(t)
	must.Contain(t, p.read("links?tag=a&tag=b"), `href="/ui/stats?tag=a&tag=b&`)
	equal(t, "the tags in the report's two forms", captured(p.read("stats?tag=a&tag=b"), `name="tag"[^>]* value="(\w*)"`), []string{"a", "b", "a", "b"})
	emptied := p.read("stats?tag=&tag=b")
	for _, kept := range []string{`href="\?range=7d([^"]*)"`, `href="/ui/api/stats([^"]*)"`, `href="/ui/shares([^"]*)"`} {
		must.Contain(t, strings.Join(captured(emptied, kept), " "), "tag=b")
	}
}

func TestAnEmptyConditionSelectsNoLinks(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.prints(t, "shorten", page, "--alias", "sale", "--tag", "print")
	for _, name := range []string{"q", "tag", "domain", "owner", "createdBy", "host", "state", "from", "to"} {
		for _, empty := range []any{"", " ", []string{}} {
			if reply := s.call(t, http.MethodPost, "/api/v1/bulk", object{"action": "delete", "filter": object{name: empty}}); reply.Status/100 != 4 {
				t.Errorf("%s of %q: %d %s", name, empty, reply.Status, reply.Body)
			}
		}
	}
	for _, name := range []string{"workspace", "domain", "expiresAt"} {
		hasStatus(t, s.call(t, http.MethodPost, "/api/v1/bulk", object{"action": "expire", "codes": []string{"sale"}, name: ""}), http.StatusUnprocessableEntity)
	}
	for _, flag := range []string{"--search", "--owner", "--domain", "--to", "--workspace"} {
		fails(t, s.command("bulk", "delete", "--tag", "print", flag, "", "--yes"), flag+" is empty")
	}
	fails(t, s.command("tags", "delete", "print", "--workspace", "", "--yes"), "--workspace is empty")
	equal(t, "the state", s.link(t, "", "sale").State, "active")
}

func TestCommandsSelectTheLinksThatTheListShows(t *testing.T) {
	t.Parallel()
	s := serve(t)
	made := s.alias(t, "sale", page).CreatedAt
	for _, name := range []string{"Pacific/Kiritimati", "Pacific/Pago_Pago"} { // at any time, one has another date than UTC
		zone, err := time.LoadLocation(name)
		must.Do(t, err)
		day := made.In(zone).Format(time.DateOnly)
		must.Contain(t, succeeds(t, s.command("list", "--from", day, "--to", day).WithEnv("TZ="+name)), "/sale", day)
		must.Contain(t, succeeds(t, s.command("bulk", "delete", "--from", day, "--to", day).WithEnv("TZ="+name)), "1 link")
	}
	fails(t, s.command("list", "--csv", "--sort", "clicks"), "--sort")
	fails(t, s.command("list", "--csv", "--limit", "3"), "--limit")
	must.Contain(t, s.prints(t, "bulk", "delete", "--dead"), "No link matches")
	s.prints(t, "bulk", "add-tags", `a,b\,c`, "d", "--all", "--yes")
	equal(t, "the tags", s.link(t, "", "sale").Tags, []string{"a", "b,c", "d"})
}
