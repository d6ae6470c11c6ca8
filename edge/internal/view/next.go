package view

import "errors"

// nextIDs is how far from the highest ID of a view the core may be issuing them. The window
// holds about one in a million of all codes.
const nextIDs = 2 << 20

// IsNextCode reports whether a slug is the code of an ID that is about to be issued, as far as
// the view knows. Hardly anyone arrives at such a code unless the core has given it out.
func (l *Lookup) IsNextCode(v *View, slug []byte) bool {
	id, isCode := v.Overlay.Key().ID(slug)
	if !isCode {
		return false
	}
	below := max(v.Overlay.IDsBelow(), v.segments.idsBelow)
	if id >= below+nextIDs || id+nextIDs < below {
		return false
	}
	_, found, err := l.ByID(v, id)
	return !found && !errors.Is(err, ErrCold)
}
