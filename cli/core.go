package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"atajo/core"
	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/sys/listen"
	"atajo/internal/trust"
)

// coreFolder is where a data folder keeps its core node, under any command.
func coreFolder(data string) string { return filepath.Join(data, "core") }

// coreFlags are those of a core node, alone or inside serve.
type coreFlags struct {
	ID        string `placeholder:"NAME" help:"This node's name in the cluster (default: the host name, or \"local\" for serve)."`
	APIListen string `default:"127.0.0.1:8081" placeholder:"ADDR" help:"Address of the admin API (default: ${default})."`
	BaseURL   string `placeholder:"URL" help:"How a new cluster's short links begin, such as https://go.example.com (default for serve: the address for visitors)."`

	DashboardURL    string `placeholder:"URL" help:"The public address of the dashboard and the API, such as https://links.example.com. Its host must be no short domain."`
	DashboardListen string `placeholder:"ADDR" help:"Address at which to serve --dashboard-url over HTTPS, or \"off\" behind a TLS proxy (default: with a certificate, the URL's port, which serve shares with --tls-listen)."`

	SignIn       []string `placeholder:"WAY" help:"How people may sign in: some of password, passkey and sso (default: all that are set up)."`
	OIDCIssuer   string   `name:"oidc-issuer" placeholder:"URL" help:"The OpenID Connect provider for single sign-on. It sends people back to --dashboard-url, at /ui/sso/callback."`
	OIDCClientID string   `name:"oidc-client-id" placeholder:"ID" help:"Atajo's client ID at that provider. Its secret goes in ATAJO_OIDC_CLIENT_SECRET."`

	ClusterListen   string   `placeholder:"ADDR" help:"Address for other core nodes and edges. Without it, serve stays alone."`
	Advertise       string   `placeholder:"ADDR" help:"Where the other core nodes reach this one (default: from --cluster-listen)."`
	Join            []string `placeholder:"ADDR" help:"Cluster addresses of the core nodes; this one's may be among them."`
	BootstrapExpect uint8    `placeholder:"N" help:"Found a cluster when this many nodes are there and none has one."`
	Publish         string   `placeholder:"DIR" help:"Keep the links in this folder too, for edges that cannot reach the core."`

	APITLSCert string `name:"api-tls-cert" placeholder:"FILE" help:"Serve the admin API over TLS with this certificate chain."`
	APITLSKey  string `name:"api-tls-key" placeholder:"FILE" help:"The key of --api-tls-cert."`

	ACMEEmail     string `name:"acme-email" placeholder:"EMAIL" help:"Get certificates for every domain through ACME. This agrees to the CA's terms."`
	ACMEChallenge string `name:"acme-challenge" enum:"http,dns" default:"http" help:"Prove control through the edges (http) or the responders (dns)."`
	ACMECA        string `name:"acme-ca" placeholder:"URL" help:"The CA's directory (default: Let's Encrypt)."`
	ACMERoot      string `name:"acme-root" placeholder:"FILE" help:"Trust these certificates for a private CA."`
	ACMEPort      uint16 `name:"acme-port" placeholder:"PORT" help:"The port on which a private CA asks the edges (default: 80)."`

	StatsDays uint16 `placeholder:"N" help:"Delete statistics that are older than this many days, but for each link's total (default: keep them all)."`

	linkStoreFlags
	backupFlags
	ruleFlags
}

// coreNode is a core that is ready to Run.
type coreNode struct {
	*core.Core
	api     string
	cluster string // its cluster address, if it has one
	started <-chan start

	dashboardURL string             // if it has a public address
	dashboardTLS *core.DashboardTLS // if it serves that itself
}

// addresses returns the lines of a banner that say where the dashboard and the API are.
func (n coreNode) addresses() string {
	return fmt.Sprintf("  Dashboard    %s/ui/\n  Admin API    %s\n", cmp.Or(n.dashboardURL, n.api), n.api)
}

// start is what a node has to say once it has found its cluster.
type start struct {
	core.Started
	adminKey string // if this is the one time to show it
}

