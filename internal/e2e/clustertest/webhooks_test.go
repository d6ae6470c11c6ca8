package clustertest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
)

func TestWebhooksOutliveTheirLeader(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var answering bool
	links, clicks, usedUp := map[string]bool{}, map[string]uint64{}, map[string]string{}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct {
			Type string
			Data struct {
				Code, State string
				Items       []admin.LiveClicks
			}
		}
		mu.Lock()
		defer mu.Unlock()
		switch {
		case json.NewDecoder(r.Body).Decode(&message) != nil || !answering:
			w.WriteHeader(http.StatusBadGateway)
		case message.Type == "link.usedUp":
			usedUp[r.Header.Get("Webhook-Id")] = message.Data.Code + " " + message.Data.State
		case len(message.Data.Items) == 0:
			links[message.Data.Code] = true
		default:
			var sum uint64
			for _, item := range message.Data.Items {
				sum += item.Clicks
			}
			clicks[r.Header.Get("Webhook-Id")] = sum
		}
	}))
	defer receiver.Close()
	c := layOut(t, 3, 1)
	for _, n := range c.Cores {
		n.Command.Args = append(n.Command.Args, "--allow-fetch", "127.0.0.1/32")
	}
	must.Do(t, c.Start())
	leader, others := c.roles()
	c.succeeds(client(others[0], "webhooks", "add", receiver.URL, "--event", "link.created,link.clicked,link.usedUp"))
	codes := c.create(others[0], 20)
	(&crowd{cluster: c, codes: codes[:1], visitors: 5}).click(5, func() {})
	limited := c.make(others[0], map[string]any{"maxVisits": 2}).Code
	var through int
	must.Do(t, rig.Until(func() error {
		reply, err := c.Edges[0].Visitor.Get("/"+limited, firefox)
		if reply.Status == http.StatusFound {
			through++
		}
		if through < 2 {
			return fmt.Errorf("%d visits got through, and the last got %d: %w", through, reply.Status, err)
		}
		return nil
	}))
	must.Do(t, leader.Await(func() error {
		return lacks(c.succeeds(client(leader, "webhooks", "deliveries", "wh_1")), "link.created", "502")
	}))
	c.kill(leader)
	mu.Lock()
	answering = true
	mu.Unlock()
	c.create(others[0], 5)
	must.Do(t, rig.Until(func() error {
		mu.Lock()
		defer mu.Unlock()
		var sum uint64
		for _, n := range clicks {
			sum += n
		}
		if ended := slices.Collect(maps.Values(usedUp)); len(links) != 26 || sum != 7 || !slices.Equal(ended, []string{limited + " usedUp"}) {
			return fmt.Errorf("%d links, %d clicks and the limits of %q have arrived", len(links), sum, ended)
		}
		return nil
	}))
}
