package service

import (
	"context"
	"sync"

	"golang.org/x/sync/singleflight"

	"atajo/core/internal/state"
)

// leaseSize is what a restart can waste: 8 KiB of a segment's index.
const leaseSize = 16 << 10

// lease is the range of IDs that this node hands out from memory. What is left
// of it at a crash is a gap, never a duplicate.
type lease struct {
	mu        sync.Mutex
	next, end uint64
	renewal   singleflight.Group
}

func (l *lease) take() (id uint64, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next == l.end {
		return 0, false
	}
	l.next++
	return l.next - 1, true
}

func (l *lease) empty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.next == l.end
}

func (l *lease) refill(first uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.next, l.end = first, first+leaseSize
}

func (s *Service) nextID(ctx context.Context) (uint64, error) {
	for {
		if id, ok := s.ids.take(); ok {
			return id, nil
		}
		// All who wait share one renewal, and so one failure when there is no quorum.
		_, err, _ := s.ids.renewal.Do("", func() (any, error) {
			if !s.ids.empty() {
				return nil, nil
			}
			result, err := s.propose(context.WithoutCancel(ctx), state.Command{Lease: leaseSize})
			if err == nil {
				s.ids.refill(result.FirstID)
			}
			return nil, err
		})
		if err != nil {
			return 0, err
		}
	}
}
