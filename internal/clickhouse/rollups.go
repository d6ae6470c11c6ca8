package clickhouse

import (
	"context"
	"fmt"
	"strings"

	"atajo/internal/clicks"
)

const (
	// keptNames is how many names of one dimension a cell keeps.
	keptNames = 1000
	// firstRollupRelease is the year of the oldest server that is given rollups.
	firstRollupRelease = 25
)

// widths returns the quarter hours that a row of rollup_counts can span, cut to its round. A day
// outside UTC is put together from few rows.
func widths() []clicks.Quarter { return []clicks.Quarter{day, 16, 4, 1} }

// Each round is a partition, so that it goes without a trace and without rewriting others.
func byRound(granule int) string {
	return fmt.Sprint(" PARTITION BY round SETTINGS min_bytes_for_wide_part = 1000000, index_granularity = ", granule)
}

// inHeavyCells repeats a click for each of its cells that is summed up.
const inHeavyCells = "ARRAY JOIN bitPositionsToArray(bitNot(light)) AS subset"

func materializedView(name, target, sql string) definition {
	return definition{name: name + "_view", rest: fmt.Sprintf("TO %s AS %s", target, sql)}
}

// rollupSchema lists what createRollups makes, in order.
func rollupSchema() []definition {
	const numbers = "round, scope, quarter, link, era, bot, visitor"
	names := strings.Join(dimensionColumns(), " LowCardinality(String), ") + " LowCardinality(String)"
	return append([]definition{
		{"rollup_arrivals", "(quarter UInt32, arrived SimpleAggregateFunction(sum, UInt64), latest SimpleAggregateFunction(max, UInt32))",
			"AggregatingMergeTree", "ORDER BY quarter SETTINGS index_granularity = 8192"},
		materializedView("rollup_arrivals", "rollup_arrivals", "SELECT "+quarterOfTime+" AS quarter, count() AS arrived, toUInt32(now()) AS latest FROM clicks GROUP BY quarter"),
		{"rollup_rounds", "(round UInt64, stage UInt8, since UInt32, until UInt32, arrived UInt64, oldest UInt32, epoch UInt64, moves UInt64, expires UInt32)",
			"ReplacingMergeTree", "ORDER BY (round, stage) SETTINGS index_granularity = 8192"},
		{"rollup_homes", "(round UInt64, link UInt64 CODEC(Delta, LZ4), home UInt64)", "MergeTree", "ORDER BY link" + byRound(1024)},
		{"rollup_feed", "(round UInt64, scope UInt64, quarter UInt32, link UInt64, era UInt32, bot UInt8, visitor UInt64, light UInt8, hash0 UInt64, hash1 UInt64, hash2 UInt64, " + names + ")", "Null", ""},

		// before has the light cells of a click that come before the copy's. A report takes it from the first that holds its own.
		{"rollup_clicks", "(round UInt64, scope UInt64, quarter UInt32, link UInt64 CODEC(T64, LZ4), era UInt32, bot UInt8, visitor UInt64 CODEC(T64, LZ4), cell UInt64, before UInt8, " + names + ")",
			"MergeTree", "ORDER BY (cell, scope, quarter)" + byRound(1024)},
		materializedView("rollup_clicks", "rollup_clicks", fmt.Sprintf(`SELECT %s, %s,
				if(subset = 0 AND NOT bitTest(light, 0), %d, %s) AS cell, if(cell = %[3]d, light, bitAnd(light, bitShiftLeft(1, subset) - 1)) AS before
			FROM rollup_feed ARRAY JOIN bitPositionsToArray(bitOr(1, if(bot = 0, %[5]s, 0))) AS subset`,
			numbers, strings.Join(dimensionColumns(), ", "), summedCopies, cellOf("subset"), widestLight)),

		// quarter is that of the row's first click. A sketch can take 10 kB, so granules are small.
		{"rollup_counts", "(round UInt64, cell UInt64, scope UInt64, width UInt8, quarter UInt32, people UInt64, bots UInt64, visitors AggregateFunction(groupBitmap, UInt32))",
			"MergeTree", "ORDER BY (cell, scope, width, quarter)" + byRound(8) + ", min_compress_block_size = 16384"},
		materializedView("rollup_counts", "rollup_counts", fmt.Sprintf(`SELECT round, cell, scope, width, min(earliest) AS quarter, sum(humans) AS people, sum(programs) AS bots,
				groupBitmapMergeState(seen) AS visitors
			FROM (
				SELECT t.1 AS round, t.2 AS cell, t.3 AS scope, earliest, humans, programs, seen FROM (
					SELECT (any(round), any(cell), any(scope)) AS t, min(quarter) AS earliest, countIf(bot = 0) AS humans, countIf(bot != 0) AS programs, bitmapBuild(arraySort(groupArrayIf(bit, bot = 0))) AS seen
					FROM (SELECT *, %[1]s AS bit, sipHash64(scope, quarter) AS hash FROM rollup_feed) %[2]s GROUP BY hash + (%[3]s AS cell)
				)
			) ARRAY JOIN %[4]s AS width GROUP BY round, cell, scope, width, intDiv(earliest, width)`, sketchBit(), inHeavyCells, cellOf("subset"), array(widths()))),

		// The heavy cells of links. It has few parts, which spares a report on a quiet link a look at every round.
		{"rollup_cells", "(scope UInt64, cell UInt64, round UInt64)", "MergeTree", "ORDER BY (scope, cell) SETTINGS index_granularity = 1024"},
		materializedView("rollup_cells", "rollup_cells", fmt.Sprint("SELECT DISTINCT scope, cell, round FROM rollup_counts WHERE scope < ", firstHome)),

		{"rollup_totals", "(round UInt64, link UInt64 CODEC(Delta, LZ4), era UInt32, people UInt64 CODEC(T64, LZ4), bots UInt64 CODEC(T64, LZ4))", "MergeTree", "ORDER BY link" + byRound(1024)},
		materializedView("rollup_totals", "rollup_totals", fmt.Sprintf(`SELECT round, link, era, countIf(bot = 0) AS people, countIf(bot != 0) AS bots
			FROM rollup_feed WHERE scope >= %d GROUP BY round, link, era`, firstHome)),

		// Each of its views makes a part, and a report is slower for every part.
		{"rollup_names", "(round UInt64, cell UInt64, scope UInt64, kind UInt8, name String, people UInt64 CODEC(T64, LZ4))",
			"MergeTree", "ORDER BY (cell, scope)" + byRound(1024) + ", min_age_to_force_merge_seconds = 1"},
	}, nameViews()...)
}

