//go:build integration

package systemtest

import (
	"net/http"
	"os"
	"slices"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/testkit/browser"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func TestIntegrationShlinkSDK(t *testing.T) {
	t.Parallel()
	folder, err := rig.NPM("@shlinkio/shlink-js-sdk")
	must.Do(t, err)
	script, err := os.ReadFile("testdata/shlink-sdk.mjs")
	must.Do(t, err)
	s := serve(t, "--base-url", "https://go.example")
	hasStatus(t, s.call(t, http.MethodPost, domainRoute, object{"name": "b.example"}), http.StatusCreated)

	// A script given as text finds packages from the working folder, and a file only from its own.
	node := rig.Command{Path: "node", Args: []string{"--input-type=module", "--eval", string(script)}, Dir: folder}
	must.Contain(t, succeeds(t, node.WithEnv("BASE_URL=http://"+s.admin.Addr, "API_KEY="+adminKey)), "all passed")
}

func TestIntegrationShlinkWebClient(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("testdata/shlink-web.mjs")
	must.Do(t, err)
	s := serve(t, "--base-url", "https://go.example")
	s.create(t, admin.NewLink{Options: link.Options{LongURL: page, Tags: []string{"spring"}}, CustomAlias: "sale"})
	s.redirects(t, "/sale", page, onPhone)
	s.redirects(t, "/sale", page, onPhone)
	s.counted(t, "sale", 2, 0)

	must.Do(t, browser.Run(string(script), s.admin))
	links := s.list(t, "").Items
	equal(t, "what the client has done", []any{links[0].Title, links[0].Rules[0].Conditions(), links[1].Tags}, []any{"Made here", "system=android", []string{"summer"}})
	must.Contain(t, string(s.call(t, http.MethodGet, domainRoute, nil).Body), "https://example.com/home")
}

// It needs no outside program, but is too slow for every run and for the race detector.
func TestIntegrationShlinkListPastItsBound(t *testing.T) {
	t.Parallel()
	const bound = 50_000
	s := serve(t)
	s.alias(t, "oldest", page)
	codes, err := s.admin.Load(slices.Repeat([]admin.NewLink{{Options: link.Options{LongURL: page, Tags: []string{"many"}}}}, bound))
	must.Do(t, err)

	s.shlinkLists(t, "itemsPerPage=1&page=50000", codes[0], bound+1)
	s.shlinkLists(t, "itemsPerPage=1&tags[]=many", codes[bound-1], bound)
	s.shlinkLists(t, "searchTerm=oldest", "oldest", 1)
	shlinkInvalid(t, s.shlink(t, http.MethodGet, shortURLs+"?searchTerm=page", nil), "page")
	shlinkInvalid(t, s.shlink(t, http.MethodGet, shortURLs+"?orderBy=title-ASC", nil), "page")
	shlinkInvalid(t, s.shlink(t, http.MethodGet, shortURLs+"?itemsPerPage=-1", nil), "itemsPerPage")
}
