//go:build integration

package faulttest

import (
	"fmt"
	"net/http"
	"testing"

	"atajo/internal/clickhouse/clickhousetest"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func TestIntegrationEachLeaderKeepsTheRollups(t *testing.T) {
	t.Parallel()
	house := clickhousetest.StartCurrent(t)
	c := startCluster(t, 3, 1, func(c *cluster) {
		for _, n := range c.Nodes() {
			n.Command = n.Command.WithArgs("--clickhouse", house.Address("atajo")).WithEnv("ATAJO_CLICKHOUSE_PASSWORD=" + clickhousetest.Password)
		}
	})
	await := func(sql, want string) {
		t.Helper()
		must.Do(t, rig.Until(func() error { return house.Expect(sql, want) }))
	}
	code := c.link()
	c.click(code, "a.example")
	await("SELECT uniqExact(id) FROM atajo.clicks", "1")

	// Only the past is rolled up, so the click is copied to three days ago.
	copyBack := func(copies int) {
		t.Helper()
		must.Do(t, house.Expect(fmt.Sprintf(`INSERT INTO atajo.clicks SELECT click.* REPLACE (toString(number) AS id, time - 3 * 86400 AS time)
			FROM (SELECT * FROM atajo.clicks ORDER BY time DESC LIMIT 1) AS click, numbers(%d) AS copies`, copies), ""))
		await(fmt.Sprintf(`SELECT sum(people) = %d FROM atajo.rollup_counts WHERE cell = 0 AND width = 1 AND bitTest(scope, 63)
			AND round IN (SELECT round FROM atajo.rollup_rounds GROUP BY round HAVING max(stage) = 1)`, copies), "1")
	}
	copyBack(3000)
	c.awaitClicks(3001)

	first := c.leader()
	must.Do(t, first.Kill())
	copyBack(4000) // of which 3,000 are repeats
	c.restart(first)
	c.awaitHealth()
	c.awaitClicks(4001)

	must.Do(t, c.leader().Admin.Call(http.MethodDelete, rig.LinkPath(code)+"/stats", nil, nil))
	await("SELECT count() FROM merge('atajo', '^(clicks|rollup_(clicks|counts|cells|names|totals))$')", "0")
	c.awaitClicks(0)
}
