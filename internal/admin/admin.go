// Package admin holds the messages of the admin API, which the core serves and
// the command line sends. Their tags are the source of the OpenAPI description.
package admin

// Limits of the API.
const (
	MaxBody       = 1 << 20
	MaxBatchBody  = 32 << 20
	MaxBatchItems = 1000
	MaxPageItems  = 1000
)

// Paging is the part of a query that picks a page.
type Paging struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"50"`
	Cursor string `query:"cursor" doc:"The nextCursor of the page before"`
}

// Snapshot sums up a node's segments.
type Snapshot struct {
	Change uint64 `json:"change" doc:"The segments hold every change up to this one"`
	Links  uint64 `json:"links"`
	Bytes  uint64 `json:"bytes" doc:"What an edge maps"`
}