// open opens the node. Without --base-url, a new cluster's links begin with fallbackURL.
// beside is the flags of an edge in this process, or zero.
func (f coreFlags) open(ctx context.Context, s *server, fallbackURL string, proxies []string, house clickHouseFlag, beside edgeFlags) (coreNode, error) {
	givenKey, err := strongSecret("ATAJO_ADMIN_KEY")
	if err != nil {
		return coreNode{}, err
	}
	if err := trust.CheckName(f.ID); err != nil {
		return coreNode{}, fmt.Errorf("--id: %w", err)
	}
	if f.ACMEEmail == "" && (f.ACMECA+f.ACMERoot != "" || f.ACMEPort != 0 || f.ACMEChallenge != "http") {
		return coreNode{}, errors.New("give --acme-email too, which turns ACME on and agrees to the CA's terms")
	}
	if f.ACMEEmail != "" && !strings.Contains(f.ACMEEmail, "@") {
		return coreNode{}, fmt.Errorf("--acme-email takes an email address, not %q", f.ACMEEmail)
	}
	cfg := core.Config{
		ID: f.ID, Dir: coreFolder(s.data), BaseURL: cmp.Or(f.BaseURL, fallbackURL), Publish: f.Publish, StatsDays: int(f.StatsDays),
		AdminKey: cmp.Or(givenKey, admin.NewSecret()), LocalKey: admin.NewSecret(), Logger: s.log, Metrics: s.metrics,
		APICertFile: f.APITLSCert, APIKeyFile: f.APITLSKey, TrustedProxies: proxies,
		ACME: core.ACME{Email: f.ACMEEmail, CA: f.ACMECA, RootFile: f.ACMERoot, DNS: f.ACMEChallenge == "dns", Port: int(f.ACMEPort)},
	}
	cfg.SignIn, cfg.OIDC = f.SignIn, core.OIDC{Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID}
	if cfg.OIDC.ClientSecret, err = secret("ATAJO_OIDC_CLIENT_SECRET"); err != nil {
		return coreNode{}, err
	}
	clickHouse, err := house.clickHouse()
	if cfg.ClickHouse = (*core.ClickHouse)(clickHouse); err != nil {
		return coreNode{}, err
	}
	if cfg.LinkStore, err = f.linkStore(); err != nil {
		return coreNode{}, err
	}
	if cfg.Backup, err = f.backup(s.data); err != nil {
		return coreNode{}, err
	}
	if err := f.applyTo(&cfg); err != nil {
		return coreNode{}, err
	}
	if cfg.API, err = s.listen(ctx, "api-listen", f.APIListen); err != nil {
		return coreNode{}, err
	}
	if err := f.openDashboard(ctx, s, &cfg, beside); err != nil {
		return coreNode{}, err
	}
	if err := f.openCluster(ctx, s, &cfg); err != nil {
		return coreNode{}, err
	}
	local := localAccess{API: listen.URL(cfg.API), Key: cfg.LocalKey, Dashboard: cfg.DashboardURL}
	if f.APITLSCert != "" {
		local.API = strings.Replace(local.API, "http:", "https:", 1)
	}
	if err := local.write(s.data); err != nil {
		return coreNode{}, err
	}
	s.add(func() error { return os.Remove(filepath.Join(s.data, localAccessFile)) })

	started := make(chan start, 1)
	cfg.OnStart = func(how core.Started) {
		if home, err := link.ParseBaseURL(f.BaseURL); err == nil && home.BaseURL != how.BaseURL {
			s.log.Warn(`--base-url is ignored: the cluster has its own, which "atajo domains rename" changes`, "given", f.BaseURL, "cluster", how.BaseURL)
		}
		if how.Suspended {
			s.log.Warn(`keys and accounts from before a restore are suspended until "atajo cluster confirm"`)
		} else if givenKey != "" && !how.AdminKeyWorks {
			s.log.Warn("ATAJO_ADMIN_KEY is ignored: the cluster got its admin key at its first start")
		}
		news := start{Started: how}
		if givenKey == "" && how.AdminKeyWorks {
			news.adminKey = cfg.AdminKey
		}
		started <- news
	}
	node, err := core.New(cfg)
	return coreNode{Core: node, api: local.API, cluster: cfg.Advertise, started: started, dashboardURL: cfg.DashboardURL, dashboardTLS: cfg.DashboardTLS}, err
}

