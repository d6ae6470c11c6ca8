package clicks

import (
	"cmp"
	"slices"
	"time"

	"atajo/internal/fields"
)

// MaxEvents is the most events of one batch.
const MaxEvents = 1 << 15

// Counter sums events into batches. Most links have only a click or two in a batch,
// so it keeps a list of the events, sorts that, and builds no Tally. It allocates
// nothing once its buffers have grown. Its zero value is ready for use.
type Counter struct {
	// ByHour has Seal make batches that nodes below Level can read.
	ByHour bool

	facets  []Facet                       // by number; number 0 is no facet
	numbers [Dimensions]map[string]uint32 // of the facets, by name
	latest  [Dimensions]uint32            // the number that each was last asked for
	events  []listed
	clicks  []click
	text    int // the bytes of the events' names

	// These are Seal's.
	counts     []uint64 // by the facet's number
	counted    []uint32
	slugs      []uint32
	mixes      map[[mixParts]uint32]uint32 // the number of each, by those of its facets
	row        []uint64                    // a row's clicks, each as the number of its mix and then its place
	visitors   Visitors
	tally, mix []byte
	out        []byte
}

type listed struct {
	subject Subject
	quarter Quarter
	click   int32 // its place among the clicks, or -1 for a bot
}

// compareRows orders events as a store's keys are, which it takes in fastest.
func compareRows(a, b listed) int {
	if a.subject != b.subject {
		return cmp.Compare(a.subject, b.subject)
	}
	return cmp.Compare(a.quarter, b.quarter)
}

type click struct {
	visitor uint64
	facets  [Dimensions]uint32
}

// Len returns how many events have been added since the last Seal.
func (c *Counter) Len() int { return len(c.events) }

// Full reports whether the caller must seal before it adds another. A name may be stored twice, in a mix.
func (c *Counter) Full() bool { return len(c.events) == MaxEvents || c.text > MaxBatch/3 }

// Add counts an event. It keeps its strings, but not the event.
func (c *Counter) Add(e *Event) {
	if c.facets == nil {
		c.facets, c.mixes = make([]Facet, 1), map[[mixParts]uint32]uint32{}
		for i := range c.numbers {
			c.numbers[i] = map[string]uint32{}
		}
	}
	event := listed{e.Subject, QuarterOf(time.UnixMilli(e.Time)), -1}
	if !e.Bot {
		added := click{visitor: e.Visitor}
		for dimension, name := range &e.Names {
			if name != "" {
				added.facets[dimension] = c.number(Facet{Dimension(dimension), name})
				c.text += len(name)
			}
		}
		event.click, c.clicks = int32(len(c.clicks)), append(c.clicks, added)
	}
	c.events = append(c.events, event)
}

// number gives equal facets one number, except slugs: nearly every event has another, so they are compared only within a row.
func (c *Counter) number(f Facet) uint32 {
	if latest := c.latest[f.Dimension]; latest != 0 && c.facets[latest].Name == f.Name {
		return latest
	}
	number, found := c.numbers[f.Dimension][f.Name]
	if !found {
		if number, c.facets = uint32(len(c.facets)), append(c.facets, f); f.Dimension != VisitedCode {
			c.numbers[f.Dimension][f.Name] = number
		}
	}
	c.latest[f.Dimension] = number
	return number
}

// unifySlugs gives the equal slugs of the row one number. A link has only a few.
func (c *Counter) unifySlugs() {
	c.slugs = c.slugs[:0]
	for _, place := range c.row {
		number := &c.clicks[place].facets[VisitedCode]
		if i := slices.IndexFunc(c.slugs, func(seen uint32) bool { return c.facets[seen] == c.facets[*number] }); i >= 0 {
			*number = c.slugs[i]
		} else {
			c.slugs = append(c.slugs, *number)
		}
	}
}

