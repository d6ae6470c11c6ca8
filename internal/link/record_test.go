package link

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"atajo/internal/fields"
)

// same takes nil and empty slices for equal.
func same(a, b Record) bool { return fmt.Sprint(a) == fmt.Sprint(b) }

func TestRecordRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Make[Record]().Draw(t, "record")
		want.Status, want.Unenforceable = rapid.SampledFrom([]int{301, 302, 307, 308}).Draw(t, "status"), false
		want.Review, want.CacheSeconds = want.Review%(TakenDown+1), want.CacheSeconds&math.MaxInt32
		want.MaxVisits = min(max(want.MaxVisits, 0), MaxLimit)
		want.UsedUp = want.UsedUp && want.MaxVisits > 0
		if !want.Pointer {
			want.Target = 0
		}
		if got, err := ParseRecord(want.Append([]byte("x"))[1:]); err != nil || !same(got, want) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

// Stored records must keep their meaning, and digests depend on their exact bytes.
func goldenRecords() map[string]Record {
	url := []byte("tel:1")
	return map[string]Record{
		"\x00tel:1":         {Domain: 1, Status: 302, URL: url},
		"\x13\x04saletel:1": {Domain: 1, Status: 301, NoCode: true, Alias: []byte("sale"), URL: url},
		"\x2c\xac\x02tel:1": {Domain: 300, Status: 307, DropQuery: true, URL: url},
		"\x82\x01a":         {Domain: 1, Status: 302, Deleted: true, Alias: []byte("a")},
		"\x76\x02\x01a\x06\x01\x00\x03\x02\xd0\x0ftel:1": {
			Domain: 2, Status: 308, Alias: []byte("a"), Disabled: true, ExpiresAt: 1000, URL: url,
		},
		"\x40\x15\x02\x01e\x04\x01\x3c\x05\x01\x02\x06\x00\x07\x02{}\x09\x01p\x0b\x01\x01tel:1": {
			Domain: 1, Status: 302, URL: url, ExpiredURL: []byte("e"), CacheSeconds: 60, StartsAt: 1, VisitorWins: true,
			Routing: []byte("{}"), Password: []byte("p"), Review: Held,
		},
		"\x40\x03\x08\x01\x02tel:1":  {Domain: 1, Status: 302, Generation: 2, URL: url},
		"\x43\x01C\x02\x0a\x00tel:1": {Domain: 1, Status: 302, NoCode: true, ExactCase: true, Alias: []byte("C"), URL: url},
		"\x43\x01b\x03\x0d\x01\x00":  {Domain: 1, Status: 302, NoCode: true, Alias: []byte("b"), Pointer: true},
		"\x40\x1d\x0b\x01\x01\x0c\x01\x02\x0e\x06\x01t\x01d\x01i\x0f\x01\x0b\x10\x00\x12\x00\x14\x06\x01c\x01b\x01ltel:1": {
			Domain: 1, Status: 302, URL: url, Review: Held, Advisory: WebRisk, MaxVisits: 5, UsedUp: true, TrackConversions: true, ForwardPath: true,
			Preview: Preview{Title: "t", Description: "d", Image: "i"}.bytes(), QR: QR{Color: "c", Background: "b", Logo: "l"}.bytes(),
		},
	}
}

func TestGoldenRecords(t *testing.T) {
	for stored, record := range goldenRecords() {
		if got := record.Append(nil); string(got) != stored {
			t.Errorf("%+v is written as %q, want %q", record, got, stored)
		}
		if got, err := ParseRecord([]byte(stored)); err != nil || !same(got, record) {
			t.Errorf("%q is read as %+v, %v", stored, got, err)
		}
	}
}

func TestUnknownFields(t *testing.T) {
	for tag, unenforceable := range map[uint64]bool{100: false, 101: true, 1000: false, 1001: true} {
		optional := appendField(appendField(nil, tag, []byte("later")), tagDisabled, nil)
		got, err := ParseRecord(append(fields.AppendSized([]byte{flagFields}, optional), "tel:1"...))
		if want := (Record{Domain: 1, Status: 302, Disabled: true, URL: []byte("tel:1"), Unenforceable: unenforceable}); err != nil || !same(got, want) {
			t.Errorf("tag %d: got %+v, %v", tag, got, err)
		}
	}
}

func TestMalformedRecords(t *testing.T) {
	for _, b := range []string{"", "\x04", "\x04\x80", "\x04\x80\x80\x80\x80\x10", "\x02\x02a", "\x40", "\x40\x01\x01", "\x40\x02\x03\x00", "\x40\x02\x02\x01a", "\x40\x02\x0d\x00", "\x40\x02\x0b\x00"} {
		if r, err := ParseRecord([]byte(b)); !errors.Is(err, ErrBadRecord) {
			t.Errorf("%q: got %+v, %v", b, r, err)
		}
	}
}

func TestUnknownReviewIsNotAnApproval(t *testing.T) {
	if r, err := ParseRecord(Record{Review: TakenDown + 1}.Append(nil)); err != nil || !r.Unenforceable {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestDecide(t *testing.T) {
	const now = 1000
	for want, records := range map[Decision][]Record{
		AfterExpiry:   {{ExpiresAt: now, ExpiredURL: []byte("u")}},
		Open:          {{}, {Review: Held}, {StartsAt: now, ExpiresAt: now + 1}, {Password: []byte("p")}},
		Deleted:       {{Deleted: true}, {Deleted: true, Disabled: true, Review: Held}},
		Disabled:      {{Disabled: true}, {Disabled: true, ExpiresAt: now, Unenforceable: true}},
		Scheduled:     {{StartsAt: now + 1}},
		Expired:       {{ExpiresAt: now}, {ExpiresAt: now, StartsAt: now + 1}},
		Gone:          {{Review: TakenDown}, {Review: TakenDown, Deleted: true}, {Review: TakenDown, Disabled: true, ExpiresAt: now}},
		Unenforceable: {{Unenforceable: true}, {Unenforceable: true, ExpiresAt: now}},
	} {
		for _, r := range records {
			if got := r.Decide(time.UnixMilli(now)); got != want {
				t.Errorf("%+v: got %d, want %d", r, got, want)
			}
		}
	}
}

func FuzzParseRecord(f *testing.F) {
	for stored := range goldenRecords() {
		f.Add([]byte(stored))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		r, err := ParseRecord(b)
		if err != nil {
			return
		}
		// A segment swaps the URL for tokens and relies on the rest reading the same.
		r.URL, b = []byte("\xff\x01"), append(append([]byte(nil), b[:len(b)-len(r.URL)]...), "\xff\x01"...)
		if got, err := ParseRecord(b); err != nil || !same(got, r) {
			t.Fatalf("with another URL %+v reads as %+v, %v", r, got, err)
		}
		r.Unenforceable = false
		if got, err := ParseRecord(r.Append(nil)); err != nil || !same(got, r) {
			t.Fatalf("%+v reads back as %+v, %v", r, got, err)
		}
	})
}
