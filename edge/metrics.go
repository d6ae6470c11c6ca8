package edge

import (
	"time"

	"atajo/internal/sys/metrics"
	"atajo/internal/wire"
)

func (e *Edge) addMetrics(m metrics.Set) {
	e.decider.AddMetrics(m)
	e.addColdMetrics(m)
	m.Counter("refused_connections_total", "Connections closed at once, because too many were open or waiting for a handshake.", metrics.Value(e.server.Refused))
	m.Counter("slow_path_requests_total", "Requests that the fast path left to net/http.", metrics.Value(e.server.Slow))
	m.Counter("early_answers_total", "Requests over HTTP/3 that were answered before the end of their handshake (0-RTT).", metrics.Value(e.server.Early))
	m.Gauge("connections", "Open connections of visitors.", metrics.Value(e.server.Open))

	m.Gauge("links", "Links that the edge answers.", metrics.Value(func() uint64 { return e.replica.Progress().At.Links }))
	m.Gauge("feed_lag_changes", "Changes that the edge knows of and does not serve yet.", metrics.Value(func() uint64 { return e.replica.Progress().Lag }))
	if e.folder == nil { // a folder is silent between changes
		m.Gauge("feed_silence_seconds", "Time since the edge last had a change, or word of a leader.",
			metrics.Value(func() float64 { return time.Since(e.replica.Progress().Heard).Seconds() }))
	}
	if e.keyring != nil {
		m.Gauge("certificate_expiry_timestamp_seconds", "When the first of the edge's certificates ends.", func(emit metrics.Emit) {
			if end := e.keyring.FirstExpiry(); !end.IsZero() {
				emit(float64(end.Unix()))
			}
		})
	}
	if e.counter != nil {
		e.addClickMetrics(m)
	}
}

func (e *Edge) addClickMetrics(m metrics.Set) {
	backlogs := func(emit metrics.Emit, figure func(wire.Backlog) uint64) {
		for _, o := range e.outputs {
			emit(float64(figure(o.spool.Backlog())), o.name)
		}
	}
	m.Counter("clicks_total", "Clicks counted, bots included.", func(emit metrics.Emit) {
		counted, _ := e.counter.Totals()
		emit(float64(counted))
	})
	m.Counter("clicks_dropped_total", `Clicks given up, in the "queue" before counting or in the spool for one place.`, func(emit metrics.Emit) {
		_, dropped := e.counter.Totals()
		emit(float64(dropped), "queue")
		backlogs(emit, func(b wire.Backlog) uint64 { return b.Dropped })
	}, "place")
	m.Gauge("clicks_waiting", "Clicks in the spool for one place.", func(emit metrics.Emit) {
		backlogs(emit, func(b wire.Backlog) uint64 { return b.Waiting })
	}, "place")
}
