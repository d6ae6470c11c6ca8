package abuse

import (
	"testing"

	"atajo/internal/testkit/schema"
)

func TestStoredFieldsNeverChange(t *testing.T) {
	schema.Pin(t, "testdata/schema.txt", schema.Fields(t, walk{}))
}
