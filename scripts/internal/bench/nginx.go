package main

import (
	"crypto/tls"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"atajo/internal/sys/certs/certstest"
	"atajo/internal/testkit/rig"
)

//go:embed nginx.conf
var nginxConfig string

// nginx is one process, with a port that logs, one that does not, and one that logs over TLS.
type nginx struct {
	*rig.Process
	logging, silent, secure string
	startTime               time.Duration // until its first redirect
}

// forNginx returns the links that all servers are asked for. The keys of a map ignore letter
// case, and a word of the configuration must fit 4 KiB.
func (c *catalog) forNginx() *catalog {
	kept, seen := &catalog{locations: c.locations}, map[string]bool{}
	for i, entry := range c.entries {
		slug, location := c.link(i)
		if key := strings.ToLower(string(slug)); !seen[key] && len(nginxValue(location)) < 4000 {
			seen[key], kept.entries = true, append(kept.entries, entry)
		}
	}
	return kept
}

func nginxValue(location string) string {
	for _, escape := range [][2]string{{`\`, `\\`}, {`"`, `\"`}, {"$", "${dollar}"}} {
		location = strings.ReplaceAll(location, escape[0], escape[1])
	}
	return `"` + location + `"`
}

// startNginx adds the directives of handshake to those of its TLS port.
func (b *bench) startNginx(links *catalog, identity identity, handshake string) (n nginx, err error) {
	var errs [4]error
	var dir string
	n.logging, errs[0] = b.address()
	n.silent, errs[1] = b.address()
	n.secure, errs[2] = b.address()
	if dir, errs[3] = os.MkdirTemp(b.dir, "nginx-"); errors.Join(errs[:]...) != nil {
		return n, errors.Join(errs[:]...)
	}
	var table []byte
	for i := range links.entries {
		slug, location := links.link(i)
		table = fmt.Appendf(table, "/%s %s;\n", slug, nginxValue(location))
	}
	config := strings.NewReplacer("LOGGING", n.logging, "SILENT", n.silent, "SECURE", n.secure, "PEM", identity.file, "HANDSHAKE", handshake).Replace(nginxConfig)
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "links.map"), table, 0o600), os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600)); err != nil {
		return n, err
	}
	began := time.Now()
	if n.Process, err = b.start(pinned(rig.Command{Path: "nginx", Args: []string{"-p", dir, "-c", "nginx.conf", "-e", "stderr"}}, b.serverCPU)); err != nil {
		return n, err
	}
	if err := n.Await(func() error { return links.tryFirst(n.silent) }); err != nil {
		return n, err
	}
	if n.startTime = time.Since(began); n.Stderr() != "" {
		return n, fmt.Errorf("nginx is not at its best, so a comparison would be unfair:\n%s", n.Stderr())
	}
	return n, nil
}

// identity is a P-256 certificate with its key, and how a visitor connects to its holder.
type identity struct {
	file   string
	client *tls.Config
}

func (b *bench) newIdentity() (identity, error) {
	pair, err := certstest.Make(time.Now().Add(24*time.Hour), "s.example")
	if err != nil {
		return identity{}, err
	}
	id := identity{file: filepath.Join(b.dir, "identity.pem"), client: &tls.Config{
		ServerName: "s.example", RootCAs: pair.Roots(), MinVersion: tls.VersionTLS13,
	}}
	return id, os.WriteFile(id.file, slices.Concat(pair.Chain, pair.Key), 0o600)
}
