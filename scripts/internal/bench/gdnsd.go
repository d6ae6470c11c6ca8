package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"atajo/internal/rig"
)

const gdnsdZone = `$TTL 30
@   SOA ns1 hostmaster 1 7200 1800 1209600 30
@   NS  ns1
ns1 A   127.0.0.1
@   A   127.0.0.1
`

// startGdnsd runs gdnsd with one thread for UDP, on the servers' core.
func (b *bench) startGdnsd() (process *rig.Process, address string, err error) {
	if address, err = b.address(); err != nil {
		return nil, "", err
	}
	dir := filepath.Join(b.dir, "gdnsd")
	config := fmt.Sprintf("options => { listen => [ %q ], run_dir => %q, state_dir => %[2]q, udp_threads => 1, tcp_threads => 1 }\n", address, dir)
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, "zones"), 0o700),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(dir, "zones", "s.example"), []byte(gdnsdZone), 0o600),
	)
	if err != nil {
		return nil, "", err
	}
	if process, err = b.start(pinned(rig.Command{Path: "gdnsd", Args: []string{"-c", dir, "start"}}, b.serverCPU)); err != nil {
		return nil, "", err
	}
	return process, address, process.Await(func() error {
		_, err := resolve(address, sites()[0][1])
		return err
	})
}
