package reports

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clicks"
)

// maxGroups bounds the tags or owners whose totals are held at once.
const maxGroups = 1_000_000

// Top returns the links of a scope with the most clicks, or its totals by domain, tag,
// owner or workspace. A link counts under what it has now, or had when it was deleted.
func (s *Service) Top(ctx context.Context, principal service.Principal, query admin.TopQuery) (admin.Top, error) {
	done, err := s.begin(ctx, principal)
	if err != nil {
		return admin.Top{}, err
	}
	defer done()
	c, err := s.scopeOf(ctx, principal, query.Scope)
	if err != nil {
		return admin.Top{}, err
	}
	return s.top(ctx, c, query)
}

func (s *Service) top(ctx context.Context, c scope, query admin.TopQuery) (admin.Top, error) {
	p, err := parsePeriod(query.Period)
	if err != nil {
		return admin.Top{}, err
	}
	board, err := newLeaderboard(query.Limit, query.Cursor)
	if err != nil {
		return admin.Top{}, err
	}
	if err := s.db.Node.CatchUp(ctx); err != nil {
		return admin.Top{}, err
	}
	view, err := s.viewOf(ctx, c.Workspace)
	if err != nil {
		return admin.Top{}, err
	}
	imported, importedErr := s.importedIn(c.Workspace)
	from, to, err := s.clicked(ctx, view, p)
	if err = cmp.Or(err, importedErr); err != nil {
		return admin.Top{}, err
	}
	names, err := namesOf(query.ClickFilter)
	if err != nil {
		return admin.Top{}, err
	} else if len(names) > 0 {
		imported = clicks.Total{}
	}
	head := s.db.Head()
	r := ranking{
		store: s.db.Store, head: head, now: s.db.Now(), by: query.By, imports: to == 0 && imported != clicks.Total{},
		scope: c, passes: c.Test(head.CodeKey), split: new(splitLinks),
		waiting: map[clicks.Subject]clicks.Total{}, groups: map[string]clicks.Total{}, ranked: map[uint64]bool{}, board: board,
		spread: map[string][]clicks.Subject{}, spelling: map[string]spelling{},
	}
	// An owner or a tag with few links would otherwise have every other's read.
	if c.Owner != "" || len(c.Tags) > 0 {
		only := []clicks.Subject{}
		if s.eachLink(ctx, c.Filter, clicks.MaxSubjects, func(l *state.Link) { only = append(only, l.Subject()) }) == nil {
			r.only = sorted(only)
		}
	}
	filter := clicks.Filter{Names: names}
	if err := r.read(ctx, view.Where(filter), from, to); err != nil {
		return admin.Top{}, err
	}
	// The links that have only some of their visits on the domain were put aside for a second reading.
	if filter.Domain = r.split.domain(c, head); filter.Domain.Splits() {
		r.only, r.split = sorted(slices.Concat(filter.Domain.Own, filter.Domain.Guests)), nil
		err = r.read(ctx, view.Where(filter), from, to)
	}
	if err == nil {
		err = s.creditAliases(ctx, view.Where(filter), p, &r)
	}
	if err != nil {
		return admin.Top{}, err
	}
	return r.finish()
}

// clicked returns the ends of a period, or two zeros for all time.
func (s *Service) clicked(ctx context.Context, view clicks.View, p period) (from, to clicks.Quarter, err error) {
	if p.from.IsZero() && p.to.IsZero() {
		return 0, 0, nil
	}
	p, err = s.bounded(ctx, view, p, time.Time{})
	from, to = p.quarters()
	return from, to, err
}

// ranking adds totals up by what their links have.
type ranking struct {
	store    *state.Store
	head     state.Head
	now      time.Time
	by       string
	imports  bool // the clicks that links have brought along count too
	scope    scope
	passes   func(*state.Link) bool
	only     []clicks.Subject // in order: those that pass, if they are known
	waiting  map[clicks.Subject]clicks.Total
	groups   map[string]clicks.Total
	ranked   map[uint64]bool // the links that were offered to the board with their imported clicks
	board    leaderboard
	spread   map[string][]clicks.Subject // by their domain, those with an alias on another
	split    *splitLinks                 // nil once their clicks come split
	spelling map[string]spelling         // of tags, by their names in groups
}

// spelling is that of a tag on its link with the lowest ID, so that all pages and nodes show the same.
type spelling struct {
	name string
	link uint64
}

func (r *ranking) read(ctx context.Context, view clicks.View, from, to clicks.Quarter) error {
	if err := view.Each(ctx, from, to, r.offer); err != nil {
		return err
	}
	return r.store.Read(r.lookUp)
}

// offer looks links up a few at a time, since the state must not be held while the source is slow.
func (r *ranking) offer(subject clicks.Subject, total clicks.Total) error {
	if _, listed := slices.BinarySearch(r.only, subject); (listed || r.only == nil) && (total.Clicks >= r.board.floor || r.imports) {
		r.waiting[subject] = total
	}
	if len(r.waiting) < 256 {
		return nil
	}
	return r.store.Read(r.lookUp)
}

