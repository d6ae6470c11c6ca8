package cli

import (
	"strings"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/routing"
	"atajo/internal/testkit/must"
)

func TestTheListTellsWhereVisitorsEndUp(t *testing.T) {
	links := []admin.Link{{State: "active", Dead: &admin.DeadLink{}}, {}}
	links[1].LongURL, links[1].Split = "https://unused.example", []routing.Variant{{URL: "https://a.example"}, {URL: "https://b.example"}}
	var out strings.Builder
	printLinks(&out, links)
	must.Contain(t, out.String(), "active, dead", "https://a.example or https://b.example")
}
