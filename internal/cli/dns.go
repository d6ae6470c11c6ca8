package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"atajo/geodns"
	"atajo/internal/admin"
	"atajo/internal/wire"
)

// geoIPFlag is shared by a responder and an edge, and given once to serve.
type geoIPFlag struct {
	GeoIP string `name:"geoip" placeholder:"FILE" help:"A MaxMind or DB-IP database to use instead of the built-in one, which is IP to Country Lite by DB-IP."`
}

// dnsFlags are those of a responder, alone or inside serve.
type dnsFlags struct {
	NS           []string `placeholder:"HOSTNAME[=IP]" help:"The name servers that the domains are delegated to, with the address of any inside a domain."`
	ZoneFile     string   `placeholder:"FILE" help:"Other records to serve, such as MX, TXT and CAA."`
	Pin          []string `placeholder:"SUBNET|COUNTRY=REGION" help:"Send these clients to a region."`
	DNSRateLimit uint16   `default:"500" placeholder:"N" help:"UDP replies a second to one network; 0 for no limit (default: ${default})."`
}

// config opens a responder's ports. The caller says where it learns from.
func (f dnsFlags) config(ctx context.Context, data, flag, address string, held *closers) (cfg geodns.Config, err error) {
	cfg = geodns.Config{
		Dir: filepath.Join(data, "dns"), NameServers: f.NS, ZoneFile: f.ZoneFile, Pins: f.Pin, RateLimit: int(f.DNSRateLimit),
	}
	if cfg.TCP, err = held.listen(ctx, flag, address); err != nil {
		return cfg, err
	}
	tcp, _ := cfg.TCP.Addr().(*net.TCPAddr)
	if cfg.UDP, err = net.ListenUDP("udp", &net.UDPAddr{IP: tcp.IP, Port: tcp.Port, Zone: tcp.Zone}); err != nil {
		return cfg, explainListen(flag, address, err)
	}
	held.add(cfg.UDP.Close)
	return cfg, nil
}

type dnsCommand struct {
	serverFlags
	Listen string   `default:"127.0.0.1:8053" placeholder:"ADDR" help:"Address for resolvers, over UDP and TCP (default: ${default})."`
	Core   []string `required:"" placeholder:"ADDR" help:"Cluster addresses of the core nodes."`
	dnsFlags
	geoIPFlag
}

func (*dnsCommand) Help() string {
	return `ATAJO_TOKEN or ATAJO_TOKEN_FILE must hold a token from "atajo token NAME".`
}

func (cmd *dnsCommand) Run(ctx context.Context, c console) error {
	token, err := tokenFor(cmd.Core)
	if err != nil {
		return err
	}
	if len(cmd.NS) == 0 {
		return errors.New("give --ns, the name servers that the domains are delegated to, such as ns1.go.example.com=192.0.2.1")
	}
	return cmd.withData(func(held *closers) error {
		cfg, err := cmd.config(ctx, cmd.Data, "listen", cmd.Listen, held)
		if err != nil {
			return err
		}
		cfg.Core, cfg.Token, cfg.GeoIP, cfg.Logger = cmd.Core, token, cmd.GeoIP, cmd.logger(c)
		cfg.OnReady = func() { fmt.Fprintf(c.out, "The responder is answering resolvers at %s\n", cfg.TCP.Addr()) }
		responder, err := geodns.New(cfg)
		if err != nil {
			return err
		}
		return responder.Run(ctx)
	})
}

type explainCommand struct {
	IP string `arg:"" help:"A visitor's address."`
	clientFlags
}

func (e *explainCommand) Run(ctx context.Context, c console) error {
	var all admin.Explanations
	if err := e.call(ctx, http.MethodGet, "/dns/explain?ip="+url.QueryEscape(e.IP), nil, &all); err != nil {
		return err
	}
	return c.print(e.JSON, all, func(w io.Writer) {
		for _, r := range all.Responders {
			place := cmp.Or(strings.Trim(r.City+", "+r.Country, ", "), "an unknown place")
			fmt.Fprintln(w, plain(fmt.Sprintf("Responder %s puts %s, like all of %s, in %s.", r.Name, all.IP, r.Scope, place)))
			printVerdict(w, "A", r.A)
			printVerdict(w, "AAAA", r.AAAA)
			fmt.Fprintln(w, "\nEDGE\tADDRESSES\tREGION\tDISTANCE\tWEIGHT\tHEALTH")
			for _, edge := range r.Edges {
				distance := "-"
				if edge.Kilometres != nil {
					distance = fmt.Sprintf("%d km", *edge.Kilometres)
				}
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t%s\n", plain(edge.Name), plain(strings.Join(edge.IPs, " ")),
					plain(cmp.Or(edge.Region, "-")), distance, edge.Weight, plain(edge.Health))
			}
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, "The built-in IP geolocation is by DB-IP (https://db-ip.com).")
	})
}

func printVerdict(w io.Writer, recordType string, v wire.Verdict) {
	fmt.Fprintf(w, "  %s\t%s\t(%s)\n", recordType, plain(cmp.Or(strings.Join(v.Edges, ", "), "none")), plain(v.Reason))
}

type drainCommand struct {
	Name string `arg:"" help:"The edge's name."`
	Undo bool   `help:"Put it back."`
	clientFlags
}

func (d *drainCommand) Run(ctx context.Context, c console) error {
	method, key, outcome := http.MethodPost, "drained", " is leaving DNS; its last visitors come in about 35 seconds."
	if d.Undo {
		method, key, outcome = http.MethodDelete, "undrained", " is in DNS again while it is healthy."
	}
	if err := d.call(ctx, method, "/cluster/edges/"+url.PathEscape(d.Name)+"/drain", nil, nil); err != nil {
		return err
	}
	return d.done(c, key, d.Name, d.Name+outcome)
}
