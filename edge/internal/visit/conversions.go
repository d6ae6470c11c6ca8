package visit

import (
	"atajo/edge/internal/view"
	"atajo/internal/agent"
	"atajo/internal/clickid"
	"atajo/internal/clicks"
	"atajo/internal/destination"
	"atajo/internal/routing"
)

// withClickID returns a destination with the visitor's query and then a new click ID, which takes
// the place of any other. It reports false if the edge has lost its view meanwhile.
func (d *Decider) withClickID(v *Visit, l *view.Link, url []byte, choice routing.Choice, counted bool) ([]byte, bool) {
	current := d.links.Acquire()
	if current == nil {
		return nil, false
	}
	key, seal := current.Overlay.Key(), d.clickSeal.Load()
	if current.Release(); !seal.Has(key) {
		seal = clickid.New(key)
		d.clickSeal.Store(seal)
	}
	click := clickid.Click{Subject: clicks.SubjectOf(l.ID, l.Generation), Time: v.Time.UnixMilli(), Rule: choice.Number, Variant: choice.Variant}
	click.Uncounted = !counted || v.Uncounted || d.cfg.Count == nil || agent.Parse(string(v.UserAgent)).Bot
	pair := seal.Append(append(make([]byte, 0, 128), clickid.Parameter+"="...), click)
	url = appendLocation(nil, &l.Record, url, v.Query)
	return destination.AppendWithQueryFirst(make([]byte, 0, len(url)+1+len(pair)), url, pair), true
}
