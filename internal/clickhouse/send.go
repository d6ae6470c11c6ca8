package clickhouse

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"atajo/internal/clicks"
	"atajo/internal/fields"
)

// insertRows is how many events make an INSERT, give or take a batch. The server does
// best with few and large ones.
const insertRows = 1 << 16

const insertClicks = "INSERT INTO clicks (id, time, link, era, domain, code, bot, visitor, network, %s) FORMAT RowBinary"

// namedEvent is an event away from its batch.
type namedEvent struct {
	id string
	clicks.Event
}

// Send stores events, but for those of erased subjects.
func (s *Store) Send(ctx context.Context, batches iter.Seq[clicks.Events]) error {
	var events []namedEvent
	for batch := range batches {
		for i, e := range batch.List {
			events = append(events, namedEvent{batch.ID(i), e})
		}
		if len(events) >= insertRows {
			if err := s.insert(ctx, events); err != nil {
				return err
			}
			events = events[:0]
		}
	}
	if len(events) == 0 {
		return nil
	}
	return s.insert(ctx, events)
}

func (s *Store) insert(ctx context.Context, events []namedEvent) error {
	subjects := make([]clicks.Subject, len(events))
	for i := range events {
		subjects[i] = events[i].Subject
	}
	slices.Sort(subjects)
	subjects = slices.Compact(subjects)
	return s.withColumns(ctx, func(dimensions int) error {
		erased, err := s.subjectsIn(ctx, "erased", subjects)
		if err != nil {
			return err
		}
		sql := fmt.Sprintf(insertClicks, strings.Join(dimensionColumns()[:dimensions], ", "))
		if err := s.exec(ctx, statement{sql: sql, rows: encode(events, erased, dimensions)}); err != nil {
			return err
		}
		// An erasure that came since the first look has missed these rows.
		if erased, err = s.subjectsIn(ctx, "erased", subjects); err != nil {
			return err
		}
		return s.purge(ctx, erased)
	})
}

// encode returns events as gzipped RowBinary, without those of some ascending subjects.
func encode(events []namedEvent, without []clicks.Subject, dimensions int) []byte {
	return gzipped(func(w io.Writer) {
		var row []byte
		for i := range events {
			if !has(without, events[i].Subject) {
				row = events[i].appendRow(row[:0], dimensions)
				_, _ = w.Write(row)
			}
		}
	})
}

func (s *Store) insertCSV(ctx context.Context, table string, rows []byte) error {
	return s.exec(ctx, statement{sql: "INSERT INTO " + table + " FORMAT CSV", rows: gzipped(func(w io.Writer) { _, _ = w.Write(rows) })})
}

func gzipped(write func(io.Writer)) []byte {
	var out bytes.Buffer
	// Neither the level nor a write to memory can fail.
	zipped, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	write(zipped)
	_ = zipped.Close()
	return out.Bytes()
}

func (e *namedEvent) appendRow(b []byte, dimensions int) []byte {
	var bot byte
	if e.Bot {
		bot = 1
	}
	seconds := min(max(e.Time/1000, 0), lastQuarter.Time().Unix()-1)
	b = binary.LittleEndian.AppendUint32(appendStrings(b, e.id), uint32(seconds))
	b = binary.LittleEndian.AppendUint64(b, e.Subject.Link())
	b = binary.LittleEndian.AppendUint32(b, e.Subject.Generation())
	b = append(appendStrings(b, e.Domain, e.Code), bot)
	b = binary.LittleEndian.AppendUint64(b, e.Visitor)
	return appendStrings(appendStrings(b, e.Network), e.Names[:dimensions]...)
}

func appendStrings(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = fields.AppendSized(b, text)
	}
	return b
}
