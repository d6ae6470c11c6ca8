//go:build integration

package deploytest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"atajo/internal/testkit/must"
)

// inClone runs a script after one of testdata, in a clone of the repository and in
// namespaces whose processes end with it.
func inClone(t *testing.T, setUp, script string) string {
	h, dir := newHost(t), t.TempDir()
	output(t, repository, "git", "clone", "--quiet", "--no-local", ".", filepath.Join(dir, "atajo")) // a container cannot see borrowed objects
	script = fmt.Sprintf("export PATH=%q\n%s\ncd %s/atajo\n%s\n%s", os.Getenv("PATH"), goPaths(t), dir, read(t, "testdata/"+setUp), script)
	must.Do(t, os.WriteFile(filepath.Join(dir, "script"), []byte(script), 0o600))
	return h.run("exec unshare --mount --pid --fork --kill-child --mount-proc bash -e -o pipefail " + dir + "/script")
}

func goPaths(t *testing.T) string {
	paths := strings.Fields(output(t, repository, "go", "env", "GOROOT", "GOMODCACHE", "GOCACHE"))
	return fmt.Sprintf("export GOROOT=%s GOMODCACHE=%s GOCACHE=%s", paths[0], paths[1], paths[2])
}

func (release) testCompose(t *testing.T) {
	t.Cleanup(func() { // Podman leaves these empty control groups, unless another one uses them
		_ = exec.Command("find", "/sys/fs/cgroup", "-depth", "-type", "d", "-path", "*/libpod_parent*", "-delete").Run()
	})
	output(t, repository, "go", "mod", "download") // the image's build has no network, and wants even the modules of other systems
	steps := blocks(t, "docs/containers.md", "sh")
	printed := inClone(t, "podman.sh", steps[0]+"cd deploy/compose\n"+steps[1]+`
		docker compose -f single.yaml exec atajo atajo shorten example.com/single --alias single
		docker compose -f single.yaml restart
		curl -fsSI --retry 60 --retry-delay 1 --retry-all-errors localhost:8080/single
		echo "running as $(ps -o uid= -C atajo | xargs)"
		docker compose -f single.yaml down
		`+steps[2]+`
		core2() { docker compose -f cluster.yaml --env-file cluster.env exec core2 atajo "$@"; }
		until core2 domains add go.example; do sleep 1; done
		core2 shorten example.com/cluster --alias cluster --domain go.example
		for edge in 1 2; do # first, because a responder also names edges that are still starting, while none is ready
			curl -fsS --retry 60 --retry-delay 1 --retry-all-errors -w "edge$edge %{redirect_url}\n" -H 'Host: go.example' 127.0.0.$edge:8080/cluster
		done
		until [ "$(dig +short +tcp -p 8053 @127.0.0.1 go.example | sort | xargs)" = "127.0.0.1 127.0.0.2" ]; do sleep 1; done`)
	must.Contain(t, printed, "Location: https://example.com/single", "running as 65532\n", "edge1 https://example.com/cluster", "edge2 https://example.com/cluster")
}

func (r release) testKubernetes(t *testing.T) {
	// Without a node nothing rolls out.
	steps, _, _ := strings.Cut(blocks(t, "docs/containers.md", "sh")[3], "kubectl -n atajo rollout")
	printed := inClone(t, "kubernetes.sh", `tar -xf `+r.dir+`/*.tar.gz --wildcards --strip-components 1 '*_amd64/atajo'; PATH=$PWD:$PATH
		`+steps+`
		kubectl delete -k deploy/kubernetes --wait=false
		kubectl label namespace atajo pod-security.kubernetes.io/warn=restricted
		kubectl apply -k deploy/kubernetes -l 'role in (edge, dns, core)' | sed 's/^/restricted /'`)
	must.Contain(t, printed, "secret/tokens created", "poddisruptionbudget.policy/core created",
		"restricted statefulset.apps/core created", "restricted deployment.apps/edge created", "restricted deployment.apps/dns created")
}
