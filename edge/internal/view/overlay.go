package view

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"sync"

	"atajo/internal/link"
	"atajo/internal/shortcode"
	"atajo/snapshot"
)

// What the overlay's maps spend on an entry, besides its value.
const (
	recordOverhead = 64
	nameOverhead   = 56
)

// Overlay holds the latest of the changes that a view's segments lack. It is the
// one part of a view that changes, a frame at a time, and its lock is held only
// for work in memory.
type Overlay struct {
	cluster snapshot.Cluster

	mu       sync.RWMutex
	position snapshot.Position
	size     int
	records  map[uint64]entry
	names    map[uint64][]uint64 // IDs by snapshot.NameHash
	settings map[setting]entry   // every change that is not a record
	hosts    link.Hosts
	codeKey  shortcode.Key
}

// entry's value is never written again, so readers may keep it past the lock.
type entry struct {
	number uint64
	value  []byte
}

type setting struct {
	kind uint8
	id   uint64
}

// NewOverlay returns an empty overlay.
func NewOverlay(cluster snapshot.Cluster) *Overlay {
	return &Overlay{
		cluster: cluster, hosts: link.Hosts{},
		records: map[uint64]entry{}, names: map[uint64][]uint64{}, settings: map[setting]entry{},
	}
}

// Apply takes in a frame. After an error the position is unchanged.
func (o *Overlay) Apply(f snapshot.Frame) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, c := range f.Changes {
		// The copy lets go of the rest of the frame.
		e := entry{c.Number, slices.Clone(c.Value)}
		var err error
		if c.Kind == link.KindRecord {
			err = o.setRecord(c.ID, e)
		} else {
			err = o.setSetting(setting{c.Kind, c.ID}, e)
		}
		if err != nil {
			return fmt.Errorf("change %d: %w", c.Number, err)
		}
	}
	o.position = f.Position
	return nil
}

func (o *Overlay) setRecord(id uint64, e entry) error {
	record, err := link.ParseRecord(e.value)
	if err != nil {
		return err
	}
	old, replaces := o.records[id]
	if !replaces {
		o.size += recordOverhead
	}
	o.records[id], o.size = e, o.size+len(e.value)-len(old.value)
	if len(record.Alias) > 0 {
		if hash := snapshot.NameHash(o.cluster, record.Domain, record.Alias); !slices.Contains(o.names[hash], id) {
			o.names[hash], o.size = append(o.names[hash], id), o.size+nameOverhead
		}
	}
	return nil
}

func (o *Overlay) setSetting(key setting, e entry) error {
	switch {
	case key.kind == link.KindDomain:
		var domain link.Domain
		if err := json.Unmarshal(e.value, &domain); err != nil {
			return err
		}
		o.hosts.Add(domain)
	case key.kind == link.KindCodeKey && len(e.value) == len(o.codeKey):
		o.codeKey = shortcode.Key(e.value)
	case key.kind == link.KindCodeKey, key.kind >= link.KindRequired:
		return fmt.Errorf("a setting of kind %d: %w", key.kind, snapshot.ErrVersion)
	}
	o.settings[key] = e
	return nil
}

// Position returns the position after the latest frame.
func (o *Overlay) Position() snapshot.Position {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.position
}

// Size returns about how many bytes of memory the records take.
func (o *Overlay) Size() int {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.size
}

// Changes yields the overlay's changes in no order. It must not overlap Apply,
// which would have visitors queue behind it.
func (o *Overlay) Changes() iter.Seq[snapshot.Change] {
	return func(yield func(snapshot.Change) bool) {
		for key, e := range o.settings {
			if !yield(snapshot.Change{Number: e.number, Kind: key.kind, ID: key.id, Value: e.value}) {
				return
			}
		}
		for id, e := range o.records {
			if !yield(snapshot.Change{Number: e.number, Kind: link.KindRecord, ID: id, Value: e.value}) {
				return
			}
		}
	}
}

func (o *Overlay) record(id uint64) ([]byte, bool) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	e, ok := o.records[id]
	return e.value, ok
}

func (o *Overlay) appendNamed(ids []uint64, hash uint64) []uint64 {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return append(ids, o.names[hash]...)
}

func (o *Overlay) domain(host []byte) (uint32, bool) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.hosts.Resolve(host)
}

func (o *Overlay) key() shortcode.Key {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.codeKey
}
