package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"atajo/internal/testkit/rig"
)

// caddyfile has no admin port, and asks no CA for anything.
const caddyfile = `{
	admin off
	persist_config off
	auto_https off
	ocsp_stapling off
}
https://s.example:%s {
	bind %s
	tls %s %[3]s
	redir "%s" 302
}
`

// startCaddy returns a Caddy at its best: it has no log, and sends every visitor to one place with no
// lookup, since its map would search the links one by one. The crowd asks for those links and expects that place.
func (b *bench) startCaddy(visitors *crowd, id identity) (caddy *rig.Process, address string, _ *crowd, err error) {
	address, err1 := b.address()
	dir, err2 := os.MkdirTemp(b.dir, "caddy-")
	host, port, _ := net.SplitHostPort(address)
	location, config := newDestination(), filepath.Join(dir, "Caddyfile")
	if err := errors.Join(err1, err2, os.WriteFile(config, fmt.Appendf(nil, caddyfile, port, host, id.file, location), 0o600)); err != nil {
		return nil, "", nil, err
	}
	same := *visitors
	same.catalog = &catalog{locations: []string{location}}
	for _, entry := range visitors.entries {
		same.entries = append(same.entries, catalogEntry{slug: entry.slug})
	}
	command := rig.Command{Path: "caddy", Args: []string{"run", "--config", config}}.WithEnv("XDG_DATA_HOME="+dir, "XDG_CONFIG_HOME="+dir)
	if caddy, err = b.start(pinned(command, b.serverCPU)); err != nil {
		return nil, "", nil, err
	}
	return caddy, address, &same, caddy.Await(newBrowser(&same, id, address, "h2", false).click)
}
