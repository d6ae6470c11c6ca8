//go:build integration

package systemtest

import (
	"testing"

	"atajo/internal/testkit/sinktest"
)

func TestIntegrationAServerComesBackFromAnS3Server(t *testing.T) {
	t.Parallel()
	s3 := sinktest.NewS3(t)
	s3.Start(t)
	keys := []string{"ATAJO_BACKUP_ACCESS_KEY=" + sinktest.AccessKey, "ATAJO_BACKUP_SECRET_KEY=" + sinktest.SecretKey}
	losesItsDisk(t, "s3://"+sinktest.Bucket+"/atajo", keys, []string{"--backup-endpoint", s3.Endpoint}, func(*server) {})
}
