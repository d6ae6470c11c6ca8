package links

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/service/abuse"
	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/destination"
	"atajo/internal/link"
	"atajo/internal/sys/reload"
	"atajo/internal/testkit/must"
)

// asTheLevelRises returns a service whose node has yet to apply the rise to level 2. It has the link "old".
func asTheLevelRises(t *testing.T) *Service {
	var lagging atomic.Bool
	ctx, committed := t.Context(), make(chan struct{})
	db := servicetest.LaggingAt(t, 1, func() {
		if lagging.Swap(false) {
			close(committed)
			time.Sleep(200 * time.Millisecond)
		}
	})
	rules, err := destination.NewRules(nil)
	must.Do(t, err)
	list, err := reload.Load(func() (*blocklist.List, error) { return nil, nil })
	must.Do(t, err)
	s := New(db, &Validator{DB: db, Destinations: rules}, &IDs{DB: db}, &abuse.Checker{DB: db, Blocklist: list}, servicetest.Stats(t))
	servicetest.Add(t, db, state.Link{Domain: link.DefaultDomain, Alias: "old", Options: link.Options{LongURL: "https://example.com/"}})

	lagging.Store(true)
	var raising sync.WaitGroup
	raising.Go(func() { _, _ = db.Propose(ctx, state.Command{Level: 2}) }) // the test may end before the reply
	t.Cleanup(raising.Wait)
	<-committed
	return s
}

func TestAFinalDeleteOnALaggingNodeKeepsNoCopy(t *testing.T) {
	s := asTheLevelRises(t)
	must.Do(t, s.Delete(t.Context(), servicetest.Admin(), "", "old", admin.Deletion{Final: true}))
	if _, err := s.Restore(t.Context(), servicetest.Admin(), "", "old"); !errors.Is(err, state.ErrNotKept) {
		t.Errorf("a restore gave %v", err)
	}
}

func TestAnActionOnALaggingNodeIsAudited(t *testing.T) {
	if asTheLevelRises(t).db.Audited(t.Context(), state.Command{}, "token.revoke", "edge").Audit == nil {
		t.Error("the command has no entry")
	}
}

func TestARequestOnItsWayAsTheLevelRisesIsItsOwners(t *testing.T) {
	s, ctx, principal := asTheLevelRises(t), t.Context(), servicetest.Admin()
	asked := admin.NewLink{Options: link.Options{LongURL: "https://example.com/"}}
	first, _, err := s.Create(ctx, principal, "once", asked)
	must.Do(t, err)

	// A node that has not applied the create yet finds no request of the key.
	request, err := s.ownersRequest(ctx, principal, "once", []admin.NewLink{asked})
	must.Do(t, err)
	again := make([]Created, 1)
	_, err = s.createSome(ctx, principal, request, s.prepare(ctx, principal, []admin.NewLink{asked}, again), again)
	if must.Do(t, err); again[0].Link.Code != first.Code {
		t.Errorf("the request made %s, and its repeat %s", first.Code, again[0].Link.Code)
	}
}
