//go:build integration

package clustertest

import (
	"testing"

	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/sinktest"
	"atajo/internal/wire"
	"atajo/snapshot"
)

func TestIntegrationEdgesLoadAndReadColdLinksFromAnS3Server(t *testing.T) {
	t.Parallel()
	s3, place := sinktest.NewS3(t), "s3://"+sinktest.Bucket+"/links"
	s3.Start(t)
	store, err := objects.Open(objects.Config{Location: place, Endpoint: s3.Endpoint, AccessKey: sinktest.AccessKey, SecretKey: sinktest.SecretKey})
	must.Do(t, err)
	defer store.Close()
	keys := []string{"ATAJO_LINK_STORE_ACCESS_KEY=" + sinktest.AccessKey, "ATAJO_LINK_STORE_SECRET_KEY=" + sinktest.SecretKey}
	c, cold := loadsFromTheStore(t, []string{"--link-store", place, "--link-store-endpoint", s3.Endpoint}, keys, func(own snapshot.Manifest) (snapshot.Manifest, error) {
		stream, err := store.Get(t.Context(), wire.ObjectName(own.Origin, snapshot.ManifestName))
		if err != nil {
			return snapshot.Manifest{}, err
		}
		return wire.ReadManifest(stream)
	})

	must.Do(t, s3.Kill())
	c.start(c.Cores[0], cold.Node)
	c.awaitServed(cold.Node)
}
