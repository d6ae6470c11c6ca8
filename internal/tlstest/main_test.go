package tlstest

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"testing"

	"atajo/internal/cli"
	"atajo/internal/rig"
)

// atajo is set once, before any test runs.
var atajo rig.Binary

func TestMain(m *testing.M) {
	// The go command reuses a result until the test binary changes, so the product
	// must be linked into it.
	runtime.KeepAlive(cli.Main)
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "atajo-tlstest-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if atajo, err = rig.Build(dir); err != nil {
		return err
	}
	// The tests mostly wait for timers, so more of them fit than there are processors.
	if err := flag.Set("test.parallel", "4"); err != nil {
		return err
	}
	m.Run()
	return nil
}
