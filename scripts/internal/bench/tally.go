package main

import (
	"fmt"
	"sync"
	"time"
)

// tally counts requests, for any number of goroutines.
type tally struct {
	mu           sync.Mutex
	failed       int
	firstFailure error
	milliseconds []float64
}

// count makes a request and notes how it went.
func (t *tally) count(request func() error) {
	began := time.Now()
	err := request()
	took := millisecondsSince(began)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.milliseconds = append(t.milliseconds, took)
	if err != nil {
		if t.failed++; t.failed == 1 {
			t.firstFailure = err
		}
	}
}

// failures is the figure of a tally that is complete and not empty.
func (t *tally) failures(name string) figure {
	note := fmt.Sprintf("of %d; median %.1f ms, slowest %.0f ms", len(t.milliseconds), quantile(t.milliseconds, 0.5), quantile(t.milliseconds, 1))
	if t.failed > 0 {
		note += fmt.Sprint("; first: ", t.firstFailure)
	}
	return figure{name: name, value: float64(t.failed), target: none(), note: note}
}
