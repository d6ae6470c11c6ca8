package index

import "math/bits"

// bitWriter writes numbers of any count of bits, filling each byte from its lowest.
type bitWriter struct {
	bytes   []byte
	pending uint64
	count   int // of the bits in pending
}

// write takes up to 32 bits.
func (w *bitWriter) write(n, count int) {
	w.pending |= uint64(n) & (1<<count - 1) << w.count
	for w.count += count; w.count >= 8; w.count -= 8 {
		w.bytes, w.pending = append(w.bytes, byte(w.pending)), w.pending>>8
	}
}

// unary writes n zeros and a one.
func (w *bitWriter) unary(n int) {
	for ; n >= 32; n -= 32 {
		w.write(0, 32)
	}
	w.write(1<<n, n+1)
}

// rice writes the k low bits of a number as they are, after the others in unary.
func (w *bitWriter) rice(n, k int) {
	w.unary(n >> k)
	w.write(n, k)
}

// gamma writes a positive number as the place of its highest bit in unary, and then its lower bits.
func (w *bitWriter) gamma(n int) {
	highest := bits.Len(uint(n)) - 1
	w.unary(highest)
	w.write(n, highest)
}

func (w *bitWriter) finish() []byte {
	w.write(0, -w.count&7)
	return w.bytes
}

// bitReader reads what a bitWriter wrote. Past the end it sets bad.
type bitReader struct {
	bytes   []byte
	pending uint64
	count   int
	bad     bool
}

func (r *bitReader) fill() {
	for ; r.count <= 56 && len(r.bytes) > 0; r.count += 8 {
		r.pending, r.bytes = r.pending|uint64(r.bytes[0])<<r.count, r.bytes[1:]
	}
}

func (r *bitReader) read(count int) int {
	if r.count < count {
		r.fill()
	}
	if count > min(r.count, 32) {
		r.bad = true
		return 0
	}
	n := r.pending & (1<<count - 1)
	r.pending, r.count = r.pending>>count, r.count-count
	return int(n)
}

func (r *bitReader) unary() (n int) {
	for r.pending == 0 {
		n, r.count = n+r.count, 0
		if r.fill(); r.count == 0 {
			r.bad = true
			return 0
		}
	}
	zeros := bits.TrailingZeros64(r.pending)
	r.pending, r.count = r.pending>>(zeros+1), r.count-zeros-1
	return n + zeros
}

func (r *bitReader) rice(k int) int { return r.unary()<<k | r.read(k) }

func (r *bitReader) gamma() int {
	highest := r.unary()
	return r.read(highest) | 1<<min(highest, 32)
}
