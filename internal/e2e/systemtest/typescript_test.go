//go:build integration

package systemtest

import (
	"os"
	"path/filepath"
	"testing"

	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func TestIntegrationGeneratedTypeScriptClient(t *testing.T) {
	t.Parallel()
	folder, err := rig.NPM("typescript, openapi-typescript and openapi-fetch")
	must.Do(t, err)
	s, dir, modules := serve(t), t.TempDir(), filepath.Join(folder, "node_modules")
	source, err := os.ReadFile("testdata/client.mts")
	must.Do(t, err)
	must.Do(t, os.WriteFile(filepath.Join(dir, "client.mts"), source, 0o600))
	must.Do(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
	run := func(path string, args ...string) string {
		return succeeds(t, rig.Command{Path: path, Args: args, Dir: dir}.WithEnv("BASE_URL=http://"+s.admin.Addr, "API_KEY="+adminKey))
	}
	run(filepath.Join(modules, ".bin", "openapi-typescript"), "http://"+s.admin.Addr+"/api/v1/openapi.json", "--output", "atajo.d.ts")
	run(filepath.Join(modules, ".bin", "tsc"), "--strict", "--module", "nodenext", "--target", "es2022", "--typeRoots", t.TempDir(), "client.mts")
	equal(t, "the output", run("node", "client.mjs"), "https://example.com/summer undefined print 0 0 422\n")
}
