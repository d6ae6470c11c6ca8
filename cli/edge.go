package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/alecthomas/kong"

	"atajo/edge"
	"atajo/internal/sys/fault"
	"atajo/internal/sys/listen"
	"atajo/internal/trust"
)

// edgeFlags are those of an edge, alone or inside serve.
type edgeFlags struct {
	Listen string `placeholder:"ADDR" help:"Address for visitors (default: ${listen})."`

	RedirectLimit uint32 `default:"30000" placeholder:"N" help:"Visits a minute from one address, of which 1,000 may find no link; 0 for no limit (default: ${default})."`
	LinkMiB       uint32 `name:"link-mib" placeholder:"N" help:"MiB of memory for links, beside recent changes; past it, only busy ones stay, and the rest are read from disk (default: no limit)."`
	Pages         string `placeholder:"DIR" help:"Templates to use instead of the built-in pages."`

	TLSListen string   `placeholder:"ADDR" help:"Address for visitors over HTTPS: TCP, and UDP for HTTP/3."`
	NoHTTP3   bool     `name:"no-http3" env:"ATAJO_NO_HTTP3" help:"Neither serve nor announce HTTP/3."`
	TLSCert   []string `placeholder:"FILE" help:"A certificate chain in PEM, to use before any from the core."`
	TLSKey    []string `placeholder:"FILE" help:"The key of each --tls-cert, in the same order."`

	PublicIP  []netip.Addr  `placeholder:"IP" help:"Put the edge in DNS at this address."`
	Location  string        `placeholder:"LAT,LON" help:"Where the edge is, such as 48.9,2.4."`
	Region    string        `placeholder:"NAME" help:"Edges of one region are answered together, and pins name it."`
	Weight    uint16        `default:"1" placeholder:"N" help:"The edge's share of its location's visitors (default: ${default})."`
	HealthURL string        `placeholder:"URL" help:"What responders probe (default: /.health at the first public address)."`
	DrainTime time.Duration `default:"35s" placeholder:"TIME" help:"How long a stopping edge serves on while it leaves DNS (default: ${default})."`

	clickFlags
}

// proxyFlag is shared by an edge and a core node, and given once to serve.
type proxyFlag struct {
	TrustedProxy []string `placeholder:"CIDR" help:"Proxies whose word on a client's address counts."`
}

const defaultListen = "127.0.0.1:8080"

// config opens an edge's ports. The caller says where its links come from.
func (f edgeFlags) config(ctx context.Context, s *server, house clickHouseFlag) (cfg edge.Config, err error) {
	switch {
	case f.TLSListen == "" && len(f.TLSCert)+len(f.TLSKey) > 0:
		return cfg, errors.New("--tls-cert needs --tls-listen, such as :443")
	case f.Weight == 0:
		return cfg, errors.New(`--weight must be 1 or more; to send an edge no visitors, use "atajo cluster drain"`)
	}
	cfg = edge.Config{
		Dir: filepath.Join(s.data, "edge"), Logger: s.log, Metrics: s.metrics, CertFiles: f.TLSCert, KeyFiles: f.TLSKey, DrainTime: f.DrainTime,
		RedirectLimit: int(f.RedirectLimit), Pages: f.Pages, LinkMemory: int(f.LinkMiB) << 20,
		Site: edge.Site{PublicIPs: f.PublicIP, Location: f.Location, Region: f.Region, Weight: f.Weight, HealthURL: f.HealthURL},
	}
	if cfg.Clicks, err = f.clicks(house); err != nil {
		return cfg, err
	}
	if cfg.Listener, err = s.listen(ctx, "listen", cmp.Or(f.Listen, defaultListen)); err == nil && f.TLSListen != "" {
		cfg.TLSListener, err = s.listen(ctx, "tls-listen", f.TLSListen)
	}
	if err == nil && cfg.TLSListener != nil && !f.NoHTTP3 {
		cfg.QUIC = s.listenQUIC(ctx, cfg.TLSListener.Addr().String())
	}
	return cfg, err
}

// listenQUIC returns nil if the port is taken, as 443 often is by a VPN. TCP serves every visitor then.
func (s *server) listenQUIC(ctx context.Context, address string) net.PacketConn {
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp", address)
	if err != nil {
		s.log.Warn("HTTP/3 is off, since the UDP port of --tls-listen cannot be opened; free it, or give --no-http3", "error", err)
		return nil
	}
	s.add(conn.Close)
	// quic-go would print, outside our log, that it could not enlarge the socket's buffers. The manual says how to let it.
	_ = os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true")
	return conn
}

func (s *server) newEdge(cfg edge.Config) (*edge.Edge, error) {
	// An edge leaves one of these to its goroutines, and gives each other an event loop. Once the
	// number is set, Go no longer follows a container's limit as that changes.
	if runtime.GOOS == "linux" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
	if cfg.TLSListener != nil {
		s.collectLater()
	}
	front, err := edge.New(cfg)
	onChange(s, "redirect-limit", func(perMinute uint32) error { front.SetRedirectLimit(int(perMinute)); return nil })
	return front, err
}

type edgeCommand struct {
	serverFlags
	edgeFlags
	proxyFlag
	geoIPFlag
	clickHouseFlag
	Core   []string `placeholder:"ADDR" help:"Cluster addresses of the core nodes."`
	Folder string   `placeholder:"DIR" help:"Follow a copy of the folder of a core's --publish instead."`

	LinkDiskMiB uint32 `name:"link-disk-mib" placeholder:"N" help:"MiB of disk for links; past it, the oldest are cold, and are read from the link store or the core when they are visited (default: no limit)."`
	ColdReads   uint32 `default:"1000" placeholder:"N" help:"The most cold links to read in a second; past it they answer 503 (default: ${default})."`
	linkStoreFlags
}

func (*edgeCommand) Help() string {
	return `With --core, ATAJO_TOKEN or ATAJO_TOKEN_FILE must hold a token from "atajo token NAME".`
}

func (cmd *edgeCommand) Run(ctx context.Context, c console, line *kong.Context) error {
	if (len(cmd.Core) == 0) == (cmd.Folder == "") {
		return errors.New("give either --core, with the cluster addresses of the core nodes, or --folder")
	}
	if cmd.ColdReads == 0 {
		return errors.New("--cold-reads must be 1 or more")
	}
	linkStore, err := cmd.linkStore()
	if err != nil {
		return err
	}
	token, err := tokenFor(trust.Edge, cmd.Core)
	if err != nil {
		return err
	}
	return cmd.withServer(ctx, c, line, func(s *server) error {
		cfg, err := cmd.config(ctx, s, cmd.clickHouseFlag)
		if err != nil {
			return err
		}
		cfg.Core, cfg.Token, cfg.Folder = cmd.Core, token, cmd.Folder
		cfg.LinkDisk, cfg.ColdReads, cfg.LinkStore = int64(cmd.LinkDiskMiB)*fault.Shrink[int64](1<<20, 512), int(cmd.ColdReads), linkStore
		cfg.TrustedProxies, cfg.GeoIP = cmd.TrustedProxy, cmd.GeoIP
		cfg.OnReady = s.announce(c, "The edge is answering visitors at "+listen.URL(cfg.Listener))
		front, err := s.newEdge(cfg)
		if err != nil {
			return err
		}
		return s.run(ctx, front.Run, nil)
	})
}
