// Package qr draws QR codes, black on white, with the blank margin that readers
// need. Error correction is level M, which survives the loss of about 15%.
//
// Text is encoded as bytes. Readers guess the character set of anything but
// ASCII, so a URL should be percent-encoded first.
package qr

import (
	"errors"
	"fmt"

	"github.com/yeqown/go-qrcode/v2"
)

const (
	maxText   = 2331 // bytes in the largest code of level M
	quietZone = 4    // modules of margin on each side, as ISO 18004 asks
)

var errText = errors.New("text does not fit a QR code")

// symbol is the rows of a code without its margin; a dark module is true.
type symbol [][]bool

func encode(text string) (symbol, error) {
	if text == "" || len(text) > maxText {
		return nil, fmt.Errorf("%w: %d bytes is not from 1 to %d", errText, len(text), maxText)
	}
	code, err := qrcode.NewWith(text,
		qrcode.WithEncodingMode(qrcode.EncModeByte), qrcode.WithErrorCorrectionLevel(qrcode.ErrorCorrectionMedium))
	if err != nil {
		return nil, fmt.Errorf("encode QR code: %w", err)
	}
	var w capture
	err = code.Save(&w)
	return w.symbol, err
}

// side is the width and height in modules, margin included.
func (s symbol) side() int { return len(s) + 2*quietZone }

// capture is a qrcode.Writer, the library's only way to hand over its modules.
type capture struct{ symbol symbol }

func (c *capture) Write(m qrcode.Matrix) error {
	c.symbol = m.Bitmap()
	return nil
}

func (*capture) Close() error { return nil }
