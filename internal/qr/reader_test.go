//go:build integration

package qr

import (
	"bytes"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func run(t *testing.T, input []byte, name string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skip(err)
	}
	command := exec.CommandContext(t.Context(), name, args...)
	command.Stdin = bytes.NewReader(input)
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return output
}

// scan returns what ZBar reads in a PNG file.
func scan(t *testing.T, file []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "code.png")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	text := run(t, nil, "zbarimg", "--nodbus", "--quiet", "--raw", "-Sdisable", "-Sqrcode.enable", path)
	return strings.TrimSuffix(string(text), "\n")
}

func TestIntegrationZBarReadsBothForms(t *testing.T) {
	for name, text := range map[string]string{
		"code":          shortURL,
		"digits":        "0123456789",
		"longest alias": "https://go.example/" + url.PathEscape(strings.Repeat("메뉴é", 32)), // 256 bytes
	} {
		t.Run(name, func(t *testing.T) {
			for _, pixels := range []int{MinPixels, 256, 333, MaxPixels} {
				file, err := PNG(text, pixels)
				if err != nil {
					t.Fatal(err)
				}
				if got := scan(t, file); got != text {
					t.Errorf("PNG of %d pixels: got %q", pixels, got)
				}
			}
			file, err := SVG(text)
			if err != nil {
				t.Fatal(err)
			}
			for _, zoom := range []string{"1", "0.7"} {
				if got := scan(t, run(t, file, "rsvg-convert", "--zoom", zoom)); got != text {
					t.Errorf("SVG at zoom %s: got %q", zoom, got)
				}
			}
		})
	}
}

// Each version has its own layout of blocks, so one wrong row in the encoder's
// tables would break only the URLs of a certain length.
func TestIntegrationZBarReadsEveryVersion(t *testing.T) {
	long := strings.Repeat(shortURL, maxText)
	versions := map[int]bool{}
	for length := maxText; length > 0; length -= 10 + length/30 {
		text := long[:length]
		s, err := encode(text)
		if err != nil {
			t.Fatal(err)
		}
		if versions[s.side()] {
			continue
		}
		versions[s.side()] = true
		file, err := PNG(text, MinPixels)
		if err != nil {
			t.Fatal(err)
		}
		if got := scan(t, file); got != text {
			t.Errorf("%d bytes: got %q", length, got)
		}
	}
	if len(versions) != 40 {
		t.Errorf("covered %d of the 40 versions", len(versions))
	}
}
