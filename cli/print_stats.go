package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"atajo/internal/admin"
)

const (
	chartWidth  = 64
	chartHeight = 6
	barWidth    = 20
	shownShares = 5
)

// grouped writes a number with commas between its thousands.
func grouped(n uint64) string { return message.NewPrinter(language.English).Sprint(n) }

func printStats(w io.Writer, s admin.Stats) {
	if s.Filtered == nil {
		fmt.Fprintf(w, "%s from %s, besides %s by bots\n", count(s.Clicks, "click"), count(s.UniqueVisitors, "unique visitor"), count(s.Bots, "visit"))
	} else {
		clicks := count(s.Clicks, "click")
		if s.Has("uniqueVisitors") {
			clicks += " from " + count(s.UniqueVisitors, "unique visitor")
		}
		fmt.Fprintf(w, "%s within the filter\nA filter cannot show %s.\n", clicks, strings.Replace(strings.Join(s.Filtered.Omitted, ", "), "uniqueVisitors", "unique visitors", 1))
		if s.Filtered.UntestedClicks > 0 {
			fmt.Fprintf(w, "Left out, being stored without what a filter needs: %s.\n", count(s.Filtered.UntestedClicks, "click"))
		}
	}
	if s.Scans > 0 {
		fmt.Fprintf(w, "From a QR code: %s.\n", count(s.Scans, "click"))
	}
	if p := s.Previous; p != nil {
		fmt.Fprintf(w, "Compared with %s in the period before, from %s: %s.\n", count(p.Clicks, "click"), p.From.Format(time.DateOnly), admin.Trend(s.Clicks, p.Clicks))
	}
	if s.UndatedClicks > 0 {
		fmt.Fprintf(w, "With no date or detail, being imported or too old: %s.\n", count(s.UndatedClicks, "click"))
	}
	printConversions(w, s.Conversions)
	dated := s.Clicks - s.UndatedClicks
	if dated == 0 {
		return
	}
	fmt.Fprint(w, "\n", chart(s.Series, s.Interval))
	for _, breakdown := range s.Breakdowns() {
		if len(breakdown.Shares) == 0 || len(breakdown.Shares) == 1 && breakdown.Shares[0].Name == admin.NameUnknown {
			continue
		}
		fmt.Fprintf(w, "\n%s\n", strings.ToUpper(breakdown.Name))
		for _, share := range commonest(breakdown.Shares) {
			part := min(float64(share.Clicks)/float64(dated), 1)
			bar := strings.Repeat("▇", int(math.Ceil(part*barWidth)))
			fmt.Fprintf(w, "  %*s %3.0f%%  %-*s  %s\n", len(grouped(dated)), grouped(share.Clicks), 100*part, barWidth, bar,
				plain(shareLabel(share)))
		}
	}
	if slices.ContainsFunc(s.Countries, func(c admin.Share) bool { return c.Name != admin.NameUnknown }) {
		fmt.Fprintln(w, "\nThe built-in locations are by DB-IP (https://db-ip.com).")
	}
}

// commonest returns the first few shares, and one for all the rest.
func commonest(shares []admin.Share) []admin.Share {
	if len(shares) <= shownShares+1 {
		return shares
	}
	rest := admin.Share{Name: "(the rest, which --csv lists)"}
	for _, share := range shares[shownShares:] {
		rest.Clicks += share.Clicks
	}
	return append(shares[:shownShares:shownShares], rest)
}

// chart draws a series as columns. Where they are too many, each stands for several points.
func chart(series []admin.Point, interval string) string {
	step := (len(series) + chartWidth - 1) / chartWidth
	var columns []uint64
	for points := range slices.Chunk(series, step) {
		var sum uint64
		for _, p := range points {
			sum += p.Clicks
		}
		columns = append(columns, sum)
	}
	highest, width, blocks := max(slices.Max(columns), 1), min(chartWidth/len(columns), 3), []rune(" ▁▂▃▄▅▆▇█")
	label := grouped(highest)
	margin := strings.Repeat(" ", len(label))

	var b strings.Builder
	fmt.Fprintf(&b, "Clicks per %s\n", strings.TrimPrefix(count(step, interval), "1 "))
	for line := chartHeight - 1; line >= 0; line, label = line-1, margin {
		var text []rune
		for _, clicks := range columns {
			eighths := int(math.Ceil(float64(clicks) * 8 * chartHeight / float64(highest)))
			text = append(text, slices.Repeat([]rune{blocks[min(max(eighths-8*line, 0), 8)]}, width)...)
		}
		fmt.Fprintln(&b, strings.TrimRight(label+" │"+string(text), " "))
	}
	layout := time.DateOnly
	if interval == "hour" {
		layout = "2006-01-02 15:04"
	}
	fmt.Fprintf(&b, "%s └%s\n%s  %s", margin, strings.Repeat("─", width*len(columns)), margin, series[0].Time.Format(layout))
	if len(series) > 1 {
		fmt.Fprintf(&b, " %*s", max(width*len(columns)-len(layout)-1, 0), "… "+series[len(series)-1].Time.Format(layout))
	}
	return b.String() + "\n"
}

func shareLabel(share admin.Share) string {
	return strings.Join(slices.DeleteFunc([]string{share.Name, clip(share.Conditions), clip(share.LongURL)}, func(part string) bool { return part == "" }), "  ")
}

func printTop(w io.Writer, by string, ranks []admin.Rank) {
	heads := []string{strings.ToUpper(by), "CLICKS", "BOTS"}
	if by == "link" {
		heads = append(heads, "DESTINATION")
	}
	row(w, heads...)
	for _, rank := range ranks {
		cells := []string{rank.Name, grouped(rank.Clicks), grouped(rank.Bots)}
		if rank.Link != nil {
			cells = append(cells, clip(leadsTo(*rank.Link)))
		}
		row(w, cells...)
	}
}

// clicksOf returns a link's total, or "" if the server could not tell it.
func clicksOf(l admin.Link) string {
	if l.Clicks == nil {
		return ""
	}
	return grouped(*l.Clicks)
}

func liveLine(live admin.LiveClicks) string {
	parts := []string{live.Time.Local().Format(time.TimeOnly), live.ShortURL, count(live.Clicks, "click")}
	if live.Bots > 0 {
		parts = append(parts, count(live.Bots, "bot"))
	}
	for _, shares := range [][]admin.Share{live.Countries, live.Referrers, live.Devices} {
		if len(shares) > 1 {
			parts = append(parts, shares[0].Name+" and others")
		} else if len(shares) == 1 && shares[0].Name != admin.NameUnknown {
			parts = append(parts, shares[0].Name)
		}
	}
	return strings.Join(parts, "  ")
}
