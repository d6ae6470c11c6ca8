package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"atajo/internal/admin"
)

type confirmCommand struct {
	Names []string `arg:"" optional:"" help:"Only the keys and tokens of these names, and the accounts of these addresses."`
	Yes   bool     `env:"ATAJO_CLUSTER_CONFIRM_YES" help:"Let what is listed work again."`
	clientFlags
}

func (*confirmCommand) Help() string {
	return "A restore or recovery forgets later revocations, so it suspends every key, account and token. Run this beside a core node, " +
		"where it needs no key. A token is listed once its edge or responder has tried to connect."
}

func (cmd *confirmCommand) Run(ctx context.Context, c console) error {
	cmd.preferLocal = true // ATAJO_KEY may be among them
	var list admin.Suspended
	if err := cmd.call(ctx, http.MethodGet, "/cluster/suspended", nil, &list); err != nil {
		return err
	}
	asked, err := cmd.choose(&list)
	if err != nil {
		return err
	}
	waiting := len(asked.Keys)+len(asked.Tokens)+len(asked.Users) > 0
	if cmd.Yes {
		if err := cmd.confirm(ctx, asked); err != nil {
			return err
		}
	}
	err = c.print(cmd.JSON, struct {
		admin.Suspended
		Confirmed bool `json:"confirmed"`
	}{list, cmd.Yes}, func(w io.Writer) {
		if !waiting {
			fmt.Fprintln(w, "No key, account or token waits to be confirmed.")
			return
		}
		if printSuspended(w, list); cmd.Yes {
			fmt.Fprintln(w, "Confirmed. These work again.")
		}
	})
	if err == nil && waiting && !cmd.Yes {
		return errors.New(`nothing is confirmed yet; end those that must not work with "atajo keys revoke", "atajo users remove" and "atajo cluster revoke", then add --yes`)
	}
	return err
}

// choose narrows a list to the names that were given, and returns its confirmation.
func (cmd *confirmCommand) choose(list *admin.Suspended) (admin.Confirmation, error) {
	asked := admin.Confirmation{Epoch: list.Epoch}
	if len(cmd.Names) > 0 {
		list.Keys = slices.DeleteFunc(list.Keys, func(key admin.Key) bool { return !slices.Contains(cmd.Names, key.Name) })
		list.Tokens = slices.DeleteFunc(list.Tokens, func(token admin.Token) bool { return !slices.Contains(cmd.Names, token.Name) })
		list.Users = slices.DeleteFunc(list.Users, func(u admin.User) bool { return !slices.Contains(cmd.Names, u.Email) })
	}
	for _, u := range list.Users {
		asked.Users = append(asked.Users, u.ID)
	}
	for _, key := range list.Keys {
		asked.Keys = append(asked.Keys, key.Name)
	}
	for _, token := range list.Tokens {
		asked.Tokens = append(asked.Tokens, token.Name)
	}
	for _, name := range cmd.Names {
		isUser := slices.ContainsFunc(list.Users, func(u admin.User) bool { return u.Email == name })
		if !slices.Contains(asked.Keys, name) && !slices.Contains(asked.Tokens, name) && !isUser {
			return asked, fmt.Errorf("no key, account or token named %q waits to be confirmed", name)
		}
	}
	return asked, nil
}

func (cmd *confirmCommand) confirm(ctx context.Context, asked admin.Confirmation) (err error) {
	send := func(part admin.Confirmation) {
		if err == nil {
			err = cmd.call(ctx, http.MethodPost, "/cluster/confirm", part, nil)
		}
	}
	for keys := range slices.Chunk(asked.Keys, admin.MaxConfirmed) {
		send(admin.Confirmation{Epoch: asked.Epoch, Keys: keys})
	}
	for users := range slices.Chunk(asked.Users, admin.MaxConfirmed) {
		send(admin.Confirmation{Epoch: asked.Epoch, Users: users})
	}
	for tokens := range slices.Chunk(asked.Tokens, admin.MaxConfirmed) {
		send(admin.Confirmation{Epoch: asked.Epoch, Tokens: tokens})
	}
	return err
}

func printSuspended(w io.Writer, list admin.Suspended) {
	if list.SavedAt != nil {
		fmt.Fprintf(w, "The restored data ends at %s. Revocations and blocks after that are lost.\n", instant(list.SavedAt))
	}
	fmt.Fprintf(w, "The blocklist has %s; compare \"atajo blocklist\" with what you blocked since.\n\n", count(list.BlockedHosts, "host"))
	if len(list.Keys) > 0 {
		for i := range list.Keys {
			list.Keys[i].Suspended = false // which goes without saying here
		}
		printKeys(w, list.Keys...)
		fmt.Fprintln(w)
	}
	if len(list.Users) > 0 {
		for i := range list.Users {
			list.Users[i].Suspended = false
		}
		printUsers(w, list.Users)
		fmt.Fprintln(w)
	}
	if len(list.Tokens) > 0 {
		row(w, "TOKEN", "CONNECTS FROM")
		for _, token := range list.Tokens {
			row(w, token.Name, token.Address)
		}
		fmt.Fprintln(w)
	}
}

