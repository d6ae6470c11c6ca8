package replica

import (
	"slices"

	"atajo/snapshot"
)

// merge returns our manifest with those of the offered link segments that hold
// more than ours and that wanted accepts, and with the names that they need.
//
// Segments are compared by what they hold, never by their bytes, so moving to a
// core node that built its own downloads nothing.
func merge(ours, offered snapshot.Manifest, wanted func(snapshot.Segment) bool) snapshot.Manifest {
	m := ours
	for _, theirs := range offered.Links {
		if mine := ours.LinkSegment(theirs.First); theirs.Through > mine.Through && theirs.Digest != mine.Digest && wanted(theirs) {
			m = m.WithLinkSegment(theirs)
		}
	}
	if !slices.Equal(m.Links, ours.Links) {
		m.Names = mergeNames(ours.Names, offered.Names)
	}
	return m
}

// mergeNames takes the offered generations that reach further than ours, or that
// stand for several of ours. Overlaps do no harm, because names are only hints.
func mergeNames(ours, offered []snapshot.Segment) []snapshot.Segment {
	var covered uint64
	for _, mine := range ours {
		covered = max(covered, mine.Through)
	}
	for _, theirs := range offered {
		rest := slices.DeleteFunc(slices.Clone(ours), func(mine snapshot.Segment) bool {
			return theirs.First <= mine.First && mine.Through <= theirs.Through
		})
		if theirs.Through > covered || len(ours)-len(rest) > 1 {
			ours = append(rest, theirs)
		}
	}
	return ours
}

func everySegment(snapshot.Segment) bool { return true }
