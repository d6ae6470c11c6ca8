package cli

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
)

type versionCommand struct {
	JSON bool `help:"Print JSON."`
}

func (v *versionCommand) Run(c console) error {
	version := "devel"
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		version = build.Main.Version // Go derives it from the tag or the commit
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	result := map[string]string{"version": version, "go": runtime.Version(), "platform": platform}
	return c.print(v.JSON, result, func(w io.Writer) { fmt.Fprintln(w, "atajo", version, runtime.Version(), platform) })
}
