package clicks

import (
	"cmp"
	"slices"

	"atajo/internal/fields"
)

// Filter picks clicks. Its zero value picks all.
type Filter struct {
	// Names has those that a click must have, of Country, Referrer and Device. The empty
	// name picks the clicks that have none. With any of these, no bot passes.
	Names  map[Dimension]string
	Domain Domain
}

// Domain picks the visits to one domain among the clicks of links that answer on several. It lets other subjects pass.
type Domain struct {
	Names, Others []string // its present and former ones, and those of all other domains, in order
	// Own links count but for their clicks on the Others. Guests count only by their clicks on the Names. Both are in order.
	Own, Guests []Subject
}

// Splits reports whether the domain has only a part of some link's clicks.
func (d Domain) Splits() bool { return len(d.Own)+len(d.Guests) > 0 }

// test returns whether a subject's clicks pass, by the domain that was visited, or nil if all do.
func (d Domain) test(subject Subject) func(visited []byte) bool {
	if has(d.Own, subject) {
		return func(visited []byte) bool { return !has(d.Others, string(visited)) }
	} else if has(d.Guests, subject) {
		return func(visited []byte) bool { return has(d.Names, string(visited)) }
	}
	return nil
}

func has[T cmp.Ordered](sorted []T, value T) bool {
	_, found := slices.BinarySearch(sorted, value)
	return found
}

// Sum adds up the clicks of some tallies that pass a filter.
type Sum struct {
	Tally
	Headless bool // it takes no facets, for a fraction of the work

	Untested uint64 // the clicks of which the filter cannot tell
	// LacksVisitors says that some of the clicks came without theirs.
	LacksVisitors bool
}

// AddPassing adds a subject's tally as far as it passes. After an error, s is of no use.
func (s *Sum) AddPassing(f *Filter, subject Subject, b []byte) error {
	onDomain := f.Domain.test(subject)
	if onDomain == nil && len(f.Names) == 0 {
		return s.addWhole(b)
	}
	whole, err := TotalOf(b)
	var tested uint64
	var passed Total
	err = cmp.Or(err, eachMix(b, func(names mixNames, tally []byte) error {
		mix, err := TotalOf(tally)
		if tested += mix.Clicks; f.passes(&names, onDomain) {
			passed.Clicks += mix.Clicks
		}
		return err
	}))
	wanted, bots := passed, s.Bots
	if len(f.Names) > 0 {
		s.Untested += whole.Clicks - min(tested, whole.Clicks)
	} else {
		wanted = visitsTo(onDomain, whole, b)
	}
	switch {
	case err != nil || wanted.Clicks == 0:
	case wanted.Clicks == whole.Clicks:
		err = s.addWhole(b)
	default:
		err = eachMix(b, func(names mixNames, tally []byte) error {
			if !f.passes(&names, onDomain) {
				return nil
			}
			return s.addMix(&names, tally)
		})
		s.addUnmixed(wanted.Clicks-min(passed.Clicks, wanted.Clicks), b)
	}
	s.Bots = bots + wanted.Bots
	return err
}

func (f *Filter) passes(names *mixNames, onDomain func([]byte) bool) bool {
	for dimension, name := range f.Names {
		if name != string(names[dimension]) {
			return false
		}
	}
	return onDomain == nil || onDomain(names[VisitedDomain])
}

// visitsTo needs no mixes, so it is right for the clicks that have none. Bots, like the
// clicks of level 1, have no visited domain.
func visitsTo(onDomain func([]byte) bool, whole Total, b []byte) (visits Total) {
	eachFacet(&fields.Reader{Rest: b}, func(key []byte, clicks uint64) {
		if Dimension(key[0]) != VisitedDomain {
			return
		}
		if whole.Clicks -= min(clicks, whole.Clicks); onDomain(key[2:]) {
			visits.Clicks += clicks
		}
	})
	if onDomain(nil) {
		visits.Add(whole)
	}
	return visits
}

func (s *Sum) addWhole(b []byte) error {
	if s.Headless {
		return s.AddHead(b)
	}
	return s.addFigures(b, false)
}

func (s *Sum) addMix(names *mixNames, tally []byte) error {
	r := fields.Reader{Rest: tally}
	mix := readTotal(&r)
	if s.LacksVisitors = s.LacksVisitors || r.Uvarint() == 0; s.Headless {
		return s.AddHead(tally)
	}
	var room [MaxName + 2]byte
	for _, dimension := range mixed() {
		if name := names[dimension]; len(name) > 0 {
			s.facets.add(fields.AppendSized(append(room[:0], byte(dimension)), name), mix.Clicks)
		}
	}
	return s.addFigures(tally, true)
}

// addUnmixed adds clicks of a tally that are in none of its mixes, to the long tail of each dimension that it has.
func (s *Sum) addUnmixed(clicks uint64, b []byte) {
	if clicks == 0 {
		return
	}
	if s.Clicks, s.LacksVisitors = s.Clicks+clicks, true; s.Headless {
		return
	}
	var named [Dimensions]uint64
	eachFacet(&fields.Reader{Rest: b}, func(key []byte, clicks uint64) { named[key[0]] += clicks })
	for dimension, most := range named {
		if most > 0 {
			s.facets.add(keyOf(Facet{Dimension: Dimension(dimension)}), min(clicks, most))
		}
	}
}
