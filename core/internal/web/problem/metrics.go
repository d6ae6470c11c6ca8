package problem

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"atajo/internal/sys/metrics"
)

// Answers counts and times those of the API and the dashboard.
type Answers struct {
	statuses metrics.Statuses
	took     prometheus.Observer
}

// NewAnswers adds their metrics to a set.
func NewAnswers(m metrics.Set) *Answers {
	a := &Answers{took: m.Histogram("api_answer_seconds", "Time from a request to the start of its answer.", []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15})}
	m.Counter("api_answers_total", "Answers of the API and the dashboard, without probes and scrapes.", a.statuses.Read, "status")
	return a
}

// Measure stands before every route. A stream or a download is timed until it begins.
func (a *Answers) Measure(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" || r.URL.Path == "/readyz" || r.URL.Path == "/healthz" {
			next.ServeHTTP(w, r)
			return
		}
		began, noted := time.Now(), false
		note := func(status int) {
			if !noted && status >= http.StatusOK && status < len(a.statuses) {
				noted = true
				a.statuses.Add(status)
				a.took.Observe(time.Since(began).Seconds())
			}
		}
		defer note(http.StatusInternalServerError) // after a panic
		next.ServeHTTP(measuredWriter{&statusWriter{w, note}}, r)
		note(http.StatusOK)
	})
}

// measuredWriter also notices an answer that begins with its body.
type measuredWriter struct{ *statusWriter }

func (w measuredWriter) Write(b []byte) (int, error) {
	w.before(http.StatusOK)
	return w.ResponseWriter.Write(b)
}