func (r *ranking) lookUp(links *state.Reader) error {
	defer clear(r.waiting)
	for subject, total := range r.waiting {
		l, err := links.Counting(subject)
		if err != nil {
			return err
		}
		if l == nil || !r.passes(l) || !r.scope.reaches(l) {
			continue
		}
		if r.split != nil && r.scope.splits(l) {
			r.split.add(r.scope, l)
			continue
		}
		if r.noteAliases(l); r.imports && r.by == "link" && r.scope.owns(l) {
			total.Add(l.Imported.Total())
		}
		if err := r.add(l, total); err != nil {
			return err
		}
	}
	return nil
}

// addImported adds imported clicks to their groups, and the links that have no others.
func (r *ranking) addImported(links *state.Reader) error {
	return links.EachImported(r.scope.Workspace, func(id uint64, total clicks.Total) error {
		if total.Clicks < r.board.floor || r.ranked[id] {
			return nil
		}
		l, err := links.LinkOrCopy(id)
		if l == nil || !r.passes(l) || !r.scope.owns(l) {
			return err
		}
		return r.add(l, total)
	})
}

func (r *ranking) add(l *state.Link, total clicks.Total) error {
	if r.by == "link" && total.Clicks >= r.board.floor {
		shown := present.Link(r.head, l, r.now)
		r.board.add(admin.Rank{Name: shown.ShortURL, Clicks: total.Clicks, Bots: total.Bots, Link: &shown})
		if l.Imported != (state.Imported{}) {
			r.ranked[l.ID] = true
		}
	}
	for _, name := range r.groupsOf(l) {
		sum := r.groups[name]
		sum.Add(total)
		r.groups[name] = sum
	}
	if len(r.groups) > maxGroups {
		return service.Invalid("by", "%s makes more than the limit of %d totals; narrow the scope or the time", r.by, maxGroups)
	}
	return nil
}

func (r *ranking) finish() (_ admin.Top, err error) {
	if r.imports {
		err = r.store.Read(r.addImported)
	}
	for name, total := range r.groups {
		r.board.add(admin.Rank{Name: cmp.Or(r.spelling[name].name, name), Clicks: total.Clicks, Bots: total.Bots})
	}
	return r.board.page(), err
}

func (r *ranking) groupsOf(l *state.Link) (names []string) {
	switch head := r.head; r.by {
	case "domain":
		return []string{head.Domains[l.Domain].Name}
	case "owner":
		return []string{l.Owner}
	case "workspace":
		return []string{head.Workspaces[l.Workspace].Name}
	case "tag":
		for _, tag := range l.Tags {
			name := state.FoldTag(tag)
			if known, found := r.spelling[name]; !found || l.ID < known.link {
				r.spelling[name] = spelling{tag, l.ID}
			}
			names = append(names, name)
		}
	}
	return sorted(names)
}

// leaderboard keeps one page of any number of ranks, and the rank after it.
type leaderboard struct {
	limit int
	after *admin.Rank // the last of the page before
	ranks []admin.Rank
	floor uint64 // a rank with fewer clicks cannot get on
}

// A cursor of a leaderboard is the clicks and the name of a rank.
func newLeaderboard(limit int, cursor string) (leaderboard, error) {
	b := leaderboard{limit: limit, ranks: []admin.Rank{}}
	if cursor == "" {
		return b, nil
	}
	place, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(place) < 8 {
		return b, service.ErrBadCursor()
	}
	b.after = &admin.Rank{Clicks: binary.BigEndian.Uint64(place), Name: string(place[8:])}
	return b, nil
}

func byRank(x, y admin.Rank) int {
	return cmp.Or(cmp.Compare(y.Clicks, x.Clicks), strings.Compare(x.Name, y.Name))
}

func (b *leaderboard) add(rank admin.Rank) {
	if b.after != nil && byRank(rank, *b.after) <= 0 {
		return
	}
	if b.ranks = append(b.ranks, rank); len(b.ranks) > 2*b.limit {
		b.settle()
	}
}

func (b *leaderboard) settle() {
	if slices.SortFunc(b.ranks, byRank); len(b.ranks) > b.limit {
		b.ranks, b.floor = b.ranks[:b.limit+1], b.ranks[b.limit].Clicks
	}
}

func (b *leaderboard) page() admin.Top {
	if b.settle(); len(b.ranks) <= b.limit {
		return admin.Top{Items: b.ranks}
	}
	last := b.ranks[b.limit-1]
	next := base64.RawURLEncoding.EncodeToString(append(binary.BigEndian.AppendUint64(nil, last.Clicks), last.Name...))
	return admin.Top{Items: b.ranks[:b.limit], NextCursor: &next}
}
