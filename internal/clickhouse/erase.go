package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"atajo/internal/clicks"
)

// deleteSubjects is the most subjects that one deletion names.
const deleteSubjects = 500

// Erase stops a subject's clicks from counting at once, and has the server delete
// them in the background.
//
// It marks the subject and then looks for rows, while Send adds rows and then looks
// for marks. However the two overlap, one of them sees the other's work.
func (s *Store) Erase(ctx context.Context, subject clicks.Subject) error {
	return s.withSchema(ctx, func() error {
		mark := fmt.Sprintf("INSERT INTO erased (link, era) VALUES (%d, %d)", subject.Link(), subject.Generation())
		if err := s.exec(ctx, statement{sql: mark}); err != nil {
			return err
		}
		return s.purge(ctx, []clicks.Subject{subject})
	})
}

// purge deletes the rows of erased subjects, and outdates their rounds. A deletion visits every part of the
// table, so it asks for none unless there are rows.
func (s *Store) purge(ctx context.Context, erased []clicks.Subject) error {
	left, err := s.subjectsIn(ctx, "clicks", erased)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		if err := s.outdate(ctx, among(left)); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(left, deleteSubjects) {
		conditions := make([]string, len(some))
		for i, subject := range some {
			conditions[i] = among([]clicks.Subject{subject})
		}
		if err := s.define(ctx, "ALTER TABLE clicks DELETE WHERE "+strings.Join(conditions, " OR ")); err != nil {
			return err
		}
	}
	return nil
}

// subjectsIn returns those of some subjects that have a row in a table, in ascending order.
func (s *Store) subjectsIn(ctx context.Context, table string, subjects []clicks.Subject) (found []clicks.Subject, err error) {
	if len(subjects) == 0 {
		return nil, nil
	}
	var link uint64
	var era uint32
	sql := fmt.Sprintf("SELECT DISTINCT link, era FROM %s WHERE %s ORDER BY link, era", table, among(subjects))
	err = s.query(ctx, sql, []any{&link, &era}, func() error {
		if found = append(found, clicks.SubjectOf(link, era)); len(found) > len(subjects) {
			return s.unavailable(errStrayRow)
		}
		return nil
	})
	return found, err
}
