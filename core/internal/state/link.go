package state

import (
	"atajo/internal/link"
	"atajo/internal/shortcode"
)

// Link is a link as the core keeps it. Times are Unix milliseconds.
type Link struct {
	ID        uint64 `cbor:"1,keyasint"`
	Domain    uint32 `cbor:"2,keyasint"`
	URL       string `cbor:"3,keyasint,omitzero"`
	Alias     string `cbor:"4,keyasint,omitzero"`
	NoCode    bool   `cbor:"5,keyasint,omitzero"` // made with an alias, so its generated code does not answer
	CreatedAt int64  `cbor:"6,keyasint,omitzero"`
	Change    uint64 `cbor:"7,keyasint,omitzero"` // its latest change in the feed
	Deleted   bool   `cbor:"8,keyasint,omitzero"`

	Title     string   `cbor:"9,keyasint,omitzero"`
	Tags      []string `cbor:"10,keyasint,omitempty"`
	Status    int      `cbor:"11,keyasint,omitzero"` // 0 for 302
	DropQuery bool     `cbor:"12,keyasint,omitzero"`
	Disabled  bool     `cbor:"13,keyasint,omitzero"`
	ExpiresAt int64    `cbor:"14,keyasint,omitzero"`
}

// Slug returns the link's alias, or else its generated code.
func (l *Link) Slug(key shortcode.Key) string {
	if l.NoCode {
		return l.Alias
	}
	return key.Code(l.ID)
}

// AppendRecord appends what an edge gets to know of the link.
func (l *Link) AppendRecord(b []byte) []byte {
	return link.Record{
		Domain: l.Domain, Alias: []byte(l.Alias), NoCode: l.NoCode, Deleted: l.Deleted,
		Disabled: l.Disabled, DropQuery: l.DropQuery, Status: l.Status, ExpiresAt: l.ExpiresAt,
		URL: []byte(l.URL),
	}.Append(b)
}

// Patch sets the fields of a link that are not nil.
type Patch struct {
	URL       *string   `cbor:"1,keyasint,omitzero"`
	Title     *string   `cbor:"2,keyasint,omitzero"`
	Tags      *[]string `cbor:"3,keyasint,omitzero"` // points to an empty slice, not a nil one, to clear them
	Status    *int      `cbor:"4,keyasint,omitzero"`
	DropQuery *bool     `cbor:"5,keyasint,omitzero"`
	Disabled  *bool     `cbor:"6,keyasint,omitzero"`
	ExpiresAt *int64    `cbor:"7,keyasint,omitzero"`
}

// ApplyTo changes a link as the patch says.
func (p Patch) ApplyTo(l *Link) {
	assign(&l.URL, p.URL)
	assign(&l.Title, p.Title)
	assign(&l.Tags, p.Tags)
	assign(&l.Status, p.Status)
	assign(&l.DropQuery, p.DropQuery)
	assign(&l.Disabled, p.Disabled)
	assign(&l.ExpiresAt, p.ExpiresAt)
}

func assign[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
