package clicks

import (
	"context"
	"errors"
	"iter"
)

// ErrUnavailable reports a Source that cannot be read now.
var ErrUnavailable = errors.New("statistics are unavailable")

// MaxSubjects is the most subjects that are worth naming one by one. A question may have more.
const MaxSubjects = 100_000

// Source is where statistics are read from.
type Source interface {
	View
	// Erase removes a subject's clicks. It is safe to repeat.
	Erase(ctx context.Context, subject Subject) error
}

// View is the clicks of all the links of a Source, or of some. Subjects are given in ascending order,
// and are not checked against those links.
type View interface {
	// First returns a time before which there are no clicks, or false if there are none.
	First(ctx context.Context) (Quarter, bool, error)
	// Report sums up the subjects, or all for nil, in the periods from each of the
	// ascending bounds to the next. There are two bounds or more.
	Report(ctx context.Context, subjects []Subject, bounds []Quarter) (Report, error)
	// Each shows visit, in any order, the total of every subject that has one from a
	// time until before another. For two zeros that is all time.
	Each(ctx context.Context, from, to Quarter, visit func(Subject, Total) error) error
	// Where returns the clicks that pass a filter, in place of any that the view has. A report
	// under a filter with a Domain must name its subjects.
	Where(Filter) View
}

// Count is a total with its distinct visitors.
type Count struct {
	Total
	Visitors uint64
}

// Report is the statistics of some time.
type Report struct {
	Count
	Series []Count // one for each period
	// Facets has at least the commonest hundred names of each dimension.
	Facets map[Facet]uint64

	// Untested is the clicks of which a Filter cannot tell whether they pass. They are in no other figure.
	Untested uint64
	// LacksVisitors says that a Filter has split clicks whose visitors were too many to keep apart. None are counted then.
	LacksVisitors bool
}

// Sink is an outside engine that takes raw events.
type Sink interface {
	// Send returns nil only once the engine has every event. After an error, or a crash,
	// some or all of them are sent again.
	Send(ctx context.Context, batches iter.Seq[Events]) error
	Close() error
}
