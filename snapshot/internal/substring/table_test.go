package substring

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

// golden pins the stored form. Files in the field hold it: never change it.
const golden = "\x03\x00" +
	"\x00\x00\x00\x00\x01\x03" + // tokens 0 to 2
	"\x03\x00\x00\x00\x04\x02" + // tokens 64 and 65
	"\x0b\x00\x00\x00\x08\x01" + // token 128
	"/ab" + ".com.org" + "https://"

func parse(tb testing.TB, b []byte) Table {
	tb.Helper()
	table, err := ParseTable(b)
	if err != nil {
		tb.Fatal(err)
	}
	return table
}

func TestGolden(t *testing.T) {
	tokens := []byte("\x80\x00\x01\x00\x41\x00\x00\x00\x02\x00\x40\x00")
	got, ok := parse(t, []byte(golden)).Append([]byte("to "), tokens)
	if want := "to https://a.org/b.com"; !ok || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, ok, want)
	}
	stored, _ := layOut(bytes.Fields([]byte("/ a b .com .org https://")))
	if string(stored) != golden {
		t.Errorf("laid out %q, want %q", stored, golden)
	}
}

func TestGoldenLastToken(t *testing.T) {
	stored := "\x00\x04" + strings.Repeat("\x00", 1023*6) + "\x02\x01\x00\x00\xff\x40" +
		strings.Repeat("-", 0x102+63*255) + strings.Repeat("z", 255)
	got, ok := parse(t, []byte(stored)).Append(nil, []byte{0xff, 0xff})
	if !ok || string(got) != strings.Repeat("z", 255) {
		t.Errorf("got %q, %v", got, ok)
	}
}

func TestParseTableRefuses(t *testing.T) {
	for name, stored := range map[string]string{
		"empty":           "",
		"half a header":   "\x00",
		"groups cut off":  golden[:19],
		"too many groups": "\x01\x04" + strings.Repeat("\x00", 1025*6),
	} {
		if _, err := ParseTable([]byte(stored)); !errors.Is(err, ErrTable) {
			t.Errorf("%s: got %v, want ErrTable", name, err)
		}
	}
}

func TestAppendRefuses(t *testing.T) {
	for name, test := range map[string]struct {
		tokens string
		at     int
		damage string // written over the table once it is parsed
	}{
		"odd length":          {tokens: "\x00\x00\x00"},
		"unknown entry":       {tokens: "\x00\x00\x03\x00"},
		"unknown group":       {tokens: "\xc0\x00"},
		"empty entry":         {"\x00\x00", 6, "\x00"},
		"start past the text": {"\x01\x00", 2, "\xff\xff\xff\xff"},
		"end past the text":   {"\x80\x00", 18, "\x09"},
	} {
		stored := []byte(golden)
		table := parse(t, stored)
		copy(stored[test.at:], test.damage)
		if got, ok := table.Append([]byte("kept"), []byte(test.tokens)); ok || string(got) != "kept" {
			t.Errorf("%s: got %q, %v", name, got, ok)
		}
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	table, dst, tokens := parse(t, []byte(golden)), make([]byte, 0, 12), []byte("\x80\x00\x40\x00")
	if n := testing.AllocsPerRun(10, func() { table.Append(dst, tokens) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzTable(f *testing.F) {
	f.Add([]byte(golden), []byte("\x80\x00\x01\x00"), []byte{})
	f.Add([]byte(golden), []byte("\x02\x00"), []byte("\xff\xff\x10\x00\x00\x00\xff\xff"))
	f.Fuzz(func(t *testing.T, stored, tokens, damage []byte) {
		stored = bytes.Clone(stored)
		table, err := ParseTable(stored)
		if err != nil {
			return
		}
		copy(stored, damage)
		n := len(tokens) / tokenSize
		if got, ok := table.Append(nil, tokens); ok && (len(got) < n || len(got) > 255*n) {
			t.Errorf("%d tokens gave %d bytes", n, len(got))
		}
	})
}
