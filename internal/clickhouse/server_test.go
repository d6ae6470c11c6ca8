//go:build integration

package clickhouse_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/internal/clickhouse"
	"atajo/internal/clickhouse/clickhousetest"
	"atajo/internal/clicks"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
	"atajo/snapshot"
)

// noon is the time of the tests' clicks: 2026-01-02 12:00:00 in UTC.
const noon = 1767355200_000

func connect(t *testing.T, server *clickhousetest.Server, database string) *clickhouse.Store {
	return open(t, server.Address(database), clickhousetest.Password)
}

// batch returns a numbered batch with a click on each link.
func batch(number uint32, links ...uint64) clicks.Events {
	b := clicks.Events{Batch: clicks.BatchID{Spool: 1, Number: number}}
	for _, link := range links {
		b.List = append(b.List, clicks.Event{Subject: clicks.SubjectOf(link, 0), Time: noon, Visitor: link})
	}
	return b
}

func send(ctx context.Context, store *clickhouse.Store, batches ...clicks.Events) error {
	return store.Send(ctx, slices.Values(batches))
}

func wantClicks(t *testing.T, store *clickhouse.Store, link, want uint64) {
	t.Helper()
	day := clicks.QuarterOf(time.UnixMilli(noon))
	got, err := store.Report(t.Context(), []clicks.Subject{clicks.SubjectOf(link, 0)}, []clicks.Quarter{day - 96, day + 96})
	if err != nil || got.Clicks != want {
		t.Fatalf("link %d has %d clicks, want %d: %v", link, got.Clicks, want, err)
	}
}

func run(t *testing.T, server *clickhousetest.Server, sql string) {
	t.Helper()
	must.Do(t, server.Expect(sql, ""))
}

func TestIntegrationSource(t *testing.T) {
	server, databases := clickhousetest.Start(t), 0
	clickstest.Run(t, func(t *testing.T) clickstest.Store {
		databases++
		store := connect(t, server, fmt.Sprint("suite-", databases))
		return clickstest.Store{Source: store, Deliver: func(b clicks.Events) error { return send(t.Context(), store, b) }}
	})
}

func TestIntegrationColumns(t *testing.T) {
	server := clickhousetest.Start(t)
	must.Do(t, send(t.Context(), connect(t, server, ""), clicks.Events{Batch: clicks.BatchID{Spool: 0xab, Number: 2}, List: []clicks.Event{{
		Subject: clicks.SubjectOf(7, 3), Time: noon + 1999, Visitor: 99, Bot: true, Domain: "go.example", Code: "sale", Network: "192.0.2.0/24",
		Names: [...]string{
			clicks.Country: "DE", clicks.City: "Köln", clicks.Referrer: "a.example", clicks.Device: "phone",
			clicks.System: "iOS", clicks.Browser: "Safari", clicks.Rule: "r", clicks.Variant: "v",
			clicks.UTMSource: "s", clicks.UTMMedium: "m", clicks.UTMCampaign: "c", clicks.VisitedCode: "offer", clicks.VisitedDomain: "b.example", clicks.Via: "qr",
		},
	}}}))
	must.Do(t, server.Expect("SELECT * FROM atajo.clicks FORMAT TSKV", strings.Join([]string{
		"id=00000000000000ab000000020000", "time=2026-01-02 12:00:01", "link=7", "era=3", "domain=go.example", "code=sale", "bot=1", "visitor=99",
		"network=192.0.2.0/24", "country=DE", "city=Köln", "referrer=a.example", "device=phone", "system=iOS", "browser=Safari", "rule=r", "variant=v",
		"utm_source=s", "utm_medium=m", "utm_campaign=c", "visited_code=offer", "visited_domain=b.example", "via=qr",
	}, "\t")))
}

func TestIntegrationRegroupedRepeats(t *testing.T) {
	server := clickhousetest.Start(t)
	store := connect(t, server, "atajo")
	a, b, c := batch(0, 1, 1, 2), batch(1, 1), batch(2, slices.Repeat([]uint64{1}, clicks.MaxEvents)...)
	must.Do(t, send(t.Context(), store, a, b))
	must.Do(t, send(t.Context(), store, c, a, c, c, b, a))
	wantClicks(t, store, 1, 3+clicks.MaxEvents)
	run(t, server, "OPTIMIZE TABLE atajo.clicks FINAL")
	must.Do(t, send(t.Context(), store, b))
	wantClicks(t, store, 1, 3+clicks.MaxEvents)
}

