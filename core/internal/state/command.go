package state

import (
	"cmp"
	"crypto/sha256"
	"time"

	"atajo/internal/link"
	"atajo/internal/shortcode"
	"atajo/snapshot"
)

// Command is an entry of the Raft log. It has exactly one operation, whose
// syntax the proposer has checked.
type Command struct {
	Format int   `cbor:"1,keyasint"`
	Time   int64 `cbor:"2,keyasint"` // Unix milliseconds, by the cluster's clock
	// By is nil for what the service does by itself.
	By *Actor `cbor:"3,keyasint,omitzero"`
	// Audit is for an operation that makes no entry of its own, or for one outside the state.
	Audit *Audit `cbor:"4,keyasint,omitzero" level:"2"`

	Init         *Init        `cbor:"10,keyasint,omitzero"`
	Lease        uint64       `cbor:"11,keyasint,omitzero"` // take up to this many IDs
	Create       *Create      `cbor:"12,keyasint,omitzero"`
	Edit         *Edit        `cbor:"13,keyasint,omitzero"`
	Delete       *Delete      `cbor:"14,keyasint,omitzero"`
	SetDomain    *SetDomain   `cbor:"15,keyasint,omitzero"`
	Rebase       *link.Domain `cbor:"16,keyasint,omitzero"` // rename the default domain
	Sweep        *Sweep       `cbor:"17,keyasint,omitzero"`
	Revoke       string       `cbor:"18,keyasint,omitzero"` // refuse the tokens of this name for good
	Accept       uint64       `cbor:"19,keyasint,omitzero"` // let edges that are ahead of this epoch follow it
	SkipIDs      uint64       `cbor:"20,keyasint,omitzero"` // issue no ID below this one
	Put          *Put         `cbor:"21,keyasint,omitzero"`
	RemoveDomain string       `cbor:"22,keyasint,omitzero"`
	AddKey       *APIKey      `cbor:"23,keyasint,omitzero"`
	EditKey      *EditKey     `cbor:"24,keyasint,omitzero"`
	RevokeKey    string       `cbor:"25,keyasint,omitzero"`
	Block        *Block       `cbor:"26,keyasint,omitzero"`
	Recheck      *Recheck     `cbor:"27,keyasint,omitzero"`
	ReportAbuse  *ReportAbuse `cbor:"28,keyasint,omitzero"`
	Decide       *Decide      `cbor:"29,keyasint,omitzero"`
	EraseStats   *Address     `cbor:"30,keyasint,omitzero"`
	Import       *Import      `cbor:"31,keyasint,omitzero"`

	Rescreen []Rescreen `cbor:"60,keyasint,omitempty" level:"2"`

	// Level raises the feature level. Beside Init, it is that of the new cluster.
	Level   int      `cbor:"32,keyasint,omitzero" level:"2"`
	Restore *Restore `cbor:"33,keyasint,omitzero" level:"2"`
	Erase   *Address `cbor:"34,keyasint,omitzero" level:"2"`
	Retain  *Retain  `cbor:"35,keyasint,omitzero" level:"2"`
	Confirm *Confirm `cbor:"36,keyasint,omitzero" level:"2"`
	Migrate int      `cbor:"37,keyasint,omitzero" level:"2"` // up to this many rows
	Digest  bool     `cbor:"38,keyasint,omitzero" level:"2"` // every node sums up its state as it is here

	Reclaim *Reclaim `cbor:"55,keyasint,omitzero" level:"2"`
	// Diverged says that an edge has changes that this data lacks, and since when the data has been in use.
	Diverged int64 `cbor:"56,keyasint,omitzero" level:"2"`

	AddImage    *Image  `cbor:"100,keyasint,omitzero" level:"2"`
	SweepImages int     `cbor:"101,keyasint,omitzero" level:"2"` // up to this many
	SetProbing  *bool   `cbor:"102,keyasint,omitzero" level:"2"` // whether the leader looks for dead destinations
	Probes      *Probes `cbor:"103,keyasint,omitzero" level:"2"`

	SetWebhook   *SetWebhook  `cbor:"110,keyasint,omitzero" level:"2"`
	Send         *Send        `cbor:"111,keyasint,omitzero" level:"2"`
	FeedWebhook  *FeedWebhook `cbor:"112,keyasint,omitzero" level:"2"`
	Attempts     *Attempts    `cbor:"113,keyasint,omitzero" level:"2"`
	NoteExpiries int          `cbor:"114,keyasint,omitzero" level:"2"` // of up to this many links
	StartJob     *Job         `cbor:"120,keyasint,omitzero" level:"2"`
	JobLinks     *JobLinks    `cbor:"121,keyasint,omitzero" level:"2"`
	Step         *Step        `cbor:"122,keyasint,omitzero" level:"2"`
	EndJob       *EndJob      `cbor:"123,keyasint,omitzero" level:"2"`
	SetPreset    *Preset      `cbor:"130,keyasint,omitzero" level:"2"`
	AddShare     *Share       `cbor:"135,keyasint,omitzero" level:"2"`
	RevokeShare  uint64       `cbor:"136,keyasint,omitzero" level:"2"`

	SetWorkspace   *SetWorkspace   `cbor:"70,keyasint,omitzero" level:"2"`
	SetMember      *Member         `cbor:"71,keyasint,omitzero" level:"2"`
	SetGroup       *Group          `cbor:"72,keyasint,omitzero" level:"2"`
	Invite         *Invitation     `cbor:"73,keyasint,omitzero" level:"2"`
	Withdraw       *Withdrawal     `cbor:"74,keyasint,omitzero" level:"2"`
	Join           *Token          `cbor:"75,keyasint,omitzero" level:"2"` // the person who acts takes an invitation
	EditUser       *EditUser       `cbor:"76,keyasint,omitzero" level:"2"`
	RemoveUser     uint64          `cbor:"77,keyasint,omitzero" level:"2"`
	SetCredentials *SetCredentials `cbor:"78,keyasint,omitzero" level:"2"`
	SignIn         *SignIn         `cbor:"79,keyasint,omitzero" level:"2"`
	EndSession     *SessionID      `cbor:"80,keyasint,omitzero" level:"2"`
	Deny           *Denial         `cbor:"81,keyasint,omitzero" level:"2"`
	KeyUses        []KeyUse        `cbor:"82,keyasint,omitempty" level:"2"`

	TakeVisits *TakeVisits `cbor:"90,keyasint,omitzero" level:"2"`
	Convert    *Conversion `cbor:"140,keyasint,omitzero" level:"2"`
}

