package systemtest

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"testing"
	"time"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
	"atajo/internal/testkit/sinktest"
)

const browserAgent = "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

func (s *server) awaitBackup(t *testing.T, done func(admin.Backup) bool) {
	t.Helper()
	must.Do(t, s.Await(func() error {
		status, err := s.admin.Cluster()
		if err == nil && (status.Backup == nil || !done(*status.Backup)) {
			err = fmt.Errorf("the backup stands at %+v", status.Backup)
		}
		return err
	}))
}

// backedUp waits until the backup has all that has happened, and returns a time between that and what follows.
func (s *server) backedUp(t *testing.T) time.Time {
	t.Helper()
	now := time.Now()
	s.awaitBackup(t, func(b admin.Backup) bool { return b.SavedAt.After(now.Add(time.Millisecond)) })
	return now
}

func (s *server) page(t *testing.T, name string) string {
	t.Helper()
	dashboard, err := s.admin.SignIn("UTC")
	must.Do(t, err)
	reply, err := dashboard.Get(name)
	must.Do(t, err)
	hasStatus(t, reply, http.StatusOK)
	return string(reply.Body)
}

// losesItsDisk backs a server up, kills it, deletes its folder and restores it. ready runs once it has taken a write.
func losesItsDisk(t *testing.T, to string, env, flags []string, ready func(*server)) {
	s := newServer(t)
	serve := s.serveCommand("--backup-to", to).WithArgs(flags...).WithEnv(env...).WithEnv("ATAJO_ADMIN_KEY=" + adminKey)
	s.launch(t, serve)
	s.awaitReady(t)
	s.awaitOutput(t, "Backup key")
	key := regexp.MustCompile(`AGE-SECRET-KEY-\w+`).FindString(s.Stdout())
	s.alias(t, "early", page)
	ready(s)
	s.backedUp(t) // no earlier time can be restored
	early := s.backedUp(t)
	s.alias(t, "late", page)
	s.redirects(t, "/late", page, browserAgent)
	s.counted(t, "late", 1, 0)
	s.backedUp(t)
	s.awaitBackup(t, func(b admin.Backup) bool { return !b.VerifiedAt.IsZero() && b.Error == "" })
	s.awaitMetric(t, "atajo_core_backup_failing", 0)
	must.Contain(t, s.page(t, "fleet"), " old</span>")
	lacks(t, s.page(t, "links"), "no backup")
	must.Do(t, s.Kill())
	must.Do(t, os.RemoveAll(s.data()))

	restore := s.command("restore", "--from", to).WithArgs(flags...).WithEnv(env...)
	fails(t, restore, "ATAJO_BACKUP_KEY")
	restore = restore.WithEnv("ATAJO_BACKUP_KEY=" + key)
	must.Contain(t, succeeds(t, restore.WithArgs("--check", "--at", early.Format(time.RFC3339Nano))), "1 link at")
	must.Contain(t, succeeds(t, restore), "Restored 2 links")
	s.launch(t, serve)
	s.awaitReady(t)
	s.awaitOutput(t, "Data folder")
	lacks(t, s.Stdout()+s.Stderr(), "AGE-SECRET")
	s.prints(t, "cluster", "confirm", "--yes")
	s.counted(t, "late", 1, 0)
	s.redirects(t, "/early", page)
	s.backedUp(t)
}

func TestAServerComesBackFromItsBackupFolder(t *testing.T) {
	t.Parallel()
	place := writeFile(t, "backup", "a file that is in the way")
	losesItsDisk(t, place, nil, nil, func(s *server) {
		s.awaitMetric(t, "atajo_core_backup_failing", 1)
		must.Contain(t, s.page(t, "links"), "The backup is failing")
		must.Do(t, os.Remove(place))
	})
}

func TestASilentStoreHoldsUpNoWriteAndNoStop(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.launch(t, s.serveCommand("--backup-to", "s3://backups", "--backup-endpoint", "http://"+sinktest.Silent(t)).
		WithEnv("ATAJO_ADMIN_KEY="+adminKey, "ATAJO_BACKUP_ACCESS_KEY=a", "ATAJO_BACKUP_SECRET_KEY=b"))
	s.awaitReady(t)
	s.alias(t, "sale", page)
	s.redirects(t, "/sale", page)
	must.Contain(t, s.page(t, "fleet"), "nothing saved yet")
	must.Do(t, s.Stop())
}

func TestAServerWithoutABackupSaysSoAndBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	s := serve(t)
	must.Contain(t, s.page(t, "links"), "no backup")
	must.Contain(t, s.page(t, "fleet"), "no backup")
	idle := newServer(t)
	for reason, command := range map[string]rig.Command{
		"inside the data folder": idle.serveCommand("--backup-to", "atajo-data/backup"),
		"--backup-endpoint":      idle.serveCommand("--backup-to", "s3://backups"),
		"a folder, or s3://":     idle.serveCommand("--backup-to", "gs://backups"),
		"or s3://BUCKET":         idle.serveCommand("--backup-to", "s3:/backups"),
		"only a shell":           idle.serveCommand("--backup-to", "~/backup"),
		"--at is empty":          idle.command("restore", "--from", "backup", "--at", ""),
		"has the key itself":     idle.serveCommand("--backup-to", "backup").WithEnv("ATAJO_BACKUP_KEY_FILE=AGE-SECRET-KEY-1A"),
		"age identity":           idle.serveCommand("--backup-to", "backup").WithEnv("ATAJO_BACKUP_KEY=a-password"),
	} {
		fails(t, command, reason)
	}
}
