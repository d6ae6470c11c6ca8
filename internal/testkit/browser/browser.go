// Package browser shows the dashboard of a real cluster to a real browser, for tests and for
// screenshots alike. It needs chromium and node on the PATH, and in ATAJO_NPM a folder in
// which npm has installed playwright-core and axe-core.
package browser

import (
	_ "embed" // the scripts
	"fmt"
	"os/exec"

	"atajo/internal/testkit/rig"
)

var (
	//go:embed browser.mjs
	browser string
	// Pages visits every page, wide and narrow, light and dark. It fails on what axe-core
	// finds serious, and saves pictures if SHOTS names a folder.
	//
	//go:embed pages.mjs
	Pages string
)

// Run runs a script, which has what browser.mjs declares, against a node's dashboard.
func Run(script string, node rig.Admin, env ...string) error {
	folder, err := rig.NPM("playwright-core and axe-core")
	if err != nil {
		return err
	}
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		return err
	}
	// A script given as text finds packages from the working folder, and a file only from its own.
	command := rig.Command{Path: "node", Args: []string{"--input-type=module", "--eval", browser + script}, Dir: folder}
	result, err := command.WithEnv("CHROMIUM="+chromium, "DASHBOARD=http://"+node.Addr+"/ui/", "KEY="+node.Key).WithEnv(env...).Run()
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("the browser's script failed:\n%s%s", result.Stdout, result.Stderr)
	}
	return err
}
