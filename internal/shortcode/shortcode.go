// Package shortcode turns link IDs into seven-character codes and back.
//
// A code is the ID passed through a keyed permutation of 0..62^7 and written in
// base 62. Without the key, one code tells nothing about the others. Codes are
// printed on paper, so nothing here may ever change.
package shortcode

import (
	"encoding/binary"
	"strings"

	"github.com/dchest/siphash"
)

const (
	// Length is the number of characters in a code.
	Length = 7
	// Count is the number of codes. Every ID is below it.
	Count uint64 = 62 * 62 * 62 * 62 * 62 * 62 * 62

	alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	halfBits = 21 // 2^42 is the first even power of two above Count
	rounds   = 8
)

// Key selects the permutation. A cluster makes one at bootstrap and keeps it.
type Key [16]byte

// Code returns the code of an ID, which must be below Count.
func (k Key) Code(id uint64) string { return string(k.AppendCode(make([]byte, 0, Length), id)) }

// AppendCode appends what Code returns.
func (k Key) AppendCode(b []byte, id uint64) []byte {
	n := k.permutation().forward(id)
	var code [Length]byte
	for i := Length - 1; i >= 0; i-- {
		code[i] = alphabet[n%62]
		n /= 62
	}
	return append(b, code[:]...)
}

// ID returns the ID that a code stands for, or false if the text is no code.
func (k Key) ID(code []byte) (uint64, bool) {
	if len(code) != Length {
		return 0, false
	}
	var n uint64
	for _, c := range code {
		digit := strings.IndexByte(alphabet, c)
		if digit < 0 {
			return 0, false
		}
		n = n*62 + uint64(digit)
	}
	return k.permutation().backward(n), true
}

func (k Key) permutation() feistel {
	return feistel{
		k0:   binary.LittleEndian.Uint64(k[:8]),
		k1:   binary.LittleEndian.Uint64(k[8:]),
		half: halfBits,
		size: Count,
	}
}

// feistel permutes 0..size. The network itself permutes 2*half bits; applying
// it again until the result is below size narrows that to a permutation of the
// smaller range.
type feistel struct {
	k0, k1 uint64
	half   uint
	size   uint64
}

func (f feistel) forward(n uint64) uint64 {
	for {
		left, right := f.split(n)
		for round := range rounds {
			left, right = right, left^f.mix(round, right)
		}
		if n = left<<f.half | right; n < f.size {
			return n
		}
	}
}

func (f feistel) backward(n uint64) uint64 {
	for {
		left, right := f.split(n)
		for round := rounds - 1; round >= 0; round-- {
			left, right = right^f.mix(round, left), left
		}
		if n = left<<f.half | right; n < f.size {
			return n
		}
	}
}

func (f feistel) split(n uint64) (left, right uint64) {
	return n >> f.half, n & (1<<f.half - 1)
}

func (f feistel) mix(round int, half uint64) uint64 {
	var input [4]byte
	binary.LittleEndian.PutUint32(input[:], uint32(round)<<24|uint32(half))
	return siphash.Hash(f.k0, f.k1, input[:]) & (1<<f.half - 1)
}
