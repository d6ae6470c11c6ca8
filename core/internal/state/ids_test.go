package state

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"atajo/internal/link"
	"atajo/internal/shortcode"
	"atajo/internal/testkit/must"
)

const year = 365 * 24 * time.Hour

// restored returns a store made from a checkpoint at a time, in a new epoch.
func restored(t *testing.T, checkpoint string, now time.Time) *fixture {
	f := blank(t)
	f.now = now
	must.Do(t, f.Restore(checkpoint))
	must.Do(t, f.BeginEpoch(now))
	return f
}

func TestRestoresNeverLeaseAnIDAgain(t *testing.T) {
	gaps := rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, time.Hour, 72 * time.Hour, year})
	leases := rapid.SampledFrom([]uint64{1, 16 << 10, 1 << 40})
	for seed := range 8 {
		draws := 0
		next := func() int { draws++; return 1000*seed + draws }
		work := func(f *fixture) {
			for range 12 {
				f.now = f.now.Add(gaps.Example(next()))
				for range 3 {
					f.expect(nil, Command{Lease: leases.Example(next())})
				}
			}
		}
		f := founded(t)
		work(f)
		backup := filepath.Join(t.TempDir(), "backup")
		must.Do(t, f.Checkpoint(backup))

		for range 3 {
			work(f)
			before := f.Head()
			f = restored(t, backup, f.now.Add(time.Millisecond))
			if after := f.Head(); after.NextID < before.NextID || after.Origin.Epoch <= before.Origin.Epoch {
				t.Fatalf("seed %d: epoch %d leased up to %d, and epoch %d starts at %d",
					seed, before.Origin.Epoch, before.NextID, after.Origin.Epoch, after.NextID)
			}
		}
	}
}

func TestTheCeilingRisesNoFurtherInPartsThanAtOnce(t *testing.T) {
	near := rapid.Uint64Range(0, 1000)
	for seed := range 2000 {
		id := shortcode.Count - shortcode.Count>>(seed%17) - min(near.Example(seed), uint64(seed%17)*1000)
		first, second := near.Example(seed+1)<<(seed%41), near.Example(seed+2)<<(seed%13)
		if parts, whole := risen(risen(id, first), second), risen(id, first+second); parts < id || parts > whole {
			t.Fatalf("from %d, %d and %d steps reach %d, and their sum %d", id, first, second, parts, whole)
		}
	}
}

func TestOldBackupsAreRestoredAndLeaseIDs(t *testing.T) {
	f, backup := founded(t), filepath.Join(t.TempDir(), "backup")
	must.Do(t, f.Checkpoint(backup))
	for years, perSecond := range map[time.Duration]uint64{3: 16_384, 7: 4096, 20: 512, 50: 1} {
		old := restored(t, backup, f.now.Add(years*year))
		old.now = old.now.Add(2 * time.Second) // a lease takes half
		if old.expect(nil, Command{Lease: 1 << 20}); old.last.IDs != perSecond {
			t.Errorf("after %d years a lease has %d IDs, want %d", years, old.last.IDs, perSecond)
		}
	}
	if err := f.BeginEpoch(f.now.Add(52 * year)); !errors.Is(err, ErrNoIDs) {
		t.Errorf("a clock that is 52 years ahead gives %v", err)
	}
}

func TestRetriesDoNotHoldASlowCeilingDown(t *testing.T) {
	f, backup := founded(t), filepath.Join(t.TempDir(), "backup")
	must.Do(t, f.Checkpoint(backup))
	old, total := restored(t, backup, f.now.Add(50*year)), uint64(0)
	for range 110 {
		old.now = old.now.Add(20 * time.Millisecond)
		old.expect(nil, Command{Lease: 1})
		total += old.last.IDs
	}
	if total != 1 {
		t.Errorf("two seconds of retries leased %d IDs, want 1", total)
	}
}

func TestRestoreRefusesAClockBeforeTheData(t *testing.T) {
	f := founded(t)
	before := f.Head()
	if err := f.BeginEpoch(f.now.Add(-time.Hour)); err == nil || f.Head().Origin != before.Origin {
		t.Fatalf("got %v, and epoch %d", err, f.Head().Origin.Epoch)
	}
}

func TestReportedIDsAreSkippedWithinReason(t *testing.T) {
	f := founded(t)
	old := f.Head().Origin.Epoch
	if f.Head().NeedsSkip(old-1, 1<<20) {
		t.Error("a cluster that was never restored skips IDs")
	}
	f.now = f.now.Add(time.Second)
	must.Do(t, f.BeginEpoch(f.now))
	f.now = f.now.Add(time.Second)
	f.expect(nil, Command{Lease: 100})
	head := f.Head()
	first := head.EpochID
	if !head.NeedsSkip(old, first+50) || head.NeedsSkip(old, first) || head.NeedsSkip(old, 1<<41) || head.NeedsSkip(head.Origin.Epoch, first+50) {
		t.Error("only a plausible ID of an earlier epoch, above the lowest one, should be skipped")
	}

	f.expect(nil, Command{SkipIDs: first + 50})
	f.expect(ErrIDUnusable, createOf(Link{ID: first + 49, Domain: 1, Options: link.Options{LongURL: "https://example.com/"}}))
	f.expect(nil, createOf(Link{ID: first + 50, Domain: 1, Options: link.Options{LongURL: "https://example.com/"}}))
}

func TestABackupFromBeforeTheFirstLeaseIsRestoredBeyondItsLastRestore(t *testing.T) {
	for name, after := range map[string]*Predecessor{"a new cluster": nil, "one that follows another": {Epoch: 1, IDsBelow: 1000}} {
		f, backup := blank(t), filepath.Join(t.TempDir(), "backup")
		first := founding(2)[0].Init
		first.Origin.Epoch, first.After = uint64(f.now.UnixNano()), after
		f.expect(nil, Command{Level: 2, Init: first})
		if after != nil {
			f.expect(nil, Command{SkipIDs: f.Head().MinID + 1})
		}
		must.Do(t, f.Checkpoint(backup))
		f = restored(t, backup, f.now.Add(time.Hour))
		f.now = f.now.Add(time.Hour)
		f.expect(nil, Command{Lease: 1000})
		if leased, again := f.Head().NextID, restored(t, backup, f.now).Head().NextID; again < leased {
			t.Errorf("%s: one restore leased up to %d, and the next starts at %d", name, leased, again)
		}
	}
}
