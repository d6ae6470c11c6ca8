package admin

import "time"

// Backup is how a cluster's continuous backup stands.
type Backup struct {
	To         string    `json:"to" doc:"The folder or bucket"`
	SavedAt    time.Time `json:"savedAt,omitzero" doc:"A restore would have every write before this; absent until the first base is stored"`
	AgeSeconds int64     `json:"ageSeconds" doc:"Since savedAt or, without one, since this node started"`
	VerifiedAt time.Time `json:"verifiedAt,omitzero" doc:"When it last passed its verification"`
	Error      string    `json:"error,omitempty" doc:"Why it cannot be written, or has failed its verification"`
}

// Late reports whether the backup is older than one that works ever is.
func (b Backup) Late() bool { return b.AgeSeconds > 60 }
