package disk

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"atajo/internal/testkit/must"
)

func TestArchive(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{"empty": "", "block": strings.Repeat("b", 512), "odd": "text"}
	for name, text := range files {
		must.Do(t, WriteFile(filepath.Join(dir, name), []byte(text)))
	}
	var archive bytes.Buffer
	must.Do(t, Pack(&archive, dir, func(string) error { return nil }))
	if size, err := PackedSize(dir); err != nil || size != int64(archive.Len()) {
		t.Errorf("predicted %d bytes, %v; wrote %d", size, err, archive.Len())
	}
	copied := filepath.Join(t.TempDir(), "copy")
	must.Do(t, Unpack(iotest.DataErrReader(bytes.NewReader(archive.Bytes())), copied))
	wantFiles(t, copied, files)

	for n := 0; n < archive.Len(); n += 256 {
		if err := Unpack(bytes.NewReader(archive.Bytes()[:n]), filepath.Join(t.TempDir(), "cut")); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut to %d bytes: got %v", n, err)
		}
	}
}

func TestUnpackTakesOnlyPlainFiles(t *testing.T) {
	for _, header := range []tar.Header{{Name: "../outside"}, {Name: ".."}, {Name: "link", Typeflag: tar.TypeSymlink, Linkname: "a"}} {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		must.Do(t, errors.Join(w.WriteHeader(&header), w.Close()))
		if Unpack(&archive, filepath.Join(t.TempDir(), "copy")) == nil {
			t.Errorf("unpacked %q", header.Name)
		}
	}
}