func (f coreFlags) openCluster(ctx context.Context, s *server, cfg *core.Config) (err error) {
	if f.ClusterListen == "" {
		if len(f.Join) > 0 || f.BootstrapExpect > 1 || f.Advertise != "" {
			return errors.New("a node of a cluster needs --cluster-listen")
		}
		if cfg.Secret, err = clusterSecret(s.data); errors.Is(err, errNoSecret) { // a lone node needs it only for keys that sign
			return nil
		}
		return err
	}
	if err := errors.Join(checkAddresses("join", f.Join...), checkAddresses("advertise", f.Advertise)); err != nil {
		return err
	}
	if cfg.Secret, err = clusterSecret(s.data); err != nil {
		return err
	}
	if cfg.Cluster, err = s.listen(ctx, "cluster-listen", f.ClusterListen); err != nil {
		return err
	}
	cfg.Join, cfg.BootstrapExpect = f.Join, int(f.BootstrapExpect)
	if cfg.Advertise = f.Advertise; cfg.Advertise == "" {
		host, port, _ := net.SplitHostPort(cfg.Cluster.Addr().String())
		if net.ParseIP(host).IsUnspecified() {
			host = ownHost(f.Join)
		}
		cfg.Advertise = net.JoinHostPort(host, port)
	}
	return nil
}

// ownHost returns the address from which this machine reaches its peers, or else
// its name. Connecting a UDP socket picks the route and sends nothing.
func ownHost(peers []string) string {
	host, _ := os.Hostname()
	for _, peer := range peers {
		if conn, err := net.Dial("udp", peer); err == nil {
			host, _, _ = net.SplitHostPort(conn.LocalAddr().String())
			if _ = conn.Close(); !net.ParseIP(host).IsLoopback() {
				break
			}
		}
	}
	return host
}

// printSecrets shows what only the first start has.
func printSecrets(w io.Writer, start start) {
	if start.SetupURL != "" {
		fmt.Fprintf(w, "  First admin  %s  (open it within a day; it works once)\n", start.SetupURL)
	}
	if start.adminKey != "" {
		fmt.Fprintf(w, "  Admin key    %s  (shown only this once)\n", start.adminKey)
	}
	if start.BackupKey != "" {
		fmt.Fprintf(w, "  Backup key   %s  (new, and shown only this once; a restore needs it, so keep it on another machine, beside any earlier key)\n", start.BackupKey)
	}
}

type coreCommand struct {
	serverFlags
	coreFlags
	proxyFlag
	clickHouseFlag
}

func (*coreCommand) Help() string {
	return "Every core node needs the same ATAJO_CLUSTER_SECRET, of 32 characters or more. " + adminKeyHelp
}

const adminKeyHelp = "The first start shows the admin key, unless ATAJO_ADMIN_KEY or ATAJO_ADMIN_KEY_FILE gives one. " + threatKeyHelp

func (cmd *coreCommand) Run(ctx context.Context, c console, line *kong.Context) error {
	_, err := os.Stat(coreFolder(cmd.Data))
	switch {
	case cmd.BaseURL == "":
		return errors.New("give --base-url, which is how short links begin, such as https://go.example.com")
	case cmd.ClusterListen == "":
		return errors.New("give --cluster-listen, the address for other core nodes and edges, such as :8082")
	case err != nil && len(cmd.Join) == 0 && cmd.BootstrapExpect == 0:
		return errors.New("give --join to join a cluster, or --bootstrap-expect to found one")
	}
	host, _ := os.Hostname()
	cmd.ID = cmp.Or(cmd.ID, host)

	return cmd.withServer(ctx, c, line, func(s *server) error {
		node, err := cmd.open(ctx, s, "", cmd.TrustedProxy, cmd.clickHouseFlag, edgeFlags{})
		if err != nil {
			return err
		}
		return s.run(ctx, node.Run, func(stopped <-chan struct{}) {
			if start, ok := receive(node.started, stopped); ok {
				var banner strings.Builder
				fmt.Fprintf(&banner, "Core node %s is running.\n\n%s  Cluster      %s\n", cmd.ID, node.addresses(), node.cluster)
				printSecrets(&banner, start)
				s.announce(c, banner.String())()
				start.Shown()
			}
		})
	})
}
