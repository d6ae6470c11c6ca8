package state

import (
	"strings"
	"testing"
	"time"

	"atajo/core/internal/database"
)

func (f *fixture) repeatable(key, body byte) Command {
	c := f.create("", elsewhere)
	c.Create.Request = &Request{ID: Hash{key}, Body: Hash{body}, OfOwner: f.Level() >= 2}
	return c
}

func (f *fixture) outdated(from []byte) (first []byte) {
	f.read(func(r *Reader) (err error) {
		first, err = r.Outdated(f.now.UnixMilli(), from)
		return err
	})
	return first
}

func (f *fixture) sweep(limit int) {
	f.expect(nil, Command{Sweep: &Sweep{Limit: limit, From: f.outdated(nil)}})
}

func (f *fixture) sweepAll() {
	for f.needsSweep() {
		f.sweep(100)
	}
}

func (f *fixture) needsSweep() bool { return f.outdated(nil) != nil }

func TestRequestIsRememberedForItsLifetime(t *testing.T) {
	f := founded(t)
	first := f.expect(nil, f.repeatable(1, 1))

	f.now = f.now.Add(RequestLifetime)
	f.sweepAll()
	f.expect(ErrRequestChanged, f.repeatable(1, 2))
	if again := f.expect(nil, f.repeatable(1, 1)); again.ID != first.ID || f.Head().Position.Links != 1 {
		t.Fatalf("the repeat made link %d", again.ID)
	}

	f.now = f.now.Add(time.Millisecond)
	second := f.expect(nil, f.repeatable(1, 2))
	if second.ID == first.ID {
		t.Fatal("the request is still remembered")
	}
	f.sweepAll()
	if again := f.expect(nil, f.repeatable(1, 2)); again.ID != second.ID {
		t.Error("sweeping the key's first use forgot its second")
	}
}

func TestRefusedRequestMayBeTriedAgain(t *testing.T) {
	f := founded(t)
	refused := f.repeatable(1, 1)
	refused.Create.Items[0].Link.ID = leased
	f.expect(ErrIDUnusable, refused)
	f.expect(nil, f.repeatable(1, 1))
}

func TestSweepKeepsToItsLimitAndLeavesNothing(t *testing.T) {
	f := founded(t)
	for key := range byte(5) {
		f.expect(nil, f.repeatable(key, 1))
	}
	if f.needsSweep() {
		t.Error("fresh requests need a sweep")
	}
	f.now = f.now.Add(2 * RequestLifetime)
	f.sweep(3)
	if left := strings.Count(f.dump(database.Table(tableOutcome)), "\n"); left != 2 || !f.needsSweep() {
		t.Errorf("%d outcomes are left, want 2 that need a sweep", left)
	}
	f.sweep(3)
	if left := f.dump(database.Table(tableOutcome)) + f.dump(database.Table(tableRequest)); left != "" || f.needsSweep() {
		t.Errorf("the sweep left:\n%s", left)
	}
}

func TestARepeatShowsTheLinkAsItIsNow(t *testing.T) {
	f := founded(t)
	code := f.expect(nil, f.repeatable(1, 1)).Slug(codeKey())
	f.expect(nil, edit(code, set("Disabled", true)))
	if again := f.expect(nil, f.repeatable(1, 1)); !again.Disabled {
		t.Errorf("the repeat shows %+v", again)
	}
	f.expect(nil, remove(code))
	f.expect(ErrSinceDeleted, f.repeatable(1, 1))
}
