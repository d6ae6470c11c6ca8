//go:build integration

package objects

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"atajo/internal/testkit/must"
	"atajo/internal/testkit/sinktest"
)

func TestIntegrationABucket(t *testing.T) {
	t.Parallel()
	server := sinktest.NewS3(t)
	server.Start(t)
	store := open(t, Config{Location: "s3://" + sinktest.Bucket + "/some/prefix", Endpoint: server.Endpoint, AccessKey: sinktest.AccessKey, SecretKey: sinktest.SecretKey})
	exercise(t, store)

	stranger := open(t, Config{Location: "s3://" + sinktest.Bucket, Endpoint: server.Endpoint, AccessKey: sinktest.AccessKey, SecretKey: "another"})
	if _, err := stranger.Get(t.Context(), "any"); !Denied(err) {
		t.Errorf("with a wrong key: %v", err)
	}

	// An object that is too large for one request goes in parts, and S3 then ends its ETag with their number.
	b, want := store.(*bucket), bytes.Repeat([]byte("seventeen letters"), 1<<20)
	b.onePiece = 1 << 20
	must.Do(t, b.Put(t.Context(), "large", bytes.NewReader(want)))
	body, header, err := b.get(t.Context(), "large", minio.GetObjectOptions{})
	must.Do(t, err)
	defer body.Close()
	if got, err := io.ReadAll(body); err != nil || !bytes.Equal(got, want) || !strings.HasSuffix(header.Get("ETag"), `-2"`) {
		t.Errorf("got %d bytes of %d, with the ETag %s: %v", len(got), len(want), header.Get("ETag"), err)
	}
}
