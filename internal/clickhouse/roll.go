package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"atajo/internal/clicks"
)

// Settle is longer than any statement of an edge or a report. So a quarter hour in which nothing has arrived
// for that long has no INSERT half done, and a round that was retired that long ago has no reader.
const Settle = requestTimeout + time.Minute

const (
	day clicks.Quarter = 96
	// roundClicks is the most of a round that is longer than a quarter hour. A report whose
	// period ends inside a round reads its clicks one by one.
	roundClicks = 1 << 21
	// heavyClicks is how many make a cell worth summing up.
	heavyClicks = 2048
	// roundsAtOnce is how many RollUp makes before it looks again at what is most wanted.
	roundsAtOnce = 8
	linksAtOnce  = 1 << 16
)

// Directory is what the core knows of links.
type Directory interface {
	Filing() Filing
	// Moved returns the links of some moves, from one on. They are numbered from 1.
	Moved(from uint64) ([]uint64, error)
	Homes(links []uint64) ([]Home, error)
}

// RollUp makes the rounds that are missing or outdated, newest first, and drops those that are no longer read.
// It does nothing on an old server. One node should call it, but two at once only waste work.
func (s *Store) RollUp(ctx context.Context, links Directory, settle time.Duration) error {
	return s.withColumns(ctx, func(dimensions int) error {
		if dimensions < clicks.Dimensions {
			return errors.New("rollups need all the columns of the table clicks: grant ALTER ADD COLUMN")
		}
		if err := s.query(ctx, "SELECT "+strings.Join(dimensionColumns(), ", ")+" FROM clicks LIMIT 0", nil, nil); err != nil {
			return err
		}
		more, err := s.createRollups(ctx)
		for more && err == nil {
			more, err = (&roller{Store: s, links: links, settle: uint32(settle.Seconds())}).pass(ctx)
		}
		return err
	})
}

// roller makes one pass over the rounds.
type roller struct {
	*Store
	links  Directory
	settle uint32 // seconds

	filing   Filing
	now      uint32            // by the server's clock
	oldest   map[string]uint32 // the time of the first raw click of each month that has any
	arrivals map[clicks.Quarter]arrival
	lastID   uint64
}

type arrival struct {
	rows   uint64
	latest uint32
}

// pass reports whether it has made any round.
func (r *roller) pass(ctx context.Context) (bool, error) {
	r.filing = r.links.Filing()
	if err := r.followMoves(ctx); err != nil {
		return false, err
	}
	all, err := r.rounds(ctx, clicks.Span{To: lastQuarter})
	if err == nil {
		err = r.survey(ctx)
	}
	if err != nil {
		return false, err
	}
	kept := usable(all, func(old round) bool {
		// Retention, by a time to live or by a dropped month, shows in the oldest raw click.
		oldest, found := r.oldest[monthOf(old.From)]
		return old.Epoch == r.filing.Epoch && found && (old.oldest == 0 || oldest <= old.oldest)
	})
	if err := r.sweep(ctx, all, kept); err != nil {
		return false, err
	}
	missing := r.missing(kept)
	for _, span := range missing[:min(len(missing), roundsAtOnce)] {
		if err := r.build(ctx, span); err != nil {
			return false, err
		}
	}
	return len(missing) > 0, nil
}

func monthOf(q clicks.Quarter) string { return q.Time().Format("200601") }

// followMoves outdates the rounds with links that have moved, and notes that the others are up to date.
func (r *roller) followMoves(ctx context.Context) error {
	all, err := r.rounds(ctx, clicks.Span{To: lastQuarter})
	behind := slices.DeleteFunc(all, func(old round) bool {
		return old.stage != ready || old.Epoch != r.filing.Epoch || old.Moves >= r.filing.Moves
	})
	if err != nil || len(behind) == 0 {
		return err
	}
	done := r.filing.Moves
	for i := range behind {
		done, behind[i].Moves = min(done, behind[i].Moves), r.filing.Moves
	}
	for done < r.filing.Moves {
		moved, err := r.links.Moved(done + 1)
		if err != nil || len(moved) == 0 {
			return cmp.Or(err, fmt.Errorf("move %d is missing", done+1))
		}
		var links clicks.Links
		for _, id := range moved {
			links.Add(id)
		}
		if err := r.outdate(ctx, within(links)); err != nil {
			return err
		}
		done += uint64(len(moved))
	}
	return r.record(ctx, behind...)
}

