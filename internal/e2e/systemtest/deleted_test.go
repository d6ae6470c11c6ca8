package systemtest

import (
	"net/http"
	"net/url"
	"path"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func TestADeletedLinkComesBackWithItsStatistics(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.alias(t, "sale", page)
	s.redirects(t, "/sale", page, onPhone)
	s.counted(t, "sale", 1, 0)
	s.prints(t, "delete", "sale", "--wait")
	s.misses(t, "/sale")
	equal(t, "the deleted links", codes(s.list(t, "state=deleted")), []string{"sale"})
	equal(t, "the others", len(s.list(t, "").Items), 0)
	s.counted(t, "sale", 1, 0)

	s.crash(t)
	must.Contain(t, s.prints(t, "restore", "sale", "--wait"), page)
	s.redirects(t, "/sale", page, onPhone)
	s.counted(t, "sale", 2, 0)

	s.prints(t, "delete", "sale", "--release")
	s.alias(t, "sale", page+"/new")
	refused(t, s.call(t, http.MethodPost, rig.LinkPath("sale")+"/restore", nil), http.StatusConflict)
	earlier := s.list(t, "state=deleted").Items[0]
	equal(t, "the earlier link's addresses", []string{path.Base(earlier.ShortURL), earlier.Aliases[0]}, []string{earlier.Code, "sale"})
	fails(t, s.command("erase", "sale"), earlier.Code)
	s.prints(t, "erase", earlier.Code)
	s.settle(t)
	s.redirects(t, "/sale", page+"/new")
	fails(t, s.command("restore", "absent"), "no file", "link")
}

func TestAnErasedLinkStaysGone(t *testing.T) {
	t.Parallel()
	s := serve(t)
	create := func() rig.Reply {
		return s.call(t, http.MethodPost, urlsRoute, admin.NewLink{Options: link.Options{LongURL: page}, CustomAlias: "sale"}, "Idempotency-Key: once")
	}
	hasStatus(t, create(), http.StatusCreated)
	s.prints(t, "erase", "sale", "--wait")
	s.misses(t, "/sale")
	refused(t, create(), http.StatusGone)
	refused(t, s.call(t, http.MethodPost, rig.LinkPath("sale")+"/restore", nil), http.StatusGone, "erased")
	refused(t, s.call(t, http.MethodPost, urlsRoute, admin.NewLink{Options: link.Options{LongURL: page}, CustomAlias: "sale"}), http.StatusConflict)
	equal(t, "the deleted links", len(s.list(t, "state=deleted").Items), 0)
	lacks(t, s.prints(t, "audit", "--json")+s.prints(t, "export"), page)
}

func TestRetentionIsAnAdminsChoice(t *testing.T) {
	t.Parallel()
	s := serve(t)
	equal(t, "the default", parse[admin.Retention](t, s.prints(t, "retention", "--json")), admin.Retention{})
	must.Contain(t, s.prints(t, "retention", "--deleted-days", "30"), "erased after 30 days", "kept for ever")
	refused(t, s.call(t, http.MethodPatch, "/api/v1/retention", object{"auditDays": -1}), http.StatusUnprocessableEntity).names(t, "auditDays")

	p := s.signIn(t)
	form := p.untouched("retention")
	form.Set("expiredDays", "90")
	p.submit("retention", form)
	equal(t, "the retention", parse[admin.Retention](t, s.prints(t, "retention", "--json")), admin.Retention{ExpiredDays: 90, DeletedDays: 30})
	equal(t, "the audit trail", actions(s.audit(t, "").Items)[:2], []string{"admin retention.edit", "local retention.edit"})
}

func TestDashboardUndoesADelete(t *testing.T) {
	t.Parallel()
	s := serve(t)
	s.alias(t, "sale", page)
	p := s.signIn(t)
	must.Contain(t, p.submit("links/sale/delete", url.Values{}), "Undo", "/ui/links/sale/restore")
	must.Contain(t, p.read("links?state=deleted"), page, "Restore")
	must.Contain(t, p.read("links/sale/history"), "Deleted")
	must.Contain(t, p.submit("links/sale/restore", url.Values{}), "The link is restored")
	s.settle(t)
	s.redirects(t, "/sale", page)
	must.Contain(t, p.submit("links/sale/erase", url.Values{}), "The link is erased", "No deleted links")
}
