package dashboard

import (
	"testing"

	"atajo/internal/admin"
)

func TestConversionsTellARuleByItsConditions(t *testing.T) {
	shown := report{Stats: admin.Stats{Rules: []admin.Share{{Name: "2", Conditions: "system=ios"}, {Name: "1"}}}}
	for number, want := range map[string]string{"1": "Rule 1", "2": "system=ios", "3": "Rule 3"} {
		if got := shown.RuleLabel(number); got != want {
			t.Errorf("rule %s is called %q, want %q", number, got, want)
		}
	}
}
