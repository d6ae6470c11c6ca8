package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"

	"atajo/internal/admin"
)

type deleteCommand struct {
	linkArgument
	Release bool `env:"ATAJO_DELETE_RELEASE" help:"Free the alias for another link, also of a link deleted earlier."`
	changeFlags
}

func (d *deleteCommand) Run(ctx context.Context, c console) error {
	path := d.path("", url.Values{"release": {strconv.FormatBool(d.Release)}})
	if err := d.change(ctx, c, http.MethodDelete, path, nil, nil); err != nil {
		return err
	}
	if d.Release {
		return d.done(c, "deleted", d.Code, "Deleted "+d.Code+"; if that is an alias, it is free again")
	}
	if !d.JSON {
		defer c.note(`"atajo restore" brings it back, and "atajo erase" removes it for good.`)
	}
	return d.done(c, "deleted", d.Code, "Deleted "+d.Code)
}

type restoreCommand struct {
	Source string `arg:"" optional:"" name:"link-or-file" help:"A deleted link's code, alias or short URL, or a file from \"atajo backup\"."`
	Domain string `help:"The link's domain (default: that of the base URL)."`
	Check  bool   `env:"ATAJO_RESTORE_CHECK" help:"Only check the backup."`
	restoreFromFlags
	changeFlags
}

func (*restoreCommand) Help() string {
	return "If a file has that name, it is taken for a backup, and --data is the folder to make. A short URL always means a link."
}

func (r *restoreCommand) Run(ctx context.Context, c console) error {
	if r.From != "" {
		return r.restoreFrom(ctx, c)
	}
	if file, err := os.Stat(r.Source); r.Check || err == nil && !file.IsDir() || errors.Is(err, os.ErrPermission) {
		return r.restoreBackup(c)
	}
	var l admin.Link
	if err := r.call(ctx, http.MethodPost, linkArgument{r.Source, r.Domain}.path("/restore", nil), nil, &l); err != nil {
		return fmt.Errorf("%w (%s is no file, so it was taken for a link; a continuous backup needs --from)", err, r.Source)
	}
	if err := r.await(ctx, c); err != nil {
		return err
	}
	return c.print(r.JSON, l, func(w io.Writer) { printLink(w, l) })
}

type eraseCommand struct {
	linkArgument
	changeFlags
}

func (*eraseCommand) Help() string {
	return "This cannot be undone. The link stops redirecting at once, and its slugs stay taken. Within an hour its " +
		"destinations, title and statistics are in no file of any core node or connected edge. Exports and files from \"atajo backup\" keep them, and a continuous backup does until its retention has passed."
}

func (e *eraseCommand) Run(ctx context.Context, c console) error {
	if err := e.change(ctx, c, http.MethodPost, e.path("/erase", nil), nil, nil); err != nil {
		return err
	}
	return e.done(c, "erased", e.Code, "Erased "+e.Code+". It leaves the files of every node within an hour.")
}

type retentionCommand struct {
	ExpiredDays *int `env:"ATAJO_RETENTION_EXPIRED_DAYS" placeholder:"N" help:"Delete a link this long after it expired."`
	DeletedDays *int `env:"ATAJO_RETENTION_DELETED_DAYS" placeholder:"N" help:"Erase a link this long after it was deleted."`
	AuditDays   *int `env:"ATAJO_RETENTION_AUDIT_DAYS" placeholder:"N" help:"Keep an entry of the audit trail this long."`
	clientFlags
}

func (*retentionCommand) Help() string {
	return "Only what is given changes, for the whole cluster. 0, the default, keeps them for ever. What is already older goes within minutes."
}

func (r *retentionCommand) Run(ctx context.Context, c console) error {
	method, message := http.MethodGet, any(nil)
	patch := admin.RetentionPatch{ExpiredDays: given(r.ExpiredDays), DeletedDays: given(r.DeletedDays), AuditDays: given(r.AuditDays)}
	if patch != (admin.RetentionPatch{}) {
		method, message = http.MethodPatch, patch
	}
	return printReply(ctx, c, r.clientFlags, method, "/retention", message, func(w io.Writer, kept admin.Retention) {
		row(w, "Expired links", fate("deleted", kept.ExpiredDays))
		row(w, "Deleted links", fate("erased", kept.DeletedDays))
		row(w, "Audit entries", fate("removed", kept.AuditDays))
	})
}

func fate(end string, days int) string {
	if days == 0 {
		return "kept for ever"
	}
	return end + " after " + count(days, "day")
}
