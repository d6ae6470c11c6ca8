//go:build integration

package clickhouse_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"atajo/internal/clickhouse"
	"atajo/internal/clickhouse/clickhousetest"
	"atajo/internal/clicks"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/testkit/must"
)

var (
	benchClicks = flag.Int("clicks", 10_000_000, "how many BenchmarkReports stores")
	benchFolder = flag.String("folder", "", "where BenchmarkReports keeps its clicks, to use them again")
)

const (
	benchLinks, benchDays = 200_000, 90
	benchStart            = (noon/1000 - 12*3600) / 900
)

// generate makes clicks inside the engine. A fifth are on link 0. The other links and the names have long tails:
// the commonest country has 30% of the clicks, the commonest referrer 45%, and the commonest device 69%.
const generate = `INSERT INTO atajo.clicks (id, time, link, domain, code, bot, visitor, network, country, city, referrer, device, system, browser, visited_code, visited_domain)
WITH intHash64(number) AS a, intHash64(a) AS b, (a %% 65536) / 65536 AS u, (bitShiftRight(a, 16) %% 65536) / 65536 AS v, (bitShiftRight(a, 32) %% 65536) / 65536 AS w,
	toUInt32(50 * u * u * u * sqrt(sqrt(u))) AS place, v * v * v * v AS v4, (b %% 16777216) / 16777216 AS x
SELECT concat('00000000000000ab', hex(number + 0x100000000000)), toDateTime(%[3]d + intDiv(number * %[4]d, %[5]d)),
	if(number %% 5 = 0, 0, toUInt64(1 + %[6]d * x * x * x)) AS link, 'go.example', toString(link + 1000000) AS code, bitShiftRight(b, 24) %% 20 = 0,
	bitShiftRight(intHash64(bitShiftRight(b, 32) %% 20000000), 24), concat('10.', toString(bitShiftRight(b, 40) %% 256), '.0.0/24'),
	toString(place + 10), concat('City ', toString(place * 40 + toUInt32(40 * w * w))), concat(toString(toUInt32(500 * v4 * v4)), '.example'),
	['mobile', 'mobile', 'mobile', 'mobile', 'mobile', 'mobile', 'mobile', 'mobile', 'mobile', 'desktop', 'desktop', 'desktop', 'tablet'][1 + bitShiftRight(a, 48) %% 13],
	['android', 'ios', 'windows', 'macos'][1 + bitShiftRight(a, 56) %% 4], ['Chrome', 'Safari', 'Firefox', 'Edge'][1 + bitShiftRight(a, 60) %% 4], code, 'go.example'
FROM numbers(%[1]d, %[2]d)`

// oneWorkspace has every link in it, on two domains. That is the most that a report can cover.
type oneWorkspace struct{ directory }

func (*oneWorkspace) Homes(links []uint64) (homes []clickhouse.Home, _ error) {
	for _, link := range links {
		homes = append(homes, clickhouse.Home{Domain: uint32(min(link%10, 1))})
	}
	return homes, nil
}

// serverCPU returns the processor time that the server takes during some work.
func serverCPU(b *testing.B, server *clickhousetest.Server, work func()) time.Duration {
	before, err := server.CPUTime()
	must.Do(b, err)
	work()
	after, err := server.CPUTime()
	must.Do(b, err)
	return after - before
}

func benchStore(b *testing.B, folder string) (*clickhousetest.Server, *clickhouse.Store) {
	server := clickhousetest.StartCurrentIn(b, cmp.Or(folder, b.TempDir()))
	store := open(b, server.Address("atajo"), clickhousetest.Password)
	must.Do(b, store.RollUp(b.Context(), new(oneWorkspace), 365*24*time.Hour)) // only the tables
	return server, store
}

// BenchmarkReports leaves the last half hour of clicks out of the rollups, as on a live server.
func BenchmarkReports(b *testing.B) {
	server, store := benchStore(b, *benchFolder)
	text, err := server.Query("SELECT count() FROM atajo.clicks")
	must.Do(b, err)
	stored, err := strconv.Atoi(text)
	must.Do(b, err)
	if stored <= *benchClicks {
		fill(b, server, store, stored, *benchClicks)
	}
	measureReports(b, server, store)
}

func fill(b *testing.B, server *clickhousetest.Server, store *clickhouse.Store, stored, total int) {
	daily := total / benchDays
	var generating, rolling time.Duration
	insert := func(from, count int) {
		generating += serverCPU(b, server, func() {
			must.Do(b, server.Expect(fmt.Sprintf(generate, from, count, benchStart*900, 86400, daily, benchLinks), ""))
		})
	}
	for day := stored / daily; day < benchDays; day++ {
		insert(day*daily, daily)
		rolling += serverCPU(b, server, func() { must.Do(b, store.RollUp(b.Context(), new(oneWorkspace), 0)) })
	}
	insert(benchDays*daily, daily/48)
	b.Logf("%d clicks took %v of CPU to make and %v to roll up", total-stored, generating, rolling)
	logSizes(b, server, total)
}

func logSizes(b *testing.B, server *clickhousetest.Server, total int) {
	sizes, err := server.Query(fmt.Sprintf("SELECT table, round(sum(bytes_on_disk) / %d, 1) FROM system.parts WHERE active AND database = 'atajo' GROUP BY table", total))
	must.Do(b, err)
	b.Logf("bytes for each click:\n%s", sizes)
}

