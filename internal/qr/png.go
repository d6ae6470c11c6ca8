package qr

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
)

// The sizes that PNG takes.
const (
	MinPixels = 64
	MaxPixels = 2048
)

// minScale is the fewest pixels across a module at which readers are reliable.
const minScale = 2

var errPixels = errors.New("size is out of range")

// PNG returns a square image, pixels wide. Every module is the same whole number
// of pixels, and what is left over widens the margin. A text too long to be
// readable at that size gets the smallest image in which it is.
func PNG(text string, pixels int) ([]byte, error) {
	if pixels < MinPixels || pixels > MaxPixels {
		return nil, fmt.Errorf("%w: %d pixels is not from %d to %d", errPixels, pixels, MinPixels, MaxPixels)
	}
	s, err := encode(text)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	if err := png.Encode(&file, s.draw(max(pixels, minScale*s.side()))); err != nil {
		return nil, fmt.Errorf("encode PNG: %w", err)
	}
	return file.Bytes(), nil
}

func (s symbol) draw(pixels int) image.Image {
	const black = 1
	picture := image.NewPaletted(image.Rect(0, 0, pixels, pixels), color.Palette{color.White, black: color.Black})
	scale := pixels / s.side()
	width := scale * len(s)
	margin := (pixels - width) / 2
	for y := range width {
		row, line := s[y/scale], picture.Pix[picture.PixOffset(margin, margin+y):]
		for x := range width {
			if row[x/scale] {
				line[x] = black
			}
		}
	}
	return picture
}
