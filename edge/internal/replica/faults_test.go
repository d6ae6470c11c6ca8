package replica

import (
	"context"
	"io"
	"net"
	"sync/atomic"

	"atajo/internal/wire"
)

// faulty is a real client whose streams and questions pass through hooks.
type faulty struct {
	*wire.Client
	feed   func(io.Reader) io.Reader
	file   func(name string, offset int64, rest io.Reader) io.Reader
	latest func(context.Context) (wire.Point, error)
}

type readCloser struct {
	io.Reader
	io.Closer
}

func (s faulty) Feed(ctx context.Context, after wire.Point) (io.ReadCloser, error) {
	stream, err := s.Client.Feed(ctx, after)
	if err != nil || s.feed == nil {
		return stream, err
	}
	return readCloser{s.feed(stream), stream}, nil
}

func (s faulty) File(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	stream, err := s.Client.File(ctx, name, offset)
	if err != nil || s.file == nil {
		return stream, err
	}
	return readCloser{s.file(name, offset, stream), stream}, nil
}

func (s faulty) Latest(ctx context.Context) (wire.Point, error) {
	if s.latest == nil {
		return s.Client.Latest(ctx)
	}
	return s.latest(ctx)
}

func unreachable() *wire.Client {
	return wire.NewClient(func(context.Context) (net.Conn, error) { return nil, net.ErrClosed })
}

// flipper changes one bit, of the byte at an offset.
type flipper struct {
	io.Reader
	offset int64
}

func (f *flipper) Read(b []byte) (int, error) {
	n, err := f.Reader.Read(b)
	if 0 <= f.offset && f.offset < int64(n) {
		b[f.offset] ^= 1
	}
	f.offset -= int64(n)
	return n, err
}

func harms() map[string]func(io.Reader, int64) io.Reader {
	return map[string]func(io.Reader, int64) io.Reader{
		"flipped": func(r io.Reader, offset int64) io.Reader { return &flipper{r, offset} },
		"cut":     io.LimitReader,
	}
}

// counting counts the downloads of a source.
func counting(u *upstream, downloads *atomic.Int64) Source {
	return faulty{Client: u.client, file: func(_ string, _ int64, rest io.Reader) io.Reader {
		downloads.Add(1)
		return rest
	}}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(b []byte) (int, error) { return f(b) }