func measureReports(b *testing.B, server *clickhousetest.Server, store *clickhouse.Store) {
	ctx := b.Context()
	workspace, domain := clickhouse.Group{Workspace: new(uint32), Links: new(clicks.Links)}, clickhouse.Group{Domains: []uint32{1}, Links: new(clicks.Links)}
	var tag []clicks.Subject
	for link := range uint64(benchLinks + 1) {
		if workspace.Links.Add(link); link%10 > 0 {
			domain.Links.Add(link)
		}
		if link%1000 == 0 {
			tag = append(tag, clicks.SubjectOf(link, 0))
		}
	}
	type names = map[clicks.Dimension]string
	filters := []names{{}, {clicks.Device: "mobile"}, {clicks.Country: "10", clicks.Referrer: "0.example"}, {clicks.Referrer: "10.example"}, {clicks.Country: "40", clicks.Referrer: "400.example"}}
	measure := func(name string, read func(*clickhouse.Store) error) {
		b.Run(name, func(b *testing.B) {
			counting, counted := metered(b, server)
			must.Do(b, read(counting)) // which also warms the caches
			cpu := serverCPU(b, server, func() {
				for b.Loop() {
					must.Do(b, read(store))
				}
			})
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "server-ms/op")
			b.ReportMetric(float64(counted.rows.Load()), "rows/op")
			b.ReportMetric(float64(counted.statements.Load()), "statements/op")
		})
	}
	for _, zone := range []struct {
		name   string
		offset clicks.Quarter
	}{{"UTC", 0}, {"New York", 20}, {"India", 74}} {
		days := make([]clicks.Quarter, benchDays+2)
		for i := range days {
			days[i] = benchStart + zone.offset + clicks.Quarter(96*i)
		}
		for _, filter := range filters {
			report := func(name string, group clickhouse.Group, subjects ...clicks.Subject) {
				measure(fmt.Sprint(name, "/", zone.name, "/", filter), func(store *clickhouse.Store) error {
					view := store.View(group, nil)
					_, _, err := view.First(ctx)
					if err == nil {
						_, err = view.Where(clicks.Filter{Names: filter}).Report(ctx, subjects, days)
					}
					return err
				})
			}
			report("busiest link", clickhouse.Group{}, 0)
			report("workspace", workspace)
			if zone.name != "New York" {
				continue
			}
			report("5th link", clickhouse.Group{}, clicks.SubjectOf(5, 0)) // of 100 million clicks, the busiest that has no sums
			report("100th link", clickhouse.Group{}, clicks.SubjectOf(100, 0))
			report("quiet link", clickhouse.Group{}, clicks.SubjectOf(benchLinks/2, 0))
			report("domain", domain)
			report("tag", clickhouse.Group{}, tag...)
			measure(fmt.Sprint("ranking/", filter), func(store *clickhouse.Store) error {
				return store.Where(clicks.Filter{Names: filter}).Each(ctx, days[0], days[benchDays+1], func(clicks.Subject, clicks.Total) error { return nil })
			})
		}
	}
}

// BenchmarkSend delivers two million clicks as an edge does that has 10,000 a second, and then rolls them up.
func BenchmarkSend(b *testing.B) {
	const batches, size = 100, 20_000
	server, store := benchStore(b, "")
	random, list := rand.New(rand.NewPCG(1, 2)), make([]clicks.Event, size)
	tail := func(names, power int) int {
		share, x := 1.0, random.Float64()
		for range power {
			share *= x
		}
		return int(float64(names) * share)
	}
	ownCPU := func() time.Duration {
		var usage syscall.Rusage
		must.Do(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	var edge time.Duration
	storing := serverCPU(b, server, func() {
		for number := range uint32(batches) {
			for i := range list {
				link, country := uint64(min(i%5, 1)*(1+tail(benchLinks, 3))), tail(50, 3)
				code := strconv.FormatUint(1_000_000+link, 10)
				list[i] = clicks.Event{
					Subject: clicks.SubjectOf(link, 0), Time: noon + int64(number)*2000 + int64(i/10), Visitor: clickstest.Visitor(random.Int()),
					Domain: "go.example", Code: code, Network: fmt.Sprintf("10.%d.%d.0/24", random.IntN(256), random.IntN(256)),
					Names: [clicks.Dimensions]string{
						fmt.Sprint(10 + country), fmt.Sprint("City ", country*40+tail(40, 2)), fmt.Sprint(tail(500, 8), ".example"), fmt.Sprint("device", tail(3, 3)),
						fmt.Sprint("system", tail(4, 1)), fmt.Sprint("browser", tail(4, 1)), clicks.VisitedCode: code, clicks.VisitedDomain: "go.example",
					},
				}
			}
			// An edge writes the events for its spool, and reads them back.
			began, id := ownCPU(), clicks.BatchID{Spool: 1, Number: number}
			var appended []byte
			for i := range list {
				appended = list[i].Append(appended)
			}
			events, err := clicks.ParseEvents(clicks.WrapEvents(clicks.Batch{ID: id}, appended))
			must.Do(b, err)
			must.Do(b, send(b.Context(), store, events))
			edge += ownCPU() - began
		}
	})
	rolling := serverCPU(b, server, func() { must.Do(b, store.RollUp(b.Context(), new(oneWorkspace), 0)) })
	for unit, spent := range map[string]time.Duration{"edge-ns/click": edge, "storing-ns/click": storing, "rolling-ns/click": rolling} {
		b.ReportMetric(float64(spent)/batches/size, unit)
	}
	logSizes(b, server, batches*size)
}
