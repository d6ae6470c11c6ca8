package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"atajo/edge"
	"atajo/geodns"
	"atajo/internal/link"
)

type serveCommand struct {
	serverFlags
	edgeFlags
	coreFlags
	DNSListen string `placeholder:"ADDR" help:"Address for DNS resolvers, over UDP and TCP."`
	dnsFlags
	proxyFlag
	geoIPFlag
	clickHouseFlag
}

func (*serveCommand) Help() string {
	return adminKeyHelp + " With --acme-email, --listen is :80 by default, and --tls-listen is port 443 of the same address."
}

func (s *serveCommand) Run(ctx context.Context, c console) error {
	if s.ACMEEmail != "" && s.BaseURL == "" {
		return errors.New("--acme-email needs --base-url, such as https://go.example.com")
	}
	if s.ACMEEmail != "" {
		if s.Listen == defaultListen {
			s.Listen = ":80"
		}
		host, _, _ := net.SplitHostPort(s.Listen) // a bad one is reported when it is opened
		s.TLSListen = cmp.Or(s.TLSListen, net.JoinHostPort(host, "443"))
	}
	return s.withData(func(held *closers) error {
		front, err := s.edgeFlags.config(ctx, s.Data, s.clickHouseFlag, held)
		if err != nil {
			return err
		}
		log, listening := s.logger(c), localURL(front.Listener)
		s.ID, s.BaseURL = cmp.Or(s.ID, "local"), cmp.Or(s.BaseURL, listening)
		responder, err := s.responder(ctx, &front, held)
		if err != nil {
			return err
		}
		if err := ensureClusterSecret(s.Data); err != nil {
			return err
		}
		node, err := s.open(ctx, s.Data, s.TrustedProxy, s.clickHouseFlag, log, held)
		if err != nil {
			return err
		}
		ready := make(chan struct{})
		front.DialCore, front.Logger, front.OnReady = node.Dial, log, func() { close(ready) }
		front.TrustedProxy, front.GeoIP = s.TrustedProxy, s.GeoIP
		responder.DialCore, responder.GeoIP, responder.Logger = node.Dial, s.GeoIP, log
		run, err := together(node, front, responder)
		if err != nil {
			return err
		}
		return runAnnouncing(ctx, run, func(stopped <-chan struct{}) {
			if key, ok := receive(node.started, stopped); ok {
				receive(ready, stopped) // ready or not, the key must be shown
				fmt.Fprintln(c.out, s.banner(node, front, responder, key))
			}
		})
	})
}

// responder opens the ports of --dns-listen, if it is given, and fills in what a
// single machine can know by itself.
func (s *serveCommand) responder(ctx context.Context, front *edge.Config, held *closers) (geodns.Config, error) {
	if s.DNSListen == "" {
		if len(s.NS)+len(s.Pin) > 0 || s.ZoneFile != "" {
			return geodns.Config{}, errors.New("--ns, --zone-file and --pin need --dns-listen")
		}
		return geodns.Config{}, nil
	}
	if len(front.Site.PublicIPs) == 0 {
		own := netip.MustParseAddrPort(front.Listener.Addr().String()).Addr()
		if own.IsUnspecified() {
			return geodns.Config{}, errors.New("--dns-listen needs --public-ip, the address at which visitors reach this machine")
		}
		front.Site.PublicIPs = []netip.Addr{own}
	}
	if len(s.NS) == 0 {
		server := "ns1.invalid" // until there is a name to delegate
		if home, err := link.ParseBaseURL(s.BaseURL); err == nil && !link.Nameless([]byte(home.Name)) {
			server = "ns1." + home.Name
		}
		for _, ip := range front.Site.PublicIPs {
			s.NS = append(s.NS, server+"="+ip.String())
		}
	}
	return s.dnsFlags.config(ctx, s.Data, "dns-listen", s.DNSListen, held)
}

// together reads the files of every role before any runs, so that a bad one fails
// at once. The core and the responder outlive the edge, which needs them while it drains.
func together(node coreNode, frontConfig edge.Config, responderConfig geodns.Config) (func(context.Context) error, error) {
	backers := []func(context.Context) error{node.Run}
	if responderConfig.TCP != nil {
		responder, err := geodns.New(responderConfig)
		if err != nil {
			return nil, err
		}
		backers = append(backers, responder.Run)
	}
	front, err := edge.New(frontConfig)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		behind, stop := context.WithCancel(context.WithoutCancel(ctx))
		group, ctx := errgroup.WithContext(ctx)
		for _, run := range backers {
			group.Go(func() error { return run(behind) })
		}
		group.Go(func() error {
			defer stop()
			return front.Run(ctx)
		})
		return group.Wait()
	}, nil
}

func (s *serveCommand) banner(node coreNode, front edge.Config, responder geodns.Config, adminKey string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Atajo is running.\n\n  Short links  %s\n", s.linksLine(localURL(front.Listener)))
	if front.TLSListener != nil {
		fmt.Fprintf(&b, "  HTTPS        %s\n", front.TLSListener.Addr())
	}
	if responder.TCP != nil {
		fmt.Fprintf(&b, "  DNS          %s\n", responder.TCP.Addr())
	}
	fmt.Fprintf(&b, "  Dashboard    %[1]s/ui/\n  Admin API    %[1]s\n", node.api)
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
