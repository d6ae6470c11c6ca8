package snapshot

import (
	"fmt"
	"io"
)

const feedMagic = "ATAJOFED"

// FeedWriter writes a change feed. Each frame is one Write to the stream below.
type FeedWriter struct {
	w       io.Writer
	pending []byte
}

// NewFeedWriter returns a writer that sends its header with the first frame.
func NewFeedWriter(w io.Writer, origin Origin) *FeedWriter {
	return &FeedWriter{w: w, pending: appendPreamble(nil, feedMagic, origin)}
}

// Write sends the next changes.
func (w *FeedWriter) Write(f Frame) error { return w.send(frameChanges, f) }

// Heartbeat shows that the feed is alive, and carries the leader's latest change
// number, or 0 when the sender cannot reach a leader.
func (w *FeedWriter) Heartbeat(leader uint64) error {
	return w.send(frameHeartbeat, Frame{Position: Position{Change: leader}})
}

func (w *FeedWriter) send(kind byte, f Frame) error {
	b := appendFrame(w.pending, kind, f)
	w.pending = b[:0]
	_, err := w.w.Write(b)
	return err
}

// FeedReader reads a change feed and checks that it continues one history.
type FeedReader struct {
	r        io.Reader
	position Position
	leader   uint64
}

// NewFeedReader reads the header of a feed that should continue after a position.
func NewFeedReader(r io.Reader, origin Origin, after Position) (*FeedReader, error) {
	if err := readPreamble(r, feedMagic, origin); err != nil {
		return nil, fmt.Errorf("feed: %w", err)
	}
	return &FeedReader{r: r, position: after}, nil
}

// Read returns the next frame, which has no changes if it was a heartbeat. The
// error wraps io.EOF when the feed ends between frames.
func (r *FeedReader) Read() (Frame, error) {
	f, kind, _, err := readFrame(r.r)
	switch {
	case err != nil:
	case kind == frameHeartbeat:
		r.leader = f.Position.Change
		return Frame{Position: r.position}, nil
	case kind == frameChanges:
		err = f.follows(r.position)
	default:
		err = fmt.Errorf("frame of kind %d: %w", kind, ErrVersion)
	}
	if err != nil {
		return Frame{}, fmt.Errorf("feed after change %d: %w", r.position.Change, err)
	}
	r.position = f.Position
	return f, nil
}

// Leader returns what the latest heartbeat carried.
func (r *FeedReader) Leader() uint64 { return r.leader }
