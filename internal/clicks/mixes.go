package clicks

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"atajo/internal/fields"
)

// A tally keeps each dimension apart, which cannot tell the browsers of one country. So after its
// facets it has a smaller tally for each mix: the clicks that share every name that a Filter can test.
const (
	// mixMark ends a tally's facets. If nothing follows, all its clicks are of one mix, as in most rows.
	mixMark      = 31
	mixSeparator = "\x00"
	mixParts     = 4
	maxMixName   = mixParts*(MaxName+1) - 1

	// maxMixes is how many a stored tally keeps. The clicks of rarer ones cannot be filtered.
	maxMixes = 1024
	// minMixNames is how many names of one dimension the rarest keep. Commoner ones keep up to maxNames.
	minMixNames = 8
	// slack is how many times as much is kept while tallies are added up.
	slack = 8
)

// mixed returns the dimensions in the name of a mix, in order. Its tally has the others.
func mixed() [mixParts]Dimension { return [...]Dimension{Country, Referrer, Device, VisitedDomain} }

func (d Dimension) isMixed() bool {
	return d == Country || d == Referrer || d == Device || d == VisitedDomain
}

// mixNames is the name of a mix, taken apart by dimension.
type mixNames [Dimensions][]byte

func (n *mixNames) split(name []byte) {
	for _, dimension := range mixed() {
		n[dimension], name, _ = bytes.Cut(name, []byte(mixSeparator))
	}
}

func (n *mixNames) join(b []byte) []byte {
	for _, dimension := range mixed() {
		b = append(append(b, n[dimension]...), mixSeparator...)
	}
	return b[:len(b)-1]
}

// eachMix shows visit those of a tally. A sole one comes as the whole tally, with its bots and all its facets.
func eachMix(b []byte, visit func(names mixNames, tally []byte) error) error {
	var names mixNames
	r := fields.Reader{Rest: b}
	eachFacet(&r, func(key []byte, _ uint64) { names[key[0]] = key[2:] })
	if !r.More() {
		return r.Err(ErrMalformed)
	}
	if r.Take(1); !r.More() {
		return visit(names, b)
	}
	for r.More() {
		name, tally := r.Take(r.AtMost(maxMixName)), r.Sized()
		names.split(name)
		if err := r.Err(ErrMalformed); err != nil {
			return err
		} else if err := visit(names, tally); err != nil {
			return err
		}
	}
	return nil
}

// eachFacet reads a tally up to its mixes.
func eachFacet(r *fields.Reader, visit func(key []byte, clicks uint64)) {
	readTotal(r)
	for (*Visitors)(nil).read(r); moreFacets(r); {
		if key, clicks := readFacet(r); !r.Bad {
			visit(key, clicks)
		}
	}
}

func moreFacets(r *fields.Reader) bool { return r.More() && r.Rest[0] != mixMark }

// mix is the tally of one. Most are added up from few parts, so its facets stay bytes, with repeats until it is settled.
type mix struct {
	name     string
	clicks   uint64
	visitors Visitors
	facets   []byte
	settled  int // how many of those bytes are known to have no repeats
}

func (m *mix) open(into *facets) {
	keys := string(m.facets)
	for r := (fields.Reader{Rest: m.facets}); r.More(); {
		rest := keys[len(keys)-len(r.Rest):]
		key, clicks := readFacet(&r)
		if known := into.find(key); known != nil {
			known.clicks += clicks
		} else {
			into.insert(share{rest[:len(key)], clicks})
		}
	}
}

// settle leaves no repeats, and so many names of each dimension.
func (m *mix) settle(keep int) {
	const smallestFacet = 4
	if m.settled < len(m.facets) || len(m.facets) > keep*smallestFacet {
		all := facets{shares: make([]share, 0, unindexed)}
		m.open(&all)
		all.trim(keep)
		m.facets = all.append(m.facets[:0])
		m.settled = len(m.facets)
	}
}

// mixes is those of a tally. Its zero value is empty.
type mixes struct {
	list   []*mix
	byName map[string]*mix
}

func (all *mixes) add(names mixNames, tally []byte) error {
	var room [maxMixName + 1]byte
	name := names.join(room[:0])
	m := all.byName[string(name)]
	if m == nil {
		if all.byName == nil {
			all.byName = map[string]*mix{}
		} else if len(all.list) == 2*slack*maxMixes {
			all.trim(slack * maxMixes)
		}
		m = &mix{name: string(name)}
		all.list, all.byName[m.name] = append(all.list, m), m
	}
	r, first := fields.Reader{Rest: tally}, len(m.facets) == 0
	m.clicks += readTotal(&r).Clicks
	m.visitors.read(&r)
	for m.facets = slices.Grow(m.facets, min(len(r.Rest), MaxName)); moreFacets(&r); {
		rest := r.Rest
		if key, _ := readFacet(&r); !r.Bad && !Dimension(key[0]).isMixed() {
			m.facets = append(m.facets, rest[:len(rest)-len(r.Rest)]...)
		}
	}
	if first {
		m.settled = len(m.facets)
	} else if len(m.facets) > 2*m.settled+slack*MaxName {
		m.settle(maxNames)
	}
	return r.Err(ErrMalformed)
}

// trim puts the commonest first, and keeps so many.
func (all *mixes) trim(keep int) {
	slices.SortFunc(all.list, func(a, b *mix) int {
		if a.clicks != b.clicks {
			return cmp.Compare(b.clicks, a.clicks)
		}
		return strings.Compare(a.name, b.name)
	})
	for n := len(all.list); n > keep || n > 0 && all.list[n-1].clicks == 0; n-- {
		delete(all.byName, all.list[n-1].name)
		all.list = all.list[:n-1]
	}
}

// append follows the facets of the whole. Once that has too many visitors to list, the mixes keep none.
func (all *mixes) append(b []byte, whole *Tally) []byte {
	if all.trim(maxMixes); len(all.list) == 0 {
		return b
	}
	if b = append(b, mixMark); len(all.list) == 1 && all.list[0].clicks == whole.Clicks {
		return b
	}
	var tally []byte
	for rank, m := range all.list {
		if m.settle(max(2*maxNames/(rank+1), minMixNames)); whole.Visitors.many != nil {
			m.visitors = Visitors{}
		}
		tally = append(m.visitors.append(Total{Clicks: m.clicks}.append(tally[:0])), m.facets...)
		b = fields.AppendSized(fields.AppendSized(b, m.name), tally)
	}
	return b
}

func (all *mixes) remove(part mixes) {
	for _, theirs := range part.list {
		if ours := all.byName[theirs.name]; ours != nil {
			var left, taken facets
			ours.open(&left)
			theirs.open(&taken)
			left.remove(taken)
			ours.clicks, ours.facets, ours.settled = ours.clicks-min(theirs.clicks, ours.clicks), left.append(nil), 0
		}
	}
}
