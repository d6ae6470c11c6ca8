//go:build integration

package clickhouse_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"atajo/internal/clickhouse"
	"atajo/internal/clickhouse/clickhousetest"
	"atajo/internal/clicks"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

// directory has a link in the workspace of its ID modulo 3 until it moves, and on the domain of its ID modulo 2.
type directory struct {
	epoch uint64
	moves []uint64 // each takes a link to the next workspace
}

func (d *directory) Filing() clickhouse.Filing {
	return clickhouse.Filing{Epoch: d.epoch, Moves: uint64(len(d.moves))}
}

func (d *directory) Moved(from uint64) ([]uint64, error) { return d.moves[from-1 : from], nil }

func (d *directory) home(link uint64) clickhouse.Home {
	workspace := link + d.epoch
	for _, moved := range d.moves {
		if moved == link {
			workspace++
		}
	}
	return clickhouse.Home{Workspace: uint32(workspace % 3), Domain: uint32(link % 2)}
}

func (d *directory) Homes(links []uint64) (homes []clickhouse.Home, _ error) {
	for _, link := range links {
		homes = append(homes, d.home(link))
	}
	return homes, nil
}

// group returns that of a workspace, and perhaps of some domains, among so many links.
func (d *directory) group(links uint64, workspace uint32, domains ...uint32) clickhouse.Group {
	g := clickhouse.Group{Workspace: &workspace, Domains: domains, Links: new(clicks.Links), Filing: d.Filing()}
	for link := range links {
		if home := d.home(link); home.Workspace == workspace && (domains == nil || slices.Contains(domains, home.Domain)) {
			g.Links.Add(link)
		}
	}
	return g
}

// twins is a database that has rollups, and one with the same clicks that has none.
type twins struct {
	*testing.T
	server      *clickhousetest.Server
	rolled, raw *clickhouse.Store
	links       directory
	random      *rand.Rand
	batches     []clicks.Events
	summed      atomic.Int64 // the statements that have read sums
	failing     atomic.Bool  // the reply to the next filling of a round is lost
}

const (
	twinLinks = 12
	// twinStart is that of 2026-01-31, so that their two days are in two months.
	twinStart, twinQuarters clicks.Quarter = 1769817600 / 900, 2 * 96
)

func newTwins(t *testing.T) *twins {
	w := &twins{T: t, server: clickhousetest.StartCurrent(t), random: rand.New(rand.NewPCG(23, 1))}
	w.raw = connect(t, w.server, "raw")
	w.rolled = behind(t, w.server, func(r *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(r.Body)
		sql := string(body)
		r.Body = io.NopCloser(strings.NewReader(sql))
		if strings.Contains(sql, "FROM rollup_names") || strings.Contains(sql, "FROM rollup_totals") {
			w.summed.Add(1)
		}
		reply, err := forward(r)
		if err == nil && strings.HasPrefix(sql, "INSERT INTO rollup_feed") && w.failing.Swap(false) {
			_ = reply.Body.Close()
			panic(http.ErrAbortHandler) // which hangs up
		}
		if err == nil && strings.HasPrefix(r.URL.Query().Get("query"), "INSERT INTO rollup_homes") {
			_ = reply.Body.Close()
			r.Body = io.NopCloser(strings.NewReader(sql))
			return forward(r) // as after a lost reply
		}
		return reply, err
	})
	w.rolled.Shrink(3000, 150)
	return w
}

// skewed returns a number below a limit, and a low one more often.
func (w *twins) skewed(limit int) int {
	return w.random.IntN(1 + w.random.IntN(1+w.random.IntN(limit)))
}

func (w *twins) name() string { return []string{"a", "", "it's \\", "São"}[w.skewed(4)] }

// click sends a new batch, with an earlier one again.
func (w *twins) click(count int, from, to clicks.Quarter) {
	b := clicks.Events{Batch: clicks.BatchID{Spool: 1, Number: uint32(len(w.batches))}, List: make([]clicks.Event, count)}
	for i := range b.List {
		e := &b.List[i]
		e.Subject, e.Visitor, e.Bot = clicks.SubjectOf(uint64(w.skewed(twinLinks)), 0), clickstest.Visitor(w.random.IntN(4000)), w.random.IntN(8) == 0
		e.Time = from.Time().UnixMilli() + w.random.Int64N(int64(to-from)*900_000)
		for dimension := range e.Names {
			e.Names[dimension] = w.name()
		}
	}
	w.batches = append(w.batches, b)
	must.Do(w, errors.Join(send(w.Context(), w.raw, b), send(w.Context(), w.rolled, b), send(w.Context(), w.rolled, b)))
}

