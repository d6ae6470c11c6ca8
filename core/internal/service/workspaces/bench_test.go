package workspaces_test

import (
	"cmp"
	"crypto/sha256"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/service/access"
	"atajo/core/internal/service/importer"
	"atajo/core/internal/service/links"
	"atajo/core/internal/service/reports"
	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/admin"
	"atajo/internal/clicks"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/export"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
)

const (
	smallSize  = 1000
	clickCount = 100_000 // of each workspace
	clickDays  = 30
)

var largeSize = flag.Int("links", 1_000_000, "how many links the large workspace has")

// cluster is a node's operations, with no HTTP in front of them.
type cluster struct {
	db       *service.DB
	store    *stats.Store
	access   *access.Service
	links    *links.Service
	reports  *reports.Service
	importer *importer.Service
	batches  uint32
}

func newCluster(b *testing.B, workspaces int) *cluster {
	db, store, started := servicetest.DB(b), servicetest.Stats(b), make(chan struct{})
	close(started)
	for i := range workspaces - 1 {
		servicetest.AddWorkspace(b, db, fmt.Sprint("team", i))
	}
	return &cluster{
		db: db, store: store, access: access.New(db, access.Config{Started: started}), links: links.New(db, nil, nil, nil, store),
		reports: reports.New(db, store, nil), importer: importer.New(db, nil, nil, nil, nil, nil, store),
	}
}

func (c *cluster) propose(b *testing.B, command state.Command) state.Result {
	result, err := c.db.Propose(b.Context(), command)
	must.Do(b, err)
	return result
}

// fill gives workspaces so many links each, spread evenly among one another, and deletes some.
func (c *cluster) fill(b *testing.B, sizes ...int) {
	var total int
	for _, size := range sizes {
		total += size
	}
	next, ids := c.propose(b, state.Command{Lease: uint64(total)}).FirstID, make([][]uint64, len(sizes))
	for turn := range smallSize {
		for workspace, size := range sizes {
			var items []state.Item
			for range size / smallSize {
				n := len(ids[workspace])
				options := link.Options{LongURL: fmt.Sprintf("https://site%d.example.com/topic%d/page%dx", n%100, n%10, n), Tags: []string{fmt.Sprint("tag", n%10)}}
				items = append(items, state.Item{Link: state.Link{ID: next, Domain: link.DefaultDomain, Workspace: uint32(workspace), Options: options}})
				ids[workspace], next = append(ids[workspace], next), next+1
			}
			c.propose(b, state.Command{Create: &state.Create{Items: items}})
			if size > smallSize || size > 0 && turn%10 == 0 {
				code := c.db.Head().CodeKey.Code(next - 1)
				c.propose(b, state.Command{Delete: &state.Delete{Address: state.Address{Domain: link.DefaultDomain, Slug: code}}})
			}
		}
	}
	for _, ids := range ids {
		c.click(b, ids)
	}
	must.Do(b, c.store.Adopt(c.store.Checkpoint, nil)) // which flushes it, so that no workspace's clicks are fresher
}

