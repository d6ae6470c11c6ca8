package systemtest

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func TestASharedReportShowsItsScopeUntilItEnds(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.prints(t, "workspaces", "add", "second", "--domain", "127.0.0.1")
	for alias, more := range map[string]object{"flyer": {"tags": []string{"print"}}, "ticket": {"tags": []string{"print"}, "maxVisits": 5}, "untagged": {}} {
		more["customAlias"], more["longUrl"], more["title"], more["owner"] = alias, page+"/hush?utm_source=paper", "hush", "hush"
		hasStatus(t, s.call(t, http.MethodPost, urlsRoute, more), http.StatusCreated)
		s.redirects(t, "/"+alias, page+"/hush?utm_source=paper", onPhone)
	}
	s.counted(t, "", 3, 0)
	share := func(args ...string) admin.SharedReport {
		return printsJSON[admin.SharedReport](t, s, append([]string{"shares", "add"}, args...)...)
	}
	read := func(shared admin.SharedReport, query string, status int) string {
		t.Helper()
		_, path, _ := strings.Cut(shared.URL, "/ui/")
		reply, err := rig.Dashboard{Addr: s.admin.Addr}.Get(path + query)
		must.Do(t, err)
		hasStatus(t, reply, status)
		must.Contain(t, reply.Header.Get("X-Robots-Tag"), "noindex")
		for _, secret := range []string{"hush", "ticket", "/ui/links", "/ui/api", "/ui/live"} {
			lacks(t, string(reply.Body), secret)
		}
		return string(reply.Body)
	}
	fails(t, s.command("shares", "add", "--tag", "print"), "workspace", "covers only one")
	tag, flyer, ticket := share("--workspace", "default", "--tag", "print", "--name", "<Spring>"), share("flyer"), share("ticket")
	shown := read(tag, "?tag=&workspace=second&compare=yes", http.StatusOK)
	must.Contain(t, shown, "&lt;Spring&gt;", "/flyer", "A private link", `id="clicks" data-fresh>2`, "before")
	lacks(t, shown, "untagged")
	must.Contain(t, read(flyer, "?range=all", http.StatusOK), `id="clicks" data-fresh>1`, "paper")
	lacks(t, shown+read(ticket, "", http.StatusOK), "paper")
	must.Contain(t, read(tag, "?device=desktop", http.StatusOK), `id="clicks" data-fresh>0`)
	must.Contain(t, read(ticket, "", http.StatusOK), "A private link")
	must.Contain(t, read(share("--workspace", "second"), "", http.StatusOK), `id="clicks" data-fresh>0`)
	read(admin.SharedReport{URL: tag.URL + "a"}, "", http.StatusNotFound)
	read(tag, "?from=never", http.StatusUnprocessableEntity)

	// A key that sees only its own links shares only those, and knows of no wider share.
	editor := s.as(t, admin.NewKey{Name: "editor", Role: admin.RoleEditor})
	own := decode[admin.SharedReport](t, editor.call(t, http.MethodPost, "/api/v1/shares", object{}), http.StatusCreated)
	must.Contain(t, read(own, "", http.StatusOK), `id="clicks" data-fresh>0`)
	equal(t, "the editor's shares", len(decode[admin.SharedReportList](t, editor.call(t, http.MethodGet, "/api/v1/shares", nil), http.StatusOK).Items), 1)
	hasStatus(t, editor.call(t, http.MethodDelete, "/api/v1/shares/"+tag.ID, nil), http.StatusNotFound)
	hasStatus(t, s.call(t, http.MethodPost, "/api/v1/shares", object{"tags": []string{" "}}), http.StatusUnprocessableEntity)

	person := s.member(t, "editor@example.com", "", "default", admin.RoleEditor)
	person.post("shares", url.Values{"code": {"untagged"}}, http.StatusSeeOther)
	person.post("shares/"+tag.ID+"/revoke", nil, http.StatusSeeOther)
	s.edit(t, "flyer", object{"workspace": "second"})
	s.edit(t, "flyer", object{"workspace": "default"})
	s.prints(t, "erase", "ticket")
	for _, ended := range []admin.SharedReport{tag, flyer, ticket} {
		read(ended, "", http.StatusNotFound)
	}
	s.prints(t, "shares", "revoke", own.ID)
	equal(t, "the shares that are left", len(printsJSON[admin.SharedReportList](t, s, "shares").Items), 2)

	tomorrow := time.Now().UTC().AddDate(0, 0, 1)
	later := printsJSON[admin.Stats](t, s, "stats", "flyer", "--compare", "--time-zone", "UTC", "--from", tomorrow.Format(time.DateOnly), "--to", tomorrow.AddDate(0, 0, 1).Format(time.DateOnly))
	equal(t, "the clicks of the next two days, and of the two before", []uint64{later.Clicks, later.Previous.Clicks}, []uint64{0, 1})
	fails(t, s.command("stats", "--compare"), "from")
}
