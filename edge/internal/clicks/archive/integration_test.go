//go:build integration

package archive

import (
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/sinktest"
)

func selects(t *testing.T, dir, sql string, want ...string) {
	t.Helper()
	if got := sinktest.Query(t, dir, sql); !slices.Equal(got, want) {
		t.Errorf("%s\ngot  %.500q\nwant %.500q", sql, got[:min(len(got), 20)], want[:min(len(want), 20)])
	}
}

func TestIntegrationDuckDBReadsEveryField(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must.Do(t, open(t, objects.Config{Location: dir}).Send(t.Context(), sinktest.Sample()))
	for dir, file := range map[string]string{dir: sampleName, "testdata": "v1.parquet"} {
		from := " FROM (SELECT COLUMNS(lambda c: c NOT SIMILAR TO 'utm_.*|visited_.*|via') FROM read_parquet('" + file + "', hive_partitioning = false))"
		selects(t, dir, "SELECT * REPLACE (epoch_ms(time) AS time)"+from,
			"fedcba9876543210000000070000|1798167845060|125|2|go.example.com|sale|false|731942608113|203.0.113.0/24|ES|Málaga|news.example.org|mobile|Android|Chrome|spain|b",
			"fedcba9876543210000000070001|1798167846000|1|0|||true|0|||||||||",
			"fedcba9876543210000000070002|1798167846001|3521614606207|1048575||a\"b|false|1099511627775|2001:db8:1::/48||M\uFFFD||||||")
		selects(t, dir, "SELECT string_agg(column_name, ' ') FROM (DESCRIBE SELECT *"+from+")",
			"id time link era domain code bot visitor network country city referrer device system browser rule variant")
		selects(t, dir, "SELECT DISTINCT typeof(time)"+from, "TIMESTAMP WITH TIME ZONE")
		selects(t, dir, "SELECT decode(key), decode(value) FROM parquet_kv_metadata('"+file+"')", "atajo-format|1")
	}
	selects(t, dir, "SELECT DISTINCT utm_source, utm_medium, utm_campaign, visited_code, visited_domain, via FROM read_parquet('"+sampleName+"')", "|||||")
}

func TestIntegrationSeaweedFS(t *testing.T) {
	t.Parallel()
	server := sinktest.NewS3(t)
	sink := open(t, inS3(server.Endpoint, "/raw/eu"))
	large := sinktest.Batches(150, 1000)
	is(t, sink.Send(t.Context(), large), syscall.ECONNREFUSED)

	server.Start(t)
	must.Do(t, sink.Send(t.Context(), large))
	must.Do(t, server.Pause())
	hasty := inS3(server.Endpoint, "/raw/eu")
	hasty.Patience = 200 * time.Millisecond
	is(t, open(t, hasty).Send(t.Context(), sinktest.Batches(2, 1000)), objects.ErrSilent)
	must.Do(t, server.Resume())
	must.Do(t, sink.Send(t.Context(), sinktest.Batches(2, 1000)))
	must.Do(t, sink.Send(t.Context(), large))

	dir := server.Download(t, "raw/eu/")
	holds(t, dir, batchesName+"150000.parquet", batchesName+"2000.parquet")
	const from = " FROM read_parquet('*/*/*.parquet', hive_partitioning = true)"
	selects(t, dir, "SELECT date, hour::int, count(*)"+from+" GROUP BY ALL", "2026-12-25|3|152000")
	selects(t, dir, "SELECT DISTINCT ON (id) id"+from+" ORDER BY id", sinktest.IDs(large)...)

	wrongKey, noBucket := inS3(server.Endpoint, ""), inS3(server.Endpoint, "")
	wrongKey.SecretKey, noBucket.Location = "a-wrong-one", "s3://missing"
	for code, cfg := range map[string]objects.Config{"SignatureDoesNotMatch": wrongKey, "NoSuchBucket": noBucket} {
		err := open(t, cfg).Send(t.Context(), sinktest.Sample())
		if refusal, _ := errors.AsType[minio.ErrorResponse](err); refusal.Code != code {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}
