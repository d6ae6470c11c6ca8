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

	"atajo/internal/admin"
)

type domainsCommand struct {
	List    listDomainsCommand   `cmd:"" default:"withargs" help:"List the domains."`
	Add     addDomainCommand     `cmd:"" help:"Register a domain, with slugs of its own."`
	Edit    editDomainCommand    `cmd:"" help:"Change a domain's root, not-found destination, robots.txt, app links or whose links it serves."`
	Rename  renameDomainCommand  `cmd:"" help:"Give the default domain another base URL; its old name goes on working."`
	Confirm confirmDomainCommand `cmd:"" help:"Let a domain from an import have DNS answers and a certificate."`
	Remove  removeDomainCommand  `cmd:"" help:"Stop a domain from answering; its links come back if it is added again."`
	Renew   renewDomainCommand   `cmd:"" help:"Ask now for a domain's first certificate, or for a new one with a new key."`
}

type listDomainsCommand struct{ clientFlags }

func (l *listDomainsCommand) Run(ctx context.Context, c console) error {
	return printReply(ctx, c, l.clientFlags, http.MethodGet, "/domains", nil, func(w io.Writer, list admin.DomainList) {
		printDomains(w, list.Items...)
	})
}

func printDomains(w io.Writer, domains ...admin.Domain) {
	row(w, "DOMAIN", "ROOT", "NOT FOUND", "ROBOTS.TXT", "ACME CERTIFICATE", "NOTE")
	for _, d := range domains {
		var robots, certificate string
		if d.Robots != "" {
			robots = count(strings.Count(strings.TrimSuffix(d.Robots, "\n"), "\n")+1, "line")
		}
		if d.CertificateExpiresAt != nil {
			certificate = "until " + d.CertificateExpiresAt.Local().Format(time.DateOnly)
		}
		var notes []string
		if d.Default {
			notes = append(notes, "default")
		}
		if d.Unconfirmed {
			notes = append(notes, "unconfirmed")
		}
		if len(d.FormerNames) > 0 {
			notes = append(notes, "formerly "+strings.Join(d.FormerNames, " and "))
		}
		if d.LinksOf != "" {
			notes = append(notes, "also has the links of "+d.LinksOf)
		}
		if d.AppleApps != "" {
			notes = append(notes, "iOS app links")
		}
		if d.AndroidApps != "" {
			notes = append(notes, "Android app links")
		}
		row(w, d.Name, clip(d.RootURL), clip(d.NotFoundURL), robots, certificate, strings.Join(notes, ", "))
	}
}

// domainFlags are the settings of a domain.
type domainFlags struct {
	RootURL     *string `env:"ROOT_URL" placeholder:"URL" help:"Where / leads."`
	NotFoundURL *string `env:"NOT_FOUND_URL" placeholder:"URL" help:"Where an unknown slug leads; {slug} in it stands for that slug."`
	RobotsFile  *string `env:"ROBOTS_FILE" placeholder:"FILE" help:"Serve this file's present text as /robots.txt; - for standard input."`

	AppleAppSiteAssociation *string `env:"APPLE_APP_SITE_ASSOCIATION" placeholder:"FILE" help:"Serve this file's present JSON to iOS, for an app to open the links."`
	AssetLinks              *string `env:"ASSET_LINKS" placeholder:"FILE" help:"Serve this file's present JSON to Android as assetlinks.json."`
}

func (f domainFlags) patch(c console) (admin.DomainPatch, error) {
	patch := admin.DomainPatch{RootURL: given(f.RootURL), NotFoundURL: given(f.NotFoundURL), Robots: given(f.RobotsFile)}
	if path := valueOf(patch.Robots); path != "" {
		robots, err := c.readText(path)
		if err != nil {
			return patch, fmt.Errorf("--robots-file: %w", err)
		}
		patch.Robots = given(&robots)
	}
	var appleErr, androidErr error
	patch.AppleApps, appleErr = readAppFile(c, "--apple-app-site-association", f.AppleAppSiteAssociation)
	patch.AndroidApps, androidErr = readAppFile(c, "--asset-links", f.AssetLinks)
	return patch, cmp.Or(appleErr, androidErr)
}

