package state

import (
	"github.com/cockroachdb/pebble/v2"
)

// requestRow is what is known of an idempotency key.
type requestRow struct {
	Body Hash  `cbor:"1,keyasint"`
	Time int64 `cbor:"2,keyasint"`
}

// memory holds the outcomes of one request's items. A nil memory holds none.
type memory struct {
	t   *txn
	id  Hash
	row requestRow
}

// recall returns the memory of a request, which is empty if the request is new.
func (t *txn) recall(request *Request) (*memory, error) {
	if request == nil {
		return nil, nil
	}
	m := &memory{t: t, id: request.ID}
	found, err := t.get(requestKey(request.ID), &m.row)
	switch {
	case err != nil:
		return nil, err
	case !found || m.row.Time < expiry(t.now):
		m.row = requestRow{Body: request.Body, Time: t.now}
	case m.row.Body != request.Body:
		return nil, ErrRequestChanged
	}
	return m, nil
}

// once returns an item's remembered outcome, or else runs it. Only links are
// remembered: a refusal changed nothing, so the item may as well be tried again.
func (m *memory) once(item int, run func() (Outcome, error)) (Outcome, error) {
	if m == nil {
		return run()
	}
	var outcome Outcome
	key := outcomeKey(m.row.Time, m.id, item)
	if found, err := m.t.get(key, &outcome); found || err != nil {
		return outcome, err
	}
	outcome, err := run()
	if err != nil || outcome.Link == nil {
		return outcome, err
	}
	if err := m.t.put(requestKey(m.id), m.row); err != nil {
		return outcome, err
	}
	return outcome, m.t.put(key, outcome)
}

func (t *txn) sweep(limit int) error {
	return t.scan(expiredOutcomes(t.now), func(key, _ []byte) error {
		if limit--; limit < 0 {
			return errStop
		}
		time, id := parseOutcomeKey(key)
		var row requestRow
		if _, err := t.get(requestKey(id), &row); err != nil {
			return err
		}
		if row.Time == time { // or else the key has been used again since
			if err := t.batch.Delete(requestKey(id), nil); err != nil {
				return err
			}
		}
		return t.batch.Delete(key, nil)
	})
}

// NeedsSweep reports whether a Sweep at the given time would find anything.
func (r *Reader) NeedsSweep(now int64) (needed bool, err error) {
	err = r.scan(expiredOutcomes(now), func(_, _ []byte) error {
		needed = true
		return errStop
	})
	return needed, err
}

// expiry returns the time before which requests are forgotten.
func expiry(now int64) int64 { return max(now-RequestLifetime.Milliseconds(), 0) }

func expiredOutcomes(now int64) *pebble.IterOptions {
	return between([]byte{tableOutcome}, numberKey(tableOutcome, uint64(expiry(now))))
}
