package visit

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"atajo/edge/internal/view/viewtest"
)

func TestOnlyPossibleTokensReachTheCore(t *testing.T) {
	d := newDecider(viewtest.New(t))
	d.cfg.KeyAuthorisation = func(token string) string { return token + ".print" }
	if a := decide(d, "s.example", challengePath+"aZ-_09"); a.Status != http.StatusOK || string(a.Body) != "aZ-_09.print" {
		t.Errorf("got %d %q", a.Status, a.Body)
	}
	for _, token := range []string{"", "..", "a/b", "index.php", "a%20b", strings.Repeat("a", maxToken+1)} {
		if a := decide(d, "s.example", challengePath+token); a.Status != http.StatusNotFound {
			t.Errorf("%q: got %d", token, a.Status)
		}
	}
}

func TestChallengesInFlightAreBounded(t *testing.T) {
	d := newDecider(viewtest.New(t))
	asked, release := make(chan struct{}), make(chan struct{})
	d.cfg.KeyAuthorisation = func(token string) string {
		if token == "slow" {
			asked <- struct{}{}
			<-release
		}
		return "answer"
	}
	var visits sync.WaitGroup
	for range maxChallenges {
		visits.Go(func() { decide(d, "s.example", challengePath+"slow") })
		<-asked
	}
	during := decide(d, "s.example", challengePath+"quick")
	close(release)
	visits.Wait()
	if after := decide(d, "s.example", challengePath+"quick"); during.Status != http.StatusNotFound || after.Status != http.StatusOK {
		t.Errorf("got %d when full and %d afterwards", during.Status, after.Status)
	}
}
