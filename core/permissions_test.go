package core

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/testkit/must"
)

// Who may call each operation. Which links and domains they then reach is tested with each.
const (
	operators  = "admin"
	overseers  = operators + " auditor"
	observers  = overseers + " reader"
	moderators = operators + " domain-admin"
	granters   = operators + " team-admin"
	inspectors = granters + " auditor team-auditor"
	managers   = moderators + " team-admin"
	auditors   = managers + " auditor team-auditor"
	writers    = managers + " editor"
	readers    = writers + " auditor team-auditor reader own-reader"
	onlyPeople = "" // on their own accounts
	everyKey   = readers + " export backup"
)

var permissions = map[string]string{
	"Links.Create":        writers + " anonymous",
	"Links.CreateMany":    writers,
	"Links.Edit":          writers,
	"Links.Delete":        writers,
	"Links.Restore":       writers,
	"Links.Erase":         managers,
	"Links.Get":           readers,
	"Links.GetOrDeleted":  readers,
	"Links.QR":            readers,
	"Links.List":          readers,
	"Links.Tags":          readers,
	"Links.Presets":       readers,
	"Links.SetPreset":     writers,
	"Links.RemovePreset":  writers,
	"Bulk.Start":          writers,
	"Bulk.RenameTag":      writers,
	"Bulk.DeleteTag":      writers,
	"Bulk.Cancel":         writers,
	"Bulk.List":           readers,
	"Bulk.Get":            readers,
	"Bulk.Await":          readers,
	"Links.Numbered":      readers,
	"Links.Route":         readers,
	"Links.Retention":     observers,
	"Links.EditRetention": operators,

	"Domains.List":             readers,
	"Domains.Known":            readers,
	"Domains.Usable":           readers,
	"Domains.Edit":             managers,
	"Domains.EditWithNames":    managers,
	"Domains.Add":              operators,
	"Domains.Confirm":          operators,
	"Domains.Rename":           operators,
	"Domains.Remove":           operators,
	"Domains.RenewCertificate": operators,

	"Access.OwnKey":       everyKey,
	"Access.SignIn":       readers,
	"Access.Audit":        auditors,
	"Access.Keys":         inspectors,
	"Access.AddKey":       granters,
	"Access.EditKey":      granters,
	"Access.RevokeKey":    granters,
	"Access.Enter":        everyKey,
	"Access.EnterForLink": everyKey,

	"Workspaces.Current":      everyKey,
	"Workspaces.List":         readers,
	"Workspaces.Search":       readers,
	"Workspaces.Overseers":    overseers,
	"Workspaces.Get":          readers,
	"Workspaces.Add":          operators,
	"Workspaces.Edit":         operators,
	"Workspaces.Remove":       operators,
	"Workspaces.Members":      inspectors,
	"Workspaces.SetMember":    granters,
	"Workspaces.RemoveMember": granters,
	"Workspaces.Groups":       overseers,
	"Workspaces.SetGroup":     operators,
	"Workspaces.RemoveGroup":  operators,

	"Users.List":        overseers,
	"Users.Get":         overseers,
	"Users.Sessions":    overseers,
	"Users.Edit":        operators,
	"Users.Remove":      operators,
	"Users.Reset":       operators,
	"Users.EndSession":  operators,
	"Users.Invitations": inspectors,
	"Users.Invite":      granters,
	"Users.Withdraw":    granters,

	"Previews.Fetch":      writers,
	"Previews.Upload":     writers,
	"Previews.CleanImage": writers,
	"Previews.CleanLogo":  writers,
	"Previews.Image":      readers,
	"DeadLinks.Get":       observers,
	"DeadLinks.Set":       operators,

	"Webhooks.Add":        granters,
	"Webhooks.List":       granters,
	"Webhooks.Get":        granters,
	"Webhooks.Edit":       granters,
	"Webhooks.Rotate":     granters,
	"Webhooks.Remove":     granters,
	"Webhooks.Deliveries": granters,
	"Webhooks.Test":       granters,
	"Webhooks.Redeliver":  granters,

	"Abuse.Reviews": moderators,
	"Abuse.Decide":  moderators,
	"Abuse.Blocks":  operators,
	"Abuse.Block":   operators,
	"Abuse.Unblock": operators,

	"Reports.LinkStats":  readers,
	"Reports.Stats":      readers,
	"Reports.Top":        readers,
	"Reports.Watch":      readers,
	"Reports.EraseStats": writers,
	"Reports.Share":      writers,
	"Reports.Shares":     writers,
	"Reports.Unshare":    writers,
	"Reports.Convert":    writers,

	"Cluster.WaitForEdges":  readers,
	"Cluster.Status":        observers,
	"Cluster.Backup":        observers,
	"Cluster.Explain":       observers,
	"Cluster.Metrics":       observers,
	"Cluster.BuildSnapshot": operators,
	"Cluster.Drain":         operators,
	"Cluster.Undrain":       operators,
	"Cluster.Forget":        operators,
	"Cluster.RemoveCore":    operators,
	"Cluster.Revoke":        operators,
	"Cluster.Transfer":      operators,

	"Recovery.Backup":    operators + " backup",
	"Recovery.Suspended": operators,
	"Recovery.Confirm":   operators,
	"Recovery.Accept":    operators,
	"Recovery.Reclaim":   operators,

	"SignIn.Accept":             onlyPeople,
	"SignIn.Account":            onlyPeople,
	"SignIn.Rename":             onlyPeople,
	"SignIn.SetPassword":        onlyPeople,
	"SignIn.RemovePassword":     onlyPeople,
	"SignIn.BeginCodes":         onlyPeople,
	"SignIn.Enrolment":          onlyPeople,
	"SignIn.ConfirmCodes":       onlyPeople,
	"SignIn.RenewRecoveryCodes": onlyPeople,
	"SignIn.RemoveCodes":        onlyPeople,
	"SignIn.AskForNewPasskey":   onlyPeople,
	"SignIn.AddPasskey":         onlyPeople,
	"SignIn.RenamePasskey":      onlyPeople,
	"SignIn.RemovePasskey":      onlyPeople,
	"SignIn.ConnectAtProvider":  onlyPeople,

	"Importer.Import":         managers,
	"Importer.Export":         managers + " export",
	"Importer.ExportMatching": readers,
}

