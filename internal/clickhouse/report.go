package clickhouse

import (
	"context"
	"fmt"
	"strings"

	"atajo/internal/clicks"
)

// maxNames is how many names of one dimension a report has. Every country fits.
const maxNames = 256

// A row of a report is about a name of the dimension whose number is its kind, or is
// of one of these kinds.
const (
	periodKind = clicks.Dimensions + iota
	wholeKind
)

// reportSQL counts each click once under each kind. It is one statement so that the
// series, the facets and the total agree while clicks arrive. The join finds a quarter's
// period, for 18.16 has no roundDown. The clicks that have no name sort first, so that
// they are never cut, and what was cut can be worked out.
const reportSQL = `SELECT kind, if(kind = %[1]d, period, 0) AS place, name,
	countIf(bot = 0) AS people, countIf(bot != 0), uniqCombinedIf(14)(visitor, bot = 0 AND kind >= %[1]d), 0
FROM (
	SELECT period, bot, visitor, names
	FROM (SELECT toUInt32(intDiv(toUInt32(time), 900)) AS quarter, bot, visitor, [%[7]s] AS names FROM %[2]s) AS events
	ALL INNER JOIN (
		SELECT toUInt32(since + arrayJoin(range(toUInt32(until - since)))) AS quarter, toUInt32(number - 1) AS period
		FROM (SELECT %[3]s AS starts, %[4]s AS ends) ARRAY JOIN starts AS since, ends AS until, arrayEnumerate(starts) AS number
	) AS quarters USING quarter
) ARRAY JOIN names AS name, range(%[5]d) AS kind
GROUP BY kind, place, name
ORDER BY name != '', people DESC, name
LIMIT %[6]d BY kind, place`

func emptyReport(bounds []clicks.Quarter) clicks.Report {
	return clicks.Report{Series: make([]clicks.Count, len(bounds)-1), Facets: map[clicks.Facet]uint64{}}
}

func (s *Store) report(ctx context.Context, bounds []clicks.Quarter, plan func(dimensions int) (sql string, err error)) (clicks.Report, error) {
	report := emptyReport(bounds)
	var (
		kind, place uint32
		name        string
		count       clicks.Count
		sketched    uint64                    // the bits of the visitors' sketch, or 0 if the server has counted them
		listed      [clicks.Dimensions]uint64 // the clicks that are not in the long tail
	)
	add := func() error {
		if sketched > 0 {
			count.Visitors = visitorsOf(sketched)
		}
		switch {
		case kind == wholeKind:
			report.Count = count
		case kind == periodKind && int(place) < len(report.Series):
			report.Series[place] = count
		case kind < clicks.Dimensions && len(report.Facets) <= clicks.Dimensions*(maxNames+1):
			if listed[kind] += count.Clicks; name != "" && count.Clicks > 0 {
				report.Facets[clicks.Facet{Dimension: clicks.Dimension(kind), Name: name}] += count.Clicks
			}
		default:
			return s.unavailable(errStrayRow)
		}
		return nil
	}
	columns := []any{&kind, &place, &name, &count.Clicks, &count.Bots, &count.Visitors, &sketched}
	ask := func(dimensions int) error {
		sql, err := plan(dimensions)
		if err != nil {
			return err
		}
		return s.query(ctx, sql, columns, add)
	}
	if err := s.withColumns(ctx, ask); err != nil {
		return clicks.Report{}, err
	}
	for dimension, sum := range listed {
		if sum < report.Clicks {
			report.Facets[clicks.Facet{Dimension: clicks.Dimension(dimension)}] = report.Clicks - sum
		}
	}
	return report, nil
}

func reportStatement(rows string, bounds []clicks.Quarter, dimensions int) string {
	names := strings.Join(dimensionColumns()[:dimensions], ", ") + strings.Repeat(", ''", wholeKind+1-dimensions)
	return fmt.Sprintf(reportSQL, periodKind, rows, array(bounds[:len(bounds)-1]), array(bounds[1:]), wholeKind+1, maxNames+1, names)
}
