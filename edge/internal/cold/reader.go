// Package cold gets what an edge does not hold: single records, from the link store or a core node,
// and whole files from the link store.
package cold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"atajo/edge/internal/view"
	"atajo/internal/sys/loglimit"
	"atajo/internal/sys/metrics"
	"atajo/internal/sys/objects"
	"atajo/internal/wire"
)

const (
	// DefaultRate is how many reads an edge makes in a second at most.
	DefaultRate = 1000
	// maxReads bounds those under way at each source, and maxWaiting the visits that wait for them.
	maxReads, maxWaiting = 256, 4096

	storeTimeout = 2 * time.Second
	coreTimeout  = 4 * time.Second // it leaves time to pass over a silent node
	// After the store has failed, the core is asked first for storeRest.
	storeRest = 5 * time.Second

	sparePause, spareWait = 10 * time.Millisecond, 2 * time.Second
)

// ErrBusy reports a read that would pass the edge's limits.
var ErrBusy = errors.New("too many cold links are being read")

// Core is [wire.Cores].
type Core interface {
	Record(context.Context, wire.RecordQuery) (wire.Record, error)
}

// Reader reads cold records. It is safe for concurrent use.
type Reader struct {
	Damage Damage

	store objects.Store
	core  Core
	log   *slog.Logger

	limiter         *rate.Limiter
	flights         singleflight.Group
	waiting         atomic.Int32
	storeRestsUntil atomic.Int64 // in Unix nanoseconds

	fromStore, fromCore tally
	warnings            loglimit.Limiter
}

// tally counts the reads of one source.
type tally struct {
	reading      atomic.Int32
	read, failed atomic.Uint64
}

// NewReader returns a reader that makes so many reads a second, or DefaultRate for 0. Either source may be nil.
func NewReader(store objects.Store, core Core, perSecond int, log *slog.Logger) *Reader {
	perSecond = cmp.Or(perSecond, DefaultRate)
	return &Reader{store: store, core: core, log: log, limiter: rate.NewLimiter(rate.Limit(perSecond), perSecond)}
}

// Read is a [view.ColdReader] for visits. Those that want one record share one read.
func (r *Reader) Read(query view.ColdQuery) (view.ColdAnswer, error) {
	defer r.waiting.Add(-1)
	if r.waiting.Add(1) > maxWaiting {
		return view.ColdAnswer{}, ErrBusy
	}
	answer, err, _ := r.flights.Do(fmt.Sprint(query.Segment, query.ID, query.Damaged), func() (any, error) {
		if !r.limiter.Allow() {
			return view.ColdAnswer{}, ErrBusy
		}
		return r.ReadUnlimited(query)
	})
	return answer.(view.ColdAnswer), err
}

// ReadSpare is Read for work in the background. It leaves half of the rate to visits, and waits a while for its turn.
func (r *Reader) ReadSpare(query view.ColdQuery) (view.ColdAnswer, error) {
	for began := time.Now(); r.limiter.Tokens() < max(1, float64(r.limiter.Burst())/2); time.Sleep(sparePause) {
		if time.Since(began) > spareWait {
			return view.ColdAnswer{}, ErrBusy
		}
	}
	return r.Read(query)
}

// ReadUnlimited is Read outside the rate, for work that an admin has caused.
func (r *Reader) ReadUnlimited(query view.ColdQuery) (view.ColdAnswer, error) {
	var answer view.ColdAnswer
	storeErr, coreErr := fs.ErrNotExist, error(wire.ErrUnavailable)
	askStore := func() bool {
		if r.store != nil && !query.Damaged {
			answer.Block, storeErr = r.block(query)
		}
		return storeErr == nil
	}
	askCore := func() bool {
		if r.core != nil {
			answer.Record, coreErr = r.record(query)
		}
		return coreErr == nil
	}
	if query.Damaged {
		r.noteDamage(query)
	}
	first, second := askStore, askCore
	if time.Now().UnixNano() < r.storeRestsUntil.Load() {
		first, second = askCore, askStore
	}
	switch {
	case first() || second():
		return answer, nil
	case errors.Is(storeErr, ErrBusy) || errors.Is(coreErr, ErrBusy):
		return answer, ErrBusy
	}
	err := errors.Join(storeErr, coreErr)
	if r.store == nil {
		err = coreErr
	}
	if errors.Is(storeErr, fs.ErrNotExist) && errors.Is(coreErr, wire.ErrDiverged) {
		err = view.ErrLost
	}
	r.warn("a cold link cannot be read", "error", err)
	return answer, err
}

func (r *Reader) block(query view.ColdQuery) ([]byte, error) {
	block, err := r.fromStore.attempt(storeTimeout, func(ctx context.Context) ([]byte, error) {
		block := make([]byte, query.Size)
		return block, r.store.GetRange(ctx, wire.ObjectName(query.At.Origin, query.Segment), block, query.Offset)
	})
	if errors.Is(err, objects.ErrShort) {
		r.noteDamage(query)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrBusy) {
		r.storeRestsUntil.Store(time.Now().Add(storeRest).UnixNano())
		r.warn("the link store has failed a read, so cold links come from the core", "error", err)
	}
	return block, err
}

func (r *Reader) noteDamage(query view.ColdQuery) {
	object := wire.ObjectName(query.At.Origin, query.Segment)
	r.Damage.Note(object)
	r.warn("an object in the link store is damaged, and the core is asked to replace it", "object", object)
}

func (r *Reader) record(query view.ColdQuery) ([]byte, error) {
	return r.fromCore.attempt(coreTimeout, func(ctx context.Context) ([]byte, error) {
		record, err := r.core.Record(ctx, query.RecordQuery)
		if err == nil && (record.ID != query.ID || len(record.Value) == 0) {
			err = fmt.Errorf("%w: the core has no record of ID %d", wire.ErrDiverged, query.ID)
		}
		return record.Value, err
	})
}

func (t *tally) attempt(timeout time.Duration, read func(context.Context) ([]byte, error)) ([]byte, error) {
	defer t.reading.Add(-1)
	if t.reading.Add(1) > maxReads {
		return nil, ErrBusy
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	got, err := read(ctx)
	if err != nil {
		t.failed.Add(1)
		return nil, err
	}
	t.read.Add(1)
	return got, nil
}

func (r *Reader) warn(message string, args ...any) {
	if r.warnings.Allow(message) {
		r.log.Warn(message, args...)
	}
}

// AddMetrics shows the reads so far.
func (r *Reader) AddMetrics(m metrics.Set) {
	m.Counter("cold_reads_total", `Requests for a cold link to the "store" or the "core".`, func(emit metrics.Emit) {
		for source, t := range map[string]*tally{"store": &r.fromStore, "core": &r.fromCore} {
			emit(float64(t.read.Load()), source, "succeeded")
			emit(float64(t.failed.Load()), source, "failed")
		}
	}, "source", "result")
	m.Counter("cold_damage_total", "Reads and downloads from the link store that have found an object damaged.", metrics.Value(r.Damage.total))
}