func (w *twins) rollUp() { w.Helper(); must.Do(w, w.rolled.RollUp(w.Context(), &w.links, 0)) }

// compare asks both some random questions, and returns how many statements read sums.
func (w *twins) compare(when string, questions int) int64 {
	w.Helper()
	ctx, before := w.Context(), w.summed.Load()
	for question := range questions {
		filter := clicks.Filter{Names: map[clicks.Dimension]string{}}
		for _, dimension := range []clicks.Dimension{clicks.Country, clicks.Referrer, clicks.Device} {
			if question > 0 && w.random.IntN(3) == 0 {
				filter.Names[dimension] = w.name()
			}
		}
		step := []clicks.Quarter{96, 96, 4, 23}[question%4]
		bounds := []clicks.Quarter{twinStart - 96 + []clicks.Quarter{0, 20, 118, 96}[w.random.IntN(4)]}
		for end := twinStart + twinQuarters - clicks.Quarter(w.random.IntN(50)); bounds[len(bounds)-1] < end; {
			bounds = append(bounds, bounds[len(bounds)-1]+step)
		}
		var group clickhouse.Group
		var except clicks.Spans
		var subjects []clicks.Subject
		switch question % 7 {
		case 0, 5:
			group = w.links.group(twinLinks, uint32(question%3))
		case 1:
			subjects = []clicks.Subject{clicks.SubjectOf(uint64(w.skewed(5)), 0)}
		case 2:
			group = w.links.group(twinLinks, w.random.Uint32N(3), w.random.Uint32N(2))
		case 3:
			except = clicks.Spans{{From: twinStart + 3, To: twinStart + 9}, {From: twinStart + 30, To: twinStart + 31}}
		case 6:
			filter.Domain = clicks.Domain{Names: []string{"a"}, Others: []string{"São"}, Own: []clicks.Subject{clicks.SubjectOf(1, 0)}, Guests: []clicks.Subject{clicks.SubjectOf(9, 0)}}
			fallthrough
		case 4:
			for _, link := range []uint64{0, 1, 2, 3, 4, 9} {
				subjects = append(subjects, clicks.SubjectOf(link, 0))
			}
		}
		answer := func(store *clickhouse.Store) (rest []any, visitors []uint64) {
			view := store.View(group, except).Where(filter)
			report, err := view.Report(ctx, subjects, bounds)
			must.Do(w, err)
			first, _, err := view.First(ctx)
			must.Do(w, err)
			totals := map[clicks.Subject]clicks.Total{}
			must.Do(w, view.Each(ctx, bounds[0], bounds[len(bounds)-1], func(s clicks.Subject, total clicks.Total) error { totals[s] = total; return nil }))
			visitors, report.Visitors = []uint64{report.Visitors}, 0
			for i := range report.Series {
				visitors, report.Series[i].Visitors = append(visitors, report.Series[i].Visitors), 0
			}
			return []any{first, totals, report}, visitors
		}
		got, estimated := answer(w.rolled)
		want, visitors := answer(w.raw)
		if !reflect.DeepEqual(got, want) || !slices.EqualFunc(estimated, visitors, func(a, b uint64) bool { return max(a, b)-min(a, b) <= 1+b/40 }) {
			w.Fatalf("%s, question %d on %v with %v in %v:\n got %v %v\nwant %v %v", when, question, subjects, filter, bounds, got, estimated, want, visitors)
		}
	}
	return w.summed.Load() - before
}

// change checks the answers before and after the rollups have followed it.
func (w *twins) change(what string, change func()) {
	w.Helper()
	change()
	w.compare("just after "+what, 1)
	if w.rollUp(); w.compare("after "+what, 1) == 0 {
		w.Fatal("no sum is read after ", what)
	}
}

