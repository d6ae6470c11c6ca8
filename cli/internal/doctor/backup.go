package doctor

import (
	"time"

	"atajo/internal/admin"
)

// verificationOverdue is four times what the leader leaves between two.
const verificationOverdue = 48 * time.Hour

func checkBackup(b *admin.Backup) Finding {
	if b == nil {
		return found(Warning, "there is no continuous backup").fix("give every core node --backup-to, with a folder on another disk or s3://BUCKET/PREFIX")
	}
	age, verdict := time.Duration(b.AgeSeconds)*time.Second, Warning
	if b.Late() {
		verdict = Failed
	}
	switch {
	case b.Error != "" && b.SavedAt.IsZero():
		return found(Failed, "nothing of this cluster is saved in %s: %s", b.To, b.Error).fix("mend that; the leader keeps trying")
	case b.Error != "":
		return found(Failed, "the backup in %s is %v old: %s", b.To, age, b.Error).fix("mend that; the leader keeps trying")
	case b.SavedAt.IsZero():
		return found(verdict, "the first base is not yet whole in %s", b.To).fix("wait; if it lasts, check that the leader has --backup-to too")
	case b.Late():
		return found(verdict, "the backup in %s is %v old", b.To, age).fix("check that the leader has --backup-to too, and read its log")
	case b.VerifiedAt.IsZero():
		return found(OK, "%v old in %s, and not yet verified", age, b.To)
	case b.SavedAt.Sub(b.VerifiedAt) > verificationOverdue:
		return found(Warning, "the backup in %s was last verified at %s", b.To, b.VerifiedAt.Format(time.RFC3339)).fix(`read the leader's log, or run "atajo restore --check --from"`)
	}
	return found(OK, "%v old in %s, and verified at %s", age, b.To, b.VerifiedAt.Format(time.RFC3339))
}
