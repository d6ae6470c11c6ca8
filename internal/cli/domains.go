package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"atajo/internal/admin"
)

type domainsCommand struct {
	List   listDomainsCommand  `cmd:"" default:"withargs" help:"List the domains."`
	Add    addDomainCommand    `cmd:"" help:"Register a domain, with slugs of its own."`
	Remove removeDomainCommand `cmd:"" help:"Stop a domain from answering; its links come back if it is added again."`
	Renew  renewDomainCommand  `cmd:"" help:"Replace a domain's certificate and its key now."`
}

type listDomainsCommand struct{ clientFlags }

func (l *listDomainsCommand) Run(ctx context.Context, c console) error {
	var list struct {
		Items []admin.Domain `json:"items"`
	}
	if err := l.call(ctx, http.MethodGet, "/domains", nil, &list); err != nil {
		return err
	}
	return c.print(l.JSON, list, func(w io.Writer) {
		fmt.Fprintln(w, "DOMAIN\tACME CERTIFICATE\tNOTE")
		for _, d := range list.Items {
			certificate, note := "-", ""
			if d.CertificateExpiresAt != nil {
				certificate = "until " + d.CertificateExpiresAt.Local().Format(time.DateOnly)
			}
			if d.Default {
				note = "default"
			}
			if len(d.FormerNames) > 0 {
				note += ", formerly " + strings.Join(d.FormerNames, " and ")
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", d.Name, certificate, note)
		}
	})
}

type addDomainCommand struct {
	Name string `arg:"" help:"A host name, such as go.example.com."`
	clientFlags
}

func (a *addDomainCommand) Run(ctx context.Context, c console) error {
	var d admin.Domain
	if err := a.call(ctx, http.MethodPost, "/domains", map[string]string{"name": a.Name}, &d); err != nil {
		return err
	}
	return c.print(a.JSON, d, func(w io.Writer) {
		fmt.Fprintf(w, "Added %[1]s. Make a link on it with: atajo shorten URL --domain %[1]s\n", d.Name)
	})
}

type removeDomainCommand struct {
	Name string `arg:"" help:"A domain, or a former name of the default one."`
	clientFlags
}

func (r *removeDomainCommand) Run(ctx context.Context, c console) error {
	if err := r.call(ctx, http.MethodDelete, "/domains/"+url.PathEscape(r.Name), nil, nil); err != nil {
		return err
	}
	return r.done(c, "removed", r.Name, "Removed "+r.Name+".")
}

type renewDomainCommand struct {
	Name string `arg:"" help:"A domain with a certificate from ACME."`
	clientFlags
}

func (r *renewDomainCommand) Run(ctx context.Context, c console) error {
	if err := r.call(ctx, http.MethodPost, "/domains/"+url.PathEscape(r.Name)+"/renew", nil, nil); err != nil {
		return err
	}
	return r.done(c, "renewing", r.Name, "The leader is asking for a new certificate for "+r.Name+"; its log shows the outcome.")
}
