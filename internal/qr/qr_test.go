package qr

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image"
	"image/color"
	"image/png"
	"strings"
	"testing"
)

// shortURL takes a code of version 3, which is 29 modules wide.
const shortURL = "https://go.example/aZ3k9Qx?src=qr"

func drawn(t *testing.T, text string, pixels int) image.Image {
	t.Helper()
	file, err := PNG(text, pixels)
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

func dark(picture image.Image, x, y int) bool {
	return color.GrayModel.Convert(picture.At(x, y)) == color.Gray{}
}

func TestPNGHasWholeModulesInsideAQuietZone(t *testing.T) {
	const modules = 29
	for pixels, scale := range map[int]int{74: 2, 110: 2, 111: 3, 256: 6, 1001: 27} {
		picture := drawn(t, shortURL, pixels)
		if got := picture.Bounds(); got != image.Rect(0, 0, pixels, pixels) {
			t.Fatalf("%d pixels: bounds are %v", pixels, got)
		}
		var ink image.Rectangle
		margin := (pixels - modules*scale) / 2
		for y := range pixels {
			for x := range pixels {
				if dark(picture, x, y) {
					ink = ink.Union(image.Rect(x, y, x+1, y+1))
				}
				if x >= margin && y >= margin && dark(picture, x, y) != dark(picture, x-(x-margin)%scale, y-(y-margin)%scale) {
					t.Fatalf("%d pixels: (%d, %d) differs from the corner of its module", pixels, x, y)
				}
			}
		}
		end := margin + modules*scale
		if ink != image.Rect(margin, margin, end, end) || margin < quietZone*scale {
			t.Errorf("%d pixels: the code covers %v at %d pixels a module", pixels, ink, scale)
		}
	}
}

func TestPNGGrowsToStayReadable(t *testing.T) {
	if got, want := drawn(t, strings.Repeat("a", maxText), MinPixels).Bounds().Dx(), minScale*(177+2*quietZone); got != want {
		t.Errorf("got %d pixels, want %d", got, want)
	}
}

func TestSVGHoldsOnlyShapes(t *testing.T) {
	file, err := SVG(`https://go.example/"><script>`)
	if err != nil {
		t.Fatal(err)
	}
	var svg struct {
		ViewBox string `xml:"viewBox,attr"`
		Path    struct {
			D string `xml:"d,attr"`
		} `xml:"path"`
	}
	if err := xml.Unmarshal(file, &svg); err != nil {
		t.Fatal(err)
	}
	// A code opens with the top edge of a finder pattern, seven modules long.
	if svg.ViewBox != "0 0 37 37" || !strings.HasPrefix(svg.Path.D, "M4 4h7v1h-7z") || bytes.Contains(file, []byte("script")) {
		t.Errorf("got %s", file)
	}
}

func TestRefusals(t *testing.T) {
	for _, pixels := range []int{-1, 0, MinPixels - 1, MaxPixels + 1} {
		if _, err := PNG(shortURL, pixels); !errors.Is(err, errPixels) {
			t.Errorf("%d pixels: got %v", pixels, err)
		}
	}
	for _, text := range []string{"", strings.Repeat("a", maxText+1)} {
		_, pngErr := PNG(text, MinPixels)
		_, svgErr := SVG(text)
		if !errors.Is(pngErr, errText) || !errors.Is(svgErr, errText) {
			t.Errorf("%d bytes: got %v and %v", len(text), pngErr, svgErr)
		}
	}
}

func BenchmarkPNG(b *testing.B) {
	for name, pixels := range map[string]int{"512": 512, "largest": MaxPixels} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := PNG(shortURL, pixels); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
