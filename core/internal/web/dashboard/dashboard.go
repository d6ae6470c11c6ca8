// Package dashboard serves the pages for people, under /ui/. They are rendered here, and
// work on the operations as the API does. The scripts only add comfort: copying,
// live figures, and the progress of an import.
package dashboard

import (
	"context"
	"net/http"
	"sync"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/service/abuse"
	"atajo/core/internal/service/access"
	"atajo/core/internal/service/bulk"
	"atajo/core/internal/service/cluster"
	"atajo/core/internal/service/deadlinks"
	"atajo/core/internal/service/domains"
	"atajo/core/internal/service/links"
	"atajo/core/internal/service/reports"
	"atajo/core/internal/service/signin"
	"atajo/core/internal/service/users"
	"atajo/core/internal/service/webhooks"
	"atajo/core/internal/service/workspaces"
	"atajo/core/internal/web/problem"
	"atajo/internal/sys/proxy"
)

const root = "/ui/"

const bodyTimeout = time.Minute

// Dashboard is the pages of one core node.
type Dashboard struct {
	Access     *access.Service
	Links      *links.Service
	Bulk       *bulk.Service
	Domains    *domains.Service
	Abuse      *abuse.Service
	Reports    *reports.Service
	Cluster    *cluster.Service
	SignIn     *signin.Service
	Workspaces *workspaces.Service
	Users      *users.Service
	Webhooks   *webhooks.Service
	DeadLinks  *deadlinks.Service

	// Files answers for a path of the admin API that takes or gives a file.
	Files    func(service.Principal, http.ResponseWriter, *http.Request)
	Problems *problem.Explainer
	Proxies  proxy.Trusted
	Now      func() time.Time // the cluster's
	// Serving ends when the node begins to drain, and live streams with it.
	Serving context.Context

	mux    *http.ServeMux
	assets assets
	pages  map[string]*sync.Pool // of *template.Template
}

// Register adds the pages to a mux.
func (d *Dashboard) Register(mux *http.ServeMux) {
	d.assets, d.pages = loadAssets(), parsePages()
	mux.Handle("GET /{$}", http.RedirectHandler(root, http.StatusSeeOther))
	mux.Handle(root, d.protect(d.routes()))
}

