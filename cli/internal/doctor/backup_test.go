package doctor

import (
	"testing"
	"time"

	"atajo/internal/admin"
)

func TestBackup(t *testing.T) {
	now := time.Now()
	for want, backup := range map[string]*admin.Backup{
		"warning: there is no continuous backup":                  nil,
		"warning: the first base":                                 {To: "/b"},
		"failed: nothing of this cluster is saved in /b: refused": {To: "/b", Error: "refused"},
		"failed: the backup in /b is 2m0s old":                    {To: "/b", SavedAt: now, AgeSeconds: 120},
		"failed: the backup in /b is 1s old: damaged":             {To: "/b", SavedAt: now, AgeSeconds: 1, Error: "damaged"},
		"warning: the backup in /b was last verified a":           {To: "/b", SavedAt: now, VerifiedAt: now.Add(-72 * time.Hour)},
		"ok: 1s old in /b, and verified":                          {To: "/b", SavedAt: now, AgeSeconds: 1, VerifiedAt: now},
	} {
		expect(t, []Finding{checkBackup(backup)}, want)
	}
}
