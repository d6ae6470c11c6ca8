//go:build integration

package clustertest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
	"atajo/snapshot"
)

// filesWith returns the files of nodes that have a text, as they are or decompressed.
func (c *cluster) filesWith(text string, nodes ...*rig.Node) (files []string, err error) {
	for _, n := range nodes {
		found, err := clickstest.FilesWith(n.Data, []byte(text))
		if err != nil {
			return nil, err
		}
		dirs, _ := filepath.Glob(filepath.Join(n.Data, "*", "snapshot"))
		for _, dir := range dirs {
			segments, err := segmentsWith(dir, text)
			if err != nil {
				return nil, err
			}
			found = append(found, segments...)
		}
		files = append(files, found...)
	}
	return files, nil
}

// segmentsWith returns the link segments that have a text in a record, and any that the manifest
// does not name, for they cannot be read.
func segmentsWith(dir, text string) (found []string, err error) {
	m, err := snapshot.ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	if all, _ := filepath.Glob(filepath.Join(dir, "links-*.seg")); len(all) > len(m.Links) {
		return all, nil
	}
	for _, segment := range m.Links {
		links, err := snapshot.OpenLinks(dir, m.Origin, segment)
		if err != nil {
			return nil, err
		}
		var records []byte
		for id := segment.First; id < snapshot.RangeEnd(segment.First) && err == nil; id++ {
			records, err = links.Append(records, id)
		}
		if links.Close(); err != nil {
			return nil, err
		}
		if bytes.Contains(records, []byte(text)) {
			found = append(found, filepath.Join(dir, segment.Name))
		}
	}
	return found, nil
}

func TestIntegrationAnErasedLinkLeavesEveryFile(t *testing.T) {
	t.Parallel()
	c := layOut(t, 3, 2)
	c.Cores[0].Command = with(c.Cores[0].Command, "--publish", filepath.Join(c.Cores[0].Data, "published", "snapshot"))
	must.Do(t, c.Start())
	c.awaitVoters(c.Cores[0], c.Cores...)
	leader, followers := c.roles()
	c.create(leader, 40)

	// The host is common enough to be in the segments' compression tables.
	secret := func() string { return "s" + strings.ToLower(rand.Text()) }
	host, earlier, title, referrer := secret(), secret(), secret(), secret()
	var codes []string
	for i := range 30 {
		code := c.call(followers[0], http.MethodPost, "/api/v1/urls", admin.NewLink{Options: link.Options{LongURL: fmt.Sprintf("https://%s.example/%d", earlier, i), Title: title}}).Code
		c.edit(leader, code, fmt.Sprintf("https://%s.example/%d", host, i))
		codes = append(codes, code)
	}
	for _, n := range c.Cores {
		c.flush(n)
	}
	c.awaitServed(c.Edges...)
	_, err := c.Edges[0].Visitor.Get("/"+codes[0], firefox, "Referer: https://"+referrer+".example/")
	must.Do(t, err)
	c.start(followers[0]) // which leaves its rows in tables, while the others have them in logs
	secrets := []string{host, earlier, title, referrer}
	finds := func(text string, nodes ...*rig.Node) {
		for _, n := range nodes {
			must.Do(t, rig.Until(func() error {
				if files, err := c.filesWith(text, n); len(files) == 0 {
					return fmt.Errorf("the search does not find %s of %q on %s: %w", text, secrets, n.Name, err)
				}
				return nil
			}))
		}
	}
	for _, text := range secrets {
		finds(text, c.Cores...)
	}
	finds(host, c.Edges...)

	away := []*rig.Node{followers[1], c.Edges[1]}
	c.kill(away...)
	for i, code := range codes {
		if i%2 == 0 {
			c.delete(leader, code)
		}
		c.links[code] = ""
		c.succeeds(client(leader, "erase", code))
	}
	c.start(away...)
	for _, text := range secrets {
		must.Do(t, rig.Until(func() error {
			if files, err := c.filesWith(text, c.Nodes()...); len(files) > 0 || err != nil {
				return fmt.Errorf("%s of %q is in %q: %w", text, secrets, files, err)
			}
			return nil
		}))
	}

	c.start(c.Cores...)
	c.stored(c.Cores...)
	c.awaitServed(c.Edges...)
	c.fails(client(leader, "restore", codes[0]), "erased")
	c.fails(client(leader, "shorten", newDestination(), "--alias", codes[0]))
	must.Contain(t, c.succeeds(client(leader, "audit", codes[0])), "link.erase", "admin")
}
