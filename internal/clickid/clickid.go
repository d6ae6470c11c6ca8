// Package clickid makes and reads the IDs that edges add to destinations. An ID is the click itself, sealed,
// so nothing is stored until it converts. docs/formats.md gives its bytes.
package clickid

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"

	"atajo/internal/clicks"
	"atajo/internal/shortcode"
)

// Parameter is the name of the ID in a destination's query.
const Parameter = "atajo_id"

const (
	// version comes first, and also keeps an ID from looking like a flag or a formula.
	version      = "c"
	fixedSize    = 16
	maxLength    = 200
	uncountedBit = 1 << 63 // above the time
)

var (
	// ErrMalformed reports text that has not the form of an ID.
	ErrMalformed = errors.New("is not a click ID; send the whole value of " + Parameter + ", as the destination got it")
	// ErrForeign reports an ID that was altered, or made with another key.
	ErrForeign = errors.New("the click ID is not of this cluster")
)

// Click is what an ID says.
type Click struct {
	Subject clicks.Subject
	Time    int64  // Unix milliseconds
	Rule    uint16 // its number, or 0
	Variant string
	// Uncounted marks a visit that is in no figure of clicks, such as a bot's.
	Uncounted bool
}

// Seal makes and reads the IDs of one cluster. It is safe for concurrent use.
type Seal struct {
	key  shortcode.Key
	aead cipher.AEAD
}

// New returns the seal of the cluster that has a code key.
func New(key shortcode.Key) *Seal {
	// These fail only for sizes other than ours.
	derived, _ := hkdf.Key(sha256.New, key[:], nil, "click ID", 32)
	block, _ := aes.NewCipher(derived)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &Seal{key, aead}
}

// Has reports whether the seal was made from a key.
func (s *Seal) Has(key shortcode.Key) bool { return s != nil && s.key == key }

// Append appends an ID that no other click has.
func (s *Seal) Append(dst []byte, c Click) []byte {
	plain := binary.BigEndian.AppendUint64(make([]byte, 0, 64), uint64(c.Subject))
	packed := uint64(c.Time)<<16 | uint64(c.Rule)
	if c.Uncounted {
		packed |= uncountedBit
	}
	plain = append(binary.BigEndian.AppendUint64(plain, packed), c.Variant...)
	return base64.RawURLEncoding.AppendEncode(append(dst, version...), s.aead.Seal(plain[:0], nil, plain, nil))
}

// Parse reads an ID. It takes only the one spelling that Append gave.
func (s *Seal) Parse(id string) (Click, error) {
	text, known := strings.CutPrefix(id, version)
	if !known || len(id) > maxLength {
		return Click{}, ErrMalformed
	}
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(sealed) < fixedSize+s.aead.Overhead() || base64.RawURLEncoding.EncodeToString(sealed) != text {
		return Click{}, ErrMalformed
	}
	plain, err := s.aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return Click{}, ErrForeign
	}
	packed := binary.BigEndian.Uint64(plain[8:])
	return Click{
		Subject: clicks.Subject(binary.BigEndian.Uint64(plain)), Time: int64(packed &^ uncountedBit >> 16), Rule: uint16(packed),
		Variant: string(plain[fixedSize:]), Uncounted: packed&uncountedBit != 0,
	}, nil
}
