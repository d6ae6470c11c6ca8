package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"atajo/internal/admin"
)

type sharesCommand struct {
	List   listSharesCommand  `cmd:"" default:"withargs" help:"List the shared reports."`
	Add    addShareCommand    `cmd:"" help:"Print an address at which anyone can read a report."`
	Revoke revokeShareCommand `cmd:"" help:"Stop sharing a report."`
}

type listSharesCommand struct {
	workspaceFlag
	clientFlags
}

func (l *listSharesCommand) Run(ctx context.Context, c console) error {
	return printReply(ctx, c, l.clientFlags, http.MethodGet, l.at("/shares"), nil, func(w io.Writer, list admin.SharedReportList) {
		row(w, "ID", "NAME", "ABOUT", "WORKSPACE", "BY", "URL")
		for _, s := range list.Items {
			row(w, s.ID, s.Name, s.Subject, s.Workspace, s.CreatedBy, s.URL)
		}
	})
}

type addShareCommand struct {
	Code   string   `arg:"" optional:"" help:"A link's code, alias or short URL (default: all links of the workspace)."`
	Domain string   `help:"Only visits to this domain, or the domain of the one link."`
	Tag    []string `env:"ATAJO_SHARE_TAG" sep:"none" help:"Only links with this tag; repeat for those with all of several."`
	Name   string   `env:"ATAJO_SHARE_NAME" placeholder:"TEXT" help:"The heading of the page (default: what it is about)."`

	Workspace string `placeholder:"NAME" help:"The one workspace that it covers, by its name or ID (default: the link's, or the key's own)."`
	clientFlags
}

func (a *addShareCommand) Run(ctx context.Context, c console) error {
	asked := admin.NewShare{Name: a.Name, Tags: a.Tag, Workspace: a.Workspace}
	asked.Code, asked.Domain = linkArgument{a.Code, a.Domain}.address()
	return printReply(ctx, c, a.clientFlags, http.MethodPost, "/shares", asked, func(w io.Writer, s admin.SharedReport) { fmt.Fprintln(w, s.URL) })
}

type revokeShareCommand struct {
	ID string `arg:"" help:"Its ID, such as shr_1."`
	clientFlags
}

func (r *revokeShareCommand) Run(ctx context.Context, c console) error {
	if err := r.call(ctx, http.MethodDelete, "/shares/"+url.PathEscape(r.ID), nil, nil); err != nil {
		return err
	}
	return r.done(c, "revoked", r.ID, "Revoked "+r.ID)
}
