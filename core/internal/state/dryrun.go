package state

import (
	"time"

	"github.com/cockroachdb/pebble/v2"

	"atajo/internal/link"
	"atajo/internal/shortcode"
)

// DryRun returns what an Import would do once some domains were registered and some workspaces stored, and
// changes nothing. It gives the items IDs of its own.
func (s *Store) DryRun(c Command, domains []link.Domain, workspaces ...Workspace) (result Result, err error) {
	id := shortcode.Count
	for i := range c.Import.Items {
		l := &c.Import.Items[i].Link
		id -= 1 + uint64(len(l.Aliases))
		l.ID = id
		for j := range l.Aliases {
			l.Aliases[j].ID = id + 1 + uint64(j)
		}
	}
	encoded, _, err := s.try(c, time.Now(), func(head *Head) {
		*head = head.with(domains...).WithWorkspaces(workspaces...)
		head.NextID = shortcode.Count
	})
	if err != nil {
		return Result{}, err
	}
	return s.Decode(encoded)
}

// try runs a command on a head that prepare has adjusted, and commits nothing.
func (s *Store) try(c Command, now time.Time, prepare func(*Head)) (result []byte, next Head, err error) {
	entry, err := s.Encode(c, now)
	if err != nil {
		return nil, next, err
	}
	s.files.Lock() // or a pack could come to name a segment that the transaction lacks
	defer s.files.Unlock()
	err = s.db.Use(func(db *pebble.DB) error {
		t := s.newTxn(db)
		defer t.batch.Close()
		prepare(&t.head)
		result, err = t.run(entry)
		next = t.head
		return err
	})
	return result, next, err
}
