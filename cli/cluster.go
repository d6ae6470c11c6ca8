package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"atajo/internal/admin"
	"atajo/internal/wire"
)

type clusterCommand struct {
	Status   statusCommand   `cmd:"" default:"withargs" help:"Show the core nodes and edges."`
	Wait     waitCommand     `cmd:"" help:"Wait until every live edge has every change so far."`
	Transfer transferCommand `cmd:"" help:"Make another core node the leader."`
	Remove   removeCommand   `cmd:"" help:"Remove a core node for good."`
	Forget   forgetCommand   `cmd:"" help:"Forget an edge or responder that is gone for good."`
	Drain    drainCommand    `cmd:"" help:"Take an edge out of DNS."`
	Explain  explainCommand  `cmd:"" help:"Show which edges DNS gives an address, and why."`
	Revoke   revokeCommand   `cmd:"" help:"Revoke an edge's token for good."`
	Recover  recoverCommand  `cmd:"" help:"Make a stopped node a cluster of its own, after the others are lost."`
	Confirm  confirmCommand  `cmd:"" help:"Show the keys, accounts and tokens that a restore has suspended, and let them work again."`
	Reclaim  reclaimCommand  `cmd:"" help:"Take back from the edges the links that a restore has lost."`
	Accept   acceptCommand   `cmd:"" help:"Show what a restore would undo on the edges, and allow it."`
}

func (f clientFlags) cluster(ctx context.Context) (cluster admin.Cluster, err error) {
	err = f.call(ctx, http.MethodGet, "/cluster", nil, &cluster)
	return cluster, err
}

// done prints the outcome of a command whose route has no reply.
func (f clientFlags) done(c console, key, value, forPeople string) error {
	return c.print(f.JSON, map[string]string{key: value}, func(w io.Writer) { fmt.Fprintln(w, plain(forPeople)) })
}

type statusCommand struct{ clientFlags }

func (s *statusCommand) Run(ctx context.Context, c console) error {
	return printReply(ctx, c, s.clientFlags, http.MethodGet, "/cluster", nil, printCluster)
}

func printCluster(w io.Writer, cluster admin.Cluster) {
	fmt.Fprintf(w, "Cluster %s has %s, at change %d and feature level %d.\n", cluster.ID, count(cluster.Links, "link"), cluster.Change, max(cluster.Level, 1))
	if cluster.Leader == "" {
		fmt.Fprintln(w, "This node knows no leader, so writes fail. Edges go on answering.")
	}
	fmt.Fprintln(w, "\nCORE\tADDRESS\tSTATE\tLOG\tRELEASE")
	for _, core := range cluster.Cores {
		state, logged := "follower", fmt.Sprint(max(core.Logged, core.Applied))
		switch {
		case !core.Reachable:
			state, logged = "unreachable", "-"
		case core.ID == cluster.Leader:
			state = "leader"
		case !core.Voter:
			state = "catching up"
		}
		if core.Diverged {
			state += ", DIVERGED"
		}
		row(w, core.ID, core.Address, state, logged, core.Vitals.Release)
	}
	fmt.Fprintln(w, "\nEDGE\tINSTANCE\tSTATE\tCHANGE\tIN DNS\tCLICKS\tSEEN\tRELEASE")
	for _, edge := range cluster.Edges {
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s\t%s\t%s ago\t%s\n", edge.Name, plain(edge.Instance), edge.State, edge.Change, inDNS(cluster, edge),
			edgeClicks(edge.Clicks), max(time.Since(edge.SeenAt), 0).Round(time.Second), plain(edge.Vitals.Release))
	}
	if len(cluster.Responders) > 0 {
		fmt.Fprintln(w, "\nRESPONDER\tINSTANCE\tSTATE\tRELEASE")
	}
	for _, responder := range cluster.Responders {
		state := admin.EdgeLive
		if responder.Lost {
			state = admin.EdgeLost
		}
		row(w, responder.Name, responder.Instance, state, responder.Vitals.Release)
	}
	if len(cluster.Outdated) > 0 {
		fmt.Fprintln(w, "\nTo upgrade:")
	}
	for _, node := range cluster.Outdated {
		fmt.Fprintln(w, " ", plain(node.Explain(cluster.Level)))
	}
	if len(cluster.Revoked) > 0 {
		fmt.Fprintln(w, "\nRevoked tokens:", strings.Join(cluster.Revoked, ", "))
	}
	if slices.ContainsFunc(cluster.Cores, func(core admin.Core) bool { return core.Diverged }) {
		fmt.Fprintln(w, runnable("\nThe state of a diverged node differs from another's. See what to do with: atajo doctor"))
	}
	if cluster.Suspended > 0 {
		fmt.Fprintln(w, runnable("\nKeys, accounts or tokens from before a restore are suspended. See them with: atajo cluster confirm"))
	}
	if len(heldEdges(cluster)) > 0 {
		fmt.Fprintln(w, runnable("\nA held edge has changes that the restored core lacks. See them with: atajo cluster accept"))
		fmt.Fprintln(w, runnable("Take them back with: atajo cluster reclaim"))
	}
	if slices.ContainsFunc(cluster.Edges, func(e admin.Edge) bool { return e.State == admin.EdgeDiverged }) {
		fmt.Fprintln(w, runnable("\nA diverged edge has changes that the core has lost, and gets no more. Stop the core and run: atajo cluster recover"))
	}
}

