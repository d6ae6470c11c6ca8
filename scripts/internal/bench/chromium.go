package main

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"atajo/internal/testkit/rig"
)

const (
	// homeName is mapped to homeHost, which a browser in region 1 reaches by the direct link.
	homeName = "home.example"
	homeHost = "10.78.1.1"
	homeURL  = "https://" + homeName + "/"
)

// homePage asks where to go, and goes there on a new connection after a new lookup.
// Session tickets, and what the browser knows of servers, stay. The old connection gets time to bring
// its ticket, which after 0-RTT comes a round trip later than the redirect.
const homePage = `<!doctype html><link rel="icon" href="data:,"><script>
fetch("/next").then(reply => reply.text()).then(url => setTimeout(() => {
	chrome.benchmarking.closeConnections();
	chrome.benchmarking.clearHostResolverCache();
	setTimeout(() => location = url, 200);
}, 300));
</script>`

// home is the destination of every link that Chromium follows. Its page steers the browser.
type home struct {
	server  *http.Server
	arrived chan chan<- string // a page that waits for its next URL
	hellos  *witness
	pin     string // the hash of the key that Chromium is to trust
}

// linkHome returns a catalog of one link, which leads to the home page.
func linkHome(slug string) *catalog {
	links := &catalog{entries: make([]catalogEntry, 1), locations: []string{homeURL}}
	links.set(0, slug)
	return links
}

func (b *bench) startHome(id identity) (*home, error) {
	pair, err := tls.LoadX509KeyPair(id.file, id.file)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", homeHost+":443")
	if err != nil {
		return nil, err
	}
	pin := sha256.Sum256(pair.Leaf.RawSubjectPublicKeyInfo)
	h := &home{arrived: make(chan chan<- string), hellos: newWitness(listener), pin: base64.StdEncoding.EncodeToString(pin[:])}
	routes := http.NewServeMux()
	routes.Handle("/"+witnessSlug, h.hellos)
	routes.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, homePage) })
	routes.HandleFunc("/next", func(w http.ResponseWriter, r *http.Request) {
		next := make(chan string, 1)
		select {
		case h.arrived <- next:
		case <-r.Context().Done():
		}
		select {
		case url := <-next:
			fmt.Fprint(w, url)
		case <-r.Context().Done():
		}
	})
	h.server = &http.Server{Handler: routes, ReadHeaderTimeout: rig.Patience, ConnContext: h.hellos.remember, ErrorLog: log.New(io.Discard, "", 0)}
	// Like an edge, it picks HTTP/1.1.
	config := &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"http/1.1"}, MinVersion: tls.VersionTLS13}
	go func() { _ = h.server.Serve(tls.NewListener(h.hellos, config)) }()
	b.onClose(h.server.Close)
	return h, nil
}

// chromium is a real browser with a new profile, which is at the home page between clicks.
type chromium struct {
	*rig.Process
	home   *home
	next   chan<- string
	netLog string
}

// startChromium gives the browser the region's network, and a resolv.conf of its own that names coreHost.
// Its first visit is to the witness.
func (b *bench) startChromium(ctx context.Context, r *region, h *home) (*chromium, error) {
	dir, err := os.MkdirTemp(b.dir, "chromium-")
	if err != nil {
		return nil, err
	}
	c, resolvConf := &chromium{home: h, netLog: filepath.Join(dir, "net.json")}, filepath.Join(dir, "resolv.conf")
	if err := os.WriteFile(resolvConf, []byte("nameserver "+coreHost+"\n"), 0o600); err != nil {
		return nil, err
	}
	command := rig.Command{Path: "chromium", Env: []string{"HOME=" + dir}, Args: []string{
		"--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--no-proxy-server", "--disable-background-networking", "--disable-component-update",
		"--user-data-dir=" + dir, "--log-net-log=" + c.netLog, "--enable-benchmarking-api", "--enable-net-benchmarking",
		"--host-resolver-rules=MAP " + homeName + " " + homeHost, "--ignore-certificate-errors-spki-list=" + h.pin,
		// Over QUIC, Chromium takes a certificate that no public root has signed only from a host that this flag
		// names. Nothing visits port 1, so no visit is forced.
		"--origin-to-force-quic-on=s.example:1",
		homeURL + witnessSlug,
	}}.Under("unshare", "--mount", "sh", "-c", `mount --bind "$0" /etc/resolv.conf && exec "$@"`, resolvConf)
	if c.Process, err = b.start(r.inside(command)); err != nil {
		return nil, err
	}
	return c, c.awaitHome(ctx)
}

func (c *chromium) awaitHome(ctx context.Context) error {
	select {
	case c.next = <-c.home.arrived:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(rig.Patience):
		return errors.New("the browser has not reached the destination:\n" + c.Stderr())
	}
}

// click follows a short link, which must lead to the home page.
func (c *chromium) click(ctx context.Context, url string) error {
	c.next <- url
	return c.awaitHome(ctx)
}

// quit ends the browser, and returns its clicks in order.
func (c *chromium) quit() ([]loggedClick, error) {
	if err := c.Stop(); err != nil {
		return nil, err
	}
	return readNetLog(c.netLog)
}
