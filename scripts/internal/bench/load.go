package main

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"atajo/internal/rig"
)

//go:embed load.lua
var loadScript []byte

// load is wrk visiting some slugs at random over 64 kept connections.
type load struct{ dir, cpu string }

func (b *bench) newLoad(slugs []string) (*load, error) {
	dir, err := os.MkdirTemp(b.dir, "load-")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "load.lua"), loadScript, 0o600); err != nil {
		return nil, err
	}
	return &load{dir, b.loadCPU}, os.WriteFile(filepath.Join(dir, "slugs"), []byte(strings.Join(slugs, "\n")), 0o600)
}

// run returns how many requests were answered. Any that failed make it an error.
func (l *load) run(s *server, seconds int) (requests int, err error) {
	wrk := rig.Command{Path: "wrk", Dir: l.dir, Args: []string{
		"--threads", "1", "--connections", "64", "--duration", fmt.Sprint(seconds), "--timeout", "10",
		"--script", "load.lua", "http://" + s.visitor.Addr,
	}}
	result, err := pinned(wrk, l.cpu).Run()
	if err != nil {
		return 0, err
	}
	var failures int
	_, summary, _ := strings.Cut(result.Stdout, "summary:")
	if _, err := fmt.Sscan(summary, &requests, &failures); err != nil || requests == 0 || failures > 0 {
		return 0, fmt.Errorf("wrk failed:\n%s%s", result.Stdout, result.Stderr)
	}
	return requests, nil
}