func inDNS(cluster admin.Cluster, edge admin.Edge) string {
	switch {
	case edge.Site == nil:
		return "-"
	case slices.Contains(cluster.Drained, edge.Name):
		return "drained"
	case len(edge.DNSFaults) > 0:
		health, _, _ := strings.Cut(edge.DNSFaults[0].Health, ": ")
		return plain(health)
	}
	return plain(strings.TrimSpace(strings.Trim(fmt.Sprint(edge.Site.IPs), "[]") + " " + edge.Site.Region))
}

func edgeClicks(clicks *wire.Clicks) string {
	if clicks == nil {
		return "-"
	}
	text, dropped := grouped(clicks.Counted), clicks.Dropped
	for _, spool := range clicks.Spools {
		if dropped += spool.Dropped; spool.Waiting > 0 {
			text += ", " + grouped(spool.Waiting) + " waiting for " + plain(spool.To)
		}
	}
	if dropped > 0 {
		text += ", " + grouped(dropped) + " dropped"
	}
	return text
}

func heldEdges(cluster admin.Cluster) []admin.Edge {
	return slices.DeleteFunc(slices.Clone(cluster.Edges), func(e admin.Edge) bool { return e.State != admin.EdgeHeld })
}

type waitCommand struct {
	Change  uint64        `placeholder:"N" help:"Wait only for this change."`
	Timeout time.Duration `default:"10s" help:"Fail after this long."`
	clientFlags
}

func (cmd *waitCommand) Run(ctx context.Context, c console) error {
	var reached admin.Reached
	path := fmt.Sprintf("/cluster/wait?change=%d&timeoutSeconds=%d", cmd.Change, max(cmd.Timeout/time.Second, 1))
	if err := cmd.call(ctx, http.MethodGet, path, nil, &reached); err != nil {
		return err
	}
	warnOfLost(c, reached)
	return c.print(cmd.JSON, reached, func(w io.Writer) {
		fmt.Fprintf(w, "Every live edge (%d) has change %d.\n", len(reached.Edges), reached.Change)
	})
}

// changeFlags are those of a command whose change may have to reach the edges at once, as a takedown does.
type changeFlags struct {
	Wait bool `help:"Return only once every live edge has the change."`
	clientFlags
}

// change is call, followed by the wait that --wait asks for.
func (f changeFlags) change(ctx context.Context, c console, method, path string, message, reply any) error {
	if err := f.call(ctx, method, path, message, reply); err != nil {
		return err
	}
	return f.await(ctx, c)
}

func (f changeFlags) await(ctx context.Context, c console) error {
	if !f.Wait {
		return nil
	}
	var reached admin.Reached
	if err := f.call(ctx, http.MethodGet, "/cluster/wait", nil, &reached); err != nil {
		return fmt.Errorf("the change is made, but %w", err)
	}
	warnOfLost(c, reached)
	return nil
}

func warnOfLost(c console, reached admin.Reached) {
	for _, edge := range reached.Lost {
		fmt.Fprintf(c.err, "Edge %s is silent and was not waited for. If it is only cut off, it still answers without the change.\n", edge.Name)
	}
}

type transferCommand struct {
	To string `arg:"" optional:"" help:"The ID of the new leader (default: any other node)."`
	clientFlags
}

func (t *transferCommand) Run(ctx context.Context, c console) error {
	if err := t.call(ctx, http.MethodPost, "/cluster/transfer", admin.Transfer{To: t.To}, nil); err != nil {
		return err
	}
	cluster, err := t.cluster(ctx)
	if err != nil {
		return err
	}
	return t.done(c, "leader", cluster.Leader, "The leader is "+cluster.Leader+".")
}

type removeCommand struct {
	ID string `arg:"" help:"The node's ID."`
	clientFlags
}

func (r *removeCommand) Run(ctx context.Context, c console) error {
	if err := r.call(ctx, http.MethodDelete, "/cluster/cores/"+url.PathEscape(r.ID), nil, nil); err != nil {
		return err
	}
	return r.done(c, "removed", r.ID, "Removed "+r.ID+". It can join again only with an empty data folder.")
}

type revokeCommand struct {
	Name string `arg:"" help:"The name that the token was made with."`
	clientFlags
}

func (r *revokeCommand) Run(ctx context.Context, c console) error {
	if err := r.call(ctx, http.MethodDelete, "/cluster/tokens/"+url.PathEscape(r.Name), nil, nil); err != nil {
		return err
	}
	return r.done(c, "revoked", r.Name, "Revoked every token named "+r.Name+". An edge that had one keeps its links, but gets no more changes.")
}
