package blocklist

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const plainList = "a.example\nxn--bcher-kva.example\n192.0.2.1\n"

func write(tb testing.TB, content string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "blocklist")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func mustLoad(tb testing.TB, content string) *List {
	tb.Helper()
	list, err := Load(write(tb, content))
	if err != nil {
		tb.Fatal(err)
	}
	return list
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestFormsOfOneList(t *testing.T) {
	want := mustLoad(t, plainList).Digest()
	for name, content := range map[string]string{
		"order and spelling": "3221225985\n*.BÜCHER.example.\nhttps://a.example/x#y\nA.example",
		"comments":           "# a list\n\n a.example # why\n\t#b.example\nbücher.example\t#\n192.0.2.1\n",
		"CRLF and BOM":       "\ufeff" + strings.ReplaceAll(plainList, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(plainList, "\n", "\r"),
		"joined files":       "\ufeff" + plainList + "\ufeff# second\n" + plainList,
		"UTF-16LE":           utf16(t, unicode.LittleEndian, "a.example\r\nbücher.example\r\n192.0.2.1"),
		"UTF-16BE":           utf16(t, unicode.BigEndian, plainList),
		"hosts": "127.0.0.1 localhost localhost.localdomain\n255.255.255.255 broadcasthost\n" +
			"::1 ip6-localhost\nfe80::1%lo0 LOCALHOST\n0.0.0.0 0.0.0.0\n" +
			"0.0.0.0\ta.example bücher.example#ads\n:: 192.0.2.1\n",
	} {
		list := mustLoad(t, content)
		if skipped, first := list.Skipped(); list.Len() != 3 || list.Digest() != want || skipped != 0 {
			t.Errorf("%s: %d entries, digest %s, %d skipped: %s", name, list.Len(), list.Digest(), skipped, first)
		}
	}
}

// Nodes of different releases compare digests.
func TestDigest(t *testing.T) {
	const want = "ae88410a7848524ea5115a2cb3c3f8b1"
	if got := mustLoad(t, plainList).Digest(); got != want {
		t.Errorf("the digest is %s", got)
	}
	if mustLoad(t, plainList+"b.example").Digest() == want {
		t.Error("another entry leaves the digest as it is")
	}
}

func TestMatchNamesTheNearestEntry(t *testing.T) {
	list := mustLoad(t, "a.example\nb.a.example\n*.zip\n")
	for host, want := range map[string]string{
		"a.example": "a.example", "c.b.a.example": "b.a.example", "c.a.example": "a.example",
		"setup.zip": "zip", "example": "", "ba.example": "", "": "",
	} {
		if got, ok := list.Match(host); got != want || ok != (want != "") {
			t.Errorf("Match(%q) = %q, %v; want %q", host, got, ok, want)
		}
	}
}

func TestBadLinesAreSkipped(t *testing.T) {
	for _, bad := range []string{
		"com", "b.example c.example", "news.example##.banner", "192.0.2.0/24", "0.0.0.0 my-laptop",
		"0.0.0.0 ??? a.example", "b\xfccher.example", "\x00", strings.Repeat(" ", maxLine) + "b.example",
	} {
		list := mustLoad(t, "# list\r\n\r\n"+bad+"\r\na.example\r\n<p>\r\n")
		_, matched := list.Match("a.example")
		skipped, first := list.Skipped()
		if !matched || list.Len() != 1 || skipped != 2 || !strings.HasPrefix(first, "line 3,") || len(first) > 500 {
			t.Errorf("%.30q: %d entries, %d skipped, the first being %.500s", bad, list.Len(), skipped, first)
		}
	}
}

func TestEmptyLists(t *testing.T) {
	for _, list := range []*List{nil, mustLoad(t, "#"), mustLoad(t, "# none yet\n127.0.0.1 localhost\n")} {
		_, matched := list.Match("localhost")
		if skipped, _ := list.Skipped(); matched || list.Len() != 0 || list.Digest() != "" || skipped != 0 {
			t.Errorf("%+v is not empty", list)
		}
	}
}

func TestRefusedFiles(t *testing.T) {
	for _, content := range []string{"<html>\n<h1>404 Not Found</h1>\n", "\x1f\x8b\x08\x00", "Forbidden"} {
		if list, err := Load(write(t, content)); list != nil || !errors.Is(err, errUnreadable) {
			t.Errorf("%q: %v", content, err)
		}
	}
	for _, content := range []string{"", "\ufeff \r\n"} {
		if _, err := Load(write(t, content)); !errors.Is(err, errBlank) {
			t.Errorf("%q: %v", content, err)
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	// The reload package tries again only after an error of this type.
	if _, err := Load(t.TempDir()); !errors.As(err, new(*fs.PathError)) {
		t.Errorf("a folder: %v", err)
	}
}

func TestLimit(t *testing.T) {
	if _, err := read(strings.NewReader(plainList), 3); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := read(strings.NewReader(plainList), 2); !errors.Is(err, errTooMany) {
		t.Errorf("past the limit: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{plainList, "0.0.0.0 a.example b # c\r\n", "*.zip\r<p>", "\xff\xfea\x00.\x00b\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		once, err := read(strings.NewReader(content), maxEntries)
		if err != nil || strings.HasPrefix(content, "\xff\xfe") || strings.HasPrefix(content, "\xfe\xff") {
			return
		}
		twice, err := read(strings.NewReader(content+"\n"+content), maxEntries)
		if err != nil || twice.Digest() != once.Digest() || twice.skipped != 2*once.skipped {
			t.Fatalf("%q reads as %+v, and twice over as %+v, %v", content, once, twice, err)
		}
	})
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkTwoMillionEntries(b *testing.B) {
	const entries = 2_000_000
	var content bytes.Buffer
	for i := range entries {
		fmt.Fprintf(&content, "0.0.0.0 ads%d.tracker-%d.example\n", i%100, i)
	}
	path := write(b, content.String())
	load := func(b *testing.B) *List {
		list, err := Load(path)
		if err != nil || list.Len() != entries {
			b.Fatal(list.Len(), err)
		}
		return list
	}

	b.Run("Load", func(b *testing.B) {
		before := heapInUse()
		var list *List
		for b.Loop() {
			list = load(b)
		}
		b.ReportMetric((heapInUse()-before)/entries, "B/entry")
		runtime.KeepAlive(list)
	})
	b.Run("Match", func(b *testing.B) {
		list, hosts := load(b), make([]string, 1<<16)
		for i := range hosts {
			hosts[i] = fmt.Sprintf("www.site-%d.example", i)
		}
		for i := 0; b.Loop(); i++ {
			list.Match(hosts[i%len(hosts)])
		}
	})
}
