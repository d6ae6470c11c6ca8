// Package archive keeps raw events in Parquet files, in a folder or an S3 bucket.
//
// A file is written as a draft, and gets its name only when it is whole. The name has
// the first event's ID and the number of events, so a retry either replaces a file
// with its equal or makes another: no event is ever overwritten away.
package archive

import (
	"context"
	"fmt"
	"io"
	"iter"

	"atajo/internal/clicks"
	"atajo/internal/sys/objects"
)

// Sink is a clicks.Sink.
type Sink struct {
	drafts string
	store  objects.Store
}

// New checks the settings. It touches neither the folder nor the server. Files for a
// bucket are drafted in the folder scratch.
func New(cfg objects.Config, scratch string) (*Sink, error) {
	store, err := objects.Open(cfg)
	if err != nil {
		return nil, fmt.Errorf("the archive: %w", err)
	}
	return &Sink{drafts: scratch, store: store}, nil
}

// Send makes one file, or none if there are no events. They should be of one hour,
// since the first of them decides where the file goes.
func (s *Sink) Send(ctx context.Context, batches iter.Seq[clicks.Events]) error {
	return s.store.Stream(ctx, s.drafts, func(w io.Writer) (string, error) {
		wrote, err := write(ctx, w, batches)
		if wrote.count == 0 {
			return "", err
		}
		return wrote.name(), err
	})
}

// Close ends any connections.
func (s *Sink) Close() error {
	s.store.Close()
	return nil
}

// contents is what names a file.
type contents struct {
	hour    clicks.Hour
	firstID string
	count   int
}

func (c contents) name() string {
	t := c.hour.Time()
	return fmt.Sprintf("date=%s/hour=%02d/%s-%d.parquet", t.Format("2006-01-02"), t.Hour(), c.firstID, c.count)
}