// Seal returns the batch of the events so far, and starts the next. The batch is
// valid until the next Seal.
func (c *Counter) Seal(id BatchID, now time.Time) Batch {
	b := Batch{ID: id, Sealed: now.UnixMilli(), ByHour: c.ByHour, rows: c.out[:0]}
	c.counts = append(c.counts[:0], make([]uint64, len(c.facets))...)
	if c.ByHour {
		for i, event := range c.events {
			c.events[i].quarter = event.quarter.Hour().Middle()
		}
	}
	slices.SortFunc(c.events, compareRows)
	for rest := c.events; len(rest) > 0; {
		first, n := rest[0], 1
		for n < len(rest) && compareRows(first, rest[n]) == 0 {
			n++
		}
		c.tally, rest = c.appendTally(c.tally[:0], rest[:n]), rest[n:]
		b.add(Row{first.subject, first.quarter, c.tally})
	}
	for _, numbers := range c.numbers {
		clear(numbers)
	}
	clear(c.mixes)
	clear(c.latest[:])
	c.facets, c.events, c.clicks = c.facets[:min(len(c.facets), 1)], c.events[:0], c.clicks[:0]
	c.out, c.text = b.rows, 0
	return b
}

func (c *Counter) appendTally(b []byte, row []listed) []byte {
	c.row = c.row[:0]
	for _, event := range row {
		if event.click >= 0 {
			c.row = append(c.row, uint64(event.click))
		}
	}
	if len(c.row) > 1 {
		c.unifySlugs()
	}
	b = c.appendFigures(b, c.row, uint64(len(row)-len(c.row)), false)
	if c.ByHour || len(c.row) == 0 {
		return b
	}
	if b = append(b, mixMark); len(c.row) == 1 {
		return b
	}
	return c.appendMixes(b)
}

// appendFigures appends a tally up to its mixes. The low half of each number is the place of a click.
func (c *Counter) appendFigures(b []byte, places []uint64, bots uint64, ofMix bool) []byte {
	c.visitors, c.counted = Visitors{few: c.visitors.few[:0]}, c.counted[:0]
	for _, place := range places {
		click := &c.clicks[uint32(place)]
		c.visitors.Add(click.visitor)
		numbers := click.facets[:]
		if c.ByHour {
			numbers = numbers[:FirstDimensions]
		}
		for dimension, number := range numbers {
			if number == 0 || ofMix && Dimension(dimension).isMixed() {
				continue
			}
			if c.counts[number]++; c.counts[number] == 1 {
				c.counted = append(c.counted, number)
			}
		}
	}
	b = c.visitors.append(Total{uint64(len(places)), bots}.append(b))
	for _, number := range c.counted {
		b, c.counts[number] = appendFacet(b, c.facets[number], c.counts[number]), 0
	}
	return b
}

// mixOf returns the numbers of the facets in the name of a click's mix.
func (c *Counter) mixOf(place uint64) (numbers [mixParts]uint32) {
	for i, dimension := range mixed() {
		numbers[i] = c.clicks[uint32(place)].facets[dimension]
	}
	return numbers
}

// appendMixes appends those of the row, unless it has only one.
func (c *Counter) appendMixes(b []byte) []byte {
	for i, place := range c.row {
		mix := c.mixOf(place)
		number, known := c.mixes[mix]
		if !known {
			number = uint32(len(c.mixes))
			c.mixes[mix] = number
		}
		c.row[i] |= uint64(number) << 32
	}
	slices.Sort(c.row)
	for rest := c.row; len(rest) > 0; {
		n, _ := slices.BinarySearch(rest, (rest[0]>>32+1)<<32)
		if n == len(c.row) {
			break
		}
		c.mix = c.mix[:0]
		for _, number := range c.mixOf(rest[0]) {
			c.mix = append(append(c.mix, c.facets[number].Name...), mixSeparator...)
		}
		b = fields.AppendSized(b, c.mix[:len(c.mix)-1])
		c.mix, rest = c.appendFigures(c.mix[:0], rest[:n], 0, true), rest[n:]
		b = fields.AppendSized(b, c.mix)
	}
	return b
}
