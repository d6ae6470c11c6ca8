package front

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

// waitingPerTurn is about a fifth of a second of handshakes.
const waitingPerTurn = 512

// turns lets one handshake at a time compute on each processor. Go's scheduler knows no priorities, so
// in a flood a request on an open connection would otherwise queue behind every handshake.
type turns struct {
	taken   chan struct{}
	waiting atomic.Int64
}

// newTurns leaves one of GOMAXPROCS idle, which then notices requests as they arrive.
func newTurns() *turns { return &turns{taken: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)-1))} }

// full reports whether a new connection would wait too long.
func (t *turns) full() bool { return t.waiting.Load() >= int64(cap(t.taken))*waitingPerTurn }

// turn is one connection's place. Its zero value holds none.
type turn struct {
	of    atomic.Pointer[turns]
	timer atomic.Pointer[time.Timer]
}

func (t *turn) take(ctx context.Context, from *turns) error {
	from.waiting.Add(1)
	defer from.waiting.Add(-1)
	select {
	case from.taken <- struct{}{}:
		t.of.Store(from)
		growStack()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *turn) limit(longest time.Duration) { t.timer.Store(time.AfterFunc(longest, t.end)) }

// end may be called at any time, and more than once.
func (t *turn) end() {
	if from := t.of.Swap(nil); from != nil {
		<-from.taken
	}
	if timer := t.timer.Load(); timer != nil {
		timer.Stop()
	}
}

// growStack gives a goroutine in one step the stack that a handshake needs. Left to itself, it is
// doubled and copied several times, from deep inside the key exchange.
//
//go:noinline
func growStack() {
	var frame [24 << 10]byte
	keep(frame[:])
}

//go:noinline
func keep([]byte) {}
