package cli

import (
	"context"
	"fmt"
	"io"
	"net/url"

	"atajo/cli/internal/doctor"
	"atajo/internal/sys/resolver"
)

type doctorCommand struct {
	Resolver string `placeholder:"ADDR" help:"The DNS server that looks up the domains (default: the system's)."`
	clientFlags
}

func (*doctorCommand) Help() string {
	return "It checks the quorum, edges, lag, clocks, disks, releases, tokens, the backup, the link store, DNS and certificates. With an admin key it makes a link, " +
		"tries it on every edge and deletes it. The exit status is 1 if a check fails, but not for a warning."
}

func (cmd *doctorCommand) Run(ctx context.Context, c console) error {
	lookups, err := resolver.At(cmd.Resolver)
	if err != nil {
		return err
	}
	local := readLocalAccess(cmd.Data)
	api, _, err := cmd.access(local)
	if err != nil {
		return err
	}
	address, err := url.Parse(api)
	if err != nil {
		return fmt.Errorf("--api: %w", err)
	}
	examiner := &doctor.Doctor{Call: cmd.call, APIHost: address.Hostname(), Resolver: lookups}
	if api == local.API {
		examiner.DashboardURL = local.Dashboard
	}
	findings, err := examiner.Examine(ctx)
	if err != nil {
		return err
	}
	failures := 0
	for _, f := range findings {
		if f.Verdict == doctor.Failed {
			failures++
		}
	}
	err = c.print(cmd.JSON, map[string]any{"findings": findings}, func(w io.Writer) {
		for _, f := range findings {
			if row(w, string(f.Verdict), f.Check, f.Detail); f.Fix != "" {
				fmt.Fprintf(w, "\t\tFix: %s\n", plain(runnable(f.Fix)))
			}
		}
	})
	if err == nil && failures > 0 {
		err = fmt.Errorf("%s to fix", count(failures, "failure"))
	}
	return err
}