// click spreads clicks over the last days. A link's share falls with its rank, as real ones do.
func (c *cluster) click(b *testing.B, ids []uint64) {
	random := rand.New(rand.NewPCG(1, 2))
	for day := 0; day < clickDays && len(ids) > 0; day++ {
		var counter clicks.Counter
		for range clickCount / clickDays {
			rank := int(math.Pow(float64(len(ids)), random.Float64()))
			counter.Add(&clicks.Event{
				Subject: clicks.SubjectOf(ids[rank*7919%len(ids)], 0), Visitor: clickstest.Visitor(random.IntN(clickCount)),
				Time:  time.Now().AddDate(0, 0, -day-1).UnixMilli() + random.Int64N(24*3_600_000),
				Names: [clicks.Dimensions]string{clicks.Referrer: fmt.Sprint(random.IntN(50), ".example")},
			})
		}
		c.batches++
		must.Do(b, c.reports.Count(b.Context(), counter.Seal(clicks.BatchID{Number: c.batches}, time.Now()).Bytes()))
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must.Do(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// compare lets the sides take turns. It reports the median CPU time of the first, and the others' as ratios to that.
func compare(b *testing.B, names []string, run func(side int)) {
	times := make([][]time.Duration, len(names))
	for b.Loop() {
		for side := range names {
			start := cpuTime(b)
			run(side)
			times[side] = append(times[side], cpuTime(b)-start)
		}
	}
	median := func(side int) float64 { return float64(slices.Sorted(slices.Values(times[side]))[b.N/2]) }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(0)/1e6, "ms-"+names[0])
	for side := 1; side < len(names); side++ {
		b.ReportMetric(median(side)/median(0), "×-"+names[side])
	}
}

// BenchmarkLinks compares a workspace of a thousand links in a cluster that has no more, with a large
// workspace, and with two small ones beside that.
func BenchmarkLinks(b *testing.B) {
	alone, shared := newCluster(b, 2), newCluster(b, 3)
	alone.fill(b, 0, smallSize)
	shared.fill(b, smallSize, smallSize, *largeSize)
	names, clusters, workspaces := []string{"alone", "small", "default", "large"}, []*cluster{alone, shared, shared, shared}, []uint32{1, 1, 0, 2}
	ctx, week := b.Context(), admin.Period{From: time.Now().AddDate(0, 0, -7).Format(time.DateOnly)}
	type operation func(*cluster, service.Principal) (found int, err error)
	list := func(query admin.LinkQuery) operation {
		return func(c *cluster, principal service.Principal) (int, error) {
			query.Limit = 50
			page, err := c.links.List(ctx, principal, query)
			return len(page.Items), err
		}
	}
	top := func(period admin.Period) operation {
		return func(c *cluster, principal service.Principal) (int, error) {
			top, err := c.reports.Top(ctx, principal, admin.TopQuery{Period: period, By: "link", Limit: 20})
			return len(top.Items), err
		}
	}
	for _, test := range []struct {
		name  string
		sides int
		run   operation
	}{
		{"list", 4, list(admin.LinkQuery{})},
		{"common word", 4, list(admin.LinkQuery{LinkFilter: admin.LinkFilter{Text: "topic3"}})},
		{"rare word", 4, list(admin.LinkQuery{LinkFilter: admin.LinkFilter{Text: "page77x"}})},
		{"tag", 4, list(admin.LinkQuery{LinkFilter: admin.LinkFilter{Tags: []string{"tag3"}}})},
		{"deleted", 4, list(admin.LinkQuery{LinkFilter: admin.LinkFilter{State: admin.StateDeleted}})},
		{"audit", 4, func(c *cluster, principal service.Principal) (int, error) {
			page, err := c.access.Audit(ctx, principal, admin.AuditQuery{Paging: admin.Paging{Limit: 50}})
			return len(page.Items), err
		}},
		{"report", 4, func(c *cluster, principal service.Principal) (int, error) {
			report, err := c.reports.Stats(ctx, principal, admin.Scope{}, admin.StatsQuery{})
			return int(report.Clicks), err
		}},
		{"top of a week", 4, top(week)},
		{"top of all time", 4, top(admin.Period{})},
		{"export", 3, func(c *cluster, principal service.Principal) (lines int, _ error) {
			write, err := c.importer.Export(ctx, principal, admin.Within{})
			must.Do(b, err)
			err = write(func(*export.Line) error { lines++; return nil })
			return lines, err
		}},
	} {
		b.Run(test.name, func(b *testing.B) {
			compare(b, names[:test.sides], func(side int) {
				principal := servicetest.Admin()
				principal.Workspace, principal.Cluster = workspaces[side], state.NoRole
				if found, err := test.run(clusters[side], principal); err != nil || found == 0 {
					b.Fatal(names[side], found, err)
				}
			})
		})
	}
}

// admit gives the cluster people, each an admin of one workspace and signed in, and returns their cookies.
func (c *cluster) admit(b *testing.B, people, workspaces int) (cookies []string) {
	for i := range people {
		expiry := time.Now().Add(time.Hour).UnixMilli()
		token := state.Token{ExpiresAt: expiry, Hash: sha256.Sum256(fmt.Append(nil, i))}
		invitation := state.Invitation{Token: token, Email: fmt.Sprintf("person%d@example.com", i), Workspace: uint32(i % workspaces), Role: state.Admin}
		c.propose(b, state.Command{Invite: &invitation, By: &state.Actor{Local: true}})
		signIn := state.SignIn{Session: state.Session{ExpiresAt: expiry, Method: "password"}, Credentials: &state.Credentials{Password: "hash"}, Invitation: &token}
		cookie, _, err := access.BeginSession(b.Context(), c.db, netip.Addr{}, signIn)
		must.Do(b, err)
		cookies = append(cookies, cookie)
	}
	return cookies
}

// BenchmarkPeople compares one person in one workspace with 10,000 in 1,000. Each request is another person's.
func BenchmarkPeople(b *testing.B) {
	const requests = 20 // in a turn
	clusters, ctx, random := []*cluster{newCluster(b, 1), newCluster(b, 1000)}, b.Context(), rand.New(rand.NewPCG(1, 2))
	cookies := [][]string{clusters[0].admit(b, 1, 1), clusters[1].admit(b, 10_000, 1000)}
	var next [2]uint64
	for side, c := range clusters {
		next[side] = c.propose(b, state.Command{Lease: 1 << 24}).FirstID
		for workspace := range c.db.Head().LastWorkspace + 1 {
			servicetest.Add(b, c.db, state.Link{Domain: link.DefaultDomain, Alias: fmt.Sprint("link", workspace), NoCode: true, Workspace: workspace, Options: link.Options{LongURL: "https://example.com/"}})
		}
	}
	run := func(name string, request func(side int, principal service.Principal) error) {
		b.Run(fmt.Sprint(requests, " ", name), func(b *testing.B) {
			compare(b, []string{"one", "many"}, func(side int) {
				for range requests {
					principal, err := clusters[side].access.AuthenticateSession(ctx, cookies[side][random.IntN(len(cookies[side]))], netip.Addr{})
					must.Do(b, cmp.Or(err, request(side, principal)))
				}
			})
		})
	}
	run("reads", func(side int, principal service.Principal) error {
		_, err := clusters[side].links.Get(ctx, principal, "", fmt.Sprint("link", principal.Workspace))
		return err
	})
	run("creates", func(side int, principal service.Principal) error {
		l := state.Link{ID: next[side], Domain: link.DefaultDomain, Workspace: principal.Workspace, Options: link.Options{LongURL: "https://example.com/", Owner: principal.Owner}}
		next[side]++
		result, err := clusters[side].db.ProposeAs(ctx, principal, state.Command{Create: &state.Create{Items: []state.Item{{Link: l}}}})
		if err == nil && result.Outcomes[0].Refused != nil {
			err = result.Outcomes[0].Refused
		}
		return err
	})
}
