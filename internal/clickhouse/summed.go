package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"atajo/internal/clicks"
)

// sources has the conditions for the rows that hold each click of a report once. Clicks come from
// the sums if they can, from rollup_clicks if the sums are too coarse or were not worth making, and otherwise from the raw table.
type sources struct {
	counts, names string // of rollup_counts and rollup_names
	light         string // of rollup_clicks, for what has no sums
	cut           string // of rollup_clicks, for the names of the rounds of which only a part is wanted
	raw           string
}

// sourcesOf plans the reading of some spans, which bounds cut into periods, under some scopes. The filter's cells
// may be heavy in some rounds, and light in some.
func sourcesOf(rounds, light []round, wanted clicks.Spans, bounds []clicks.Quarter, scopes string, filter clicks.Filter) sources {
	inOnePeriod := func(span clicks.Span) bool {
		next, _ := slices.BinarySearch(bounds, span.From+1)
		return wanted.Has(span) && bounds[next] >= span.To
	}
	whole, partial := byWholeness(rounds, wanted)
	// Each piece of time is read from the widest rows that fit it.
	fitting := map[clicks.Quarter]*clicks.Spans{}
	for _, width := range widths() {
		fitting[width] = new(clicks.Spans)
	}
	var cover func(clicks.Span, []clicks.Quarter)
	cover = func(span clicks.Span, widths []clicks.Quarter) {
		for start := span.From / widths[0] * widths[0]; start < span.To; start += widths[0] {
			if piece := (clicks.Span{From: max(start, span.From), To: min(start+widths[0], span.To)}); inOnePeriod(piece) {
				fitting[widths[0]].Add(piece)
			} else if len(widths) > 1 {
				cover(piece, widths[1:])
			}
		}
	}
	for _, r := range rounds {
		cover(r.Span, widths())
	}
	var rows []string
	for _, width := range widths() {
		rows = append(rows, allOf(fmt.Sprint("width = ", width), inQuarters(*fitting[width])))
	}
	cells, _ := cellsAround(filter)
	sums := allOf(scopes, "cell = "+cells[len(cells)-1])
	lightCopies, cut := copies(scopes, filter, wanted, idsOf(light), partial)
	return sources{counts: allOf(sums, oneOf("round", idsOf(rounds)), anyOf(rows...)), names: allOf(sums, oneOf("round", whole)), light: lightCopies, cut: cut}
}

// copies returns the conditions for one row of rollup_clicks for each click that passes a filter: if its cell is light in one
// of some rounds, and if it is heavy in one of some others. Joined by OR, they would read the heavy cells of every round.
func copies(scopes string, filter clicks.Filter, wanted clicks.Spans, lightIn, heavyIn []uint64) (light, heavy string) {
	cells, mask := cellsAround(filter)
	passes := allOf(scopes, fmt.Sprintf("bitAnd(before, %d) = 0", mask), passing(clicks.Filter{Names: filter.Names}, clicks.Dimensions), inQuarters(wanted))
	return allOf(oneOf("round", lightIn), "cell IN ("+strings.Join(cells, ", ")+")", passes), allOf(oneOf("round", heavyIn), fmt.Sprint("cell = ", summedCopies), passes)
}

// byWholeness returns the IDs of the rounds of which all is wanted, and of the others.
func byWholeness(rounds []round, wanted clicks.Spans) (whole, partial []uint64) {
	for _, r := range rounds {
		if wanted.Has(r.Span) {
			whole = append(whole, r.id)
		} else {
			partial = append(partial, r.id)
		}
	}
	return whole, partial
}

// ofHomes returns the sources of all the links of a view.
func (v view) ofHomes(rounds []round, wanted clicks.Spans, bounds []clicks.Quarter) sources {
	from := sourcesOf(rounds, rounds, wanted, bounds, v.group.homes(), v.filter)
	from.raw = v.raw(allOf(v.links, during(wanted.Without(spansOf(rounds))...)))
	return from
}

