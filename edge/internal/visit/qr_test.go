package visit

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"
	"time"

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
	r := Request{Host: []byte(viewtest.Host), Path: []byte(qrPath + "on"), Query: []byte("format=svg"), Time: time.Now()}
	for i := range qrPerEdge / qrPerAddress {
		tries(t, d, r.from(fmt.Sprint("203.0.113.", i)), qrPerAddress, http.StatusOK)
		tries(t, d, r.from(fmt.Sprint("203.0.113.", i)), 1, http.StatusTooManyRequests)
	}
	tries(t, d, r.from("198.51.100.1"), qrPerAddress, http.StatusTooManyRequests)
	r.Time = r.Time.Add(time.Minute + time.Second/2) // there is room for a few, and those refusals did not count
	tries(t, d, r.from("198.51.100.1"), 1, http.StatusOK)
}
