package clickhouse

import (
	"context"
	"fmt"
	"slices"

	"atajo/internal/clicks"
)

// Group is the links of some homes. Its zero value is all.
type Group struct {
	Workspace *uint32
	Domains   []uint32 // any of them, unless it is empty
	// Links lists them, as they were at Filing or later, for the clicks that are in no round.
	// The server keeps no such set, so each statement carries it. Nil stands for all.
	Links  *clicks.Links
	Filing Filing
}

// homes returns the condition for the group's scopes.
func (g Group) homes() string {
	condition := fmt.Sprint("scope >= ", firstHome)
	if g.Workspace != nil {
		condition = fmt.Sprintf("scope BETWEEN %d AND %d", Home{*g.Workspace, 0}.scope(), Home{*g.Workspace, 1<<domainBits - 1}.scope())
	}
	if len(g.Domains) > 0 {
		condition = allOf(condition, oneOf(fmt.Sprintf("bitAnd(scope, %d)", 1<<domainBits-1), g.Domains))
	}
	return condition
}

// fits reports whether a round knows where the group's links are.
func (g Group) fits(r round) bool {
	return g.Links == nil || r.Epoch == g.Filing.Epoch && r.Moves >= g.Filing.Moves
}

// view implements clicks.View.
type view struct {
	store  *Store
	group  Group
	links  string // the condition for the group's raw clicks
	except clicks.Spans
	filter clicks.Filter
}

// View returns the clicks of a group, but for those in some spans.
func (s *Store) View(group Group, except clicks.Spans) clicks.View {
	v := view{store: s, group: group, links: always, except: except}
	if group.Links != nil && len(group.Links.Words) == 0 {
		v.links = within(clicks.Links{Words: []uint64{0}, Masks: []uint64{0}})
	} else if group.Links != nil {
		v.links = within(*group.Links)
	}
	return v
}

func (v view) Where(filter clicks.Filter) clicks.View {
	v.filter = filter
	return v
}

// wanted returns the view's time from one quarter until before another, and the rounds that have some of it.
func (v view) wanted(ctx context.Context, from, to clicks.Quarter, fits func(round) bool) (clicks.Spans, []round, error) {
	span := clicks.Span{From: from, To: min(to, lastQuarter)}
	wanted := clicks.Spans{span}.Without(v.except)
	all, err := v.store.rounds(ctx, span)
	if code := codeOf(err); code == unknownTable || code == syntaxError { // there are no rollups, or the server is too old for them
		err = nil
	}
	return wanted, usable(all, func(r round) bool { return fits(r) && len(wanted.Within(r.Span)) > 0 }), err
}

func anyRound(round) bool { return true }

// First does not heed the filter. For all links it reads the server's list of parts rather than the rows.
func (v view) First(ctx context.Context) (first clicks.Quarter, found bool, err error) {
	var rows uint64
	v.filter = clicks.Filter{}
	err = v.store.withSchema(ctx, func() error {
		sql := fmt.Sprintf(`SELECT count(), intDiv(toUInt32(min(min_time)), 900) FROM system.parts
			WHERE database = '%s' AND table = 'clicks' AND active AND rows > 0`, v.store.database)
		if v.links != always {
			wanted, rounds, err := v.wanted(ctx, 0, lastQuarter, v.group.fits)
			if err != nil {
				return err
			}
			sql = "SELECT count(), min(" + quarterOfTime + ") FROM clicks WHERE " + v.links + " AND (link, era) NOT IN (SELECT link, era FROM erased)"
			if len(rounds) > 0 {
				sql = "SELECT count(), min(earliest) FROM (" + v.ofHomes(rounds, wanted, []clicks.Quarter{0, lastQuarter}).series("quarter") + ")"
			}
		}
		return v.store.query(ctx, sql, []any{&rows, &first}, nil)
	})
	return first, rows > 0, err
}

func (v view) Report(ctx context.Context, subjects []clicks.Subject, bounds []clicks.Quarter) (clicks.Report, error) {
	if subjects != nil && len(subjects) == 0 {
		return emptyReport(bounds), nil
	}
	bounds = slices.Clone(bounds)
	for i, bound := range bounds {
		bounds[i] = min(bound, lastQuarter)
	}
	return v.store.report(ctx, bounds, func(dimensions int) (string, error) {
		listed, links, fits := always, v.links, anyRound
		switch {
		case subjects == nil:
			fits = v.group.fits
		case len(subjects) <= clicks.MaxSubjects:
			listed, links = among(subjects), always
		default:
			links = listing(subjects)
		}
		wanted, rounds, err := v.wanted(ctx, bounds[0], bounds[len(bounds)-1], fits)
		switch {
		case err != nil:
			return "", err
		case len(rounds) > 0 && subjects == nil:
			return v.ofHomes(rounds, wanted, bounds).statement(bounds), nil
		case len(rounds) > 0:
			from, err := v.ofSubjects(ctx, subjects, rounds, wanted, bounds)
			return from.statement(bounds), err
		}
		return reportStatement(counted(listed, links+" AND "+passing(v.filter, dimensions)+" AND "+during(wanted...)), bounds, dimensions), nil
	})
}

// Each shows the subjects in ascending order.
func (v view) Each(ctx context.Context, from, to clicks.Quarter, visit func(clicks.Subject, clicks.Total) error) error {
	if from == 0 && to == 0 {
		to = lastQuarter
	}
	return v.store.withColumns(ctx, func(dimensions int) error {
		wanted, rounds, err := v.wanted(ctx, from, to, anyRound)
		if err != nil || len(wanted) == 0 {
			return err
		}
		sql := "SELECT link, era, countIf(bot = 0), countIf(bot != 0) FROM " + counted(always, v.links+" AND "+passing(v.filter, dimensions)+" AND "+during(wanted...))
		if len(rounds) > 0 {
			sql = v.totals(rounds, wanted)
		}
		var link uint64
		var era uint32
		var total clicks.Total
		return v.store.query(ctx, sql+" GROUP BY link, era ORDER BY link, era", []any{&link, &era, &total.Clicks, &total.Bots}, func() error {
			return visit(clicks.SubjectOf(link, era), total)
		})
	})
}
