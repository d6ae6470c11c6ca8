package front

// From RFC 9113.
const (
	http2Preface                    = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	http2Headers, http2Continuation = 1, 9
	http2EndHeaders                 = 4
)

// frames follows what a visitor sends over HTTP/2, to tell when a head of several frames is unfinished.
// net/http then holds the fields so far, each of which may have come as a single byte.
type frames struct {
	skip   int // what is left of the preface, or of a frame's payload
	header [9]byte
	filled int

	continues, goesOn bool // the latest frame is a later part of a head; it announces another part
}

// follow takes the next bytes, and reports whether they end within such a head.
func (f *frames) follow(b []byte) (unfinished bool) {
	for len(b) > f.skip {
		n := copy(f.header[f.filled:], b[f.skip:])
		b, f.skip = b[f.skip+n:], 0
		if f.filled += n; f.filled == len(f.header) {
			kind, flags := f.header[3], f.header[4]
			f.filled, f.skip = 0, int(f.header[0])<<16|int(f.header[1])<<8|int(f.header[2])
			f.continues, f.goesOn = f.goesOn, (kind == http2Headers || kind == http2Continuation) && flags&http2EndHeaders == 0
		}
	}
	f.skip -= len(b)
	return f.goesOn || f.continues && f.skip > 0
}
