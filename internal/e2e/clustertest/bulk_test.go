//go:build integration

package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
)

func TestIntegrationAJobOutlastsTheLeader(t *testing.T) {
	t.Parallel()
	const rows = 8000
	c := running(t, 3, 1)
	leader, followers := c.roles()
	file := filepath.Join(t.TempDir(), "links.csv")
	contents := []byte("slug,url,tags\n")
	for i := range rows {
		contents = fmt.Appendf(contents, "s%d,https://example.com/%d,old\n", i, i)
	}
	must.Do(t, os.WriteFile(file, contents, 0o600))
	node := followers[0]
	c.succeeds(client(node, "import", file))
	must.Contain(t, c.succeeds(client(node, "tags", "rename", "old", "new")), "8,000 links")
	id := strings.TrimSpace(c.succeeds(client(node, "tags", "rename", "old", "new", "--yes", "--detach")))

	var job admin.Job
	// A job rests longer the longer its steps take, so on a busy machine only a standstill is a failure.
	awaitProgress := func() {
		done := job.Done
		must.Do(t, node.Await(func() error {
			if err := node.Admin.Call("GET", "/api/v1/jobs/"+id, nil, &job); err != nil || job.Done > done || job.State != admin.JobRunning {
				return err
			}
			return fmt.Errorf("the job stands still: %+v", job)
		}))
	}
	awaitProgress()
	c.kill(leader)
	if job.State != admin.JobRunning {
		t.Fatalf("the job ended under its first leader: %+v", job)
	}
	for job.State == admin.JobRunning {
		awaitProgress()
	}
	if job.State != admin.JobDone || job.Changed != rows {
		t.Errorf("the job is %+v", job)
	}
	if tags := strings.Join(strings.Fields(c.succeeds(client(followers[1], "tags"))), " "); tags != "TAG LINKS new 8,000" {
		t.Errorf("the tags are %q", tags)
	}
}
