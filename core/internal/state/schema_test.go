package state

import (
	"slices"
	"testing"

	"atajo/internal/testkit/schema"
)

func TestStoredFieldsAndNumbersNeverChange(t *testing.T) {
	schema.Pin(t, "testdata/schema.txt", slices.Concat(
		schema.Fields(t, Command{}, Result{}, meta{}, Entry{}, User{}, Case{}, Setting{}, Tag{}, Tally{}, Posting{}, RefusedLink{}, feedRow{}, requestRow{}, purged{}),
		schema.Constants(t, ".", `^(table|part|term)[A-Z]|Number$|^state\.(Role|Refusal)$`),
		schema.Constants(t, ".", `^(Add|Remove|Rename)Tags$|^(Expire|Disable|Enable|Move|Delete|Restore)Links$|^ReplaceHost$`), // the actions of jobs
		schema.Constants(t, "../../../internal/link", `^(tag|flag|Kind)[A-Z]|^link\.(Review|Advisory)$`),
	))
}
