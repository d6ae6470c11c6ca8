package objects

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"atajo/internal/testkit/must"
)

func open(t *testing.T, cfg Config) Store {
	t.Helper()
	store, err := Open(cfg)
	must.Do(t, err)
	t.Cleanup(store.Close)
	return store
}

func lists(t *testing.T, store Store, prefix, after, want string) {
	t.Helper()
	var names []string
	for name, err := range store.List(t.Context(), prefix, after) {
		must.Do(t, err)
		names = append(names, name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("under %q and after %q: got %q, want %q", prefix, after, got, want)
	}
}

// exercise leaves the store empty.
func exercise(t *testing.T, store Store) {
	ctx := t.Context()
	lists(t, store, "", "", "")
	names := []string{"b/2/x", "a", "b/1/y", "b/1/x", "c/z", "a"}
	for _, name := range names {
		must.Do(t, store.Put(ctx, name, strings.NewReader("this is "+name)))
	}
	lists(t, store, "", "", "a b/1/x b/1/y b/2/x c/z")
	lists(t, store, "b/", "b/1/x", "b/1/y b/2/x")
	lists(t, store, "b/", "b/1/w", "b/1/x b/1/y b/2/x")
	lists(t, store, "b/", "b/1/z", "b/2/x")
	lists(t, store, "b/1/y", "", "b/1/y")
	lists(t, store, "d/", "", "")

	body, err := store.Get(ctx, "b/1/y")
	must.Do(t, err)
	whole, err := io.ReadAll(body)
	part := make([]byte, 4)
	must.Do(t, errors.Join(err, body.Close(), store.GetRange(ctx, "b/1/y", part, 5)))
	if string(whole) != "this is b/1/y" || string(part) != "is b" {
		t.Errorf("got %q and %q", whole, part)
	}
	for _, offset := range []int64{7, 70} {
		if err := store.GetRange(ctx, "a", part, offset); !errors.Is(err, ErrShort) {
			t.Errorf("a range past the end gives %v", err)
		}
	}
	for _, name := range names {
		must.Do(t, store.Delete(ctx, name))
	}
	lists(t, store, "", "", "")
	if _, err := store.Get(ctx, "a"); !errors.Is(err, fs.ErrNotExist) || !errors.Is(store.GetRange(ctx, "a", part, 1), fs.ErrNotExist) {
		t.Errorf("a deleted object gives %v", err)
	}
}

func TestAFolder(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new")
	exercise(t, open(t, Config{Location: dir}))
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("%v is left: %v", left, err)
	}
}

// A named pipe with no writer holds up whoever opens it, as a mount does whose server is gone.
func TestAFolderThatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	pipe := filepath.Join(dir, "hung")
	must.Do(t, syscall.Mkfifo(pipe, 0o600))
	hasty, patient := open(t, Config{Location: dir, Patience: 20 * time.Millisecond}), open(t, Config{Location: dir, Patience: time.Hour})
	if _, err := hasty.Get(t.Context(), "hung"); !errors.Is(err, ErrSilent) {
		t.Errorf("past the patience: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := patient.GetRange(ctx, "hung", make([]byte, 1), 0); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past the deadline: %v", err)
	}
	writer, err := os.OpenFile(pipe, os.O_RDWR, 0)
	must.Do(t, err)
	must.Do(t, writer.Close())
}

func TestCallsThatHangAreBoundedUntilTheyReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, back := &mount{patience: time.Minute}, make(chan struct{})
		var made atomic.Int32
		hang := func() error { made.Add(1); <-back; return nil }
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if began, err := time.Now(), m.change(ctx, hang); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second+grace {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
		for range 2 * maxStuck {
			if err := m.change(t.Context(), hang); !errors.Is(err, ErrSilent) {
				t.Fatal(err)
			}
		}
		if made.Load() != maxStuck {
			t.Errorf("%d calls hang", made.Load())
		}
		close(back)
		synctest.Wait()
		must.Do(t, m.change(t.Context(), hang))
	})
}

func TestAServerThatIgnoresRangesOrFallsSilent(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "<ListBucketResult>")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	cfg := Config{Location: "s3://bucket", Endpoint: server.URL, Region: "moon-1", AccessKey: "a", SecretKey: "b"}
	if err := open(t, cfg).GetRange(t.Context(), "a", make([]byte, 4), 2); err == nil || !strings.Contains(err.Error(), "range") {
		t.Errorf("the start was taken for a range: %v", err)
	}
	cfg.Patience = 50 * time.Millisecond
	var listed error
	for _, listed = range open(t, cfg).List(t.Context(), "", "") {
		break
	}
	if err := open(t, cfg).GetRange(t.Context(), "a", make([]byte, 100), 0); !errors.Is(err, ErrSilent) || !errors.Is(listed, ErrSilent) {
		t.Errorf("got %v and %v", err, listed)
	}
}

func TestAmazonsEndpointsAreUsedAsGiven(t *testing.T) {
	t.Parallel()
	for host, region := range map[string]string{
		"s3.eu-west-1.amazonaws.com":                                "eu-west-1",
		"s3.dualstack.eu-west-1.amazonaws.com":                      "eu-west-1",
		"s3.cn-north-1.amazonaws.com.cn":                            "cn-north-1",
		"s3-fips.us-east-2.amazonaws.com":                           "us-east-2",
		"bucket.vpce-1a2b3c4d-5e6f.s3.eu-west-1.vpce.amazonaws.com": "eu-west-1",
	} {
		b := open(t, Config{Location: "s3://clicks", Endpoint: "https://" + host, Region: region, AccessKey: "a", SecretKey: "b"}).(*bucket)
		// Signing shows where a request would go, and sends none.
		b.transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }
		target, err := b.client.PresignedPutObject(t.Context(), b.name, "file", time.Minute)
		if must.Do(t, err); strings.TrimPrefix(target.Host, b.name+".") != host {
			t.Errorf("%s became %s", host, target.Host)
		}
	}
}
