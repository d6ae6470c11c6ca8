package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestFullestReportCanBeRead(t *testing.T) {
	loss := Loss{Effect: "reverted", Domain: strings.Repeat("d", 253), Code: strings.Repeat("&", 256), LongURL: strings.Repeat("&", 1000)}
	b, err := json.Marshal(Report{Held: &Losses{Links: slices.Repeat([]Loss{loss}, MaxLosses)}})
	if err != nil {
		t.Fatal(err)
	}
	var got Report
	if err := ReadJSON(bytes.NewReader(b), &got); err != nil || len(got.Held.Links) != MaxLosses {
		t.Fatalf("a report of %d bytes: %v", len(b), err)
	}
}
