package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"atajo/internal/rig"
)

//go:embed nginx.conf
var nginxConfig string

// nginxCanHold returns the links that both servers are asked for. The keys of a
// map ignore letter case, and a word of the configuration must fit 4 KiB.
func nginxCanHold(slugs, urls []string) (kept, locations []string) {
	seen := map[string]bool{}
	for i, slug := range slugs {
		key, location := strings.ToLower(slug), rig.Location(urls[i])
		if !seen[key] && len(nginxValue(location)) < 4000 {
			seen[key], kept, locations = true, append(kept, slug), append(locations, location)
		}
	}
	return kept, locations
}

func nginxValue(location string) string {
	for _, escape := range [][2]string{{`\`, `\\`}, {`"`, `\"`}, {"$", "${dollar}"}} {
		location = strings.ReplaceAll(location, escape[0], escape[1])
	}
	return `"` + location + `"`
}

func (b *bench) startNginx(slugs, locations []string) (*server, error) {
	listen, err := b.address()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(b.dir, "nginx-")
	if err != nil {
		return nil, err
	}
	var links []byte
	for i, slug := range slugs {
		links = fmt.Appendf(links, "/%s %s;\n", slug, nginxValue(locations[i]))
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "links.map"), links, 0o600),
		os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(strings.Replace(nginxConfig, "LISTEN", listen, 1)), 0o600),
	)
	if err != nil {
		return nil, err
	}
	s := &server{visitor: rig.Visitor{Addr: listen}}
	command := rig.Command{Path: "nginx", Args: []string{"-p", dir, "-c", "nginx.conf"}}
	if s.Process, err = b.start(pinned(command, b.serverCPU)); err != nil {
		return nil, err
	}
	if err := s.Await(func() error { return s.visitor.Expect(slugs[:1], locations[:1]) }); err != nil {
		return nil, err
	}
	if warnings := s.Stderr(); warnings != "" {
		return nil, fmt.Errorf("nginx is not at its best, so a comparison would be unfair:\n%s", warnings)
	}
	return s, nil
}
