package state

import (
	"crypto/sha256"
	"fmt"
	"time"

	"atajo/internal/link"
	"atajo/internal/shortcode"
	"atajo/snapshot"
)

// Command is an entry of the Raft log. It has exactly one operation, whose
// syntax the proposer has checked.
type Command struct {
	Format int   `cbor:"1,keyasint"`
	Time   int64 `cbor:"2,keyasint"` // Unix milliseconds, by the proposer's clock

	Init         *Init        `cbor:"10,keyasint,omitzero"`
	Lease        uint64       `cbor:"11,keyasint,omitzero"` // take up to this many IDs
	Create       *Create      `cbor:"12,keyasint,omitzero"`
	Edit         *Edit        `cbor:"13,keyasint,omitzero"`
	Delete       *Delete      `cbor:"14,keyasint,omitzero"`
	AddDomain    string       `cbor:"15,keyasint,omitzero"`
	Rebase       *link.Domain `cbor:"16,keyasint,omitzero"` // rename the default domain
	Sweep        int          `cbor:"17,keyasint,omitzero"` // forget up to this many expired outcomes
	Revoke       string       `cbor:"18,keyasint,omitzero"` // refuse the tokens of this name for good
	Accept       uint64       `cbor:"19,keyasint,omitzero"` // let edges that are ahead of this epoch follow it
	SkipIDs      uint64       `cbor:"20,keyasint,omitzero"` // issue no ID below this one
	Put          *Put         `cbor:"21,keyasint,omitzero"`
	RemoveDomain string       `cbor:"22,keyasint,omitzero"`
}

// Hash is a SHA-256 digest.
type Hash [sha256.Size]byte

// Init gives a new cluster its identity. Only the first one has an effect.
type Init struct {
	Origin   snapshot.Origin `cbor:"1,keyasint"`
	CodeKey  shortcode.Key   `cbor:"2,keyasint"`
	AdminKey Hash            `cbor:"3,keyasint"`
	Domain   link.Domain     `cbor:"4,keyasint"`
}

// Create makes links, each on its own: one that is refused does not stop the rest.
type Create struct {
	Items   []Item   `cbor:"1,keyasint"`
	Request *Request `cbor:"2,keyasint,omitzero"`
}

// Item is a link to create, with an ID from the proposer's lease.
type Item struct {
	Index int  `cbor:"1,keyasint,omitzero"` // its place in the request, which may span commands
	Link  Link `cbor:"2,keyasint"`
}

// Request makes a Create safe to repeat for RequestLifetime.
type Request struct {
	ID   Hash `cbor:"1,keyasint"` // of the API key and the idempotency key
	Body Hash `cbor:"2,keyasint"`
}

// RequestLifetime is how long the outcomes of a Request are remembered.
const RequestLifetime = 24 * time.Hour

// Address is where a link is found.
type Address struct {
	Domain uint32 `cbor:"1,keyasint"`
	Slug   string `cbor:"2,keyasint"`
}

// Edit changes a link.
type Edit struct {
	Address Address `cbor:"1,keyasint"`
	Patch   Patch   `cbor:"2,keyasint"`
}

// Delete turns a link into a tombstone, which keeps its slug taken.
type Delete struct {
	Address Address `cbor:"1,keyasint"`
	Release bool    `cbor:"2,keyasint,omitzero"` // free the alias, also of a link deleted earlier
}

// Result is what a command did.
type Result struct {
	Refusal  Refusal     `cbor:"1,keyasint,omitzero"`
	Outcomes []Outcome   `cbor:"2,keyasint,omitzero"` // one for each link
	FirstID  uint64      `cbor:"3,keyasint,omitzero"` // of a lease
	Domain   link.Domain `cbor:"4,keyasint,omitzero"`
	IDs      uint64      `cbor:"5,keyasint,omitzero"` // in the lease; none while the ceiling is reached
}

// Outcome is a link as a command left it, or why it was refused.
type Outcome struct {
	Link    *Link   `cbor:"1,keyasint,omitzero"`
	Refusal Refusal `cbor:"2,keyasint,omitzero"`
}

// Refusal is the reason why a command changed nothing. Its numbers are stored
// and cross the network.
type Refusal uint8

// The refusals.
const (
	ErrNotFound       Refusal = 1
	ErrAliasTaken     Refusal = 2
	ErrAliasRetired   Refusal = 3
	ErrIDUnusable     Refusal = 4 // the proposer tries again with another
	ErrLoop           Refusal = 5
	ErrRequestChanged Refusal = 6
	ErrDomainExists   Refusal = 7
	ErrTooManyDomains Refusal = 8
	ErrInitialised    Refusal = 9
	ErrNoIDs          Refusal = 10
	ErrTooManyRevoked Refusal = 11
	ErrOtherEpoch     Refusal = 12
	ErrHeld           Refusal = 13
	ErrNoDomain       Refusal = 14
	ErrDefaultDomain  Refusal = 15
)

func (r Refusal) Error() string {
	switch r {
	case ErrNotFound:
		return "no link has this code"
	case ErrAliasTaken:
		return "is taken"
	case ErrAliasRetired:
		return "belonged to a deleted link, and stays taken until an admin releases it"
	case ErrIDUnusable:
		return "the generated code is taken"
	case ErrLoop:
		return fmt.Sprintf("leads through short links of this service in a loop, or through more than %d", maxChain)
	case ErrRequestChanged:
		return "was already used with another body"
	case ErrDomainExists:
		return "is already registered"
	case ErrTooManyDomains:
		return fmt.Sprintf("is one more than the limit of %d domains", maxDomains)
	case ErrInitialised:
		return "the cluster is already initialised"
	case ErrNoIDs:
		return "every seven-character code has been issued"
	case ErrTooManyRevoked:
		return fmt.Sprintf("is one more than the limit of %d revoked tokens; change the cluster secret instead", maxRevoked)
	case ErrHeld:
		return "another holds the lock"
	case ErrNoDomain:
		return "is not a registered domain"
	case ErrDefaultDomain:
		return "is the default domain, which only --base-url can change"
	case ErrOtherEpoch:
		return "is not the cluster's present epoch"
	}
	return fmt.Sprintf("refusal %d", uint8(r))
}

// Encode returns a command as an entry for the log.
func (s *Store) Encode(c Command, now time.Time) ([]byte, error) {
	c.Format, c.Time = formatVersion, now.UnixMilli()
	return s.codec.encode(c)
}

// Decode reads what Apply returned for a command. A refusal is its error.
func (s *Store) Decode(b []byte) (Result, error) {
	var result Result
	if err := s.codec.decode(b, &result); err != nil {
		return Result{}, err
	}
	if result.Refusal != 0 {
		return Result{}, result.Refusal
	}
	return result, nil
}
