package index

import (
	"bytes"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"atajo/internal/fields"
	"atajo/internal/testkit/must"
)

// pack packs the partitions that a model's links can be in.
func (f *fixture) pack() {
	const end = 1 << 50
	for from := uint64(0); from < end; {
		batch := f.db.NewIndexedBatch()
		var err error
		from, err = Pack(batch, from, end)
		must.Do(f.t, errors.Join(err, batch.Commit(pebble.NoSync), batch.Close()))
	}
}

func samplePage() (page []byte) {
	all := make([]uint16, partitionSize)
	for i := range all {
		all[i] = uint16(i)
	}
	for i, word := range []string{"exam", "example", "examples", "münchen", "z"} {
		slots := [][]uint16{{0}, all, {5, 6, 900}, {partitionSize - 1}, all[100:140]}[i]
		page = fields.AppendSized(fields.AppendSized(page, word), appendPostings(nil, slots))
	}
	return page
}

func TestPackingMakesPagesSmaller(t *testing.T) {
	f := newFixture(t)
	f.inboxSize = 1
	f.create(300, "one two three")
	size := func() (bytes int) {
		f.eachRow(func(_, row []byte) { bytes += len(row) })
		return bytes
	}
	before := size()
	if f.pack(); size() >= before || len(f.all(Query{Text: "thr"}, Cursor{}, 1000)) != 300 {
		t.Errorf("%d bytes became %d", before, size())
	}
}

// This page stands for data folders in the field: never change it.
const goldenPackedPage = "0009dd0110000547edff0728b52ffd00003900006578616d706c65"

func TestGoldenPackedPageOpens(t *testing.T) {
	want := fields.AppendSized(fields.AppendSized(nil, "exam"), appendPostings(nil, []uint16{0, 1, 900}))
	want = fields.AppendSized(fields.AppendSized(want, "example"), appendPostings(nil, []uint16{partitionSize - 1}))
	if got, err := new(packer).plain(fromHex(t, goldenPackedPage)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %x and %v, want %x", got, err, want)
	}
}

func FuzzPackedPage(f *testing.F) {
	packed, err := new(packer).pack(samplePage())
	must.Do(f, err)
	if page, err := new(packer).plain(packed); err != nil || !bytes.Equal(page, samplePage()) {
		f.Fatalf("the sample came back as %x, %v", page, err)
	}
	f.Add(packed[1:])
	f.Fuzz(func(t *testing.T, body []byte) {
		page, err := new(packer).plain(append([]byte{packedMark}, body...))
		if err != nil {
			return
		}
		packed, err := new(packer).pack(page)
		if err != nil { // its words are out of order
			return
		}
		if again, err := new(packer).plain(packed); err != nil || !bytes.Equal(again, page) {
			t.Errorf("%x became %x, %v", page, again, err)
		}
	})
}
