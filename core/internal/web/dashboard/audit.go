package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"atajo/core/internal/service"
	"atajo/internal/admin"
)

func (d *Dashboard) showAudit(r *request) error {
	r.prefill(r.URL.Query())
	f := r.fields()
	query := admin.AuditQuery{
		User: f.text("user"), Key: f.text("key"), Action: f.text("action"), Paging: r.paging(),
		Period: admin.Period{From: f.text("from"), To: f.text("to"), TimeZone: r.zone.String()},
	}
	if f.checked("only") {
		query.Workspace = r.me.Workspace.ID
	}
	trail, err := d.Access.Audit(r.Context(), r.principal, query)
	if err != nil {
		d.refuse(r, err)
	}
	return d.render(r, "audit", struct {
		admin.AuditPage
		Kinds    []kind
		Filtered bool
	}{trail, r.kinds(), query.User+query.Key+query.Action+query.From+query.To+query.Workspace != ""})
}

// kind is the actions whose names begin alike.
type kind struct {
	Name, Label string
	right       service.Right // to come across one
	Actions     [][2]string   // each a name, and what has happened
}

func kinds() []kind {
	return []kind{
		{"link", "Links", service.Audit, [][2]string{
			{"link.create", "Link created"}, {"link.import", "Link imported"}, {"link.edit", "Link edited"}, {"link.move", "Link moved"},
			{"link.delete", "Link deleted"}, {"link.restore", "Link restored"}, {"link.erase", "Link or its statistics erased"}, {"link.release", "Alias released"},
			{"link.expired", "Link expired"}, {"link.expire", "Link deleted after its expiry"}, {"link.hold", "Link held for review"}, {"link.approve", "Link approved"}, {"link.takedown", "Link taken down"},
			{"link.block", "Link stopped by a block"}, {"link.unblock", "Link unblocked"}, {"link.reclaim", "Link taken back from an edge"},
			{"link.usedUp", "Link's last visit used"},
		}},
		{"links", "Exports", service.Audit, [][2]string{{"links.export", "Exported"}}},
		{"job", "Bulk actions", service.Audit, [][2]string{{"job.start", "Bulk action started"}, {"job.cancel", "Bulk action cancelled"}}},
		{"preset", "UTM presets", service.Audit, [][2]string{{"preset.set", "Preset saved"}, {"preset.remove", "Preset removed"}}},
		{"share", "Shared reports", service.Audit, [][2]string{{"share.add", "Report shared"}, {"share.revoke", "Shared report revoked"}}},
		{"member", "Members", service.Audit, [][2]string{{"member.add", "Role given"}, {"member.edit", "Role changed"}, {"member.remove", "Role taken away"}}},
		{"invitation", "Invitations", service.Audit, [][2]string{{"invitation.add", "Invited"}, {"invitation.remove", "Invitation withdrawn"}}},
		{"group", "Groups", service.Audit, [][2]string{{"group.set", "Group given a role"}, {"group.remove", "Group's role taken away"}}},
		{"key", "Keys", service.Audit, [][2]string{{"key.add", "Key made"}, {"key.edit", "Key edited"}, {"key.revoke", "Key revoked"}, {"key.confirm", "Key confirmed after a restore"}}},
		{"webhook", "Webhooks", service.Audit, [][2]string{
			{"webhook.add", "Webhook added"}, {"webhook.edit", "Webhook edited"}, {"webhook.rotate", "Webhook given a new secret"}, {"webhook.remove", "Webhook removed"},
			{"webhook.test", "Test sent to a webhook"}, {"webhook.redeliver", "Delivery sent again"},
		}},
		{"request", "Refused requests", service.Audit, [][2]string{{"request.refuse", "Request refused"}}},
		{"workspace", "Teams", service.Audit, [][2]string{{"workspace.add", "Team added"}, {"workspace.edit", "Team's settings changed"}, {"workspace.remove", "Team removed"}}},
		{"session", "Sign-ins", service.Oversee, [][2]string{{"session.start", "Signed in"}, {"session.refuse", "Sign-in failed"}, {"session.end", "Signed out"}}},
		{"user", "Accounts", service.Oversee, [][2]string{
			{"user.add", "Account made"}, {"user.edit", "Account edited"}, {"user.credentials", "Way to sign in changed"}, {"user.reset", "Access reset"},
			{"user.remove", "Account removed"}, {"user.confirm", "Account confirmed after a restore"},
		}},
		{"domain", "Domains", service.Audit, [][2]string{{"domain.add", "Domain added"}, {"domain.edit", "Domain edited"}, {"domain.rename", "Domain renamed"}, {"domain.remove", "Domain removed"}}},
		{"certificate", "Certificates", service.Oversee, [][2]string{{"certificate.renew", "New certificate asked for"}}},
		{"host", "Blocklist", service.Oversee, [][2]string{{"host.block", "Host blocked"}, {"host.unblock", "Host unblocked"}}},
		{"checks", "Dead links", service.Oversee, [][2]string{{"checks.enable", "Checks of destinations turned on"}, {"checks.disable", "Checks of destinations turned off"}}},
		{"retention", "Retention", service.Oversee, [][2]string{{"retention.edit", "Retention changed"}}},
		{"cluster", "Backups and restores", service.Oversee, [][2]string{
			{"cluster.backup", "Backup taken"}, {"cluster.restore", "Cluster restored"}, {"cluster.reclaim", "Links taken back from an edge"}, {"cluster.accept", "Losses of a restore accepted"},
		}},
		{"core", "Core nodes", service.Oversee, [][2]string{{"core.remove", "Core node removed"}, {"core.transfer", "Leadership handed over"}}},
		{"edge", "Edges", service.Oversee, [][2]string{{"edge.drain", "Edge drained"}, {"edge.undrain", "Edge put back"}, {"edge.forget", "Edge forgotten"}}},
		{"responder", "Responders", service.Oversee, [][2]string{{"responder.forget", "Responder forgotten"}}},
		{"token", "Tokens", service.Oversee, [][2]string{{"token.revoke", "Token revoked"}, {"token.confirm", "Token confirmed after a restore"}}},
	}
}

// kinds returns those that the visitor can filter by.
func (r *request) kinds() []kind {
	return slices.DeleteFunc(kinds(), func(k kind) bool { return !r.principal.Has(k.right) || k.Name == "workspace" && !r.me.Several })
}

// event tells what an action has done, or names a kind.
func (r *request) event(action string) string {
	var label string
	for _, k := range kinds() {
		if i := slices.IndexFunc(k.Actions, func(a [2]string) bool { return a[0] == action }); i >= 0 {
			label = k.Actions[i][1]
		} else if k.Name == action {
			label = k.Label
		}
	}
	if r.me.Several {
		label = strings.Replace(label, "Team", "Workspace", 1)
	}
	return cmp.Or(label, action)
}
