package dashboard

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"atajo/internal/testkit/must"
)

func TestEveryActionHasWords(t *testing.T) {
	state, err := filepath.Glob("../../state/*.go")
	must.Do(t, err)
	services, err := filepath.Glob("../../service/*/*.go")
	must.Do(t, err)
	r, action, found := &request{me: &visitor{}}, regexp.MustCompile(`"([a-z]+\.[a-z]+)"`), 0
	for _, file := range slices.DeleteFunc(slices.Concat(state, services), func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
		source, err := os.ReadFile(file)
		must.Do(t, err)
		for _, match := range action.FindAllStringSubmatch(string(source), -1) {
			if found++; r.event(match[1]) == match[1] && !strings.HasSuffix(match[1], ".example") && !slices.Contains([]string{"link.clicked", "conversion.created"}, match[1]) { // events, and no actions
				t.Errorf("%s: kinds has no words for the action %s", file, match[1])
			}
		}
	}
	for _, role := range []string{"edge", "responder"} { // the source puts these together
		if r.event(role+".forget") == role+".forget" {
			t.Errorf("kinds has no words for %s.forget", role)
		}
	}
	if found < 50 {
		t.Errorf("the source has only %d actions", found)
	}
}

func TestALinksHistoryHasWordsForEveryAction(t *testing.T) {
	for _, action := range kinds()[0].Actions {
		if actionLabel(action[0]) == action[0] {
			t.Errorf("actionLabel has no words for %s", action[0])
		}
	}
}