// These take no principal. The first three lines are open to all, and the rest is for the node itself.
var withoutPrincipal = strings.Fields(`
	Access.Authenticate Access.AuthenticateSession Access.AuthenticateSigned Access.SignOut Cluster.ID Cluster.Ready Domains.DefaultName
	SignIn.Offers SignIn.Origin SignIn.WithPassword SignIn.WithCode SignIn.AskForPasskey SignIn.WithPasskey SignIn.ToProvider SignIn.FromProvider
	SignIn.Invitation SignIn.JoinWithPassword SignIn.AskInviteeForPasskey SignIn.JoinWithPasskey SignIn.JoinAtProvider
	Access.Jobs Webhooks.Jobs Previews.Jobs DeadLinks.Jobs Webhooks.AddMetrics Abuse.Jobs Bulk.Jobs Links.Jobs Cluster.Jobs Reports.Jobs Reports.NodeJobs Links.AddMetrics Cluster.AddMetrics
	Access.Knows Cluster.Start Domains.ReplaceLoopback Cluster.Digests Cluster.Vitals Cluster.Diverged Reports.Count Reports.Public
	Access.NodeJobs Access.AddMetrics Access.NoteRefusal Recovery.AddMetrics Importer.AddMetrics SignIn.AddMetrics Domains.ApartFromDashboard`)

func principalOf(t *testing.T, c *Core, secret string) service.Principal {
	principal, err := c.services.Access.Authenticate(t.Context(), secret, netip.MustParseAddr("192.0.2.1"))
	must.Do(t, err)
	return principal
}

// call runs an operation with the least input, and returns its error.
func call(ctx context.Context, operation reflect.Value, principal service.Principal) error {
	var args []reflect.Value
	for in := range operation.Type().Ins() {
		arg := reflect.New(in).Elem()
		for _, given := range []any{ctx, principal, io.Reader(strings.NewReader(""))} {
			if reflect.TypeOf(given).AssignableTo(in) {
				arg.Set(reflect.ValueOf(given))
			}
		}
		if in.Kind() == reflect.Struct && arg.FieldByName("Size").IsValid() {
			arg.FieldByName("Size").SetInt(1)
		}
		args = append(args, arg)
	}
	results := operation.Call(args)
	err, _ := reflect.TypeAssert[error](results[len(results)-1])
	return err
}

func TestWhoMayDoWhat(t *testing.T) {
	c := startAlone(t)
	principals := map[string]service.Principal{"admin": principalOf(t, c, adminKey), "anonymous": principalOf(t, c, "")}
	for _, asked := range []admin.NewKey{
		{Name: "domain-admin", Role: admin.RoleAdmin, Domains: []string{"go.example"}}, {Name: "editor"},
		{Name: "reader", Role: admin.RoleReadOnly}, {Name: "own-reader", Role: admin.RoleReadOnly, Owner: "team"}, {Name: "revoked", Role: admin.RoleAdmin},
		{Name: "team-admin", Role: admin.RoleAdmin, Workspace: "default"}, {Name: "team-auditor", Role: admin.RoleAuditor, Workspace: "default"},
		{Name: "auditor", Role: admin.RoleAuditor}, {Name: "export", Role: admin.RoleExport}, {Name: "backup", Role: admin.RoleBackup},
	} {
		key, err := c.services.Access.AddKey(t.Context(), principals["admin"], asked)
		must.Do(t, err)
		principals[asked.Name] = principalOf(t, c, key.Secret)
	}
	must.Do(t, c.services.Access.RevokeKey(t.Context(), principals["admin"], "", "revoked"))

	found := 0
	for field, each := range reflect.ValueOf(c.services).Fields() {
		for method, operation := range each.Methods() {
			name := field.Name + "." + method.Name
			allowed, listed := permissions[name]
			if !listed {
				if !slices.Contains(withoutPrincipal, name) {
					t.Errorf("the table does not say who may call %s", name)
				}
				continue
			}
			found++
			for who, principal := range principals {
				err := call(t.Context(), operation, principal)
				refused := errors.Is(err, service.ErrForbidden) || errors.Is(err, service.ErrKeyNeeded) || errors.Is(err, state.ErrUnknownKey)
				// Apply refuses the write of a revoked key, but these have no input that would get so far.
				if who == "revoked" && strings.HasPrefix(allowed, writers) && !strings.HasPrefix(allowed, readers) {
					continue
				}
				if want := slices.Contains(strings.Fields(allowed), who); want == refused {
					t.Errorf("%s as %s: got %v, want it allowed: %t", name, who, err, want)
				}
			}
		}
	}
	if found != len(permissions) {
		t.Errorf("the table has %d operations, of which %d exist", len(permissions), found)
	}
}
