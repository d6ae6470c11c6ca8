//go:build integration

package faulttest

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"

	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/testkit/rig"
)

const (
	visitLimit = 5
	limitedURL = "https://example.com/limited"
	firefox    = "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
)

// limits is visitors on every edge who crowd one limited link until it is used up, and then the next.
type limits struct {
	mu      sync.Mutex
	current string
	granted map[string]int
	ended   []string
}

func (l *limits) run(ctx context.Context, c *rig.Cluster) {
	var visitors sync.WaitGroup
	defer visitors.Wait()
	for _, edge := range c.Edges {
		visitors.Go(func() { repeat(ctx, 3*pace, func() { l.visit(edge) }) })
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	repeat(ctx, 3*pace, func() {
		if l.link() != "" {
			return
		}
		// This fails without a leader, and below the feature level of limits.
		made, _ := pick(random, c.Cores).Admin.Create(admin.NewLink{Options: link.Options{LongURL: limitedURL, MaxVisits: visitLimit}})
		l.mu.Lock()
		defer l.mu.Unlock()
		l.current = made.Code
	})
}

func (l *limits) link() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (l *limits) visit(edge *rig.Node) {
	code := l.link()
	if code == "" {
		return
	}
	reply, _ := edge.Visitor.Get("/"+code, firefox)
	l.mu.Lock()
	defer l.mu.Unlock()
	if reply.Status == http.StatusFound {
		l.granted[code]++
	} else if reply.Status == http.StatusNotFound && l.current == code {
		l.current, l.ended = "", append(l.ended, code)
	}
}

func (l *limits) usedOne() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.ended) == 0 || len(l.granted) == 0 {
		return errors.New("no limited link has been used up")
	}
	return nil
}

// judge checks the visits against what the core has counted, and takes the limited links out of links.
// A visit whose answer was lost is counted and reaches nobody, so fewer may get through.
func (l *limits) judge(t *testing.T, links map[string]admin.Link) {
	var total int
	for code, granted := range l.granted {
		if left := links[code].VisitsLeft; left == nil || granted+*left > visitLimit {
			t.Errorf("%d visitors got through a limit of %d, and the link is now %+v", granted, visitLimit, links[code])
		}
		total += granted
	}
	for _, code := range l.ended {
		if links[code].State != admin.StateUsedUp {
			t.Errorf("an edge denied %s, which is %+v", code, links[code])
		}
	}
	t.Logf("%d visitors got through %d limited links", total, len(l.granted))
	maps.DeleteFunc(links, func(_ string, l admin.Link) bool { return l.LongURL == limitedURL })
}
