// Package rig runs real atajo processes on loopback and talks to them, for tests
// and benchmarks alike. It knows no role: a caller gives the arguments.
//
// A process is only ever signalled by its own ID, and no client follows a
// redirect, so a destination is never requested.
package rig

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Binary is the path of a built atajo.
type Binary string

// Build compiles atajo into dir, with the given build tags. The working folder
// must be inside the module. Linking takes seconds, so share the result.
func Build(dir string, tags ...string) (Binary, error) {
	path, err := filepath.Abs(filepath.Join(dir, strings.Join(append([]string{"atajo"}, tags...), "-")))
	if err != nil {
		return "", err
	}
	// Without the commit's stamp and debug tables, the link is quicker and needs no git.
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-tags="+strings.Join(tags, ","), "-o", path, "atajo")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build atajo: %w\n%s", err, output)
	}
	return Binary(path), nil
}

// releasedCommit is the latest release of feature level 1.
const releasedCommit = "19bf3a020119e6ac7920597dfbc9fabd66f6e13c"

// BuildReleased builds that commit in dir as scripts/release does, which lets Go's cache serve any folder.
func BuildReleased(dir string, tags ...string) (Binary, error) {
	build := exec.Command("sh", "-ec", `git -C "$(git rev-parse --show-toplevel)" archive -o "$1/source.tar" "$2"; cd "$1"; tar -xf source.tar
		CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags=-w -tags="$3" -o atajo .`, "sh", dir, releasedCommit, strings.Join(tags, ","))
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s, which a shallow clone lacks: %w\n%s", releasedCommit, err, output)
	}
	return Binary(filepath.Join(dir, "atajo")), nil
}

// Command returns a command that runs the binary.
func (b Binary) Command(args ...string) Command { return Command{Path: string(b), Args: args} }