func TestIntegrationExtremes(t *testing.T) {
	store := connect(t, clickhousetest.Start(t), "atajo")
	const lastLink = 3521614606207 // 62^7 - 1
	b := batch(0, lastLink, lastLink, lastLink)
	b.List[0].Time, b.List[1].Time = 0, math.MaxInt64
	must.Do(t, send(t.Context(), store, b))
	subjects := make([]clicks.Subject, clicks.MaxSubjects)
	for i := range subjects {
		subjects[len(subjects)-1-i] = clicks.SubjectOf(lastLink-uint64(i), 0)
	}
	bounds := []clicks.Quarter{0}
	for i := range clicks.Quarter(1499) {
		bounds = append(bounds, clicks.QuarterOf(time.UnixMilli(noon))+4*i)
	}
	report, err := store.Report(t.Context(), subjects, append(bounds, math.MaxUint32))
	must.Do(t, err)
	if got := []uint64{report.Clicks, report.Series[0].Clicks, report.Series[1].Clicks, report.Series[1499].Clicks}; !slices.Equal(got, []uint64{3, 1, 1, 1}) {
		t.Errorf("the whole, and the first, second and last periods have %v clicks", got)
	}
	if report, err := store.Report(t.Context(), append(subjects, clicks.SubjectOf(lastLink+1, 0)), []clicks.Quarter{0, math.MaxUint32}); err != nil || report.Clicks != 3 {
		t.Errorf("more subjects than are named one by one have %d clicks: %v", report.Clicks, err)
	}
	if report, err := store.Report(t.Context(), []clicks.Subject{}, bounds); err != nil || report.Clicks != 0 {
		t.Errorf("no subjects have %d clicks: %v", report.Clicks, err)
	}
}

func TestIntegrationReadsByKey(t *testing.T) {
	server := clickhousetest.Start(t)
	must.Do(t, send(t.Context(), connect(t, server, "atajo"), batch(0, 500)))
	run(t, server, "INSERT INTO atajo.clicks (id, time, link) SELECT toString(number), toDateTime(1767355200), number % 10000 FROM numbers(200000)")
	store, read := metered(t, server)
	wantClicks(t, store, 500, 21)
	first, _, err := store.First(t.Context())
	must.Do(t, err)
	subjects, bounds := []clicks.Subject{clicks.SubjectOf(3, 0), clicks.SubjectOf(9000, 0)}, []clicks.Quarter{first, first + 4}
	if report, err := store.Report(t.Context(), subjects, bounds); err != nil || report.Clicks != 40 {
		t.Errorf("two links have %d clicks: %v", report.Clicks, err)
	}
	if rows := read.rows.Load(); rows == 0 || rows > 10_000 {
		t.Errorf("the server has read %d rows for three links", rows)
	}
}

func TestIntegrationErasureDeletesRows(t *testing.T) {
	server := clickhousetest.Start(t)
	store := connect(t, server, "atajo")
	const links = "SELECT arraySort(groupArray(link)) FROM atajo.clicks"
	must.Do(t, send(t.Context(), store, batch(0, 1, 2, 3)))
	must.Do(t, store.Erase(t.Context(), clicks.SubjectOf(1, 0)))
	must.Do(t, rig.Until(func() error { return server.Expect(links, "[2,3]") }))

	must.Do(t, store.Erase(t.Context(), clicks.SubjectOf(1, 0)))
	must.Do(t, send(t.Context(), store, batch(1, 1, 4)))
	must.Do(t, server.Expect(links, "[2,3,4]"))
	must.Do(t, server.Expect("SELECT count() FROM system.mutations WHERE database = 'atajo'", "1"))

	overtaken := behind(t, server, func(r *http.Request) (*http.Response, error) {
		if strings.HasPrefix(r.URL.Query().Get("query"), "INSERT INTO clicks") {
			if err := store.Erase(t.Context(), clicks.SubjectOf(5, 0)); err != nil {
				return nil, err
			}
		}
		return forward(r)
	})
	must.Do(t, send(t.Context(), overtaken, batch(2, 5, 6)))
	wantClicks(t, store, 5, 0)
	must.Do(t, rig.Until(func() error { return server.Expect(links, "[2,3,4,6]") }))
}