type acceptCommand struct {
	Yes bool `env:"ATAJO_CLUSTER_ACCEPT_YES" help:"Let the edges undo what is listed."`
	clientFlags
}

func (a *acceptCommand) Run(ctx context.Context, c console) error {
	cluster, err := a.cluster(ctx)
	if err != nil {
		return err
	}
	held := heldEdges(cluster)
	if a.Yes {
		if err := a.call(ctx, http.MethodPost, "/cluster/accept", admin.Acceptance{Epoch: cluster.Epoch}, nil); err != nil {
			return err
		}
	}
	err = c.print(a.JSON, map[string]any{"accepted": a.Yes, "edges": held}, func(w io.Writer) {
		printLosses(w, held)
		if a.Yes {
			fmt.Fprintln(w, "Accepted. Every edge now follows the restored core.")
		} else if len(held) == 0 {
			fmt.Fprintln(w, "No edge that reports to this node is held.")
		}
	})
	if err == nil && !a.Yes && len(held) > 0 {
		return errors.New(`nothing is accepted yet; keep these with "atajo cluster reclaim", or give them up with --yes`)
	}
	return err
}

// printLosses lists each link once, however many edges would undo it.
func printLosses(w io.Writer, held []admin.Edge) {
	var rows []string
	for _, edge := range held {
		l := edge.Losses
		fmt.Fprintf(w, "Edge %s would lose %s, revive %d and revert %d.\n", edge.Name, count(l.Lost, "link"), l.Revived, l.Reverted)
		if l.Unread > 0 {
			fmt.Fprintf(w, "It cannot read %s, which may have been edited or taken down after the backup.\n", count(l.Unread, "cold link"))
		}
		for _, loss := range l.Links {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s", plain(loss.Effect), plain(loss.Domain+"/"+loss.Code), plain(loss.LongURL)))
		}
	}
	slices.Sort(rows)
	if len(rows) > 0 {
		fmt.Fprintf(w, "\nEFFECT\tLINK\tDESTINATION AT STAKE\n%s\n\n", strings.Join(slices.Compact(rows), "\n"))
	}
}

type reclaimCommand struct {
	Edge string `arg:"" optional:"" help:"The name of the edge's token (default: the held edge that has come furthest)."`
	clientFlags
}

func (*reclaimCommand) Help() string {
	return "Links come back with their codes, destinations, passwords, rules, dates and takedowns, and later deletes are repeated. " +
		`What was changed on the core since the restore stays, and is listed. "atajo cluster accept" shows beforehand what is at stake.`
}

func (r *reclaimCommand) Run(ctx context.Context, c console) error {
	r.preferLocal = true // ATAJO_KEY may be suspended, or from after the backup
	cluster, err := r.cluster(ctx)
	if err != nil {
		return err
	}
	var done admin.Reclaimed
	if err := r.call(ctx, http.MethodPost, "/cluster/reclaim", admin.Reclaim{Epoch: cluster.Epoch, Edge: r.Edge}, &done); err != nil {
		return err
	}
	if err := c.print(r.JSON, done, func(w io.Writer) { printReclaimed(w, done) }); err != nil {
		return err
	}
	if done.Refused > 0 {
		return fmt.Errorf(`%s could not be taken back, so the edge is still held; mend the cause and run this again, or give the rest up with "atajo cluster accept --yes"`, count(done.Refused, "link"))
	}
	if done.Edge != "" {
		if err := r.call(ctx, http.MethodGet, "/cluster/wait?timeoutSeconds=30", nil, nil); err != nil {
			c.note(`Not every edge follows yet; see "atajo cluster status".`)
		}
	}
	var apart admin.Workspace
	if r.call(ctx, http.MethodGet, workspacePath("reclaimed"), nil, &apart) == nil && apart.Links != nil && *apart.Links > 0 {
		c.note(`An edge knows no workspaces, so %s of shared domains must be moved. See "atajo list --workspace reclaimed".`, count(*apart.Links, "link"))
	}
	if cluster.Suspended > 0 {
		c.note(`An edge whose token is suspended is not heard. See "atajo cluster confirm".`)
	}
	return nil
}

func printReclaimed(w io.Writer, done admin.Reclaimed) {
	if done.Edge == "" {
		fmt.Fprintln(w, "No edge is held.")
		return
	}
	fmt.Fprintf(w, "Took back %s from edge %s.\n", count(done.Links, "link"), done.Edge)
	if len(done.Refusals) > 0 {
		fmt.Fprintln(w, "\nNOT TAKEN BACK\tWHY")
	}
	for _, refusal := range done.Refusals {
		row(w, refusal.Domain+"/"+refusal.Code, refusal.Reason)
	}
}
