package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"atajo/edge"
)

type serveCommand struct {
	serverFlags
	edgeFlags
	coreFlags
}

func (*serveCommand) Help() string { return adminKeyHelp }

func (s *serveCommand) Run(ctx context.Context, c console) error {
	return s.withData(func(held *closers) error {
		visitors, err := held.listen(ctx, "listen", s.Listen)
		if err != nil {
			return err
		}
		if err := ensureClusterSecret(s.Data); err != nil {
			return err
		}
		log, listening := s.logger(c), localURL(visitors)
		s.ID, s.BaseURL = cmp.Or(s.ID, "local"), cmp.Or(s.BaseURL, listening)
		node, err := s.open(ctx, s.Data, log, held)
		if err != nil {
			return err
		}
		ready := make(chan struct{})
		front := edge.Config{
			Dir: edgeFolder(s.Data), Listener: visitors, DialCore: node.Dial, OnReady: func() { close(ready) }, Logger: log,
		}
		run := func(ctx context.Context) error { return runBoth(ctx, node, front) }
		return runAnnouncing(ctx, run, func(stopped <-chan struct{}) {
			if key, ok := receive(node.started, stopped); ok {
				receive(ready, stopped) // ready or not, the key must be shown
				fmt.Fprintln(c.out, s.banner(node, listening, key))
			}
		})
	})
}

// runBoth lets the core outlive the edge, which may need it for the visits that it drains.
func runBoth(ctx context.Context, node coreNode, cfg edge.Config) error {
	coreCtx, stopCore := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return node.Run(coreCtx) })
	group.Go(func() error {
		defer stopCore()
		front, err := edge.New(cfg)
		if err != nil {
			return err
		}
		return front.Run(ctx)
	})
	return group.Wait()
}

func (s *serveCommand) banner(node coreNode, listening, adminKey string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Atajo is running.\n\n  Short links  %s\n  Admin API    %s\n", s.linksLine(listening), node.api)
	if node.cluster != "" {
		fmt.Fprintf(&b, "  Cluster      %s\n", node.cluster)
	}
	printAdminKey(&b, adminKey)
	fmt.Fprintf(&b, "  Data folder  %s\n\nTry it, from this folder:\n\n  %s\n", s.Data, s.nextCommand())
	return b.String()
}

func (s *serveCommand) linksLine(listening string) string {
	if s.BaseURL == listening {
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
