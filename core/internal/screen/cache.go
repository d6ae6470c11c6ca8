package screen

import (
	"crypto/sha256"
	"sync"
	"time"
)

const maxCached = 50_000

// A cache keeps answers for as long as Safe Browsing says, which its API requires
// of a client. The zero value is empty.
type cache struct {
	mu sync.Mutex
	// The key is short however long the page, and nobody can forge a page that
	// shares it with a harmless one.
	answers map[[sha256.Size]byte]cached
}

type cached struct {
	threats []string
	expiry  time.Time
}

func (c *cache) get(page string, now time.Time) (threats []string, ok bool) {
	key := sha256.Sum256([]byte(page))
	c.mu.Lock()
	defer c.mu.Unlock()
	if answer := c.answers[key]; now.Before(answer.expiry) {
		return answer.threats, true
	}
	return nil, false
}

// put empties a full cache. Answers last for minutes, so most have expired by
// then, and losing one of the others costs only a request.
func (c *cache) put(page string, threats []string, expiry time.Time) {
	key := sha256.Sum256([]byte(page))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil || len(c.answers) >= maxCached {
		c.answers = map[[sha256.Size]byte]cached{}
	}
	c.answers[key] = cached{threats: threats, expiry: expiry}
}