func readAppFile(c console, flag string, path *string) (file admin.Optional[admin.Document], err error) {
	if file.Present = path != nil; path == nil || *path == "" {
		return file, nil
	}
	text, err := c.readText(*path)
	if err != nil {
		return file, fmt.Errorf("%s: %w", flag, err)
	}
	return admin.Set(new(admin.Document(text))), nil
}

type addDomainCommand struct {
	Name        string `arg:"" help:"A host name, such as go.example.com."`
	domainFlags `envprefix:"ATAJO_DOMAINS_ADD_"`
	clientFlags
}

func (a *addDomainCommand) Run(ctx context.Context, c console) error {
	settings, err := a.patch(c)
	if err != nil {
		return err
	}
	asked := admin.NewDomain{Name: a.Name, RootURL: valueOf(settings.RootURL), NotFoundURL: valueOf(settings.NotFoundURL), Robots: valueOf(settings.Robots)}
	asked.AppleApps, asked.AndroidApps = valueOf(settings.AppleApps), valueOf(settings.AndroidApps)
	return printReply(ctx, c, a.clientFlags, http.MethodPost, "/domains", asked, func(w io.Writer, d admin.Domain) {
		fmt.Fprintf(w, runnable("Added %[1]s. Make a link on it with: atajo shorten URL --domain %[1]s\n"), d.Name)
	})
}

type editDomainCommand struct {
	Name        string `arg:"" help:"A registered domain, or the default one."`
	domainFlags `envprefix:"ATAJO_DOMAINS_EDIT_"`
	LinksOf     *string `env:"ATAJO_DOMAINS_EDIT_LINKS_OF" placeholder:"DOMAIN" help:"Let that domain's links answer here too, where this one has none of its own."`
	clientFlags
}

func (*editDomainCommand) Help() string {
	return `Only what is given changes. An empty value, such as --root-url "", removes a setting.`
}

func (e *editDomainCommand) Run(ctx context.Context, c console) error {
	patch, err := e.patch(c)
	if err != nil {
		return err
	}
	if patch.LinksOf = given(e.LinksOf); patch == (admin.DomainPatch{}) {
		return errors.New("nothing to change; give --root-url, --not-found-url, --robots-file, --links-of, --apple-app-site-association or --asset-links")
	}
	return printReply(ctx, c, e.clientFlags, http.MethodPatch, "/domains/"+url.PathEscape(e.Name), patch, func(w io.Writer, d admin.Domain) {
		printDomains(w, d)
	})
}

type renameDomainCommand struct {
	URL string `arg:"" help:"How its short links begin from now on, such as https://go.example.com."`
	clientFlags
}

func (r *renameDomainCommand) Run(ctx context.Context, c console) error {
	return printReply(ctx, c, r.clientFlags, http.MethodPost, "/domains/rename", admin.Rename{BaseURL: r.URL}, func(w io.Writer, d admin.Domain) {
		fmt.Fprintf(w, "Short links now begin with %s.\n", d.BaseURL)
	})
}

type confirmDomainCommand struct {
	Name string `arg:"" help:"A domain that is yours."`
	clientFlags
}

func (cmd *confirmDomainCommand) Run(ctx context.Context, c console) error {
	return printReply(ctx, c, cmd.clientFlags, http.MethodPost, "/domains/"+url.PathEscape(cmd.Name)+"/confirm", nil, func(w io.Writer, d admin.Domain) {
		fmt.Fprintf(w, "Confirmed %s.\n", d.Name)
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
	Name string `arg:"" help:"A domain that gets its certificate from ACME."`
	clientFlags
}

func (r *renewDomainCommand) Run(ctx context.Context, c console) error {
	if err := r.call(ctx, http.MethodPost, "/domains/"+url.PathEscape(r.Name)+"/renew", nil, nil); err != nil {
		return err
	}
	return r.done(c, "renewing", r.Name, "The leader is asking for a new certificate for "+r.Name+"; its log shows the outcome.")
}
