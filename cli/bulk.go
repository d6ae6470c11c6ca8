package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"atajo/internal/admin"
	"atajo/internal/sys/ctxsync"
)

type bulkCommand struct {
	Action string   `arg:"" enum:"add-tags,remove-tags,expire,disable,enable,move,delete,restore,replace-host" help:"add-tags, remove-tags, expire, disable, enable, move, delete, restore or replace-host."`
	Values []string `arg:"" optional:"" help:"The tags; the time of expiry, or none to expire at once; the workspace; or the old and the new host."`

	Link        []string `env:"ATAJO_BULK_LINK" sep:"none" placeholder:"CODE" help:"A code, alias or short URL; repeat for more."`
	Search      string   `env:"ATAJO_BULK_SEARCH" placeholder:"WORDS" help:"Only links that match, as in \"atajo list\"."`
	filterFlags `envprefix:"ATAJO_BULK_"`
	Domain      string `env:"ATAJO_BULK_DOMAIN" help:"Only links on this domain."`
	All         bool   `env:"ATAJO_BULK_ALL" help:"Every link."`
	jobFlags
}

// jobFlags are those of every command that starts a job.
type jobFlags struct {
	Yes    bool `env:"ATAJO_BULK_YES" help:"Change the links. Without it they are only counted."`
	Detach bool `env:"ATAJO_BULK_DETACH" help:"Print the job's ID, and do not wait for its end."`
	workspaceFlag
	clientFlags
}

// Validate keeps an empty flag from widening the selection.
func (jobFlags) Validate(line *kong.Context) error { return refuseEmpty(line) }

func (b *bulkCommand) Run(ctx context.Context, c console) error {
	action := strings.NewReplacer("-t", "T", "-h", "H").Replace(b.Action)
	asked := admin.Bulk{Action: action, Workspace: b.Workspace, DryRun: !b.Yes}
	switch n := len(b.Values); {
	case strings.HasSuffix(action, "Tags") && n > 0:
		for _, value := range b.Values { // as --tag of a link reads them
			asked.Tags = append(asked.Tags, kong.SplitEscaped(value, ',')...)
		}
	case action == "expire" && n == 1:
		var at moment
		if err := at.UnmarshalText([]byte(b.Values[0])); err != nil {
			return err
		}
		asked.ExpiresAt = string(at)
	case action == "move" && n == 1:
		asked.MoveTo = b.Values[0]
	case action == "replaceHost" && n == 2:
		asked.OldHost, asked.NewHost = b.Values[0], b.Values[1]
	case n > 0 || action == "move" || action == "replaceHost" || strings.HasSuffix(action, "Tags"):
		takes := map[string]string{"addTags": "one or more tags", "removeTags": "one or more tags", "expire": "one time at most", "move": "a workspace", "replaceHost": "the old and the new host"}
		return fmt.Errorf("%s takes %s; name links with --link", b.Action, cmp.Or(takes[action], "nothing after it"))
	}
	switch filtered := b.given() || b.Search != "" || b.All; {
	case len(b.Link) > 0 && filtered:
		return errors.New("give --link or a filter, not both")
	case len(b.Link) > 0:
		asked.Codes, asked.Domain = b.Link, b.Domain
	case !filtered && b.Domain == "":
		return errors.New("say which links: --link, a filter such as --tag or --search, or --all")
	default:
		asked.Filter = new(b.filter(b.Search, b.Domain))
	}
	return b.start(ctx, c, http.MethodPost, "/bulk", asked)
}

