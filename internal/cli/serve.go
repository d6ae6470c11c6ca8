package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"atajo/core"
	"atajo/edge"
	"atajo/internal/disk"
)

type serveCommand struct {
	serverFlags
	Listen    string `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Address for visitors (default: ${default})."`
	APIListen string `default:"127.0.0.1:8081" placeholder:"ADDR" help:"Address of the admin API (default: ${default})."`
	BaseURL   string `placeholder:"URL" help:"How short links begin, such as https://go.example.com (default: the address for visitors)."`

	AllowScheme  []string `placeholder:"SCHEME" help:"Allow destinations with this scheme too."`
	ReservedSlug []string `placeholder:"SLUG" help:"Refuse this alias."`
}

func (s *serveCommand) Help() string {
	return "The first start shows the admin key, unless ATAJO_ADMIN_KEY or ATAJO_ADMIN_KEY_FILE gives one."
}

func (s *serveCommand) Run(ctx context.Context, c console) error {
	givenKey, err := strongSecret("ATAJO_ADMIN_KEY")
	if err != nil {
		return err
	}
	lock, err := disk.Lock(s.Data)
	if err != nil {
		return s.explainData(err)
	}
	defer lock.Close()
	visitors, err := listenOn(ctx, "listen", s.Listen)
	if err != nil {
		return err
	}
	defer visitors.Close()
	admins, err := listenOn(ctx, "api-listen", s.APIListen)
	if err != nil {
		return err
	}
	defer admins.Close()

	log := s.logger(c)
	local := localAccess{API: localURL(admins), Key: newKey()}
	if err := local.write(s.Data); err != nil {
		return s.explainData(err)
	}
	defer removeLocalAccess(s.Data)

	started, ready := make(chan core.Started, 1), make(chan struct{})
	coreConfig := core.Config{
		ID: "local", Dir: filepath.Join(s.Data, "core"), API: admins, BaseURL: cmp.Or(s.BaseURL, localURL(visitors)),
		AdminKey: cmp.Or(givenKey, newKey()), LocalKey: local.Key,
		AllowSchemes: s.AllowScheme, ReservedSlugs: s.ReservedSlug,
		OnStart: func(how core.Started) { started <- how }, Logger: log,
	}
	node, err := core.New(coreConfig)
	if err != nil {
		return s.explainData(err)
	}

	// The core outlives the edge, which may need it for the visits that it drains.
	coreCtx, stopCore := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return node.Run(coreCtx) })
	group.Go(func() error {
		defer stopCore()
		front, err := edge.New(edge.Config{
			Dir: filepath.Join(s.Data, "edge"), Listener: visitors, DialCore: node.Dial,
			OnReady: func() { close(ready) }, Logger: log,
		})
		if err != nil {
			return s.explainData(err)
		}
		return front.Run(ctx)
	})
	group.Go(func() error {
		var how core.Started
		select {
		case how = <-started:
		case <-ctx.Done():
			return nil
		}
		select {
		case <-ready:
		case <-ctx.Done(): // the key must be shown all the same
		}
		keyLine := ""
		switch {
		case how.Founded && givenKey == "":
			keyLine = "  Admin key    " + coreConfig.AdminKey + "  (shown only this once)\n"
		case givenKey != "" && !how.AdminKeyWorks:
			log.Warn("ATAJO_ADMIN_KEY is ignored: this data folder got its admin key at its first start")
		}
		fmt.Fprintf(c.out, "Atajo is running.\n\n  Short links  %s\n  Admin API    %s\n%s  Data folder  %s\n\nTry it, from this folder:\n\n  %s\n\n",
			s.linksLine(localURL(visitors)), local.API, keyLine, s.Data, s.nextCommand())
		return nil
	})
	return group.Wait()
}

func (s *serveCommand) linksLine(listening string) string {
	if s.BaseURL == "" || s.BaseURL == listening {
		return listening
	}
	return s.BaseURL + "  (listening on " + listening + ")"
}

func (s *serveCommand) nextCommand() string {
	program := os.Args[0]
	if strings.Contains(program, "go-build") {
		program = "go run ."
	}
	command := program + " shorten https://example.com/a/long/page"
	if s.Data != defaultData {
		command += " --data " + shellQuote(s.Data)
	}
	return command
}

func shellQuote(word string) string {
	if !strings.ContainsAny(word, " \t\n'\"\\$`&|;<>()*?[]{}#~!") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// newKey returns an API key of 256 random bits. Its prefix lets scanners find it.
func newKey() string { return "atajo_" + strings.ToLower(rand.Text()+rand.Text()) }