// ofSubjects returns the sources of some subjects. The rollups have them only in the rounds in which they were busy.
func (v view) ofSubjects(ctx context.Context, subjects []clicks.Subject, rounds []round, wanted clicks.Spans, bounds []clicks.Quarter) (sources, error) {
	listed := fmt.Sprintf("scope BETWEEN %d AND %d", subjects[0], subjects[len(subjects)-1])
	if len(subjects) <= clicks.MaxSubjects {
		listed = oneOf("scope", subjects)
	}
	var subject clicks.Subject
	var busyIn, heavyIn []uint64
	var busy, alwaysBusy []clicks.Subject
	busyLinks, heavyCells, split := map[uint64]int{}, map[uint64]int{}, splitBy(v.filter)
	cells, _ := cellsAround(v.filter)
	sql := fmt.Sprintf("SELECT scope, groupUniqArray(round), groupUniqArrayIf(round, cell = %s) FROM rollup_cells WHERE cell IN (%d, %[1]s) AND %[3]s GROUP BY scope ORDER BY scope",
		cells[len(cells)-1], unfiltered, allOf(listed, oneOf("round", idsOf(rounds))))
	err := v.store.query(ctx, sql, []any{&subject, &busyIn, &heavyIn}, func() error {
		if !has(subjects, subject) || has(split, subject) {
			return nil
		}
		if busy = append(busy, subject); len(busyIn) == len(rounds) {
			alwaysBusy = append(alwaysBusy, subject)
		}
		for _, id := range busyIn {
			busyLinks[id]++
		}
		for _, id := range heavyIn {
			heavyCells[id]++
		}
		return nil
	})
	heavy := slices.DeleteFunc(slices.Clone(rounds), func(r round) bool { return heavyCells[r.id] == 0 })
	light := slices.DeleteFunc(slices.Clone(rounds), func(r round) bool { return heavyCells[r.id] == busyLinks[r.id] })
	from := sourcesOf(heavy, light, wanted, bounds, oneOf("scope", busy), v.filter)
	complete := slices.DeleteFunc(slices.Clone(rounds), func(r round) bool { return busyLinks[r.id] < len(subjects) })
	others := slices.DeleteFunc(slices.Clone(subjects), func(s clicks.Subject) bool { return has(alwaysBusy, s) })
	unsummed := during(wanted.Without(spansOf(complete))...)
	if len(subjects) > 1 && len(busy) > len(alwaysBusy) {
		var edges, ids []uint64
		for _, r := range rounds {
			if len(edges) > 0 && edges[len(edges)-1] == uint64(r.From) {
				edges, ids = edges[:len(edges)-1], ids[:len(ids)-1]
			}
			edges, ids = append(edges, uint64(r.From), uint64(r.To)), append(ids, r.id, 0)
		}
		unsummed = allOf(unsummed, fmt.Sprintf("(link * %d + era, transform(roundDown(%s, %s), %s, %s, toUInt64(0))) NOT IN (SELECT scope, round FROM rollup_cells WHERE cell = %d AND %s)",
			clicks.MaxGeneration+1, quarterOfTime, array(append([]uint64{0}, edges...)), array(edges), array(ids), unfiltered, oneOf("scope", busy)))
	}
	from.raw = v.raw(anyOf(allOf(listing(alwaysBusy), during(wanted.Without(spansOf(rounds))...)), allOf(listing(others), unsummed)))
	return from, err
}

// splitBy returns, in order, the subjects of which a filter takes only the visits to one domain. No sum tells those apart.
func splitBy(filter clicks.Filter) []clicks.Subject {
	return slices.Sorted(slices.Values(slices.Concat(filter.Domain.Own, filter.Domain.Guests)))
}

func has(sorted []clicks.Subject, subject clicks.Subject) bool {
	_, found := slices.BinarySearch(sorted, subject)
	return found
}

// raw is counted under the view's filter, or "" if no row can pass.
func (v view) raw(condition string) string {
	if condition == never {
		return ""
	}
	return counted(always, allOf(condition, passing(v.filter, clicks.Dimensions)))
}

// union returns the SELECTs that are not empty, as one.
func union(selects ...string) string {
	return strings.Join(slices.DeleteFunc(selects, func(sql string) bool { return sql == "" }), " UNION ALL ")
}

// selecting returns "" for rows that are "".
func selecting(columns, rows string) string {
	if rows == "" {
		return ""
	}
	return "SELECT " + columns + " FROM " + rows
}

// where returns "" if no row can pass.
func where(table, condition string) string {
	if condition == never {
		return ""
	}
	return table + " WHERE " + condition
}

