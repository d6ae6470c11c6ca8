package clustertest

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func TestAConversionCountsOnceOnEveryNodeAndAfterARestore(t *testing.T) {
	t.Parallel()
	c := running(t, 3, 1)
	leader, followers := c.roles()
	code := c.make(leader, map[string]any{"trackConversions": true}).Code
	var clickID string
	must.Do(t, rig.Until(func() error {
		reply, err := c.Edges[0].Visitor.Get("/"+code, firefox)
		if to, _ := url.Parse(reply.Header.Get("Location")); err == nil && to != nil {
			clickID = to.Query().Get("atajo_id")
		}
		if clickID == "" {
			return fmt.Errorf("got %d without a click ID: %w", reply.Status, err)
		}
		return nil
	}))
	post := func(at *rig.Node, order string) int {
		reply, err := at.Admin.Do(http.MethodPost, "/api/v1/conversions", admin.NewConversion{ClickID: clickID, Event: "sale", ExternalID: order, Amount: "49.90", Currency: "EUR"})
		if err != nil {
			t.Error(err)
		}
		return reply.Status
	}
	counted := func(at *rig.Node, want string) {
		t.Helper()
		must.Do(t, at.Await(func() error {
			stats, err := at.Admin.Stats(code, "")
			if err != nil {
				return err
			}
			return lacks(fmt.Sprint(stats.Conversions.Conversions, stats.Conversions.ConvertedClicks, stats.Conversions.Revenue), want)
		}))
	}
	statuses := make([]int, len(c.Cores))
	var posts sync.WaitGroup
	for i, n := range c.Cores {
		posts.Go(func() { statuses[i] = post(n, "first") })
	}
	posts.Wait()
	if slices.Sort(statuses); !slices.Equal(statuses, []int{http.StatusOK, http.StatusOK, http.StatusCreated}) {
		t.Errorf("one sale at three nodes got %v", statuses)
	}
	for _, n := range c.Cores {
		counted(n, "1 1 [49.90 EUR]")
	}

	file := c.backup(followers[0])
	post(leader, "after the backup")
	c.wipe(c.Cores...)
	c.restore(leader, file)
	counted(leader, "1 1 [49.90 EUR]")
	if kept, lost := post(leader, "first"), post(leader, "after the backup"); kept != http.StatusOK || lost != http.StatusCreated {
		t.Errorf("posted again, the sale in the backup got %d, and the later one %d", kept, lost)
	}
	counted(leader, "2 1 [99.80 EUR]")
}