// survey reads the clock first, so that what arrives meanwhile does not look settled.
func (r *roller) survey(ctx context.Context) error {
	if err := r.query(ctx, "SELECT toUInt32(now())", []any{&r.now}, nil); err != nil {
		return err
	}
	r.oldest, r.arrivals = map[string]uint32{}, map[clicks.Quarter]arrival{}
	var month string
	var seconds uint32
	sql := fmt.Sprintf("SELECT partition_id, toUInt32(min(min_time)) FROM system.parts WHERE database = '%s' AND table = 'clicks' AND active AND rows > 0 GROUP BY partition_id", r.database)
	if err := r.query(ctx, sql, []any{&month, &seconds}, func() error { r.oldest[month] = seconds; return nil }); err != nil {
		return err
	}
	var quarter clicks.Quarter
	var a arrival
	sql = "SELECT quarter, sum(arrived), max(latest) FROM rollup_arrivals GROUP BY quarter"
	return r.query(ctx, sql, []any{&quarter, &a.rows, &a.latest}, func() error { r.arrivals[quarter] = a; return nil })
}

// sweep retires the rounds that are not kept, and drops those that have expired.
func (r *roller) sweep(ctx context.Context, all, kept []round) error {
	var retiring, expired []round
	keptIDs := idsOf(kept)
	slices.Sort(keptIDs)
	for _, old := range all {
		r.lastID = max(r.lastID, old.id)
		if _, keep := slices.BinarySearch(keptIDs, old.id); old.stage == ready && !keep {
			old.stage, old.expires = retired, r.now+r.settle
			retiring = append(retiring, old)
		}
		if old.stage != ready && old.expires <= r.now {
			expired = append(expired, old)
		}
	}
	if err := r.record(ctx, retiring...); err != nil || len(expired) == 0 {
		return err
	}
	for _, old := range expired {
		for _, table := range roundTables() {
			if err := r.define(ctx, fmt.Sprintf("ALTER TABLE %s DROP PARTITION %d", table, old.id)); err != nil {
				return err
			}
		}
	}
	for _, table := range []string{"rollup_cells", "rollup_rounds"} {
		if err := r.define(ctx, fmt.Sprintf("ALTER TABLE %s DELETE WHERE %s SETTINGS mutations_sync = 1", table, oneOf("round", idsOf(expired)))); err != nil {
			return err
		}
	}
	return nil
}

// missing returns the spans of the rounds to make, newest first. A day gains rounds as its quarter
// hours settle. Once all have, it is made again in as few as can be.
func (r *roller) missing(kept []round) (spans []clicks.Span) {
	days, have, covered := map[clicks.Quarter]bool{}, map[clicks.Span]bool{}, spansOf(kept)
	for quarter := range r.arrivals {
		if oldest, found := r.oldest[monthOf(quarter)]; found && quarter >= clicks.Quarter(oldest/900) {
			days[quarter/day*day] = true
		}
	}
	for _, old := range kept {
		have[old.Span] = true
	}
	for _, start := range slices.Sorted(maps.Keys(days)) {
		var settled clicks.Spans
		for quarter := start; quarter < min(start+day, clicks.Quarter(r.now/900)); quarter++ {
			if r.arrivals[quarter].latest+r.settle <= r.now {
				settled.Add(clicks.Span{From: quarter, To: quarter + 1})
			}
		}
		if !slices.Equal(settled, clicks.Spans{{From: start, To: start + day}}) {
			settled = settled.Without(covered)
		}
		for _, span := range settled {
			spans = r.divide(spans, span)
		}
	}
	slices.Reverse(spans)
	return slices.DeleteFunc(spans, func(span clicks.Span) bool { return have[span] })
}

// divide appends the halves of a span, down to the size of a round.
func (r *roller) divide(spans []clicks.Span, span clicks.Span) []clicks.Span {
	switch rows, middle := r.arrived(span), (span.From+span.To)/2; {
	case rows == 0:
		return spans
	case rows <= r.roundClicks || middle == span.From:
		return append(spans, span)
	default:
		return r.divide(r.divide(spans, clicks.Span{From: span.From, To: middle}), clicks.Span{From: middle, To: span.To})
	}
}

func (r *roller) arrived(span clicks.Span) (rows uint64) {
	for quarter := span.From; quarter < span.To; quarter++ {
		rows += r.arrivals[quarter].rows
	}
	return rows
}