// Hash is a SHA-256 digest.
type Hash [sha256.Size]byte

// Init gives a new cluster its identity. Only the first one has an effect.
type Init struct {
	Origin   snapshot.Origin `cbor:"1,keyasint"`
	CodeKey  shortcode.Key   `cbor:"2,keyasint"`
	AdminKey Hash            `cbor:"3,keyasint"`
	Domain   link.Domain     `cbor:"4,keyasint"`
	After    *Predecessor    `cbor:"5,keyasint,omitzero" level:"2"`
	Setup    *Token          `cbor:"6,keyasint,omitzero" level:"2"` // of the link for the first admin
}

// Predecessor is an earlier epoch of which only edges are left.
type Predecessor struct {
	Epoch    uint64 `cbor:"1,keyasint"`
	IDsBelow uint64 `cbor:"2,keyasint"`
}

// Create makes links, each on its own: one that is refused does not stop the rest.
type Create struct {
	Items   []Item   `cbor:"1,keyasint"`
	Request *Request `cbor:"2,keyasint,omitzero"`
}

// Item is a link to create, with IDs from the proposer's lease.
type Item struct {
	Index int  `cbor:"1,keyasint,omitzero"` // its place in the request, which may span commands
	Link  Link `cbor:"2,keyasint"`
	Reuse bool `cbor:"3,keyasint,omitzero"` // answer with a duplicate of the link, if there is one
	// Suspicions are the proposer's reasons to hold the link for review.
	Suspicions []string `cbor:"4,keyasint,omitempty"`
	WasBlocked bool     `cbor:"5,keyasint,omitzero"` // where it is imported from
	LostGuard  bool     `cbor:"7,keyasint,omitzero"` // it had a guard there that could not come along
	// Own marks a row that Atajo exported. A link that is there gets none of its clicks, which may have been counted here.
	Own bool `cbor:"6,keyasint,omitzero"`
	// OnRemoved lets an imported link arrive on a removed domain, as it was where it comes from.
	OnRemoved bool  `cbor:"8,keyasint,omitzero" level:"2"`
	Check     Check `cbor:"40,keyasint,omitzero" level:"2"`
	// AnyWorkspace marks a row that names none, and so stands for a link that has been moved since.
	AnyWorkspace bool `cbor:"41,keyasint,omitzero" level:"2"`
}

