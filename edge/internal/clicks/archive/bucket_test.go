package archive

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/sinktest"
)

func inS3(endpoint, prefix string) objects.Config {
	return objects.Config{Location: "s3://" + sinktest.Bucket + prefix, Endpoint: endpoint, AccessKey: sinktest.AccessKey, SecretKey: sinktest.SecretKey}
}

func TestAFileIsOneSignedPut(t *testing.T) {
	t.Parallel()
	requests := make(chan *http.Request, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		requests <- r
	}))
	defer server.Close()
	for prefix, want := range map[string]string{"": "/clicks/", "/": "/clicks/", "/a/b": "/clicks/a/b/", "//a b/": "/clicks/a b/"} {
		cfg := inS3(server.URL, prefix)
		cfg.Region = "moon-1"
		sink := open(t, cfg)
		must.Do(t, sink.Send(t.Context(), sinktest.Sample()))
		r := <-requests
		if r.Method != http.MethodPut || r.URL.Path != want+sampleName || !strings.Contains(r.Header.Get("Authorization"), "/moon-1/s3/") {
			t.Errorf("%q: got %s %s %v", prefix, r.Method, r.URL, r.Header)
		}
		holds(t, sink.drafts)
	}
}

func TestAServerThatIsDown(t *testing.T) {
	t.Parallel()
	sink := open(t, inS3("http://"+sinktest.Address(t), ""))
	must.Do(t, sink.Send(t.Context(), sinktest.Batches(0, 0)))
	is(t, sink.Send(t.Context(), sinktest.Sample()), syscall.ECONNREFUSED)
	holds(t, sink.drafts)
}

func TestAServerThatIsSilent(t *testing.T) {
	t.Parallel()
	for _, region := range []string{"", "moon-1"} { // without one, the bucket is asked first
		cfg := inS3("http://"+sinktest.Silent(t), "")
		cfg.Region = region
		sink := open(t, cfg)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		is(t, sink.Send(ctx, sinktest.Sample()), context.DeadlineExceeded)
		cancel()
		cfg.Patience = 100 * time.Millisecond
		is(t, open(t, cfg).Send(t.Context(), sinktest.Sample()), objects.ErrSilent)
	}
}

func TestBadSettingsAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	const endpoint = "http://127.0.0.1:9"
	for name, cfg := range map[string]objects.Config{
		"nowhere":        {},
		"another scheme": {Location: "gs://clicks"},
		"no bucket":      {Location: "s3:///prefix", Endpoint: endpoint, AccessKey: "a", SecretKey: "b"},
		"no keys":        {Location: "s3://clicks", Endpoint: endpoint},
		"no endpoint":    inS3("", ""),
		"no scheme":      inS3("127.0.0.1:9", ""),
		"a path":         inS3(endpoint+"/clicks", ""),
		"a password":     inS3("http://user:hidden@127.0.0.1:9", ""),
	} {
		if _, err := New(cfg, t.TempDir()); err == nil || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
