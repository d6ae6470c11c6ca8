package core

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func (c *Core) metrics() http.Handler {
	gauge := func(name, help string, value func() uint64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Namespace: "atajo", Subsystem: "core", Name: name, Help: help},
			func() float64 { return float64(value()) })
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		gauge("links", "Links that are not deleted.", func() uint64 { return c.store.Head().Position.Links }),
		gauge("change", "Number of the latest change that this node has.", func() uint64 { return c.store.Head().Position.Change }),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
