// Command bench measures atajo on the real URLs and prints each figure beside its
// target. It needs Linux, two cores, nginx, wrk and taskset.
//
// A measure is a file with one function, and a line in measures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

type measure struct {
	name string
	run  func(context.Context, *bench) ([]figure, error)
}

func measures() []measure {
	return []measure{
		{"batch", measureBatch},
		{"size", measureSize},
		{"allocations", measureAllocations},
		{"cpu", measureCPU},
	}
}

type options struct {
	links, rounds, seconds int
	serverCPU, loadCPU     string
}

func main() {
	var o options
	flag.IntVar(&o.links, "links", 0, "use only this many URLs; the targets are for all of them")
	flag.IntVar(&o.rounds, "rounds", 21, "paired rounds of load")
	flag.IntVar(&o.seconds, "seconds", 1, "length of a round, for each server")
	flag.StringVar(&o.serverCPU, "server-cpu", "0", "the core for the server under load")
	flag.StringVar(&o.loadCPU, "load-cpu", "1", "the core for wrk")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: ATAJO_TESTDATA=DIR scripts/bench [flags] [%s]...\n", strings.Join(names(), "|"))
		flag.PrintDefaults()
	}
	flag.Parse()
	unknown := slices.ContainsFunc(flag.Args(), func(name string) bool { return !slices.Contains(names(), name) })
	if unknown || o.links < 0 || o.rounds < 1 || o.seconds < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(o, flag.Args()); err != nil {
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

func run(o options, chosen []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{options: o}
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.open(); err != nil {
		return err
	}
	var figures []figure
	for _, m := range measures() {
		if len(chosen) > 0 && !slices.Contains(chosen, m.name) {
			continue
		}
		progress("measuring %s", m.name)
		more, err := m.run(ctx, b)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		figures = append(figures, more...)
	}
	fmt.Printf("\n%d real URLs\n\n", len(b.urls))
	return printFigures(os.Stdout, figures)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
