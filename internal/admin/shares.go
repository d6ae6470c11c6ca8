package admin

import "time"

// NewShare asks for an address at which anyone can read a report. Without a code, tags or a domain, that is of the whole workspace.
type NewShare struct {
	Name      string   `json:"name,omitempty" doc:"The heading of the page; what it is about if absent"`
	Code      string   `json:"code,omitempty" doc:"One link, of the domain"`
	Domain    string   `json:"domain,omitempty"`
	Tags      []string `json:"tags,omitempty" doc:"The links that have all of them"`
	Workspace string   `json:"workspace,omitempty" doc:"A name or an ID; the link's, or else the key's own, if absent. A key of the whole cluster must name one of several"`
}

// SharedReport is a report that needs no sign-in.
type SharedReport struct {
	ID        string    `json:"id"`
	URL       string    `json:"url" doc:"Whoever has it can read the report"`
	Name      string    `json:"name,omitempty"`
	Subject   string    `json:"subject" doc:"Which links it is about"`
	Workspace string    `json:"workspace"`
	CreatedAt time.Time `json:"createdAt"`
	CreatedBy string    `json:"createdBy"`
}

// SharedReportList is the shared reports, newest first.
type SharedReportList struct {
	Items []SharedReport `json:"items" nullable:"false"`
}
