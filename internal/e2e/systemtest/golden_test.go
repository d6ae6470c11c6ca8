package systemtest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// The files in testdata/v1 and v2 stand for what users have stored at each level, and are never made again. Each
// folder is that of an "atajo serve" which was killed while it ran, the first with a responder.
func unpackGolden(t *testing.T, version string) *server {
	s := newServer(t)
	succeeds(t, rig.Command{Path: "tar", Args: []string{"-xzf", "testdata/" + version + "/data.tar.gz", "--no-same-owner", "-C", s.home}})
	return s
}

// hasGoldenLinks looks at nothing that ages out, such as days of statistics or the audit trail.
func (s *server) hasGoldenLinks(t *testing.T) {
	s.redirects(t, "/sale?ref=x", "https://example.com/spring?a=1&ref=x")
	s.redirects(t, "/rebajas", "https://example.com/spring?a=1")
	s.redirects(t, "/caf%C3%A9/menu", "https://example.com/edited")
	s.redirects(t, "/app", "https://example.com/de", "Accept-Language: de")
	s.at("other.example").redirects(t, "/sale", "https://example.com/other")
	s.at("other.example").redirects(t, "/", "https://example.com/root")
	s.misses(t, "/deleted")
	hasStatus(t, s.visit(t, "/scam"), http.StatusGone)
	hasStatus(t, s.visit(t, "/blocked"), http.StatusGone)
	must.Contain(t, string(s.visit(t, "/secret").Body), `name="password"`)
	hasStatus(t, s.call(t, http.MethodPost, urlsRoute, object{"longUrl": page, "customAlias": "deleted"}), http.StatusConflict)

	found := s.list(t, "q=generated+1999").Items
	if equal(t, "links found", len(found), 1); len(found) == 1 {
		s.redirects(t, "/"+found[0].Code, "https://example.com/generated/1999")
	}
	counted := decode[admin.Link](t, s.call(t, http.MethodGet, rig.LinkPath("counted"), nil), http.StatusOK)
	equal(t, "link", fmt.Sprint(counted.Title, counted.Tags, counted.Owner, *counted.Clicks), fmt.Sprint("Counted", []string{"print"}, "newsletter", uint64(3)))
	must.Contain(t, succeeds(t, s.command("keys", "list")), "newsletter")
	s.awaitMetric(t, "atajo_core_links", 2008)
}

func TestGoldenFolderOpens(t *testing.T) {
	t.Parallel()
	s := unpackGolden(t, "v1")
	succeeds(t, s.command("snapshot", "verify"))
	s.start(t, "--base-url", "http://s.example", "--dns-listen", address(t))
	s.hasGoldenLinks(t)
	s.redirects(t, "/"+s.create(t, admin.NewLink{Options: link.Options{LongURL: page}}).Code, page)
	lacks(t, s.Stderr(), "unusable") // as a cache would be that is only rebuilt
}

func TestGoldenEdgeAnswersWithoutItsCore(t *testing.T) {
	t.Parallel()
	s := unpackGolden(t, "v1")
	token := succeeds(t, s.command("token", "edge"))
	s.launch(t, s.command("edge", "--listen", s.visitor.Addr, "--core", address(t)).WithEnv("ATAJO_TOKEN="+token))
	must.Do(t, s.Await(s.visitor.Ready))
	s.redirects(t, "/caf%C3%A9/menu", "https://example.com/edited")
	s.misses(t, "/deleted")
}

func TestGoldenBackupsRestore(t *testing.T) {
	t.Parallel()
	restored := func(version string) *server {
		s := newServer(t)
		backup, err := filepath.Abs("testdata/" + version + "/links.bak")
		must.Do(t, err)
		succeeds(t, s.command("restore", backup))
		s.start(t, "--base-url", "http://s.example")
		succeeds(t, s.command("cluster", "confirm", "--yes"))
		return s
	}
	restored("v1").hasGoldenLinks(t)
	restored("v2").hasGoldenTeam(t)
}

func TestNewerDataIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"", "core"} {
		s := unpackGolden(t, "v1")
		must.Do(t, os.WriteFile(s.data(folder, "format.json"), []byte(`{"format": 99, "release": "v9.0.0", "more": true}`), 0o600))
		before := fingerprint(t, s.data(folder))
		for _, command := range []rig.Command{s.serveCommand(), s.command("cluster", "recover", "--yes")} {
			fails(t, command, "level 99", "v9.0.0", "upgrade this one")
			equal(t, "the folder", fingerprint(t, s.data(folder)), before)
		}
	}
}

func fingerprint(t *testing.T, dir string) (all string) {
	must.Do(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		contents, err := os.ReadFile(path)
		all += fmt.Sprintf("%s %.8x\n", path, sha256.Sum256(contents))
		return err
	}))
	return all
}
