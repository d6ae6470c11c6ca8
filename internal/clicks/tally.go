package clicks

import (
	"encoding/binary"

	"atajo/internal/fields"
)

// Total is the clicks of people, and the visits of programs.
type Total struct{ Clicks, Bots uint64 }

// Add adds another total.
func (t *Total) Add(other Total) { t.Clicks, t.Bots = t.Clicks+other.Clicks, t.Bots+other.Bots }

// Append appends the bytes of a tally that has only the total.
func (t Total) Append(b []byte) []byte { return new(Visitors).append(t.append(b)) }

func (t Total) append(b []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, t.Clicks), t.Bots)
}

// TotalOf returns the total in the bytes of a tally.
func TotalOf(b []byte) (Total, error) {
	r := fields.Reader{Rest: b}
	total := readTotal(&r)
	return total, r.Err(ErrMalformed)
}

func readTotal(r *fields.Reader) Total { return Total{Clicks: r.Uvarint(), Bots: r.Uvarint()} }

// Tally is all that is known of some clicks. Bots are in its total only. Its zero
// value is empty.
type Tally struct {
	Total
	Visitors Visitors
	facets   facets
	mixes    mixes
}

// AddBytes adds the tally that Append wrote. After an error, t is of no use.
func (t *Tally) AddBytes(b []byte) error {
	if err := t.addFigures(b, false); err != nil {
		return err
	}
	return eachMix(b, t.mixes.add)
}

// addFigures adds all but the mixes. Of the tally of a mix it leaves out the facets that are in its name.
func (t *Tally) addFigures(b []byte, ofMix bool) error {
	r := fields.Reader{Rest: b}
	t.Add(readTotal(&r))
	for t.Visitors.read(&r); moreFacets(&r); {
		if key, clicks := readFacet(&r); !r.Bad && (!ofMix || !Dimension(key[0]).isMixed()) {
			t.facets.add(key, clicks)
		}
	}
	return r.Err(ErrMalformed)
}

// AddHead is AddBytes without the facets, for a fraction of the work.
func (t *Tally) AddHead(b []byte) error {
	r := fields.Reader{Rest: b}
	t.Add(readTotal(&r))
	t.Visitors.read(&r)
	return r.Err(ErrMalformed)
}

// check is AddBytes without the adding.
func check(b []byte) error {
	return eachMix(b, func(_ mixNames, tally []byte) error {
		r := fields.Reader{Rest: tally}
		eachFacet(&r, func([]byte, uint64) {})
		return r.Err(ErrMalformed)
	})
}

// Append appends the tally's bytes. It first cuts long tails short.
func (t *Tally) Append(b []byte) []byte {
	return t.mixes.append(t.facets.append(t.Visitors.append(t.append(b))), t)
}

// Facets returns the clicks of each facet. It first cuts long tails short.
func (t *Tally) Facets() map[Facet]uint64 {
	t.facets.trim(maxNames)
	all := map[Facet]uint64{}
	for _, s := range t.facets.shares {
		all[s.facet()] = s.clicks
	}
	return all
}

// Remove takes out the clicks of a tally that was added before. Its visitors stay,
// since others may share them.
func (t *Tally) Remove(part *Tally) {
	t.Clicks, t.Bots = t.Clicks-min(part.Clicks, t.Clicks), t.Bots-min(part.Bots, t.Bots)
	if t.Clicks == 0 {
		t.Visitors = Visitors{}
	}
	t.facets.remove(part.facets)
	t.mixes.remove(part.mixes)
}
