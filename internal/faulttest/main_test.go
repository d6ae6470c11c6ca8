package faulttest

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"testing"

	"atajo/internal/cli"
	"atajo/internal/rig"
)

var (
	faultCount = flag.Int("faults", 24, "how many faults TestFaults injects")
	seed       = flag.Uint64("seed", 1, "the seed of the faults and of the requests")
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
	dir, err := os.MkdirTemp("", "atajo-faulttest-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if atajo, err = rig.Build(dir, "faults"); err != nil {
		return err
	}
	m.Run()
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
