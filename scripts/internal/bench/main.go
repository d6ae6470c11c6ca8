// Command bench measures atajo and prints each figure beside its target. It needs
// Linux and two cores. The measures of one server also need the real URLs, nginx,
// redis-server and taskset; browser needs caddy, and an nginx with OpenSSL 3.5 or later;
// dns needs gdnsd and dnsperf; distant needs root, iproute2, vde-switch and vde-wirefilter;
// roundtrips needs those, iptables, chromium and the nginx of browser.
//
// A measure is a function in a measure_*.go file, and a line in measures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type measure struct {
	name  string
	run   func(context.Context, *bench) ([]figure, error)
	needs need
}

type need int

const (
	nothing need = iota
	realURLs
	hours      // and the real URLs; the measure runs only when it is named
	ownNetwork // which takes root, so the measure runs only when it is named
)

func measures() []measure {
	return []measure{
		{"batch", measureBatch, realURLs},
		{"import", measureImport, realURLs},
		{"size", measureSize, realURLs},
		{"allocations", measureAllocations, realURLs},
		{"cpu", measureCPU, realURLs},
		{"browser", measureBrowser, realURLs},
		{"flood", measureFlood, realURLs},
		{"latency", measureLatency, realURLs},
		{"traffic", measureTraffic, realURLs},
		{"clicks", measureClicks, realURLs},
		{"year", measureYear, nothing},
		{"dns", measureDNS, nothing},
		{"failover", onCluster(measureFailover), nothing},
		{"handover", onCluster(measureHandover), nothing},
		{"first-try", onCluster(measureFirstTry), nothing},
		{"edits", onCluster(measureEdits), nothing},
		{"creates", onCluster(measureCreates), nothing},
		{"disk-loss", measureDiskLoss, nothing},
		{"dead-store", measureDeadStore, nothing},
		{"scale", measureScale, hours},
		{"soak", measureSoak, hours},
		{"distant", onCluster(measureDistant), ownNetwork},
		{"roundtrips", measureRoundTrips, ownNetwork},
	}
}

type options struct {
	links, rounds            int
	turn, soak               time.Duration
	rows, scale              int
	faults, samples, writers int
	serverCPU, loadCPU       string
}

func main() {
	if addresses := os.Getenv(textbookVariable); addresses != "" {
		log.Fatal(serveTextbook(addresses))
	}
	_ = os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true") // a client's socket needs no large buffer
	var o options
	flag.IntVar(&o.links, "links", 1_000_000, "links under load; the real URLs are repeated to make that many")
	flag.IntVar(&o.scale, "scale", 100_000_000, "links in scale, a million or more")
	flag.IntVar(&o.rows, "rows", 1_000_000, "rows of the file in import")
	flag.IntVar(&o.rounds, "rounds", 11, "paired rounds of load")
	flag.DurationVar(&o.turn, "turn", 250*time.Millisecond, "how long a server is loaded at a time, four times in a round")
	flag.DurationVar(&o.soak, "soak", 30*time.Minute, "how long soak runs")
	flag.IntVar(&o.faults, "faults", 11, "kills of the leader or a lone server, and handovers of each kind")
	flag.IntVar(&o.samples, "samples", 1200, "edits, and new links to try at once")
	flag.IntVar(&o.writers, "writers", 64, "concurrent writers for each core node, in creates")
	flag.StringVar(&o.serverCPU, "server-cpu", "0", "the core for the server under load")
	flag.StringVar(&o.loadCPU, "load-cpu", "1", "the core for the load")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: [ATAJO_TESTDATA=DIR] scripts/bench [flags] [%s]...\n", strings.Join(names(), "|"))
		fmt.Fprintln(os.Stderr, "The first ten, scale and soak need the real URLs. scale, soak, distant and roundtrips run only when named, and the last two need root.")
		flag.PrintDefaults()
	}
	flag.Parse()
	unknown := slices.ContainsFunc(flag.Args(), func(name string) bool { return !slices.Contains(names(), name) })
	if unknown || o.links < 5 || o.scale < 1_000_000 || min(o.rows, o.rounds, int(o.turn), int(o.soak), o.faults, o.samples, o.writers) < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(o, choose(flag.Args())); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func names() (all []string) {
	for _, m := range measures() {
		all = append(all, m.name)
	}
	return all
}

func choose(named []string) []measure {
	return slices.DeleteFunc(measures(), func(m measure) bool {
		if len(named) == 0 {
			return m.needs >= hours
		}
		return !slices.Contains(named, m.name)
	})
}

func run(o options, chosen []measure) (err error) {
	needed := func(n need) bool { return slices.ContainsFunc(chosen, func(m measure) bool { return m.needs == n }) }
	if needed(ownNetwork) {
		if err := leaveHostNetwork(); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{options: o}
	defer func() { err = errors.Join(err, b.close()) }()
	if needed(realURLs) || needed(hours) {
		if err := b.readURLs(); err != nil {
			return err
		}
	}
	if err := b.open(); err != nil {
		return err
	}
	var figures []figure
	for _, m := range chosen {
		progress("measuring %s", m.name)
		more, failure := m.run(ctx, b)
		if figures, err = append(figures, more...), errors.Join(failure, ctx.Err()); err != nil {
			err = fmt.Errorf("%s: %w", m.name, err)
			break
		}
	}
	if b.urls != nil {
		fmt.Printf("\n%d real URLs\n", len(b.urls))
	}
	fmt.Println()
	return errors.Join(err, printFigures(os.Stdout, figures))
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
