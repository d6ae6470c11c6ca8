package admin

import (
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"
)

// LinkFilter selects links, in a query or in the body of a bulk action.
type LinkFilter struct {
	Text      string `query:"q" json:"q,omitempty" maxLength:"2048" doc:"Words that each begin a word of the slugs, destinations, title or tags, whatever their letter case and accents, or name the link's domain"`
	Tags      Names  `query:"tag,explode" json:"tag,omitempty" doc:"In any letter case. Give several for the links that have them all"`
	Domain    string `query:"domain" json:"domain,omitempty"`
	Owner     string `query:"owner" json:"owner,omitempty"`
	CreatedBy string `query:"createdBy" json:"createdBy,omitempty" doc:"The address of the person, or the name of the key, that made them"`
	Host      string `query:"host" json:"host,omitempty" doc:"Only links with any destination on this host or under it: those that its block stops"`
	State     string `query:"state" json:"state,omitempty" enum:"active,scheduled,expired,usedUp,disabled,held,takenDown,blocked,deleted" doc:"Without it, all but deleted links"`
	Dead      bool   `query:"dead" json:"dead,omitempty" doc:"Only links whose destination was found dead"`
	From      string `query:"from" json:"from,omitempty" doc:"Only links made on this date or later, or from this RFC 3339 time"`
	To        string `query:"to" json:"to,omitempty" doc:"Only links made on this date or earlier, or before this RFC 3339 time"`
	TimeZone  string `query:"timeZone" json:"timeZone,omitempty" doc:"Of the dates, such as Europe/Madrid; UTC if absent"`
	Workspace string `query:"workspace" json:"-" doc:"A name or an ID; if absent, the key's own, or all for a key of the whole cluster"`
}

// TransformSchema implements [huma.SchemaTransformer].
func (LinkFilter) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	tags := schema.Properties["tag"]
	tags.MinItems = new(1)
	schema.Properties["tag"] = &huma.Schema{Description: tags.Description, OneOf: []*huma.Schema{{Type: huma.TypeString}, tags}}
	for _, condition := range schema.Properties { // or a variable that a script forgot to set would select every link
		if condition.Type == huma.TypeString {
			condition.MinLength = new(1)
			condition.PrecomputeMessages()
		}
	}
	tags.PrecomputeMessages()
	return schema
}

// Names is a list, for which JSON may have a single text.
type Names []string

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Names) UnmarshalJSON(b []byte) error {
	if b[0] == '"' {
		*n = Names{""}
		return json.Unmarshal(b, &(*n)[0])
	}
	return json.Unmarshal(b, (*[]string)(n))
}

// SortClicks is the order with the most clicked links first.
const SortClicks = "clicks"

// LinkQuery selects links to list.
type LinkQuery struct {
	LinkFilter
	Sort string `query:"sort" enum:"created,clicks" doc:"The newest first, as without it, or the most clicked"`
	Paging
}

// LinkPage is some links.
type LinkPage struct {
	Items        []Link  `json:"items" nullable:"false"`
	NextCursor   *string `json:"nextCursor" doc:"Null on the last page. A search may fill a page only in part and still have more"`
	Total        uint64  `json:"total" doc:"How many links match, on all pages"`
	TotalIsExact bool    `json:"totalIsExact" doc:"False if the count stopped at its limit, so that there may be more"`
	SortIsCut    bool    `json:"sortIsCut,omitempty" doc:"Too many match to sort them all by clicks, so the list has only the newest and the most clicked"`
}

// TagQuery selects tags to list.
type TagQuery struct {
	Text string `query:"q" maxLength:"256" doc:"A part of the name, in any letter case"`
	Within
	Paging
}

// Tag is a name that links have, in any letter case.
type Tag struct {
	Name  string `json:"name"`
	Links uint64 `json:"links" doc:"How many have it, without deleted ones"`
}

// TagPage is some tags, by name.
type TagPage struct {
	Items      []Tag   `json:"items" nullable:"false"`
	NextCursor *string `json:"nextCursor" doc:"Null on the last page"`
	IsCut      bool    `json:"isCut,omitempty" doc:"The search stopped at its limit, so tags may be missing and counts too low"`
}