func (d *Dashboard) routes() http.Handler {
	mux := http.NewServeMux()
	get := func(path string, show page) { mux.Handle("GET "+root+path, d.serve(d.signedIn(show))) }
	post := func(path string, do action, again page) {
		mux.Handle("POST "+root+path, d.serve(d.signedIn(d.form(do, again))))
	}
	mux.Handle(root, d.serve(d.signedIn(func(*request) error { return errNoPage })))
	mux.Handle("GET "+root+"{$}", http.RedirectHandler(root+"links", http.StatusSeeOther))
	mux.Handle("GET "+root+"assets/{name}", d.assets)
	d.signInRoutes(mux)
	post("zone", d.setZone, d.showLinks)
	post("switch", d.switchWorkspace, d.showLinks)

	showEdit := offeredTo(service.Write, d.showEdit)
	showDomains := offeredTo(service.Manage, d.showDomains)
	showDomain := offeredTo(service.Manage, d.showDomain)
	showRetention := offeredTo(service.Operate, d.showRetention)
	showMove := amongSeveral(offeredTo(service.Manage, d.showMove))
	showWorkspaces := amongSeveral(d.showWorkspaces)
	showWorkspace := amongSeveral(offeredTo(service.Operate, d.showWorkspace))

	get("links", d.showLinks)
	post("links", d.createLink, d.showLinks)
	get("links/{code}", d.showLink)
	get("links/{code}/edit", showEdit)
	post("links/{code}/edit", d.editLink, showEdit)
	post("links/{code}/delete", d.deleteLink, d.showLink)
	post("links/{code}/restore", d.restoreLink, d.showLink)
	post("links/{code}/erase", d.eraseLink, d.showLink)
	get("links/{code}/move", showMove)
	post("links/{code}/move", d.moveLink, showMove)
	get("links/{code}/history", d.showHistory)
	post("links/{code}/review", d.judge, d.showJudged)

	d.bulkRoutes(get, post)

	get("stats", d.showStats)
	get("live", d.streamClicks)
	get("shares", d.showShares)
	post("shares", d.addShare, d.showShares)
	post("shares/{id}/revoke", d.revokeShare, d.showShares)
	mux.Handle("GET "+service.SharedPath+"{secret}", d.serve(d.showShared))

	get("fleet", d.showFleet)
	post("fleet/{name}/forget", d.forget, d.showFleet)
	post("fleet/{name}/drain", d.drain, d.showFleet)

	get("import", offeredTo(service.Manage, func(r *request) error { return d.render(r, "import", nil) }))
	get("reviews", d.showReviews)
	get("blocklist", d.showBlocks)
	post("blocklist", d.block, d.showBlocks)
	post("blocklist/allowed", d.allowHosts, d.showBlocks)
	post("blocklist/{host}/remove", d.unblock, d.showBlocks)

	get("domains", showDomains)
	post("domains", d.addDomain, showDomains)
	get("domains/{name}", showDomain)
	post("domains/{name}", d.editDomain, showDomain)
	post("domains/{name}/confirm", d.confirmDomain, showDomain)
	post("domains/{name}/rename", d.renameDomain, showDomain)
	post("domains/{name}/remove", d.removeDomain, showDomain)

	get("keys", d.showKeys)
	post("keys", d.addKey, d.showKeys)
	get("keys/{name}", d.showKey)
	post("keys/{name}", d.editKey, d.showKey)
	post("keys/{name}/revoke", d.revokeKey, d.showKey)

	showDeadLinks := offeredTo(service.Operate, d.showDeadLinks)
	get("dead-links", showDeadLinks)
	post("dead-links", d.setDeadLinks, showDeadLinks)
	get("api/images/{id}", d.forward)
	for _, path := range []string{"previews", "images"} {
		mux.Handle("POST "+root+"api/"+path, d.serve(d.signedIn(d.forward)))
	}

	get("webhooks", d.showWebhooks)
	post("webhooks", d.addWebhook, d.showWebhooks)
	get("webhooks/{id}", d.showWebhook)
	post("webhooks/{id}", d.editWebhook, d.showWebhook)
	post("webhooks/{id}/pause", d.pauseWebhook, d.showWebhook)
	post("webhooks/{id}/rotate", d.rotateWebhook, d.showWebhook)
	post("webhooks/{id}/test", d.testWebhook, d.showWebhook)
	post("webhooks/{id}/deliveries/{delivery}", d.redeliver, d.showWebhook)
	post("webhooks/{id}/remove", d.removeWebhook, d.showWebhook)

	get("people", d.showMembers)
	post("people/members/{user}", d.editMember, d.showMembers)
	post("people/members/{user}/remove", d.removeMember, d.showMembers)
	post("people/teams", d.addWorkspace, d.showMembers)
	get("people/invitations", d.showInvitations)
	post("people/invitations", d.invite, d.showInvitations)
	post("people/invitations/{id}/withdraw", d.withdraw, d.showInvitations)
	get("people/accounts", d.showUsers)
	get("people/accounts/{user}", d.showUser)
	post("people/accounts/{user}", d.editUser, d.showUser)
	post("people/accounts/{user}/role", d.admitUser, d.showUser)
	post("people/accounts/{user}/reset", d.resetUser, d.showUser)
	post("people/accounts/{user}/remove", d.removeUser, d.showUser)
	post("people/accounts/{user}/sessions/{id}/end", d.endUserSession, d.showUser)
	get("people/groups", d.showGroups)
	post("people/groups", d.setGroup, d.showGroups)
	post("people/groups/remove", d.removeGroup, d.showGroups)

	get("workspaces", showWorkspaces)
	post("workspaces", d.addWorkspace, showWorkspaces)
	get("workspaces/{id}", showWorkspace)
	post("workspaces/{id}", d.editWorkspace, showWorkspace)
	post("workspaces/{id}/remove", d.removeWorkspace, showWorkspace)

	get("audit", offeredTo(service.Audit, d.showAudit))

	get("retention", showRetention)
	post("retention", d.editRetention, showRetention)

	for _, path := range []string{"urls/{code}/qr", "urls/{code}/stats", "stats", "export", "urls.csv"} {
		get("api/"+path, d.forward)
	}
	mux.Handle("POST "+root+"api/import", d.serve(d.signedIn(d.forwardImport)))
	return mux
}
