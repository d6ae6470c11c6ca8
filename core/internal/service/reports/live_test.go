package reports

import (
	"errors"
	"testing"
	"time"

	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clicks"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
)

func TestADeletedLinkCanBeWatchedUntilItIsErased(t *testing.T) {
	t.Parallel()
	store := servicetest.Stats(t)
	s, ctx, sale := New(servicetest.DB(t), store, nil), t.Context(), state.Address{Domain: link.DefaultDomain, Slug: "sale"}
	principal := servicetest.Admin()
	l := servicetest.Add(t, s.db, state.Link{Domain: link.DefaultDomain, Alias: "sale", NoCode: true, Options: link.Options{LongURL: "https://example.com/"}})
	_, err := s.db.Propose(ctx, state.Command{Delete: &state.Delete{Address: sale}})
	must.Do(t, err)

	watcher, err := s.Watch(ctx, principal, admin.Scope{}, "sale")
	must.Do(t, err)
	shownOf := func(batch uint32) []admin.LiveClicks {
		var counter clicks.Counter
		counter.Add(&clicks.Event{Subject: l.Subject(), Time: time.Now().UnixMilli()})
		must.Do(t, s.Count(ctx, counter.Seal(clicks.BatchID{Spool: 1, Number: batch}, time.Now()).Bytes()))
		shown, err := watcher.next(ctx)
		must.Do(t, err)
		return shown
	}
	if shown := shownOf(0); len(shown) != 1 {
		t.Errorf("of a click that was on its way when the link was deleted, got %+v", shown)
	}
	_, err = s.db.Propose(ctx, state.Command{Restore: &state.Restore{Address: sale}})
	must.Do(t, err)
	if shown := shownOf(1); len(shown) != 1 || shown[0].Clicks != 1 {
		t.Errorf("once the link is restored, got %+v", shown)
	}

	_, err = s.db.Propose(ctx, state.Command{Erase: &sale})
	must.Do(t, err)
	if _, err := s.Watch(ctx, principal, admin.Scope{}, "sale"); !errors.Is(err, state.ErrNotFound) {
		t.Errorf("once the link is erased, got %v", err)
	}
}

func TestABatchIsLateByTheClustersTime(t *testing.T) {
	t.Parallel()
	var l live
	watcher, err := l.join()
	must.Do(t, err)
	now := time.Now().AddDate(0, 0, -100) // this node's clock is ahead
	l.publish(clicks.Batch{Sealed: now.Add(-2 * liveAge).UnixMilli()}, now)
	l.publish(clicks.Batch{Sealed: now.UnixMilli()}, now)
	if len(watcher) != 1 || (<-watcher).Sealed != now.UnixMilli() {
		t.Error("the watcher did not get just the batch that was on time")
	}
}
