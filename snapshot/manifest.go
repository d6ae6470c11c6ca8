package snapshot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"atajo/internal/link"
	"atajo/internal/sys/disk"
)

// ManifestName is the name of the manifest in a snapshot's folder.
const ManifestName = "manifest.json"

// Manifest lists the files that together hold every link at one position.
//
// A link's record is its latest change in the journal, or else the one in the
// link segment of its range. Every alias in a link segment is in a name segment.
type Manifest struct {
	Origin   Origin   `json:"origin"`
	Fork     Fork     `json:"fork,omitzero"`
	Position Position `json:"position"`
	// Flushed is the latest change that an operator asked to have in segments.
	// An edge takes those segments even where it would not gain much by them.
	Flushed uint64    `json:"flushed"`
	Links   []Segment `json:"links"` // by range; a range without one has all its records in the journal
	Names   []Segment `json:"names"` // oldest first
	Journal string    `json:"journal"`
	// ColdBelow is set only in an edge's folder, which has just the outlines of the ranges below this ID.
	ColdBelow uint64 `json:"coldBelow,omitzero"`
}

// envelope is a manifest as it is stored and sent. Its checksum covers the bytes
// of Body, so a later release can add to the body without breaking this one.
type envelope struct {
	Format   uint16          `json:"format"`
	Checksum string          `json:"checksum"`
	Body     json.RawMessage `json:"manifest"`
}

type manifestBody struct {
	NameHash    string `json:"nameHash"`
	NameFolding string `json:"nameFolding"`
	Manifest
}

func manifestSum(format uint16, body []byte) string {
	return fmt.Sprintf("%016x", chain(0, uint64(format), body))
}

// Bytes returns the manifest as it is stored and sent.
func (m Manifest) Bytes() []byte {
	// Neither type holds anything that JSON cannot express.
	body, _ := json.Marshal(manifestBody{NameHash: nameHash, NameFolding: link.Folding, Manifest: m})
	b, _ := json.Marshal(envelope{Format: formatVersion, Checksum: manifestSum(formatVersion, body), Body: body})
	return b
}

// ParseManifest reads and checks what [Manifest.Bytes] returned.
func ParseManifest(b []byte) (Manifest, error) {
	m, err := parseManifest(b)
	if err != nil {
		return Manifest{}, fmt.Errorf("%s: %w", ManifestName, err)
	}
	return m, nil
}

func parseManifest(b []byte) (Manifest, error) {
	var e envelope
	if err := json.Unmarshal(b, &e); err != nil {
		return Manifest{}, damaged("%v", err)
	}
	if e.Checksum != manifestSum(e.Format, e.Body) {
		return Manifest{}, damaged("the contents do not match their checksum")
	}
	if err := checkVersion(e.Format); err != nil {
		return Manifest{}, err
	}
	var body manifestBody
	if err := json.Unmarshal(e.Body, &body); err != nil {
		return Manifest{}, damaged("%v", err)
	}
	if body.NameHash != nameHash || body.NameFolding != link.Folding {
		return Manifest{}, fmt.Errorf("names by %q and %q: %w", body.NameHash, body.NameFolding, ErrVersion)
	}
	return body.Manifest, body.validate()
}

func (m Manifest) validate() error {
	whole := m
	whole.ColdBelow = 0
	for _, name := range whole.Files() {
		if strings.Contains(name, "/") || filepath.Ext(name) != ".seg" && filepath.Ext(name) != ".log" {
			return damaged("%q is not the name of a segment or journal", name)
		}
	}
	for i, s := range m.Links {
		if s.First != RangeStart(s.First) || i > 0 && s.First <= m.Links[i-1].First {
			return damaged("%s is out of order", s.Name)
		}
	}
	for _, s := range slices.Concat(m.Links, m.Names) {
		if s.Through > m.Position.Change {
			return damaged("%s is ahead of change %d", s.Name, m.Position.Change)
		}
	}
	return nil
}

// Files returns the names of the journal and of every segment, or of its outline if it is cold.
func (m Manifest) Files() []string {
	names := []string{m.Journal}
	for _, s := range m.Names {
		names = append(names, s.Name)
	}
	for _, s := range m.Links {
		names = append(names, m.LinkFile(s))
	}
	return names
}

// Cold reports whether the folder has only the outline of a link segment.
func (m Manifest) Cold(s Segment) bool { return s.First < m.ColdBelow }

// LinkFile returns the name of what the folder has of a link segment.
func (m Manifest) LinkFile(s Segment) string {
	if m.Cold(s) {
		return s.OutlineName()
	}
	return s.Name
}

// Outlined returns the link segment whose outline has a name.
func (m Manifest) Outlined(name string) (s Segment, found bool) {
	if stem, isOutline := strings.CutSuffix(name, outlineExt); isOutline {
		whole := stem + ".seg"
		if i := slices.IndexFunc(m.Links, func(s Segment) bool { return s.Name == whole }); i >= 0 {
			return m.Links[i], true
		}
	}
	return s, false
}

// LinkSegment returns the link segment whose range holds an ID, or else a zero
// Segment, which is complete through no change.
func (m Manifest) LinkSegment(id uint64) Segment {
	if i, ok := m.findRange(id); ok {
		return m.Links[i]
	}
	return Segment{}
}

// WithLinkSegment returns a copy of m in which s is the segment of its range.
func (m Manifest) WithLinkSegment(s Segment) Manifest {
	i, replaces := m.findRange(s.First)
	rest := m.Links[i:]
	if replaces {
		rest = rest[1:]
	}
	m.Links = slices.Concat(m.Links[:i], []Segment{s}, rest)
	return m
}

func (m Manifest) findRange(id uint64) (int, bool) {
	return slices.BinarySearchFunc(m.Links, RangeStart(id), func(s Segment, first uint64) int {
		return cmp.Compare(s.First, first)
	})
}

// Covers reports whether the segments make a change needless.
func (m Manifest) Covers(c Change) bool {
	return c.Kind == link.KindRecord && c.Number <= m.LinkSegment(c.ID).Through
}

// Check tests one of the manifest's files in dir against its checksums.
func (m Manifest) Check(dir, name string) error {
	if name == m.Journal {
		_, err := ReadJournal(dir, m, func(Frame) error { return nil })
		return err
	}
	if s, found := m.Outlined(name); found {
		cold, err := OpenColdLinks(dir, m.Origin, s)
		if err != nil {
			return err
		}
		return cold.Close()
	}
	for kind, segments := range map[uint8][]Segment{kindLinks: m.Links, kindNames: m.Names} {
		if i := slices.IndexFunc(segments, func(s Segment) bool { return s.Name == name }); i >= 0 {
			mapped, err := mapSegment(dir, m.Origin, segments[i], kind)
			if err != nil {
				return err
			}
			return mapped.close()
		}
	}
	return fmt.Errorf("%s is not in the manifest: %w", name, os.ErrNotExist)
}

// ReadManifest reads the manifest in dir.
func ReadManifest(dir string) (Manifest, error) {
	b, err := os.ReadFile(filepath.Join(dir, ManifestName))
	if err != nil {
		return Manifest{}, err
	}
	return ParseManifest(b)
}

// Write makes m the manifest in dir, in one step. Its files must be there already.
func (m Manifest) Write(dir string) error {
	return disk.WriteFile(filepath.Join(dir, ManifestName), m.Bytes())
}

// Prune removes from dir everything that is not part of m.
func (m Manifest) Prune(dir string) error {
	keep := map[string]bool{ManifestName: true}
	for _, name := range m.Files() {
		keep[name] = true
	}
	return disk.Prune(dir, func(name string) bool { return keep[name] })
}
