package continuous

import (
	"testing"

	"atajo/internal/testkit/schema"
)

func TestStoredFieldsNeverChange(t *testing.T) {
	schema.Pin(t, "testdata/schema.txt", schema.Fields(t, head{}, Change{}, record{}))
}
