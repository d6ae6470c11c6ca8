package publish

import (
	"maps"
	"slices"
	"time"

	"atajo/snapshot"
)

// mendedFor is how long an object is not replaced again. Edges go on naming it for a while, and one of them may be wrong.
const mendedFor = 10 * time.Minute

// disown takes the stored objects that edges call damaged out of those that are present, so
// that the round replaces them as it would lost ones, and returns them.
func (u *Uploader) disown(stored snapshot.Manifest, present map[string]bool, now time.Time) (damaged []string) {
	maps.DeleteFunc(u.mended, func(_ string, at time.Time) bool { return now.Sub(at) >= mendedFor })
	inUse := objectsOf(stored)
	for _, name := range u.Damaged() {
		if _, mended := u.mended[name]; !mended && present[name] && slices.Contains(inUse, name) {
			delete(present, name)
			damaged = append(damaged, name)
		}
	}
	return damaged
}

func (u *Uploader) noteMended(damaged []string, now time.Time) {
	for _, name := range damaged {
		u.mended[name] = now
		u.Publisher.log.Warn("an edge has found an object in the link store damaged, and it has been replaced", "object", name)
	}
}
