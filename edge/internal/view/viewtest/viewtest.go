// Package viewtest gives tests real views, with no core behind them.
package viewtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"atajo/edge/internal/view"
	"atajo/internal/link"
	"atajo/internal/shortcode"
	"atajo/internal/sys/disk"
	"atajo/snapshot"
)

// The hosts of the default domain and of domain 2.
const (
	Host      = "s.example"
	OtherHost = "other.example"
)

const codeKey = "0123456789abcdef"

// Code returns the generated code of an ID.
func Code(id uint64) string { return shortcode.Key([]byte(codeKey)).Code(id) }

// Links is an edge's copy of the links. One goroutine at a time may change it.
type Links struct {
	view.Current
	Dir      string
	Manifest snapshot.Manifest
	Budget   int // of memory, from the next Flush on
	// ColdBelow is likewise the end of the ranges that only Block and Record give.
	ColdBelow uint64

	OnCatchUp func() // if set, stands for the feed during a miss
	CutOff    bool   // from the core, so that no miss is confirmed
	CatchUps  atomic.Int64
	Damage    atomic.Pointer[error]

	tb       testing.TB
	records  map[uint64][]byte
	domains  map[uint32]link.Domain
	names    []snapshot.Name // those that no segment has yet
	position snapshot.Position
	segments *view.Segments
	overlay  *view.Overlay
}

// New returns a copy that has two domains and no links.
func New(tb testing.TB) *Links {
	l := &Links{Dir: tb.TempDir(), tb: tb, records: map[uint64][]byte{}}
	l.domains = map[uint32]link.Domain{link.DefaultDomain: {ID: link.DefaultDomain, Name: Host}, 2: {ID: 2, Name: OtherHost}}
	tb.Cleanup(func() { l.check(l.Swap(nil, nil)) })
	l.Flush()
	return l
}

// CatchUp counts a miss and calls OnCatchUp.
func (l *Links) CatchUp() (confirmed bool) {
	if l.CatchUps.Add(1); l.OnCatchUp != nil {
		l.OnCatchUp()
	}
	return !l.CutOff
}

// Damaged keeps the error in Damage.
func (l *Links) Damaged(err error) { l.Damage.Store(&err) }

// Put sets a record in the overlay. Domain 0 stands for the default one.
func (l *Links) Put(id uint64, r link.Record) {
	r.Domain = max(r.Domain, link.DefaultDomain)
	if len(r.Alias) > 0 {
		l.names = append(l.names, snapshot.Name{Hash: snapshot.NameHash(l.Manifest.Origin.Cluster, r.Domain, r.Alias), ID: id})
	}
	l.PutBytes(id, r.Append(nil))
}

// PutBytes sets the stored form of a record that has no alias.
func (l *Links) PutBytes(id uint64, record []byte) {
	l.records[id] = record
	l.position.Change++
	l.position.Links = uint64(len(l.records))
	l.apply(snapshot.Change{Kind: link.KindRecord, ID: id, Value: record})
}

// PutDomain adds or replaces a domain.
func (l *Links) PutDomain(domain link.Domain) {
	l.domains[domain.ID] = domain
	value, err := json.Marshal(domain)
	l.check(err)
	l.apply(snapshot.Change{Kind: link.KindDomain, ID: uint64(domain.ID), Value: value})
}

// PutLevel sets the cluster's feature level, until the next Flush.
func (l *Links) PutLevel(level byte) {
	l.apply(snapshot.Change{Kind: link.KindLevel, Value: []byte{level}})
}

// Pad adds links from ID 1000 up, so alike that Flush compresses the first range.
func (l *Links) Pad() {
	for i := range uint64(300) {
		l.Put(1000+i, link.Record{URL: fmt.Appendf(nil, "https://example.com/a/long/and/common/prefix/%d", i)})
	}
}

// Flush moves every record into segments and swaps in a view with a new overlay.
func (l *Links) Flush() {
	m := &l.Manifest
	ranges := map[uint64][]uint64{}
	for _, id := range slices.Sorted(maps.Keys(l.records)) {
		ranges[snapshot.RangeStart(id)] = append(ranges[snapshot.RangeStart(id)], id)
	}
	for first, ids := range ranges {
		s, err := snapshot.WriteLinks(l.Dir, m.Origin, first, l.position.Change, func(visit func(uint64, []byte) error) error {
			for _, id := range ids {
				l.check(visit(id, l.records[id]))
			}
			return nil
		})
		l.check(err)
		*m = m.WithLinkSegment(s)
	}
	if len(l.names) > 0 {
		s, err := snapshot.WriteNames(l.Dir, m.Origin, m.Position.Change+1, l.position.Change, l.names)
		l.check(err)
		m.Names, l.names = append(m.Names, s), nil
	}
	m.Position, m.ColdBelow = l.position, l.ColdBelow
	for _, s := range m.Links {
		if m.Cold(s) {
			outline, err := snapshot.Outline(l.Dir, m.Origin, s)
			l.check(errors.Join(err, os.WriteFile(filepath.Join(l.Dir, s.OutlineName()), outline, disk.FileMode)))
		}
	}

	segments, err := view.Map(l.Dir, *m, l.segments, l.Budget)
	l.check(err)
	l.segments, l.overlay = segments, view.NewOverlay(m.Origin.Cluster)
	l.apply(snapshot.Change{Kind: link.KindCodeKey, Value: []byte(codeKey)})
	for _, domain := range l.domains {
		l.PutDomain(domain)
	}
	l.check(l.Swap(l.segments, l.overlay))
}

// Block is a [view.ColdReader] that stands for the link store.
func (l *Links) Block(query view.ColdQuery) (view.ColdAnswer, error) {
	file, err := os.ReadFile(filepath.Join(l.Dir, query.Segment))
	if err != nil {
		return view.ColdAnswer{}, err
	}
	return view.ColdAnswer{Block: file[query.Offset:][:query.Size]}, nil
}

// Record is a [view.ColdReader] that stands for the core.
func (l *Links) Record(query view.ColdQuery) (view.ColdAnswer, error) {
	return view.ColdAnswer{Record: l.records[query.ID]}, nil
}

func (l *Links) apply(c snapshot.Change) {
	c.Number = l.position.Change
	l.check(l.overlay.Apply(snapshot.Frame{Changes: []snapshot.Change{c}, Position: l.position}))
}

func (l *Links) check(err error) {
	if err != nil {
		l.tb.Helper()
		l.tb.Fatal(err)
	}
}
