package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"atajo/core"
	"atajo/internal/sys/text"
)

// backupFlags turn on a core node's continuous backup.
type backupFlags struct {
	BackupTo        string   `placeholder:"URL" help:"Back up every change within seconds, to a folder or s3://BUCKET/PREFIX. Without ATAJO_BACKUP_KEY, an age identity, a key is made and shown once."`
	BackupRetention lifetime `default:"7d" placeholder:"LIFETIME" help:"How long the backup keeps earlier states, and with them erased links (default: ${default})."`
	backupServerFlags
}

// backupServerFlags are shared by a server and a restore.
type backupServerFlags struct {
	BackupEndpoint string `placeholder:"URL" help:"The backup's S3 server, whose keys are ATAJO_BACKUP_ACCESS_KEY and ATAJO_BACKUP_SECRET_KEY."`
	BackupRegion   string `placeholder:"NAME" help:"The region of the backup's bucket (default: that of the endpoint, or what the server says)."`
}

// backup returns nil without --backup-to.
func (f backupFlags) backup(data string) (*core.Backup, error) {
	const maxRetention = 100 * 365 * 24 * 60 * 60
	switch inBucket := strings.HasPrefix(f.BackupTo, "s3://"); {
	case !inBucket && f.BackupEndpoint+f.BackupRegion != "":
		return nil, errors.New("--backup-endpoint and --backup-region need --backup-to s3://BUCKET/PREFIX")
	case f.BackupTo == "":
		return nil, nil
	case f.BackupRetention < 1 || f.BackupRetention > maxRetention:
		return nil, errors.New("--backup-retention must be from a second to 36500d")
	case !strings.Contains(f.BackupTo, "://") && within(absolute(f.BackupTo), absolute(data)):
		return nil, errors.New("--backup-to is inside the data folder, and would be lost with it")
	}
	backup, err := f.backupAt(f.BackupTo)
	backup.Retention = time.Duration(f.BackupRetention) * time.Second
	return &backup, err
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // it fails only without a working folder
	return cmp.Or(whole, path)
}

// backupKey also takes the file that age-keygen writes, which has several lines.
func backupKey() (string, error) {
	const name = "ATAJO_BACKUP_KEY"
	if strings.Contains(os.Getenv(name+"_FILE"), "AGE-SECRET-KEY-") { // the error for a missing file would quote it
		return "", errors.New(name + "_FILE has the key itself; give it a file's name, or set " + name)
	}
	if key, err := text.ReadFile(os.Getenv(name + "_FILE")); err == nil && key != "" && os.Getenv(name) == "" {
		return key, nil
	}
	return secret(name)
}

func (f backupServerFlags) backupAt(location string) (backup core.Backup, err error) {
	backup.Place.Location = location
	if backup.Key, err = backupKey(); err != nil || !strings.HasPrefix(location, "s3://") {
		return backup, err
	}
	backup.Place.Endpoint, backup.Place.Region = f.BackupEndpoint, f.BackupRegion
	err = addBucketKeys("a backup", "backup", &backup.Place)
	return backup, err
}

// restoreFromFlags name a moment of a continuous backup.
type restoreFromFlags struct {
	From string `env:"ATAJO_RESTORE_FROM" placeholder:"URL" help:"Restore the continuous backup in this folder or at s3://BUCKET/PREFIX, whose key is ATAJO_BACKUP_KEY."`
	At   moment `env:"ATAJO_RESTORE_AT" placeholder:"TIME" help:"With --from, the state at this time, such as 2030-12-31T18:00:00Z (default: the latest)."`
	backupServerFlags
}

// Validate asks for one thing to restore.
func (r *restoreCommand) Validate(line *kong.Context) error {
	switch {
	case (r.Source == "") == (r.From == ""):
		return errors.New("give a deleted link, a backup's file, or --from with a continuous backup")
	case r.At != "" && r.From == "":
		return errors.New("--at needs --from")
	case r.From != "":
		return refuseEmpty(line)
	}
	return nil
}

func (r *restoreCommand) restoreFrom(ctx context.Context, c console) error {
	backup, err := r.backupAt(r.From)
	if err != nil {
		return err
	}
	if backup.Key == "" {
		return errors.New("set ATAJO_BACKUP_KEY or ATAJO_BACKUP_KEY_FILE to the backup's key, which begins with AGE-SECRET-KEY-")
	}
	var at time.Time
	if r.At != "" {
		if at, err = time.Parse(time.RFC3339Nano, string(r.At)); err != nil || at.Unix() <= 0 {
			return fmt.Errorf("--at %s is not a time that the backup can have", r.At)
		} else if at.After(time.Now()) {
			return fmt.Errorf("--at %s is in the future; leave it out for the latest state", r.At)
		}
	}
	return r.restoreWith(c, r.From,
		func() (core.Contents, error) { return backup.Verify(ctx, at, os.TempDir()) },
		func(dir string) (core.Contents, error) { return backup.Restore(ctx, at, dir) })
}