// build makes a round. No report reads it before it is whole, so a failure at any point counts nothing.
func (r *roller) build(ctx context.Context, span clicks.Span) error {
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	r.lastID = max(r.lastID, uint64(r.now)<<20) + 1 + rand.Uint64N(1<<20)
	made := round{Span: span, Filing: r.filing, id: r.lastID, arrived: r.arrived(span)}
	sql := fmt.Sprintf("SELECT toUInt32(min(time)), toUInt32(now()) + %d FROM clicks WHERE %s", uint32(longTimeout.Seconds())+r.settle, during(span))
	err := r.query(ctx, sql, []any{&made.oldest, &made.expires}, nil)
	if err == nil {
		err = r.record(ctx, made)
	}
	if err == nil {
		err = r.locate(ctx, made)
	}
	if err == nil {
		if err = r.fill(ctx, made); err != nil && codeOf(err) == 0 {
			return err // the server may still be at it, and what it wrote after a drop would stay
		}
	}
	if made.stage = ready; err != nil {
		made.stage, made.expires = retired, r.now+r.settle
	}
	return cmp.Or(err, r.record(ctx, made))
}

// locate stores the home of each link that was clicked in a round's time.
func (r *roller) locate(ctx context.Context, made round) error {
	var link uint64
	var links []uint64
	flush := func() error {
		homes, err := r.links.Homes(links)
		if err != nil || len(links) == 0 {
			return err
		}
		var rows []byte
		for i, home := range homes {
			rows = fmt.Appendf(rows, "%d,%d,%d\n", made.id, links[i], home.scope())
		}
		links = links[:0]
		return r.insertCSV(ctx, "rollup_homes", rows)
	}
	err := r.read(ctx, statement{sql: "SELECT DISTINCT link FROM clicks WHERE " + during(made.Span), long: true}, []any{&link}, func() error {
		if links = append(links, link); len(links) < linksAtOnce {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// fill feeds a round's clicks to the materialized views.
//
// The heavy cells are found first, and sent back as numbers. If they were a subquery, a merge could
// change it between two uses, and a cell be heavy for only some of its clicks.
func (r *roller) fill(ctx context.Context, made round) error {
	subject := fmt.Sprintf("link * %d + era", clicks.MaxGeneration+1)
	located := func(columns, rows string) string {
		return fmt.Sprintf("(SELECT %s, %s FROM %s) AS raw INNER JOIN (SELECT DISTINCT link, home FROM rollup_homes WHERE round = %d) AS homes USING link", columns, hashColumns(), rows, made.id)
	}
	// A heavy cell's key is its number plus the hash of its scope.
	var heavy []uint64
	find := func(sizes string) error {
		var key uint64
		heavy = nil
		sql := fmt.Sprintf("SELECT key FROM (%s) GROUP BY key HAVING sum(size) >= %d", sizes, r.heavyClicks)
		return r.read(ctx, statement{sql: sql, long: true}, []any{&key}, func() error { heavy = append(heavy, key); return nil })
	}
	scopes := func() string {
		return fmt.Sprintf("arrayJoin(if(%s, [home, %s], [home])) AS scope", oneOf("intHash64("+subject+")", heavy), subject)
	}
	raw := "clicks WHERE " + during(made.Span)
	err := find("SELECT intHash64(" + subject + ") AS key, 1 AS size FROM " + raw)
	if err == nil {
		err = find(fmt.Sprintf(`SELECT intHash64(scope) + %s AS key, size FROM (SELECT %s, hash0, hash1, hash2, count() AS size FROM %s GROUP BY ALL)
			ARRAY JOIN range(%d) AS subset`, cellOf("subset"), scopes(), located("link, era", raw), subsets))
	}
	if err != nil {
		return err
	}
	// No filter passes a bot, so all its cells but the first count as light.
	light := fmt.Sprintf("arraySum(subset -> if((subset = 0 OR bot = 0) AND %s, 0, bitShiftLeft(1, subset)), range(%d))", oneOf("intHash64(scope) + "+cellOf("subset"), heavy), subsets)
	names := strings.Join(dimensionColumns(), ", ")
	// The views see one block at a time, so larger ones make fewer sums. They run side by side, since one
	// core would not keep up with 100,000 clicks a second.
	return r.exec(ctx, statement{long: true, once: true, sql: fmt.Sprintf(`INSERT INTO rollup_feed (round, scope, light, quarter, link, era, bot, visitor, hash0, hash1, hash2, %[1]s)
		SELECT %[2]d, %[3]s, %[4]s, quarter, link, era, bot, visitor, hash0, hash1, hash2, %[1]s FROM %[5]s
		SETTINGS min_insert_block_size_rows = %[6]d, min_insert_block_size_bytes = 0, max_insert_threads = 1, parallel_view_processing = 1, max_bytes_before_external_group_by = %[7]d`,
		names, made.id, scopes(), light, located(quarterOfTime+" AS quarter, link, era, bot, visitor, "+names, counted(always, during(made.Span))), 2*roundClicks, 4*spillBytes)})
}