func TestIntegrationSchemaIsCreatedAgain(t *testing.T) {
	server := clickhousetest.Start(t)
	store := connect(t, server, "atajo")
	for _, sql := range []string{
		"DROP DATABASE IF EXISTS atajo", "DROP TABLE atajo.clicks", "DROP TABLE atajo.erased", "DROP TABLE atajo.schema_version", "DROP DATABASE atajo",
	} {
		run(t, server, sql)
		var senders errgroup.Group
		for number := range uint32(8) {
			senders.Go(func() error { return send(t.Context(), store, batch(number, 1)) })
		}
		must.Do(t, senders.Wait())
		wantClicks(t, store, 1, 8)
		must.Do(t, server.Expect("SELECT DISTINCT version FROM atajo.schema_version", "1"))
	}
	// The first release's table gains its columns, from a reader or from many writers at once.
	for _, writers := range []uint32{0, 4} {
		for column := range strings.FieldsSeq("utm_source utm_medium utm_campaign visited_code visited_domain via") {
			run(t, server, "ALTER TABLE atajo.clicks DROP COLUMN "+column)
		}
		var senders errgroup.Group
		for number := range writers {
			scanned := batch(10+number, 1)
			scanned.List[0].Names[clicks.Via] = clicks.ViaQR
			senders.Go(func() error { return send(t.Context(), store, scanned) })
		}
		must.Do(t, senders.Wait())
		report, err := store.Report(t.Context(), nil, []clicks.Quarter{0, math.MaxUint32})
		if scans := report.Facets[clicks.Facet{Dimension: clicks.Via, Name: clicks.ViaQR}]; err != nil || report.Clicks != uint64(8+writers) || scans != uint64(writers) {
			t.Errorf("after %d writers there are %d clicks and %d scans: %v", writers, report.Clicks, scans, err)
		}
	}
}

func TestIntegrationNewerSchema(t *testing.T) {
	server := clickhousetest.Start(t)
	store := connect(t, server, "atajo")
	must.Do(t, send(t.Context(), store, batch(0, 1)))
	run(t, server, "INSERT INTO atajo.schema_version VALUES (2)")
	run(t, server, "DROP TABLE atajo.erased")
	for _, err := range failures(t, store) {
		if !errors.Is(err, snapshot.ErrVersion) {
			t.Errorf("a newer schema gives %v", err)
		}
	}
	must.Do(t, server.Expect("SHOW TABLES FROM atajo", "clicks\nschema_version"))
	must.Do(t, server.Expect("SELECT count() FROM atajo.clicks", "1"))
}

func TestIntegrationWrongPassword(t *testing.T) {
	for _, err := range failures(t, open(t, clickhousetest.Start(t).Address("atajo"), secret)) {
		if !strings.Contains(err.Error(), "password") {
			t.Errorf("the cause is not named: %v", err)
		}
	}
}

func TestIntegrationOutage(t *testing.T) {
	server := clickhousetest.Start(t)
	store := connect(t, server, "atajo")
	must.Do(t, send(t.Context(), store, batch(0, 1)))
	must.Do(t, server.Kill())
	failures(t, store)
	must.Do(t, server.Restart())
	must.Do(t, send(t.Context(), store, batch(0, 1), batch(1, 1)))
	wantClicks(t, store, 1, 2)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func forward(r *http.Request) (*http.Response, error) {
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
}

// behind returns a store whose requests to the server are left to meddle.
func behind(t testing.TB, server *clickhousetest.Server, meddle roundTripper) *clickhouse.Store {
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: meddle, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", server.Addr
	}})
	t.Cleanup(proxy.Close)
	return open(t, "http://"+clickhousetest.User+"@"+proxy.Listener.Addr().String(), clickhousetest.Password)
}

// meter counts a store's statements, and the rows that the server has read for them.
type meter struct{ statements, rows atomic.Uint64 }

func metered(t testing.TB, server *clickhousetest.Server) (*clickhouse.Store, *meter) {
	m := new(meter)
	return behind(t, server, func(r *http.Request) (*http.Response, error) {
		reply, err := forward(r)
		if err != nil {
			return nil, err
		}
		defer reply.Body.Close()
		var result struct {
			Statistics struct {
				Rows uint64 `json:"rows_read"`
			}
		}
		body, err := io.ReadAll(reply.Body)
		if reply.StatusCode == http.StatusOK && len(body) > 0 {
			err = errors.Join(err, json.Unmarshal(body, &result))
		}
		m.statements.Add(1)
		m.rows.Add(result.Statistics.Rows)
		reply.Body = io.NopCloser(bytes.NewReader(body))
		return reply, err
	}), m
}
