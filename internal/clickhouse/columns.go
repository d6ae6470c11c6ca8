package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"atajo/internal/clicks"
)

// dimensionColumns returns those of the dimensions, in the order of their numbers.
func dimensionColumns() []string {
	return strings.Fields("country city referrer device system browser rule variant utm_source utm_medium utm_campaign visited_code visited_domain via")
}

// withColumns is withSchema for work on so many of the dimensionColumns.
//
// The first release's table has only the first few. The rest are added to it under the same
// version of the schema, since that release names the columns that it uses. A user who may
// not add them goes on without.
func (s *Store) withColumns(ctx context.Context, work func(dimensions int) error) error {
	return s.withSchema(ctx, func() error {
		err := work(clicks.Dimensions)
		if !slices.Contains([]int{noSuchColumn, unknownIdentifier}, codeOf(err)) {
			return err
		}
		if err = s.addColumns(ctx); err == nil {
			return work(clicks.Dimensions)
		} else if codeOf(err) == accessDenied {
			return work(clicks.FirstDimensions)
		}
		return err
	})
}

// addColumns takes a refusal for another node's success if the column is there. 18.16 has no IF NOT EXISTS.
func (s *Store) addColumns(ctx context.Context) error {
	for _, name := range dimensionColumns()[clicks.FirstDimensions:] {
		err := s.define(ctx, fmt.Sprintf("ALTER TABLE clicks ADD COLUMN %s String", name))
		if _, refused := errors.AsType[refusal](err); refused && s.query(ctx, "SELECT "+name+" FROM clicks LIMIT 0", []any{new(string)}, nil) == nil {
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}
