package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"

	"atajo/edge"
	"atajo/geodns"
	"atajo/internal/link"
	"atajo/internal/sys/listen"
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

func (cmd *serveCommand) Run(ctx context.Context, c console, line *kong.Context) error {
	if cmd.ACMEEmail != "" && cmd.BaseURL == "" {
		return errors.New("--acme-email needs --base-url, such as https://go.example.com")
	}
	if cmd.ACMEEmail != "" {
		cmd.Listen = cmp.Or(cmd.Listen, ":80")
		host, _, _ := net.SplitHostPort(cmd.Listen) // a bad one is reported when it is opened
		cmd.TLSListen = cmp.Or(cmd.TLSListen, net.JoinHostPort(host, "443"))
	}
	cmd.Listen = cmp.Or(cmd.Listen, defaultListen)
	return cmd.withServer(ctx, c, line, func(s *server) error {
		front, err := cmd.edgeFlags.config(ctx, s, cmd.clickHouseFlag)
		if err != nil {
			return err
		}
		cmd.ID = cmp.Or(cmd.ID, "local")
		responder, err := cmd.responder(ctx, s, &front)
		if err != nil {
			return err
		}
		if err := cmd.ensureClusterSecret(cmd.Data); err != nil {
			return err
		}
		node, err := cmd.open(ctx, s, listen.URL(front.Listener), cmd.TrustedProxy, cmd.clickHouseFlag, cmd.edgeFlags)
		if err != nil {
			return err
		}
		ready := make(chan struct{})
		front.DialCore, front.OnReady = node.Dial, func() { close(ready) }
		front.TrustedProxies, front.GeoIP = cmd.TrustedProxy, cmd.GeoIP
		front.Dashboard = node.dashboardForEdge()
		responder.DialCore, responder.GeoIP = node.Dial, cmd.GeoIP
		run, err := s.together(node, front, responder)
		if err != nil {
			return err
		}
		return s.run(ctx, run, func(stopped <-chan struct{}) {
			if start, ok := receive(node.started, stopped); ok {
				receive(ready, stopped) // ready or not, the key must be shown
				s.announce(c, cmd.banner(node, front, responder, start))()
				start.Shown()
			}
		})
	})
}

// responder opens the ports of --dns-listen, if it is given, and fills in what a
// single machine can know by itself.
func (cmd *serveCommand) responder(ctx context.Context, s *server, front *edge.Config) (geodns.Config, error) {
	if cmd.DNSListen == "" {
		if len(cmd.NS)+len(cmd.Pin) > 0 || cmd.ZoneFile != "" {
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
	if len(cmd.NS) == 0 {
		name := "ns1.invalid" // until there is a name to delegate
		if home, err := link.ParseBaseURL(cmd.BaseURL); err == nil && !link.Nameless([]byte(home.Name)) {
			name = "ns1." + home.Name
		}
		for _, ip := range front.Site.PublicIPs {
			cmd.NS = append(cmd.NS, name+"="+ip.String())
		}
	}
	return cmd.dnsFlags.config(ctx, s, "dns-listen", cmd.DNSListen)
}

// together reads the files of every role before any runs, so that a bad one fails
// at once. The core and the responder outlive the edge, which needs them while it drains.
func (s *server) together(node coreNode, frontConfig edge.Config, responderConfig geodns.Config) (func(context.Context) error, error) {
	backers := []func(context.Context) error{node.Run}
	if responderConfig.TCP != nil {
		responder, err := s.newResponder(responderConfig)
		if err != nil {
			return nil, err
		}
		backers = append(backers, responder.Run)
	}
	front, err := s.newEdge(frontConfig)
	if err != nil {
		return nil, err
	}
	node.Inherit(front.Legacy())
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

func (cmd *serveCommand) banner(node coreNode, front edge.Config, responder geodns.Config, start start) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Atajo is running.\n\n  Short links  %s\n", linksLine(start.BaseURL, listen.URL(front.Listener)))
	if front.TLSListener != nil {
		fmt.Fprintf(&b, "  HTTPS        %s\n", front.TLSListener.Addr())
	}
	if responder.TCP != nil {
		fmt.Fprintf(&b, "  DNS          %s\n", listeningAt(responder))
	}
	b.WriteString(node.addresses())
	if node.cluster != "" {
		fmt.Fprintf(&b, "  Cluster      %s\n", node.cluster)
	}
	printSecrets(&b, start)
	fmt.Fprintf(&b, "  Data folder  %s\n\nTry it in another terminal, from this folder:\n\n  %s\n", cmd.Data, cmd.nextCommand())
	return b.String()
}

func linksLine(baseURL, listening string) string {
	if baseURL == listening {
		return listening
	}
	return baseURL + "  (listening on " + listening + ")"
}

func (cmd *serveCommand) nextCommand() string {
	command := program() + " shorten https://example.com/a/long/page"
	if cmd.Data != defaultData {
		command += " --data " + shellQuote(cmd.Data)
	}
	return command
}
