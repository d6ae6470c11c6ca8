package visit

import (
	"bytes"
	"net/http"
	"testing"

	"atajo/edge/internal/view/viewtest"
	"atajo/internal/link"
)

func TestOnlyAnActiveLinkHasAQRCode(t *testing.T) {
	d := NewDecider(withAliases(t, map[string]link.Record{"on": {}, "off": {Disabled: true}, "down": {Review: link.TakenDown}}), Config{})
	if a := decide(d, viewtest.Host, qrPath+"on"); a.Status != http.StatusOK || !bytes.HasPrefix(a.Body, []byte("\x89PNG")) {
		t.Errorf("got %v", a)
	}
	for _, slug := range []string{"off", "down", "none", "", "%zz"} {
		if a := decide(d, viewtest.Host, qrPath+slug); a.Status != http.StatusNotFound {
			t.Errorf("%q: got %v", slug, a)
		}
	}
}

func TestDrawingIsLimited(t *testing.T) {
	d := NewDecider(withAliases(t, map[string]link.Record{"on": {}}), Config{})
	for i := range qrPerEdge + 1 {
		if a := decide(d, viewtest.Host, qrPath+"on?format=svg"); (a.Status == http.StatusTooManyRequests) != (i == qrPerEdge) {
			t.Fatalf("request %d got %d", i, a.Status)
		}
	}
}
