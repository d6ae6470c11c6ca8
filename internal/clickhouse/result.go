package clickhouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxValue is the most bytes of one row, or of any other part of a result.
const maxValue = 1 << 20

var errStrayRow = errors.New("the reply has a row that was not asked for")

// query runs a SELECT. It reads each row into what columns point to, and then calls
// row, unless that is nil. The rows are a result only if the error is nil.
//
// Results come as JSON, which has an end. RowBinary has none: cut between two rows
// it looks whole, and an exception that follows it looks like more rows.
func (s *Store) query(ctx context.Context, sql string, columns []any, row func() error) error {
	return s.read(ctx, statement{sql: sql}, columns, row)
}

func (s *Store) read(ctx context.Context, st statement, columns []any, row func() error) error {
	st.sql += " FORMAT JSONCompact"
	return s.post(ctx, st, func(body io.Reader) error {
		var stopped error
		r := newResult(body)
		err := r.read(columns, func() error {
			if row != nil {
				stopped = row()
			}
			return stopped
		})
		if err == nil || stopped != nil {
			return stopped
		}
		// What could not be read is most likely the server's reason.
		text, _ := s.message(io.MultiReader(strings.NewReader(err.Error()+" "), r.decoder.Buffered()))
		return s.unavailable(fmt.Errorf("broken reply: %s", text))
	})
}

// result reads JSONCompact a row at a time.
type result struct {
	decoder *json.Decoder
	budget  *io.LimitedReader
}

func newResult(body io.Reader) result {
	budget := &io.LimitedReader{R: body, N: maxValue}
	return result{json.NewDecoder(budget), budget}
}

func (r result) read(columns []any, row func() error) error {
	if err := r.expect('{'); err != nil {
		return err
	}
	got, declared := 0, -1
	for r.decoder.More() {
		key, err := r.decoder.Token()
		if err != nil {
			return err
		}
		switch key {
		case "data":
			err = r.rows(columns, func() error { got++; return row() })
		case "rows":
			err = r.decoder.Decode(&declared)
		case "exception":
			var text string
			err = r.decoder.Decode(&text)
			return errors.Join(errors.New(text), err)
		default:
			err = r.decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	if err := r.expect('}'); err != nil {
		return err
	}
	if got != declared {
		return fmt.Errorf("%d rows came, which is not what the reply counts", got)
	}
	if _, err := r.decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("the result is not the end"), err)
	}
	return nil
}

func (r result) rows(columns []any, row func() error) error {
	if err := r.expect('['); err != nil {
		return err
	}
	for values := []any(nil); r.decoder.More(); r.budget.N = maxValue {
		values = append(values[:0], columns...)
		if err := r.decoder.Decode(&values); err != nil {
			return err
		}
		// Decode changes the slice itself for a null, or for too few or too many values.
		if !slices.Equal(values, columns) {
			return errors.New("a row does not have the columns that were asked for")
		}
		if err := row(); err != nil {
			return err
		}
	}
	return r.expect(']')
}

func (r result) expect(want json.Delim) error {
	got, err := r.decoder.Token()
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err == nil && got != want {
		err = fmt.Errorf("%v is missing", want)
	}
	return err
}
