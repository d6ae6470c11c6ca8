package state

// requestRow is what is known of an idempotency key.
type requestRow struct {
	Body Hash  `cbor:"1,keyasint"`
	Time int64 `cbor:"2,keyasint"`
}

// Remembers reports whether a request has made a link lately.
func (r *Reader) Remembers(request Hash) (bool, error) {
	return r.get(requestKey(request), new(requestRow))
}

// requestMemory holds the outcomes of one request's items. A nil one holds none.
type requestMemory struct {
	t   *txn
	id  Hash
	row requestRow
}

// memoryOf returns the memory of a request, which is empty if the request is new.
func (t *txn) memoryOf(request *Request) (*requestMemory, error) {
	if request == nil {
		return nil, nil
	}
	m := &requestMemory{t: t, id: request.ID}
	found, err := t.get(requestKey(request.ID), &m.row)
	switch {
	case err != nil:
		return nil, err
	case !found || m.row.Time < t.now-RequestLifetime.Milliseconds():
		if t.head.Level() >= 2 && !request.OfOwner { // another node may already have looked for it, and would make its links again
			return nil, ErrRequestOfKey
		}
		m.row = requestRow{Body: request.Body, Time: t.now}
	case m.row.Body != request.Body:
		return nil, ErrRequestChanged.of("Idempotency-Key", "")
	}
	return m, nil
}

// once returns an item's remembered outcome, or else runs it. Only new links are
// remembered: any other outcome changed nothing, so the item may as well be tried again.
func (m *requestMemory) once(item int, run func() (Outcome, error)) (Outcome, error) {
	if m == nil {
		return run()
	}
	var outcome Outcome
	key := outcomeKey(m.row.Time, m.id, item)
	if found, err := m.t.get(key, &outcome); err != nil {
		return outcome, err
	} else if found {
		return m.t.replay(outcome)
	}
	outcome, err := run()
	if err != nil || outcome.Link == nil || outcome.Reused {
		return outcome, err
	}
	if err := m.t.put(requestKey(m.id), m.row); err != nil {
		return outcome, err
	}
	return outcome, m.t.put(key, m.t.remembered(outcome))
}

// remembered returns what is stored of an outcome.
func (t *txn) remembered(outcome Outcome) Outcome {
	if t.head.Level() < 2 {
		return outcome
	}
	return Outcome{Link: &Link{ID: outcome.Link.ID}}
}

// replay answers a repeat with the link as it is now.
func (t *txn) replay(outcome Outcome) (Outcome, error) {
	if t.head.Level() < 2 {
		return outcome, nil
	}
	l, err := t.link(outcome.Link.ID)
	if err != nil {
		return Outcome{}, err
	}
	if err = t.head.CheckSight(t.rights, l); l.Deleted {
		err = ErrSinceDeleted
	}
	if refused, err := splitRefusal(err); refused != nil || err != nil {
		return Outcome{Refused: refused}, err
	}
	return Outcome{Link: l}, nil
}

func (t *txn) forgetOutcome(key, _ []byte) error {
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
}
