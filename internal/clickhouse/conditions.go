package clickhouse

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"atajo/internal/clicks"
)

// lastQuarter is the start of 2106. The server's DateTime ends soon after.
const lastQuarter clicks.Quarter = 4_768_608

// The conditions that every row meets, and that none does.
const always, never = "1", "0"

// quarterOfTime is the quarter hour of a raw click.
const quarterOfTime = "toUInt32(intDiv(toUInt32(time), 900))"

// maxSpans is the most spans that a condition lists one by one.
const maxSpans = 32

// during returns the condition for raw clicks in some spans.
func during(spans ...clicks.Span) string {
	in := func(from, to clicks.Quarter) string {
		return fmt.Sprintf("time >= toDateTime(%d) AND time < toDateTime(%d)", min(from, lastQuarter).Time().Unix(), min(to, lastQuarter).Time().Unix())
	}
	if len(spans) <= maxSpans {
		conditions := make([]string, len(spans))
		for i, span := range spans {
			conditions[i] = in(span.From, span.To)
		}
		return anyOf(conditions...)
	}
	var starts, lengths []clicks.Quarter
	for _, span := range spans {
		starts, lengths = append(starts, span.From), append(lengths, min(span.To, lastQuarter)-min(span.From, lastQuarter))
	}
	return fmt.Sprintf(`%s AND %s IN (SELECT toUInt32(opening + arrayJoin(range(toUInt32(width))))
		FROM (SELECT %s AS openings, %s AS widths) ARRAY JOIN openings AS opening, widths AS width)`,
		in(spans[0].From, spans[len(spans)-1].To), quarterOfTime, array(starts), array(lengths))
}

// inQuarters is during for a rollup. The server is slow to plan a long OR.
func inQuarters(spans clicks.Spans) string {
	if len(spans) == 0 {
		return never
	}
	var starts, edges []clicks.Quarter
	for _, span := range spans {
		starts, edges = append(starts, span.From), append(edges, span.From, span.To)
	}
	condition := fmt.Sprintf("quarter >= %d AND quarter < %d", edges[0], edges[len(edges)-1])
	if len(spans) > 1 {
		condition = allOf(condition, oneOf("roundDown(quarter, "+array(edges)+")", starts))
	}
	return condition
}

// anyOf returns the condition for rows that meet one of some.
func anyOf(conditions ...string) string {
	if conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == never }); len(conditions) == 0 {
		return never
	}
	return "((" + strings.Join(conditions, ") OR (") + "))"
}

// allOf returns the condition for rows that meet each of some.
func allOf(conditions ...string) string {
	if slices.Contains(conditions, never) {
		return never
	}
	return strings.Join(conditions, " AND ")
}

// oneOf returns the condition for rows whose column has one of some numbers. It is not for 18.16.
func oneOf[Number ~uint32 | ~uint64](column string, numbers []Number) string {
	if len(numbers) == 0 {
		return never
	}
	return column + " IN " + array(numbers)
}

// literal returns a text that users or visitors wrote, as hexadecimal digits.
func literal(text string) string { return fmt.Sprintf("unhex('%X')", text) }

// among returns the condition for rows of some subjects, which the primary key serves.
// The server parses an array of numbers as one value, while a long list of pairs would
// pass its limit on the size of a syntax tree.
func among(subjects []clicks.Subject) string {
	if len(subjects) == 1 {
		return fmt.Sprintf("(link = %d AND era = %d)", subjects[0].Link(), subjects[0].Generation())
	}
	return fmt.Sprintf(`(link, era) IN (SELECT toUInt64(intDiv(subject, %d)), toUInt32(subject %% %[1]d)
		FROM (SELECT toUInt64(arrayJoin(%s)) AS subject))`, clicks.MaxGeneration+1, array(subjects))
}

// listing returns the condition for rows of any number of subjects.
func listing(subjects []clicks.Subject) string {
	switch {
	case len(subjects) == 0:
		return never
	case len(subjects) <= clicks.MaxSubjects:
		return among(subjects)
	}
	return within(linksOf(subjects))
}

// within returns the condition for rows of some links, of any number.
func within(links clicks.Links) string {
	return fmt.Sprintf(`link IN (SELECT toUInt64(base + bit) FROM (
		SELECT toUInt64(word) * 64 AS base, toUInt64(mask) AS bits FROM (SELECT %s AS words, %s AS masks) ARRAY JOIN words AS word, masks AS mask
	) ARRAY JOIN range(64) AS bit WHERE bitAnd(bitShiftRight(bits, bit), 1) = 1)`, array(links.Words), array(links.Masks))
}

// passing returns the condition for the clicks that pass a filter, in a table with so many of the
// dimensionColumns.
func passing(filter clicks.Filter, dimensions int) string {
	conditions := []string{always}
	for dimension, name := range filter.Names {
		conditions = append(conditions, fmt.Sprintf("bot = 0 AND %s = %s", dimensionColumns()[dimension], literal(name)))
	}
	visits := func(names []string) string {
		if len(names) == 0 || dimensions <= int(clicks.VisitedDomain) {
			return never
		}
		literals := make([]string, len(names))
		for i, name := range names {
			literals[i] = fmt.Sprintf("'%X'", name)
		}
		return fmt.Sprintf("bot = 0 AND has([%s], hex(visited_domain))", strings.Join(literals, ","))
	}
	if d := filter.Domain; len(d.Own) > 0 {
		conditions = append(conditions, fmt.Sprintf("NOT (%s AND %s)", within(linksOf(d.Own)), visits(d.Others)))
	}
	if d := filter.Domain; len(d.Guests) > 0 {
		conditions = append(conditions, fmt.Sprintf("(NOT (%s) OR %s)", within(linksOf(d.Guests)), visits(d.Names)))
	}
	return strings.Join(conditions, " AND ")
}

// linksOf returns the links of some subjects. Their other generations are erased, so the IDs will do.
func linksOf(subjects []clicks.Subject) (links clicks.Links) {
	for _, subject := range subjects {
		links.Add(subject.Link())
	}
	return links
}

// counted returns the table and conditions for the clicks that count, each of them once.
// PREWHERE spares FINAL the merging of other links' rows. It is sound because repeats
// are alike in every column.
func counted(subjects, others string) string {
	return fmt.Sprintf("clicks FINAL PREWHERE %s AND %s AND (link, era) NOT IN (SELECT link, era FROM erased WHERE %[1]s)", subjects, others)
}

// array returns the literal of some numbers, of which there must be one or more.
func array[Number ~uint32 | ~uint64](numbers []Number) string {
	text := []byte{'['}
	for _, number := range numbers {
		text = append(strconv.AppendUint(text, uint64(number), 10), ',')
	}
	return string(text[:len(text)-1]) + "]"
}
