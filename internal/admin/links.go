package admin

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"atajo/internal/link"
)

// The states of a link.
const (
	StateActive    = "active"
	StateScheduled = "scheduled"
	StateExpired   = "expired"
	StateUsedUp    = "usedUp"
	StateDisabled  = "disabled"
	StateHeld      = "held"
	StateTakenDown = "takenDown"
	StateBlocked   = "blocked"
	StateDeleted   = "deleted"
)

// Link is a short link.
type Link struct {
	Code      string     `json:"code" doc:"The alias, or else the generated code; that too for a deleted link whose alias was released"`
	ShortURL  string     `json:"shortUrl"`
	Domain    string     `json:"domain"`
	Workspace string     `json:"workspace" doc:"Its name"`
	CreatedBy string     `json:"createdBy,omitempty" doc:"The address of the person, or the name of the key, that made it"`
	ExactCase bool       `json:"exactCase,omitempty" doc:"Its alias answers in no other letter case"`
	Aliases   []string   `json:"aliases,omitempty" doc:"Further slugs; one on another domain is a whole short URL"`
	CreatedAt time.Time  `json:"createdAt"`
	UpdatedAt *time.Time `json:"updatedAt,omitempty" doc:"Of the latest edit"`
	DeletedAt *time.Time `json:"deletedAt,omitempty"`
	Change    uint64     `json:"change" doc:"The number of the link's latest change in the feed"`
	State     string     `json:"state" enum:"active,scheduled,expired,usedUp,disabled,held,takenDown,blocked,deleted"`
	Clicks    *uint64    `json:"clicks,omitempty" doc:"Over all time. Absent where a link is only mentioned, and while the statistics cannot be read"`
	Bots      uint64     `json:"-"` // beside Clicks, for Shlink's API

	link.Options
	HasPassword bool      `json:"hasPassword,omitempty"`
	VisitsLeft  *int      `json:"visitsLeft,omitempty" doc:"Of maxVisits"`
	Dead        *DeadLink `json:"dead,omitempty" doc:"Set while the destination is taken for dead"`
	// A reply has these two options even at their default, so they stand in for those of Options.
	ForwardQuery bool `json:"forwardQuery"`
	Disabled     bool `json:"disabled"`
}

// TransformSchema implements [huma.SchemaTransformer].
func (Link) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	schema.Required = append(schema.Required, "longUrl", "owner", "tags", "redirectStatus")
	schema.Properties["tags"].Nullable = false
	schema.Properties["redirectStatus"].Enum = []any{301, 302, 307, 308}
	schema.Properties["startsAt"].Format, schema.Properties["expiresAt"].Format = "date-time", "date-time"
	return schema
}

// NewLink asks for a link.
type NewLink struct {
	link.Options
	CustomAlias   string   `json:"customAlias,omitempty" doc:"The slug to use instead of a generated code, at most 256 bytes"`
	ExactCase     bool     `json:"exactCase,omitempty" doc:"The alias answers in no other letter case, and may differ from another link's in case alone"`
	Domain        string   `json:"domain,omitempty" doc:"A registered domain; if absent, the default one, or the first of the workspace"`
	Workspace     string   `json:"workspace,omitempty" doc:"A name or an ID; the key's own if absent"`
	ReuseExisting bool     `json:"reuseExisting,omitempty" doc:"Return a link of the same workspace, owner and domain that answers visitors alike, if there is one"`
	Aliases       []string `json:"aliases,omitempty" doc:"At most 32 further slugs; give one on another domain as a whole short URL"`
	ExpiresIn     int64    `json:"expiresIn,omitempty" doc:"Seconds from now, instead of expiresAt"`
	Password      string   `json:"password,omitempty" doc:"Visitors must give it; only its hash is kept"`
	UTMPreset     string   `json:"utmPreset,omitempty" doc:"The name of a preset, whose UTM parameters the destinations get"`

	Sent json.RawMessage `json:"-"` // the JSON that it was read from, if any
}

// TransformSchema implements [huma.SchemaTransformer].
func (NewLink) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	schema.Required = append(schema.Required, "longUrl")
	return schema
}

// LinkPatch changes the fields that it names. Null returns one to its default.
type LinkPatch struct {
	link.Patch
	Aliases   Optional[[]string] `json:"aliases,omitzero" doc:"The whole list; one that is left out stays taken"`
	ExpiresIn int64              `json:"expiresIn,omitempty" doc:"Seconds from now, instead of expiresAt"`
	Password  Optional[string]   `json:"password,omitzero"`
	Workspace string             `json:"workspace,omitempty" doc:"Move the link there, with its statistics"`
	UTMPreset string             `json:"utmPreset,omitempty" doc:"The name of a preset, whose UTM parameters the destinations get"`

	IfChange []uint64 `json:"-"` // the link's latest must be one of these, if any are given
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *LinkPatch) UnmarshalJSON(b []byte) error {
	type values LinkPatch
	var fields map[string]json.RawMessage
	err := errors.Join(json.Unmarshal(b, (*values)(p)), json.Unmarshal(b, &fields))
	for name := range fields {
		for _, o := range link.AllOptions() {
			if strings.EqualFold(name, o.Name) { // as the decoder does
				p.Name(o.Name)
			}
		}
	}
	return err
}

// TransformSchema implements [huma.SchemaTransformer].
func (LinkPatch) TransformSchema(registry huma.Registry, schema *huma.Schema) *huma.Schema {
	for _, o := range link.AllOptions() {
		if ref := schema.Properties[o.Name].Ref; ref != "" { // a reference cannot be nullable
			schema.Properties[o.Name] = new(*registry.SchemaFromRef(ref))
		}
		schema.Properties[o.Name].Nullable = true
	}
	return schema
}

// Deletion says how to delete a link.
type Deletion struct {
	Release bool `query:"release" doc:"Free the alias for another link. A generated code is never freed"`
	Final   bool `query:"final" doc:"Keep nothing to restore, as for a link that was only a test. This erases nothing"`

	IfChange []uint64 // as in a LinkPatch
}

// Visitor describes a visit that has not happened.
type Visitor struct {
	UserAgent string `query:"userAgent" maxLength:"2048"`
	Language  string `query:"language" maxLength:"2048" doc:"As in Accept-Language, such as pt-BR,en;q=0.8"`
	IP        string `query:"ip" doc:"Decides the split and, by the built-in database, the country"`
	Country   string `query:"country" doc:"An ISO 3166 code, instead of the address's"`
	At        string `query:"at" doc:"An RFC 3339 time; now if absent"`
}

// Route tells where a visitor would go, and why.
type Route struct {
	State       string `json:"state" doc:"The link's, at the time of the visit"`
	Status      int    `json:"status" doc:"What the edge answers; 200 is the warning page of a held link, the password form, or the page of a one-time link"`
	LongURL     string `json:"longUrl,omitempty" doc:"Where the visitor ends up, after any warning or password"`
	Rule        int    `json:"rule,omitempty" doc:"The rule that holds, counted from 1"`
	Variant     string `json:"variant,omitempty"`
	HasPassword bool   `json:"hasPassword,omitempty"`
	Device      string `json:"device,omitempty" doc:"As read from the user agent"`
	System      string `json:"system,omitempty" doc:"As read from the user agent"`
	Country     string `json:"country,omitempty"`
}
