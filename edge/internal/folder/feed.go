package folder

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"atajo/internal/wire"
	"atajo/snapshot"
)

var errSuperseded = errors.New("the folder has a newer manifest or feed")

// overlap is how much of a feed file is read again to tell that it is still the same.
const overlap = 64

// Feed returns the changes after a point, as they arrive in the folder.
func (s *Source) Feed(ctx context.Context, after wire.Point) (io.ReadCloser, error) {
	m, err := s.manifestFor(ctx, after)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.CloseWithError(s.relay(ctx, m, after, snapshot.NewFeedWriter(w, after.Origin)))
	}()
	return stream{r, cancel, done}, nil
}

type stream struct {
	*io.PipeReader
	cancel func()
	done   <-chan struct{}
}

func (s stream) Close() error {
	s.cancel()
	err := s.PipeReader.Close()
	<-s.done
	return err
}

// manifestFor returns the manifest, if its feed can continue from a point.
func (s *Source) manifestFor(ctx context.Context, after wire.Point) (snapshot.Manifest, error) {
	m, err := s.Manifest(ctx)
	switch {
	case err != nil:
	case m.Origin != after.Origin:
		err = fmt.Errorf("%w: the folder is of another history", wire.ErrDiverged)
	case m.Position.Change > after.Position.Change:
		err = fmt.Errorf("%w past change %d", wire.ErrTrimmed, after.Position.Change)
	}
	return m, err
}

// relay passes on what the edge lacks of the feed of each manifest in turn.
func (s *Source) relay(ctx context.Context, m snapshot.Manifest, at wire.Point, out *snapshot.FeedWriter) error {
	err := out.Heartbeat(at.Position.Change)
	for err == nil {
		var feed *snapshot.FeedReader
		feed, err = snapshot.NewFeedReader(bufio.NewReader(&tail{ctx: ctx, source: s, manifest: m}), m.Origin, m.Position)
		for err == nil {
			var frame snapshot.Frame
			frame, err = feed.Read()
			frame.Changes = slices.DeleteFunc(frame.Changes, func(c snapshot.Change) bool { return c.Number <= at.Position.Change })
			if len(frame.Changes) > 0 {
				at.Position, err = frame.Position, out.Write(frame)
			}
		}
		if errors.Is(err, errSuperseded) {
			m, err = s.manifestFor(ctx, at)
		}
	}
	return err
}

// tail reads a manifest's feed file as it grows, until either is replaced.
// It opens the file for every read, because rsync replaces a file to extend it.
// A core that restarts writes the file anew, in other frames, and an offset in
// the old one then means nothing.
type tail struct {
	ctx      context.Context
	source   *Source
	manifest snapshot.Manifest
	offset   int64
	last     []byte // the bytes before offset
}

func (t *tail) Read(b []byte) (int, error) {
	for {
		_, changed := t.source.changed.Watch()
		if n, err := t.readNow(b); n > 0 || !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrNotExist) {
			return n, err
		}
		if m, err := t.source.Manifest(t.ctx); err == nil && m.Journal != t.manifest.Journal {
			return 0, errSuperseded
		}
		select {
		case <-changed:
		case <-t.ctx.Done():
			return 0, t.ctx.Err()
		}
	}
}

func (t *tail) readNow(b []byte) (int, error) {
	f, err := t.source.File(t.ctx, wire.FeedFile(t.manifest), t.offset-int64(len(t.last)))
	if err != nil {
		return 0, err
	}
	defer f.Close()
	again, err := io.ReadAll(io.LimitReader(f, int64(len(t.last))))
	if err != nil {
		return 0, err
	}
	if !bytes.Equal(again, t.last) {
		return 0, errSuperseded
	}
	n, err := f.Read(b)
	again = append(again, b[:n]...)
	t.offset, t.last = t.offset+int64(n), again[max(len(again)-overlap, 0):]
	return n, err
}