func TestIntegrationRollupsAnswerAsRawRowsDo(t *testing.T) {
	t.Parallel()
	w := newTwins(t)
	w.click(2400, twinStart, twinStart+twinQuarters)
	w.click(1200, twinStart+96, twinStart+twinQuarters)
	w.failing.Store(true)
	if err := w.rolled.RollUp(t.Context(), &w.links, 0); !errors.Is(err, clicks.ErrUnavailable) {
		t.Fatalf("a lost reply gives %v", err)
	}
	w.rollUp()
	// The round that failed waits for the server to have finished with it. Then its time is up.
	const unfinished = "FROM atajo.rollup_rounds WHERE round NOT IN (SELECT round FROM atajo.rollup_rounds WHERE stage > 0)"
	must.Do(t, w.server.Expect("SELECT count() "+unfinished, "1"))
	run(t, w.server, "INSERT INTO atajo.rollup_rounds SELECT * REPLACE (2 AS stage, 0 AS expires) FROM (SELECT * "+unfinished+")")
	must.Do(t, w.server.Expect("SELECT uniqExact(least(cell, 2)), uniqExact(round) > 2, uniqExactIf(scope, bitTest(scope, 63) = 0) > 1 FROM atajo.rollup_clicks", "3\t1\t1"))
	if summed := w.compare("with rollups of earlier rows", 7); summed < 7 {
		t.Fatalf("only %d statements have read sums", summed)
	}

	w.change("a late batch that came twice", func() { w.click(50, twinStart+5, twinStart+6) })
	w.change("two moves", func() { w.links.moves = []uint64{11, 0} })
	w.change("an erasure", func() {
		must.Do(t, errors.Join(w.raw.Erase(t.Context(), clicks.SubjectOf(2, 0)), w.rolled.Erase(t.Context(), clicks.SubjectOf(2, 0))))
	})
	const kept = "SELECT countIf(link = 2 AND _table != 'rollup_homes'), countIf(scope = 2 * 1048576), uniqExact(round) = (SELECT uniqExact(round) FROM atajo.rollup_rounds), count() > 0 FROM merge('atajo', '^rollup_(clicks|counts|cells|names|totals|homes)$')"
	must.Do(t, w.server.Expect(kept, "0\t0\t1\t1"))

	run(t, w.server, "ALTER TABLE raw.clicks DROP PARTITION 202602")
	run(t, w.server, "ALTER TABLE atajo.clicks DROP PARTITION 202602")
	must.Do(t, rig.Until(func() error { return w.server.Expect("SELECT count() FROM system.mutations WHERE NOT is_done", "0") }))
	w.rollUp()
	w.compare("after a month was dropped", 1)
	must.Do(t, w.server.Expect(fmt.Sprintf("SELECT max(quarter) < %d FROM merge('atajo', '^rollup_(clicks|counts)$')", twinStart+96), "1"))
	w.change("a restore", func() { w.links.epoch++ })
}

func TestIntegrationRollupsEstimateVisitors(t *testing.T) {
	t.Parallel()
	server := clickhousetest.StartCurrent(t)
	store := connect(t, server, "atajo")
	must.Do(t, send(t.Context(), store, batch(0, 0)))
	// Each visitor of a link comes on two days.
	visitors := []uint64{1, 100, 3000, 50_000}
	for link, count := range visitors[1:] {
		run(t, server, fmt.Sprintf(`INSERT INTO atajo.clicks (id, time, link, visitor)
			SELECT toString(number), 1767355200 + intDiv(number, %d) * 86400 + number %% 3600, %d, bitShiftRight(sipHash64(number %% %[1]d), 24) FROM numbers(2 * %[1]d)`, count, link+1))
	}
	must.Do(t, store.RollUp(t.Context(), new(directory), 0))
	start := clicks.QuarterOf(time.UnixMilli(noon))
	for link, want := range visitors {
		report, err := store.Report(t.Context(), []clicks.Subject{clicks.SubjectOf(uint64(link), 0)}, []clicks.Quarter{start, start + 96, start + 192})
		must.Do(t, err)
		for _, got := range []uint64{report.Visitors, report.Series[0].Visitors} {
			if max(got, want)-min(got, want) > want/101*2 {
				t.Errorf("%d visitors are counted as %d", want, got)
			}
		}
	}
}

