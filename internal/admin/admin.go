// Package admin holds the messages of the admin API, which the core serves and
// the command line sends. Their tags are the source of the OpenAPI description.
package admin

import "time"

// Limits of the API.
const (
	MaxBody       = 1 << 20
	MaxBatchBody  = 32 << 20
	MaxBatchItems = 1000
	MaxPageItems  = 1000
)

// Link is a short link.
type Link struct {
	Code           string     `json:"code" doc:"The alias, or else the generated code"`
	ShortURL       string     `json:"shortUrl"`
	LongURL        string     `json:"longUrl" doc:"What Location carries"`
	Domain         string     `json:"domain"`
	CreatedAt      time.Time  `json:"createdAt"`
	Change         uint64     `json:"change" doc:"The number of the link's latest change in the feed"`
	Title          string     `json:"title,omitempty"`
	Tags           []string   `json:"tags" nullable:"false"`
	ExpiresAt      *time.Time `json:"expiresAt,omitempty"`
	RedirectStatus int        `json:"redirectStatus" enum:"301,302,307,308"`
	ForwardQuery   bool       `json:"forwardQuery"`
	Disabled       bool       `json:"disabled"`
}

// NewLink asks for a link.
type NewLink struct {
	LongURL        string   `json:"longUrl" doc:"The destination, at most 16 KiB" example:"https://example.com/a/long/page"`
	CustomAlias    string   `json:"customAlias,omitempty" doc:"The slug to use instead of a generated code, at most 256 bytes"`
	Domain         string   `json:"domain,omitempty" doc:"A registered domain; the default one if absent"`
	Title          string   `json:"title,omitempty" doc:"Cut to 512 characters"`
	Tags           []string `json:"tags,omitempty" doc:"At most 32, of 64 characters each"`
	ExpiresAt      string   `json:"expiresAt,omitempty" doc:"When the link stops answering, in RFC 3339" example:"2099-12-31T23:59:59Z"`
	RedirectStatus int      `json:"redirectStatus,omitempty" doc:"301, 302 (the default), 307 or 308"`
	ForwardQuery   *bool    `json:"forwardQuery,omitempty" doc:"Pass the visitor's query on; true if absent"`
	Disabled       bool     `json:"disabled,omitempty" doc:"Answer 404 until this is unset"`
}

// LinkPatch changes the fields that it names. Null returns one to its default.
type LinkPatch struct {
	LongURL        Optional[string]   `json:"longUrl,omitzero" required:"false"`
	Title          Optional[string]   `json:"title,omitzero" required:"false"`
	Tags           Optional[[]string] `json:"tags,omitzero" required:"false"`
	ExpiresAt      Optional[string]   `json:"expiresAt,omitzero" required:"false" doc:"An RFC 3339 time"`
	RedirectStatus Optional[int]      `json:"redirectStatus,omitzero" required:"false"`
	ForwardQuery   Optional[bool]     `json:"forwardQuery,omitzero" required:"false"`
	Disabled       Optional[bool]     `json:"disabled,omitzero" required:"false"`
}

// LinkQuery selects links to list.
type LinkQuery struct {
	Text   string `query:"q" doc:"Text that the code, destination or title holds, in any letter case"`
	Tag    string `query:"tag"`
	Domain string `query:"domain"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"50"`
	Cursor string `query:"cursor" doc:"The nextCursor of the page before"`
}

// LinkPage is some links, newest first.
type LinkPage struct {
	Items      []Link  `json:"items" nullable:"false"`
	NextCursor *string `json:"nextCursor" doc:"Null on the last page. A search may fill a page only in part and still have more"`
}

// Domain is a host name whose slugs are its own.
type Domain struct {
	Name                 string     `json:"name"`
	Default              bool       `json:"default"`
	FormerNames          []string   `json:"formerNames,omitempty" doc:"Earlier hosts of --base-url, which still work"`
	CertificateExpiresAt *time.Time `json:"certificateExpiresAt,omitempty" doc:"Of the certificate from ACME"`
}

// Snapshot sums up a node's segments.
type Snapshot struct {
	Change uint64 `json:"change" doc:"The segments hold every change up to this one"`
	Links  uint64 `json:"links"`
	Bytes  uint64 `json:"bytes" doc:"What an edge maps"`
}
