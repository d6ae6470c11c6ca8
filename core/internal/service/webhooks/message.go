package webhooks

import (
	"cmp"
	"encoding/json"
	"errors"

	"atajo/core/internal/service/present"
	"atajo/core/internal/service/reports"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clicks"
)

var (
	errGone    = errors.New("what the event was about is no longer kept")
	errNotHere = errors.New("the leader does not have these clicks yet")
)

// message makes the body of a delivery anew for each attempt, so that it has nothing that has been erased since.
func (w *worker) message(e state.Event) ([]byte, error) {
	message := admin.Message{Type: e.Type, Timestamp: present.Time(e.Time)}
	err := w.db.Store.Read(func(r *state.Reader) (err error) {
		message.Data, err = w.dataOf(r, e)
		return err
	})
	if err != nil && !errors.Is(err, errGone) && !errors.Is(err, errNotHere) {
		w.db.Log.Warn("a webhook's event could not be read", "error", err)
		err = errors.New("the event could not be read; the leader's log says why")
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(message)
}

func (w *worker) dataOf(r *state.Reader, e state.Event) (any, error) {
	switch e.Type {
	case admin.EventTest:
		return map[string]string{"webhook": present.ID(idPrefix, w.hook.ID)}, nil
	case admin.EventLinkClicked:
		return w.clicksOf(r, e)
	case admin.EventConversionCreated:
		return w.conversionOf(r, e)
	}
	return w.linkOf(r, e)
}

// linkOf returns the link as the event left it or, if it left the workspace, as it was before.
func (w *worker) linkOf(r *state.Reader, e state.Event) (any, error) {
	entry, err := r.Entry(e.Entry)
	if entry == nil {
		return nil, cmp.Or(err, errGone)
	}
	var l *state.Link
	switch {
	case entry.Made != nil:
		l, err = r.AsMade(*e.Link)
	case e.Type == admin.EventLinkDeleted:
		l = entry.Link.Before
	default:
		l = entry.Link.After
	}
	current, currentErr := r.ByID(*e.Link)
	if l == nil || current == nil {
		return nil, cmp.Or(err, currentErr, errGone)
	}
	if current.Erased { // whose entries may not all be redacted yet
		l = current
	}
	shown := present.Link(w.db.Head(), l, present.Time(e.Time))
	if l.Deleted || l.Workspace != w.hook.Workspace {
		return map[string]string{"code": shown.Code, "domain": shown.Domain, "shortUrl": shown.ShortURL, "state": admin.StateDeleted, "action": entry.Action}, nil
	}
	if e.Type == admin.EventLinkDeleted {
		shown.State = admin.StateDeleted
	}
	return struct {
		admin.Link
		Action string `json:"action"`
	}{shown, entry.Action}, nil
}

func (w *worker) clicksOf(r *state.Reader, e state.Event) (any, error) {
	batch, found, err := w.stats.BatchAt(e.BatchID())
	switch {
	case err != nil:
		return nil, err
	case !found && w.stats.Has(e.BatchID()):
		return nil, errGone
	case !found:
		return nil, errNotHere
	}
	items, head, now := []admin.LiveClicks{}, w.db.Head(), w.db.Now()
	for row := range batch.Rows() {
		if row.Subject.Link()%e.Parts != e.Part {
			continue
		}
		l, err := r.Counting(row.Subject)
		if err != nil {
			return nil, err
		}
		if l != nil && l.Workspace == w.hook.Workspace {
			items = append(items, reports.PresentLive(present.Link(head, l, now), present.Time(batch.Sealed), row, clicks.Filter{}))
		}
	}
	return map[string]any{"items": items}, nil
}