// Request makes a Create safe to repeat for RequestLifetime.
type Request struct {
	ID   Hash `cbor:"1,keyasint"` // of the owner and the idempotency key
	Body Hash `cbor:"2,keyasint"`
	// OfOwner is false if the ID is of an API key instead, as at level 1. No such request can begin at a later level.
	OfOwner bool `cbor:"3,keyasint,omitzero" level:"2"`
}

// RequestLifetime is how long the outcomes of a Request are remembered.
const RequestLifetime = 24 * time.Hour

// Edit changes a link.
type Edit struct {
	Address    Address  `cbor:"1,keyasint"`
	Patch      Patch    `cbor:"2,keyasint"`
	Suspicions []string `cbor:"3,keyasint,omitempty"`
	MoveTo     *uint32  `cbor:"4,keyasint,omitzero" level:"2"`    // a workspace
	IfChange   []uint64 `cbor:"130,keyasint,omitempty" level:"2"` // the link's latest must be one of these

	Check Check `cbor:"40,keyasint,omitzero" level:"2"`
}

// Delete turns a link into a tombstone, which keeps its slugs taken.
type Delete struct {
	Address  Address  `cbor:"1,keyasint"`
	Release  bool     `cbor:"2,keyasint,omitzero"`              // free its aliases, or the named one of a link deleted earlier
	NoCopy   bool     `cbor:"3,keyasint,omitzero" level:"2"`    // it cannot be restored
	IfChange []uint64 `cbor:"130,keyasint,omitempty" level:"2"` // as in an Edit
}

// Result is what a command did.
type Result struct {
	Refused  *Refused    `cbor:"1,keyasint,omitzero"`
	Outcomes []Outcome   `cbor:"2,keyasint,omitzero"` // one for each link
	FirstID  uint64      `cbor:"3,keyasint,omitzero"` // of a lease
	Domain   link.Domain `cbor:"4,keyasint,omitzero"`
	IDs      uint64      `cbor:"5,keyasint,omitzero"` // in the lease; none while the ceiling is reached
	Key      *APIKey     `cbor:"6,keyasint,omitzero"`
	Task     *Task       `cbor:"7,keyasint,omitzero"`
	Links    int         `cbor:"8,keyasint,omitzero"` // that a Recheck changed
	Change   uint64      `cbor:"9,keyasint,omitzero"` // the last of those changes
	Job      *Job        `cbor:"120,keyasint,omitzero"`
	Share    *Share      `cbor:"135,keyasint,omitzero"`

	Webhook  *Webhook  `cbor:"110,keyasint,omitzero"`
	Delivery *Delivery `cbor:"111,keyasint,omitzero"`

	Workspace  *Workspace  `cbor:"10,keyasint,omitzero"`
	Invitation *Invitation `cbor:"11,keyasint,omitzero"`
	Session    *Session    `cbor:"12,keyasint,omitzero"`

	Grants     *Grants     `cbor:"90,keyasint,omitzero"`
	Conversion *Conversion `cbor:"140,keyasint,omitzero"`
}

// Outcome is a link as a command left it, or why it was refused.
type Outcome struct {
	Link    *Link    `cbor:"1,keyasint,omitzero"`
	Refused *Refused `cbor:"2,keyasint,omitzero"`
	Reused  bool     `cbor:"3,keyasint,omitzero"`

	// These are only an Import's.
	Updated   bool `cbor:"4,keyasint,omitzero"`
	LostGuard bool `cbor:"5,keyasint,omitzero"` // it is disabled in place of the guard or the block that it had
	// Kept names the options, parted by commas, whose edits an overwrite has left alone.
	Kept string `cbor:"40,keyasint,omitzero"`
}

// Encode returns a command as an entry for the log, or a LevelError. It is dated now, unless it has a time.
func (s *Store) Encode(c Command, now time.Time) ([]byte, error) {
	if err := s.Head().permit(&c); err != nil {
		return nil, err
	}
	c.Format, c.Time = formatVersion, cmp.Or(c.Time, now.UnixMilli())
	return encode(c)
}

// Decode reads what Apply returned for a command. A refusal is its error.
func (s *Store) Decode(b []byte) (Result, error) {
	var result Result
	if err := decode(b, &result); err != nil {
		return Result{}, err
	}
	if result.Refused != nil {
		return Result{}, result.Refused
	}
	return result, nil
}