// over returns "" for a subquery that is "".
func over(subquery, rest string) string {
	if subquery == "" {
		return ""
	}
	return "(" + subquery + ") " + rest
}

// series returns the rows of rollup_counts, and others like them, that add up to the periods.
func (from sources) series(period string) string {
	single := union(selecting("quarter, bot, visitor", where("rollup_clicks", from.light)), selecting(quarterOfTime+" AS quarter, bot, visitor", from.raw))
	return union(
		selecting(fmt.Sprintf("quarter AS earliest, people AS humans, bots AS programs, visitors AS seen, arrayReduce('uniqUpToState(%d)', range(toUInt64(%[1]d + 1))) AS few", fewVisitors),
			where("rollup_counts", from.counts)),
		selecting(fmt.Sprintf("min(quarter) AS earliest, countIf(bot = 0) AS humans, countIf(bot != 0) AS programs, groupBitmapStateIf(%s, bot = 0) AS seen, uniqUpToStateIf(%d)(visitor, bot = 0) AS few", sketchBit(), fewVisitors),
			over(single, "GROUP BY "+period)))
}

// statement is reportStatement for a server with rollups.
func (from sources) statement(bounds []clicks.Quarter) string {
	starts := array(bounds[:len(bounds)-1])
	// The row that ROLLUP adds has a start of 0.
	periods := fmt.Sprintf(`SELECT toUInt8(if(start = 0, %d, %d)) AS kind, toUInt32(greatest(arrayCount(bound -> bound < start, %s), 1) - 1) AS place, '' AS name, people, bots, exact, if(exact > %d, bits, 0)
		FROM (SELECT roundDown(earliest, %[3]s) + 1 AS start, sum(humans) AS people, sum(programs) AS bots, uniqUpToMerge(%[4]d)(few) AS exact, groupBitmapMerge(seen) AS bits
			FROM (%s) GROUP BY start WITH ROLLUP)`,
		wholeKind, periodKind, starts, fewVisitors, from.series("roundDown(quarter, "+starts+")"))

	all := dimensionColumns()
	columns := fmt.Sprintf("toUInt8(indexOf([grouping(%s)], 0) - 1) AS kind, CAST(concat(%s) AS String) AS name, count() AS humans", strings.Join(all, "), grouping("), strings.Join(all, ", "))
	grouping := "GROUP BY GROUPING SETS ((" + strings.Join(all, "), (") + "))"
	single := func(rows ...string) string {
		for i := range rows {
			rows[i] = selecting("bot, "+strings.Join(all, ", "), rows[i])
		}
		return selecting(columns, over(union(rows...), "WHERE bot = 0 "+grouping))
	}
	names := union(selecting("kind, name, people AS humans", where("rollup_names", from.names)), single(where("rollup_clicks", from.light), where("rollup_clicks", from.cut)), single(from.raw))
	return fmt.Sprintf(`SELECT * FROM (%s UNION ALL
		SELECT kind, 0, name, sum(humans) AS people, 0, 0, 0 FROM (%s) GROUP BY kind, name ORDER BY name != '', people DESC, name LIMIT %d BY kind)`, periods, names, maxNames+1)
}

// totals returns the statement for Each on a server with rollups.
func (v view) totals(rounds []round, wanted clicks.Spans) string {
	whole, partial := byWholeness(rounds, wanted)
	summed, raw := v.links, during(wanted.Without(spansOf(rounds))...)
	if split := listing(splitBy(v.filter)); split != never {
		summed, raw = allOf(summed, "NOT ("+split+")"), anyOf(raw, allOf(split, during(wanted...)))
	}
	if len(v.filter.Names) > 0 {
		whole, partial = nil, idsOf(rounds)
	}
	light, heavy := copies(Group{}.homes(), v.filter, wanted, partial, partial)
	const single = "link, era, toUInt64(bot = 0) AS people, toUInt64(bot != 0) AS bots"
	return "SELECT link, era, sum(people), sum(bots) FROM (" + union(
		selecting("link, era, people, bots", where("rollup_totals", allOf(summed, oneOf("round", whole)))),
		selecting(single, where("rollup_clicks", allOf(summed, anyOf(light, heavy)))),
		selecting(single, v.raw(allOf(v.links, raw)))) + ")"
}