// start sends a request for a job, and follows that to its end.
func (f jobFlags) start(ctx context.Context, c console, method, path string, message any) error {
	var started admin.Started
	if err := f.call(ctx, method, path, message, &started); err != nil {
		return err
	}
	if !f.Yes || f.Detach {
		return c.print(f.JSON, started, func(w io.Writer) {
			counted := "This is for " + count(started.Matched, "link") + ". Nothing was changed; add --yes to go ahead."
			if started.Matched == 0 {
				counted = "No link matches."
			}
			row(w, cmp.Or(started.ID, counted))
		})
	}
	var job admin.Job
	for told := time.Now(); ; {
		if err := f.call(ctx, http.MethodGet, "/jobs/"+started.ID, nil, &job); err != nil {
			return fmt.Errorf(`%w; the job goes on, and "atajo jobs show %s" tells how far it is`, err, started.ID)
		}
		if job.State != admin.JobRunning {
			break
		}
		if time.Since(told) > 5*time.Second {
			c.note("%s: %s of %s", job.ID, grouped(uint64(job.Done)), count(job.Matched, "link"))
			told = time.Now()
		}
		ctxsync.Sleep(ctx, 200*time.Millisecond)
	}
	if err := c.print(f.JSON, job, func(w io.Writer) { printJob(w, job) }); err != nil || job.State == admin.JobDone && job.Refused == 0 {
		return err
	}
	return fmt.Errorf("the job left out %s", count(job.Matched-job.Done+job.Refused, "link"))
}

func printJob(w io.Writer, job admin.Job) {
	field(w, "Job", job.ID+": "+job.Summary)
	field(w, "State", job.State)
	field(w, "Because", job.Error)
	field(w, "Waits until", instant(job.WaitsUntil))
	field(w, "Links", fmt.Sprintf("%d of %d done, %d changed, %d refused", job.Done, job.Matched, job.Changed, job.Refused))
	for _, refused := range job.Refusals {
		row(w, "Refused", refused.ShortURL, refused.Reason)
	}
}

type jobsCommand struct {
	List   listJobsCommand  `cmd:"" default:"withargs" help:"List the latest jobs."`
	Show   showJobCommand   `cmd:"" help:"Show a job, and the links that it could not change."`
	Cancel cancelJobCommand `cmd:"" help:"Stop a job. What it has changed stays."`
}

type listJobsCommand struct {
	workspaceFlag
	clientFlags
}

func (l *listJobsCommand) Run(ctx context.Context, c console) error {
	return printReply(ctx, c, l.clientFlags, http.MethodGet, l.at("/jobs"), nil, func(w io.Writer, list admin.JobList) {
		row(w, "JOB", "STARTED", "BY", "STATE", "DONE", "REFUSED", "ACTION")
		for _, job := range list.Items {
			row(w, job.ID, minute(job.CreatedAt), job.CreatedBy, job.State, fmt.Sprintf("%d/%d", job.Done, job.Matched), fmt.Sprint(job.Refused), clip(job.Summary))
		}
	})
}

type showJobCommand struct {
	ID string `arg:"" help:"The job's ID."`
	clientFlags
}

func (s *showJobCommand) Run(ctx context.Context, c console) error {
	return printReply(ctx, c, s.clientFlags, http.MethodGet, "/jobs/"+url.PathEscape(s.ID), nil, printJob)
}

type cancelJobCommand showJobCommand

func (s *cancelJobCommand) Run(ctx context.Context, c console) error {
	return printReply(ctx, c, s.clientFlags, http.MethodPost, "/jobs/"+url.PathEscape(s.ID)+"/cancel", nil, printJob)
}

type deleteTagCommand struct {
	Name string `arg:"" help:"The tag, in any letter case."`
	jobFlags
}

func (d *deleteTagCommand) path() string {
	return "/tags/" + url.PathEscape(d.Name) + "?" + d.in(url.Values{"dryRun": {fmt.Sprint(!d.Yes)}}).Encode()
}

func (d *deleteTagCommand) Run(ctx context.Context, c console) error {
	return d.start(ctx, c, http.MethodDelete, d.path(), nil)
}

type renameTagCommand struct {
	deleteTagCommand
	NewName string `arg:"" help:"Its new name. If links have that tag already, the two are merged."`
}

func (r *renameTagCommand) Run(ctx context.Context, c console) error {
	return r.start(ctx, c, http.MethodPatch, r.path(), admin.TagPatch{Name: r.NewName})
}
