package dashboard

import (
	"context"
	"fmt"

	"atajo/internal/admin"
	"atajo/internal/listen"
)

// streamClicks sends server-sent events, each with the number of clicks since the one
// before. A page needs no more, and the API's stream of a busy service would swamp it.
func (d *Dashboard) streamClicks(r *request) error {
	watcher, err := d.Service.Watch(r.Context(), r.caller, r.scope(), r.query("code"))
	if err != nil {
		return err
	}
	defer watcher.Close()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(d.Serving, cancel)()

	r.unhurried()
	out := listen.Events(r.w)
	for arrived, err := []admin.LiveClicks(nil), error(nil); err == nil; arrived, err = watcher.Next(ctx) {
		var clicks uint64
		for _, link := range arrived {
			clicks += link.Clicks
		}
		var events [][]byte
		if len(arrived) > 0 { // perhaps only bots
			events = append(events, fmt.Append(nil, clicks))
		}
		if out.Send(events...) != nil {
			break
		}
	}
	return nil
}
