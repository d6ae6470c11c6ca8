package limit

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// allowed returns how many of a burst of events get through.
func allowed(table *Table[int], key, burst int, now time.Time) (n int) {
	for range burst {
		if table.Take(key, now) == 0 {
			n++
		}
	}
	return n
}

func TestWindowSlides(t *testing.T) {
	table, start := New[int](100, time.Minute, 10), time.Now()
	for _, step := range []struct{ second, want int }{{0, 100}, {59, 0}, {60, 0}, {75, 25}, {90, 25}, {150, 75}, {400, 100}} {
		if got := allowed(table, 1, 500, start.Add(time.Duration(step.second)*time.Second)); got != step.want {
			t.Errorf("at %d s: %d allowed, want %d", step.second, got, step.want)
		}
	}
	if got := allowed(table, 2, 500, start); got != 100 {
		t.Errorf("another key: %d allowed", got)
	}
}

func TestWaitIsEnoughAndNoMore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, now := New[int](rapid.IntRange(1, 5).Draw(t, "events"), time.Minute, 1), time.Now()
		for _, pause := range rapid.SliceOf(rapid.IntRange(0, 40_000)).Draw(t, "pauses") {
			now = now.Add(time.Duration(pause) * time.Millisecond)
			wait := table.Take(1, now)
			if early := wait - 2*time.Millisecond; early > 0 && table.Take(1, now.Add(early)) == 0 {
				t.Fatalf("%v is too long", wait)
			}
			if now = now.Add(wait); wait > 0 && table.Take(1, now) > 0 {
				t.Fatalf("%v is too short", wait)
			}
		}
	})
}

func TestRefund(t *testing.T) {
	table, now := New[int](3, time.Minute, 1), time.Now()
	table.Refund(1)
	allowed(table, 1, 3, now)
	table.Refund(1)
	if got := allowed(table, 1, 3, now); got != 1 {
		t.Errorf("%d allowed", got)
	}
}

func TestCrowdNeitherHidesAFloodNorPaysForIt(t *testing.T) {
	const flooder = -1
	table, now := New[int](100, time.Minute, 100), time.Now()
	flood := allowed(table, flooder, 2, now)
	for key := range 100_000 {
		if table.Take(key, now) > 0 {
			t.Fatalf("the first event of %d was refused", key)
		}
		if key%100 == 0 {
			flood += allowed(table, flooder, 1, now)
		}
	}
	if flood != 100 {
		t.Errorf("%d of the flood were allowed", flood)
	}
}

func TestConcurrentEventsAreAllCounted(t *testing.T) {
	table, now := New[int](1000, time.Minute, 1), time.Now()
	var total atomic.Int64
	var takers sync.WaitGroup
	for range 8 {
		takers.Go(func() { total.Add(int64(allowed(table, 1, 500, now))) })
	}
	if takers.Wait(); total.Load() != 1000 {
		t.Errorf("%d allowed", total.Load())
	}
}

func TestTakeAllocatesNothing(t *testing.T) {
	table, address := New[netip.Prefix](1, time.Minute, 10), netip.MustParseAddr("2001:db8::")
	if n := testing.AllocsPerRun(1000, func() {
		address = address.Next()
		table.Take(netip.PrefixFrom(address, 128), time.Now())
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