func TestIntegrationRollupsWaitForClicksToSettle(t *testing.T) {
	t.Parallel()
	server, links := clickhousetest.StartCurrent(t), new(directory)
	store := connect(t, server, "atajo")
	must.Do(t, store.RollUp(t.Context(), links, time.Hour))
	must.Do(t, send(t.Context(), store, batch(0, 1, 1, 2)))
	must.Do(t, store.RollUp(t.Context(), links, time.Hour))
	must.Do(t, server.Expect("SELECT count() FROM atajo.rollup_clicks", "0"))
	must.Do(t, store.RollUp(t.Context(), links, 0))
	must.Do(t, server.Expect("SELECT count() FROM atajo.rollup_clicks", "3"))

	// A round that has lost a table is made again, also if that is the raw one, and a time to live reaches it.
	run(t, server, "DROP TABLE atajo.rollup_totals")
	must.Do(t, store.RollUp(t.Context(), links, 0))
	must.Do(t, server.Expect("SELECT sum(people) FROM atajo.rollup_totals", "3"))
	run(t, server, "DROP TABLE atajo.clicks")
	must.Do(t, send(t.Context(), store, batch(1, 1)))
	wantClicks(t, store, 1, 1)
	must.Do(t, store.RollUp(t.Context(), links, 0))
	must.Do(t, server.Expect("SELECT count() FROM atajo.rollup_clicks", "1"))
	run(t, server, "ALTER TABLE atajo.clicks MODIFY TTL time + INTERVAL 1 DAY SETTINGS mutations_sync = 1")
	must.Do(t, store.RollUp(t.Context(), links, 0))
	must.Do(t, server.Expect("SELECT count() FROM merge('atajo', '^rollup_(clicks|totals|homes)$')", "0"))
}

func TestIntegrationATableOfTheFirstReleaseGainsRollups(t *testing.T) {
	t.Parallel()
	server := clickhousetest.StartCurrent(t)
	const insert = "INSERT INTO atajo.clicks (id, time, link, country) SELECT toString(number), 1767355200, 7, 'DE' FROM numbers(%d)"
	for _, sql := range []string{
		"CREATE DATABASE atajo",
		"CREATE TABLE atajo.schema_version (version UInt32) ENGINE = ReplacingMergeTree ORDER BY version",
		"INSERT INTO atajo.schema_version SELECT 1",
		"CREATE TABLE atajo.erased (link UInt64, era UInt32) ENGINE = ReplacingMergeTree ORDER BY (link, era)",
		`CREATE TABLE atajo.clicks (id String, time DateTime('UTC'), link UInt64, era UInt32, domain String, code String, bot UInt8, visitor UInt64, network String,
			country String, city String, referrer String, device String, system String, browser String, rule String, variant String
		) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(time) ORDER BY (link, era, time, id) SETTINGS index_granularity = 1024`,
		fmt.Sprintf(insert, 3000), fmt.Sprintf(insert, 3000),
	} {
		run(t, server, sql)
	}
	store := connect(t, server, "atajo")
	must.Do(t, store.RollUp(t.Context(), new(directory), 0))
	must.Do(t, server.Expect("SELECT DISTINCT people FROM atajo.rollup_counts", "3000"))
	wantClicks(t, store, 7, 3000)
	run(t, server, fmt.Sprintf(insert, 3001)) // as an edge of that release would
	wantClicks(t, store, 7, 3001)
}

func TestIntegrationAnOldServerGetsNoRollups(t *testing.T) {
	server := clickhousetest.Start(t)
	must.Do(t, connect(t, server, "atajo").RollUp(t.Context(), new(directory), 0))
	must.Do(t, server.Expect("SHOW TABLES FROM atajo", "clicks\nerased\nschema_version"))
}

// No engine here has a Keeper, so this shows only that the statements are chosen, and that the rest of them is valid.
func TestIntegrationAReplicatedDatabaseIsAskedForReplicatedTables(t *testing.T) {
	t.Parallel()
	server := clickhousetest.StartCurrent(t)
	var replicated atomic.Int64
	store := behind(t, server, func(r *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(r.Body)
		replicated.Add(int64(strings.Count(string(body), "ENGINE = Replicated")))
		sql := strings.NewReplacer("engine = 'Replicated'", "engine = 'Atomic'", "ENGINE = Replicated", "ENGINE = ").Replace(string(body))
		r.Body, r.ContentLength = io.NopCloser(strings.NewReader(sql)), int64(len(sql))
		return forward(r)
	})
	must.Do(t, store.RollUp(t.Context(), new(directory), 0))
	must.Do(t, server.Expect("SELECT count(), countIf(engine_full LIKE '%replicated_deduplication_window = 0%') FROM system.tables WHERE database = 'atajo' AND engine LIKE '%MergeTree'",
		fmt.Sprintf("%d\t%[1]d", replicated.Load())))
}
