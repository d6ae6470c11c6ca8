package state

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"atajo/internal/link"
	"atajo/internal/sys/release"
	"atajo/internal/testkit/must"
	"atajo/snapshot"
)

func TestNothingNewIsProposedBelowItsLevel(t *testing.T) {
	f := foundedAt(t, 1)
	for name, c := range map[string]Command{
		"an operation":      restoreOf("a"),
		"a further field":   {Revoke: "edge", Audit: &Audit{Action: "token.revoke"}},
		"a field deep down": {Import: &Import{Items: []Item{{}, {OnRemoved: true}}}},
	} {
		_, err := f.Encode(c, f.now)
		if refusal, _ := errors.AsType[*LevelError](err); refusal == nil || *refusal != (LevelError{Needs: 2, Has: 1}) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	f.expect(nil, Command{Level: 2})
	f.expect(ErrNotFound, restoreOf("a"))
}

func TestALevelBeyondTheReleaseChangesNothing(t *testing.T) {
	f := founded(t)
	rows := f.dump(nil)
	if _, err := f.Apply(f.Applied()+1, [][]byte{f.encode(Command{Level: release.Level + 1})}); !errors.Is(err, snapshot.ErrVersion) || f.dump(nil) != rows {
		t.Errorf("got %v, and the rows are the same: %t", err, f.dump(nil) == rows)
	}
}

func TestLinksDeletedAtLevel1CanBeRestored(t *testing.T) {
	f := foundedAt(t, 1)
	for _, slug := range []string{"live", "deleted", "released"} {
		f.expect(nil, f.create(slug, elsewhere+slug))
	}
	f.expect(nil, remove("deleted"))
	f.now = f.now.Add(time.Second)
	f.expect(nil, releaseOf("released"))
	repeat := f.repeatable(1, 1)
	repeat.Create.Items[0].Link.LongURL = elsewhere + "secret"
	code := f.expect(nil, repeat).Slug(codeKey())

	for f.expect(nil, Command{Level: 2}); f.Head().Migration != ""; {
		f.expect(nil, Command{Migrate: 1})
		must.Do(t, f.Close())
		f.open(f.dir)
	}
	if got := f.deleted(Filter{}); !slices.Equal(got, []string{"released", "deleted"}) {
		t.Fatalf("the deleted links are %v", got)
	}
	for _, slug := range []string{"deleted", "released"} {
		if f.expect(nil, restoreOf(slug)); f.stored(slug).LongURL != elsewhere+slug {
			t.Errorf("%s came back as %+v", slug, f.stored(slug))
		}
	}
	if f.expect(nil, eraseOf(code)); f.holds("secret") {
		t.Error("the memory of a request of level 1 outlives an erasure")
	}
}

func TestAScrubWaitsForADigestWhichKeepsOldFiles(t *testing.T) {
	f := withLinks(t, 3000)
	f.expect(nil, Command{Digest: true})
	if must.Do(t, f.awaitReaders(t.Context())); len(f.Digests()) == 0 {
		t.Error("the digest is still being made")
	}
}

func TestEqualStatesHaveEqualDigests(t *testing.T) {
	digest := func(batched bool, damage func(*fixture)) uint64 {
		f := founded(t)
		f.expect(nil, f.create("a", elsewhere))
		damage(f)
		log := [][]byte{f.encode(f.create("b", elsewhere)), f.encode(Command{Digest: true})}
		if batched { // what follows the command must not count
			log = append(log, f.encode(f.create("c", elsewhere)))
		}
		_, err := f.Apply(f.Applied()+uint64(len(log)), log)
		must.Do(t, err)
		f.digests.busy.Lock() // waits for it
		defer f.digests.busy.Unlock()
		return f.Digests()[0].Sum
	}
	want := digest(false, func(*fixture) {})
	if got := digest(true, func(f *fixture) { must.Do(t, f.TrimFeed(1)) }); got != want {
		t.Error("the digest depends on batches or on the feed's length")
	}
	changed := digest(false, func(f *fixture) {
		l := f.stored("a")
		l.Review = link.Held
		must.Do(t, f.write(func(t *txn) error { return t.put(linkKey(l.ID), l) }))
	})
	if changed == want {
		t.Error("the digest misses a changed row")
	}
}

func TestCredentialsFromBeforeARestoreWaitToBeConfirmed(t *testing.T) {
	f := founded(t)
	kept, revived := f.addKey(APIKey{Name: "kept", Role: Admin}), f.addKey(APIKey{Name: "revived", Role: Admin})
	issued := f.now.UnixMilli()
	for range 2 { // a confirmation does not outlast the next restore
		f.now = f.now.Add(time.Hour)
		must.Do(t, f.BeginEpoch(f.now))
		f.expect(ErrKeySuspended, by(kept, addDomain("b.example")))
		if head := f.Head(); !head.TokenSuspended("edge", issued) || head.TokenSuspended("edge", f.now.UnixMilli()) {
			t.Fatal("only a token from before the restore must be suspended")
		}

		f.expect(ErrOtherEpoch, Command{Confirm: &Confirm{Epoch: 9, Keys: []string{"kept"}}})
		f.expect(nil, Command{Confirm: &Confirm{Epoch: f.Head().Origin.Epoch, Keys: []string{"kept"}, Tokens: []string{"edge"}}})
		must.Do(t, f.Close())
		f.open(f.dir)
		f.expect(ErrNotFound, by(kept, remove("a")))
		f.expect(ErrKeySuspended, by(revived, remove("a")))
		if head := f.Head(); head.TokenSuspended("edge", issued) || !head.TokenSuspended("other", issued) {
			t.Error("only the token that was named must work")
		}
	}
}

func TestAScrubWaitsForTheMigration(t *testing.T) {
	f := foundedAt(t, 1)
	code := f.expect(nil, f.repeatable(1, 1)).Slug(codeKey())
	f.expect(nil, Command{Level: 2})
	f.expect(nil, eraseOf(code))
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if f.Scrub(ctx, 1) == nil {
		t.Error("the files count as clean while the memory of a request has the link")
	}
	f.expect(nil, Command{Migrate: leased})
	must.Do(t, f.Scrub(t.Context(), 1))
}