// nameViews returns those that fill rollup_names. The dimensions that have few names are grouped in one pass.
func nameViews() (views []definition) {
	var few []clicks.Dimension
	for dimension := range clicks.Dimension(clicks.Dimensions) {
		if dimension == clicks.City || dimension == clicks.Referrer || dimension == clicks.VisitedCode {
			views = append(views, nameView(dimensionColumns()[dimension], dimension))
		} else {
			few = append(few, dimension)
		}
	}
	return append(views, nameView("others", few...))
}

// nameView groups by a hash, which is several times faster than by the names. The clicks that
// have no name sort first, so that they are never cut.
func nameView(name string, dimensions ...clicks.Dimension) definition {
	var kinds, columns []string
	for _, dimension := range dimensions {
		kinds, columns = append(kinds, fmt.Sprint(int(dimension))), append(columns, dimensionColumns()[dimension])
	}
	sums := fmt.Sprintf(`SELECT t.1 AS round, t.2 AS cell, t.3 AS scope, kind, name, humans FROM (
			SELECT (any(round), any(cell), any(scope)) AS t, [any(%s)] AS names, count() AS humans
			FROM (SELECT *, sipHash64(scope, %s) AS hash FROM rollup_feed WHERE bot = 0) %s GROUP BY hash + (%s AS cell)
		) ARRAY JOIN [%s] AS kind, names AS name`, strings.Join(columns, "), any("), strings.Join(columns, ", "), inHeavyCells, cellOf("subset"), strings.Join(kinds, ", "))
	people, grouping := "humans", ""
	if len(dimensions) > 1 {
		people, grouping = "sum(humans)", "GROUP BY ALL"
	}
	return materializedView("rollup_names_"+name, "rollup_names", fmt.Sprintf(`SELECT round, cell, scope, kind, name, %s AS people FROM (%s) %s
		ORDER BY if(name = '', 0, bitNot(people)) LIMIT %d BY cell, scope, kind`, people, sums, grouping, keptNames+1))
}

// roundTables returns those that have a partition for each round.
func roundTables() (names []string) {
	for _, d := range rollupSchema() {
		if strings.Contains(d.rest, "PARTITION BY round") {
			names = append(names, d.name)
		}
	}
	return names
}

// createRollups makes what is missing, and reports whether the server can have rollups.
func (s *Store) createRollups(ctx context.Context) (possible bool, err error) {
	var release, found int
	if err := s.query(ctx, "SELECT toUInt32(splitByChar('.', version())[1])", []any{&release}, nil); err != nil || release < firstRollupRelease {
		return false, err
	}
	schema := rollupSchema()
	names := make([]string, len(schema))
	for i, d := range schema {
		names[i] = d.name
	}
	sql := fmt.Sprintf("SELECT count() FROM system.tables WHERE database = '%s' AND name IN ('%s')", s.database, strings.Join(names, "', '"))
	if err := s.query(ctx, sql, []any{&found}, nil); err != nil || found == len(schema) {
		return true, err
	}
	if err := s.create(ctx, schema[:2]...); err != nil {
		return true, err
	}
	// This notes the clicks that came before the view, and outdates any round that has lost a table.
	// To note some twice does no harm: no figure of a report comes from here.
	sql = "INSERT INTO rollup_arrivals SELECT " + quarterOfTime + " AS quarter, count(), toUInt32(now()) FROM clicks GROUP BY quarter"
	if err := s.exec(ctx, statement{sql: sql, long: true}); err != nil {
		return true, err
	}
	return true, s.create(ctx, schema[2:]...)
}

// outdate stops reports from using the rounds that have some raw clicks, and has those made again.
func (s *Store) outdate(ctx context.Context, rows string) error {
	err := s.exec(ctx, statement{sql: "INSERT INTO rollup_arrivals SELECT DISTINCT " + quarterOfTime + ", 1, 0 FROM clicks WHERE " + rows})
	if codeOf(err) == unknownTable {
		return nil // there are no rollups
	}
	return err
}
