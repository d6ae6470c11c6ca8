package replica

import (
	"slices"

	"atajo/snapshot"
)

// merge returns our manifest with those of the offered link segments that are
// later than ours and that wanted accepts, and with the names that they need.
func merge(ours, offered snapshot.Manifest, wanted func(mine, theirs snapshot.Segment) bool) snapshot.Manifest {
	m := ours
	for _, theirs := range offered.Links {
		if mine := ours.LinkSegment(theirs.First); theirs.Through > mine.Through && wanted(mine, theirs) {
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

// differ compares segments by what they hold, never by their bytes, so moving to
// a core node that built its own downloads nothing.
func differ(mine, theirs snapshot.Segment) bool { return mine.Digest != theirs.Digest }
