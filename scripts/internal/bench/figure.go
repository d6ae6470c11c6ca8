package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"
)

// figure is a row of the table.
type figure struct {
	name     string
	value    float64
	decimals int
	target   target
	note     string
}

// target is zero for a figure that is only reported.
type target struct {
	text string
	met  func(float64) bool
}

func atMost(limit float64) target {
	return target{fmt.Sprint("at most ", limit), func(value float64) bool { return value <= limit }}
}

func none() target { return target{"0", func(value float64) bool { return value == 0 }} }

func atLeast(limit float64) target {
	return target{fmt.Sprint("at least ", limit), func(value float64) bool { return value >= limit }}
}

func printFigures(w io.Writer, figures []figure) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEASURE\tRESULT\tTARGET\tMET\tNOTE")
	for _, f := range figures {
		var met string
		switch {
		case f.target.met == nil:
		case f.target.met(f.value):
			met = "yes"
		default:
			met = "NO"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", f.name, strconv.FormatFloat(f.value, 'f', f.decimals, 64), f.target.text, met, f.note)
	}
	return table.Flush()
}

func millisecondsSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }

// quantile interpolates between the two nearest values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	at := q * float64(len(sorted)-1)
	below := int(at)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (at-float64(below))*(sorted[above]-sorted[below])
}
