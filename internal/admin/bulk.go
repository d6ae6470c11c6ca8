package admin

import "time"

// Bulk asks for one action on many links.
type Bulk struct {
	Codes     []string    `json:"codes,omitempty" maxItems:"10000" doc:"Codes, aliases or short URLs. Give these or a filter"`
	Domain    string      `json:"domain,omitempty" minLength:"1" doc:"Of the codes that are no short URLs"`
	Filter    *LinkFilter `json:"filter,omitempty" doc:"All links that match, as in a list. An empty one is every link"`
	Workspace string      `json:"workspace,omitempty" minLength:"1" doc:"A name or an ID; if absent, the key's own, or all for a key of the whole cluster"`

	Action    string   `json:"action" enum:"addTags,removeTags,renameTags,expire,disable,enable,move,delete,restore,replaceHost"`
	Tags      []string `json:"tags,omitempty" doc:"For addTags, removeTags and renameTags"`
	NewTag    string   `json:"newTag,omitempty" doc:"For renameTags: what takes their place"`
	ExpiresAt string   `json:"expiresAt,omitempty" minLength:"1" doc:"For expire, in RFC 3339; at once if absent"`
	MoveTo    string   `json:"moveTo,omitempty" doc:"For move: a workspace"`
	OldHost   string   `json:"oldHost,omitempty" doc:"For replaceHost: exactly this host, in every destination"`
	NewHost   string   `json:"newHost,omitempty" doc:"For replaceHost"`

	DryRun bool `json:"dryRun,omitempty" doc:"Only count the links"`
	AtMost *int `json:"atMost,omitempty" minimum:"0" doc:"Change nothing if more match than this, such as the count of a dry run"`
}

// Started is the answer to a Bulk.
type Started struct {
	ID      string `json:"id,omitempty" doc:"Of the job; a dry run has none"`
	Matched int    `json:"matched"`
}

// The states of a job.
const (
	JobRunning   = "running"
	JobDone      = "done"
	JobFailed    = "failed"
	JobCancelled = "cancelled"
)

// Job is a bulk action, and how far it has come.
type Job struct {
	ID        string `json:"id"`
	State     string `json:"state" enum:"running,done,failed,cancelled"`
	Error     string `json:"error,omitempty" doc:"Why it has failed"`
	Action    string `json:"action"`
	Summary   string `json:"summary" doc:"What it does, in words"`
	CreatedBy string `json:"createdBy"`

	Matched int `json:"matched"`
	Done    int `json:"done" doc:"How many of those it has come to"`
	Changed int `json:"changed" doc:"The others that are done were refused, or needed no change"`
	Refused int `json:"refused"`

	CreatedAt  time.Time  `json:"createdAt"`
	WaitsUntil *time.Time `json:"waitsUntil,omitempty" doc:"The one who asked has reached their limit of edits, so it goes on then"`
	EndedAt    *time.Time `json:"endedAt,omitempty"`

	Refusals []JobRefusal `json:"refusals,omitempty" doc:"The first 1,000; not in a list of jobs"`
}

// JobRefusal is a link that a job could not change.
type JobRefusal struct {
	Code     string `json:"code"`
	Domain   string `json:"domain"`
	ShortURL string `json:"shortUrl"`
	Reason   string `json:"reason"`
}

// JobList is the latest jobs, newest first.
type JobList struct {
	Items []Job `json:"items" nullable:"false"`
}

// TagChange says where, and whether, to rename or delete a tag.
type TagChange struct {
	Within
	DryRun bool `query:"dryRun" doc:"Only count the links"`
}

// TagPatch renames a tag.
type TagPatch struct {
	Name string `json:"name" doc:"If links have this tag already, the two are merged"`
}
