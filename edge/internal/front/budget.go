package front

import (
	"sync"
	"sync/atomic"
)

const (
	// allowance is what any connection may hold for a request or an answer. It fits
	// every ordinary one, so these are served however much of the budget is gone.
	allowance = 12 << 10
	// sharedBytes is what all connections together may hold beyond their allowances.
	sharedBytes = 32 << 20
)

// budget keeps slow visitors from multiplying the largest request or answer by the
// number of connections. Its zero value is ready for use.
type budget struct {
	used atomic.Int64
}

// resize changes what a connection holds from one size to another, and reports
// false if there is no room for that. Shrinking always succeeds.
func (b *budget) resize(from, to int) bool {
	change := int64(max(to, allowance) - max(from, allowance))
	if change != 0 && b.used.Add(change) > sharedBytes && change > 0 {
		b.used.Add(-change)
		return false
	}
	return true
}

// account is what one connection holds for its requests.
type account struct {
	budget *budget

	mu   sync.Mutex
	held int
}

func (a *account) charge(size int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	fits := a.budget.resize(a.held, a.held+size)
	if fits {
		a.held += size
	}
	return fits
}

func (a *account) refund(size int) { a.charge(-size) }
