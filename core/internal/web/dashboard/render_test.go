package dashboard

import (
	"html/template"
	"testing"
)

func TestEveryPageParses(t *testing.T) {
	for name, pool := range parsePages() {
		if pool.Get().(*template.Template).Lookup("page") == nil {
			t.Errorf("%s has no page to render", name)
		}
	}
}
