package continuous

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"filippo.io/age"
	"github.com/fxamacker/cbor/v2"

	"atajo/internal/sys/objects"
	"atajo/internal/testkit/must"
	"atajo/snapshot"
)

func newPlace(t *testing.T) *Place {
	identity, err := age.GenerateX25519Identity()
	must.Do(t, err)
	key, err := ParseKey("# a comment\n" + identity.String() + "\n")
	must.Do(t, err)
	store, err := objects.Open(objects.Config{Location: t.TempDir()})
	must.Do(t, err)
	return &Place{store, key}
}

func second(n int64) int64 { return n * int64(time.Second) }

// stretch has the commands after one index and up to another, each proposed at the second of its index.
func stretch(after, index uint64, at, previous int64) Change {
	c := Change{Epoch: 1, After: after, Index: index, Time: second(at), Previous: second(previous)}
	for i := after + 1; i <= index; i++ {
		data, _ := cbor.Marshal(map[int]uint64{2: i * 1000})
		c.Commands = append(c.Commands, Command{i, data})
	}
	return c
}

func TestARestoreHasEachCommandOnceOrNamesTheGap(t *testing.T) {
	t.Parallel()
	first, overlap, onlyClicks, last := stretch(9, 12, 12, 9), stretch(10, 13, 13, 9), stretch(13, 13, 14, 13), stretch(13, 16, 16, 14)
	for name, c := range map[string]struct {
		changes []Change
		at      int64
		want    string
	}{
		"whole":                     {[]Change{first, overlap, onlyClicks, last}, 0, "[11 12 13 14 15 16] to 16"},
		"at a time":                 {[]Change{first, overlap, onlyClicks, last}, 15, "[11 12 13 14 15] to 15"},
		"without commands":          {[]Change{first, last}, 0, "[11 12] gap after 12"},
		"without clicks":            {[]Change{first, overlap, last}, 0, "[11 12 13] gap after 13"},
		"without its end":           {[]Change{first, overlap}, 0, "[11 12 13] gap after 13"},
		"without its start":         {[]Change{last}, 0, "[] gap after 10"},
		"at a time before the gap":  {[]Change{first, last}, 12, "[11 12] to 12"},
		"at a time within the gap":  {[]Change{first, last}, 13, "[11 12] gap after 12"},
		"at a time before the base": {[]Change{first}, 9, "the backup goes back only to 1970-01-01T00:00:10Z"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, ctx := newPlace(t), t.Context()
			must.Do(t, errors.Join(p.put(ctx, headName, head{Epoch: 1, Index: 16}), p.Store.Put(ctx, base{1, second(10), 9, 1}.name(), bytes.NewReader(nil))))
			for _, change := range c.changes {
				must.Do(t, p.put(ctx, change.name(), change))
			}
			var at, whole time.Time
			if c.at != 0 {
				at = time.Unix(c.at, 0)
			}
			var applied []uint64
			point, err := p.Find(ctx, at)
			if err == nil {
				whole, err = point.Changes(ctx, 10, func(c Change) error {
					for _, command := range c.Commands {
						applied = append(applied, command.Index)
					}
					return nil
				})
			}
			got := fmt.Sprint(applied, " to ", whole.Unix())
			if gap, ok := errors.AsType[*GapError](err); ok {
				got = fmt.Sprint(applied, " gap after ", gap.Whole.Unix())
			} else if err != nil {
				got = err.Error()
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestARestoreAtATimeNeedsNoHead(t *testing.T) {
	t.Parallel()
	p, ctx, change := newPlace(t), t.Context(), stretch(9, 12, 12, 9)
	change.Writer = 7
	must.Do(t, errors.Join(p.Store.Put(ctx, headName, strings.NewReader("damaged")), p.put(ctx, change.name(), change),
		p.Store.Put(ctx, base{1, second(10), 9, 1}.name(), bytes.NewReader(nil))))
	point, err := p.Find(ctx, time.Unix(20, 0))
	must.Do(t, err)
	if whole, err := point.Changes(ctx, 10, func(Change) error { return nil }); err != nil || whole.Unix() != 12 {
		t.Errorf("the backup is whole up to %v: %v", whole, err)
	}
	must.Do(t, p.Store.Delete(ctx, headName))
	_, err = p.Find(ctx, time.Time{})
	must.Contain(t, fmt.Sprint(err), headName, "--at with the present time")
	_, err = p.Find(ctx, time.Unix(20, 0))
	must.Do(t, err)
	if _, err := newPlace(t).Find(ctx, time.Time{}); !errors.Is(err, ErrEmpty) {
		t.Errorf("an empty place gives %v", err)
	}
}

// The original goes on for a few changes after a copy of its data has taken the place at index 12.
func TestARestoreFollowsTheLineageOfTheHead(t *testing.T) {
	t.Parallel()
	const original, twin = 1, 2
	p, ctx := newPlace(t), t.Context()
	must.Do(t, p.Store.Put(ctx, base{1, second(10), 9, 1}.name(), bytes.NewReader(nil)))
	for id, changes := range map[uint64][]Change{
		original: {stretch(9, 12, 12, 9), stretch(12, 13, 13, 12), stretch(13, 17, 17, 13)},
		twin:     {stretch(12, 14, 14, 12), stretch(14, 15, 15, 14)},
	} {
		for _, c := range changes {
			c.Writer = id
			must.Do(t, p.put(ctx, c.name(), c))
		}
	}
	for want, l := range map[string]lineage{
		"1:12 2:14 2:15 ": {{original, 1, 9}, {twin, 1, 12}},
		"1:12 1:13 1:17 ": {{original, 1, 9}},          // its head has landed last
		"1:12 2:14 ":      {{twin, 1, 12}, {3, 1, 14}}, // the original has left the lineage
	} {
		must.Do(t, p.put(ctx, headName, head{Epoch: 1, Index: 12, Lineage: l}))
		point, err := p.Find(ctx, time.Time{})
		must.Do(t, err)
		var got string
		_, err = point.Changes(ctx, 10, func(c Change) error { got += fmt.Sprint(c.Writer, ":", c.Index, " "); return nil })
		if err != nil || got != want {
			t.Errorf("got %q, want %q: %v", got, want, err)
		}
	}
}

// awayUntil is a store that cannot be read before a time.
type awayUntil struct {
	objects.Store
	back time.Time
}

func (s awayUntil) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	if time.Now().Before(s.back) {
		return nil, objects.ErrSilent
	}
	return s.Store.Get(ctx, name)
}

func TestABaseOfSeveralPartsIsReadWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	p, ctx, b := newPlace(t), t.Context(), base{epoch: 1}
	content := make([]byte, partBytes+1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	parts := &partWriter{store: func(part []byte) error {
		b.parts++
		return p.Store.Put(ctx, b.part(b.parts-1), bytes.NewReader(part))
	}}
	must.Do(t, parts.seal(p.Key, func(w io.Writer) error { _, err := w.Write(content); return err }))
	var got []byte
	read := func(r io.Reader) (err error) { got, err = io.ReadAll(r); return err }
	point := &Point{place: p, head: head{Epoch: 1}, base: b}
	if err := point.Base(ctx, read); err != nil || b.parts != 2 || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes from %d parts: %v", len(got), b.parts, err)
	}
	synctest.Test(t, func(t *testing.T) {
		point := *point
		point.place = &Place{awayUntil{p.Store, time.Now().Add(partPatience / 2)}, p.Key}
		must.Do(t, point.Base(t.Context(), read))
	})
	must.Do(t, point.readThrough(ctx))
	must.Do(t, p.Store.Put(ctx, b.part(1), bytes.NewReader(content[:1000])))
	if err := point.readThrough(ctx); !errors.Is(err, snapshot.ErrDamaged) {
		t.Errorf("with a wrong part: %v", err)
	}
	must.Do(t, p.Store.Delete(ctx, b.part(1)))
	if err := point.Base(ctx, read); !errors.Is(err, snapshot.ErrDamaged) {
		t.Errorf("without a part: %v", err)
	}
}

func TestABadKeyIsNotQuoted(t *testing.T) {
	t.Parallel()
	if _, err := ParseKey("AGE-SECRET-KEY-1HIDDEN"); err == nil || strings.Contains(err.Error(), "HIDDEN") {
		t.Errorf("got %v", err)
	}
}

func FuzzObjects(f *testing.F) {
	var plain bytes.Buffer
	change, b := stretch(1, 3, 3, 1), base{1, 2, 3, 4}
	must.Do(f, encode(&plain, change))
	for _, name := range []string{change.name(), b.name(), b.part(1)} {
		f.Add(name, plain.Bytes())
	}
	f.Fuzz(func(t *testing.T, name string, plain []byte) {
		c, isChange := parseChange(name)
		b, isBase := parseBase(name)
		part, isPart := parsePart(name)
		if isChange && c.name() != name || isBase && b.name() != name || isPart && !strings.HasPrefix(name, partsPrefix+part.id()) {
			t.Errorf("%q was misread", name)
		}
		if err := decode(plain, &c); err == nil {
			_, _ = c.cutAt(time.Unix(2, 0))
		} else if !errors.Is(err, snapshot.ErrDamaged) && !errors.Is(err, snapshot.ErrVersion) {
			t.Errorf("got %v", err)
		}
	})
}
