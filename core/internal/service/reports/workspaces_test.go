package reports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/core/internal/service"
	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/clicks"
	"atajo/internal/clicks/clickstest"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
)

// model is a cluster's links with their raw clicks. A workspace's report is a plain count over those that it has now.
type model struct {
	t          *testing.T
	db         *service.DB
	random     *rand.Rand
	start      time.Time
	workspaces []string
	links      []*modelLink
	batches    uint32
}

type modelLink struct {
	state.Link
	erased bool
	events []clicks.Event
}

const modelDays = 6

func newModel(t *testing.T, seed uint64, db *service.DB) *model {
	start := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -modelDays)
	return &model{t: t, db: db, random: rand.New(rand.NewPCG(seed, 1)), start: start, workspaces: []string{"default"}}
}

// reader returns a key that is confined to a workspace.
func reader(workspace uint32) service.Principal {
	return service.Principal{Rights: state.Rights{Role: state.ReadOnly, Workspace: workspace}, Verify: func() error { return nil }}
}

func (m *model) propose(c state.Command) {
	m.t.Helper()
	_, err := m.db.ProposeAs(m.t.Context(), servicetest.Admin(), c)
	must.Do(m.t, err)
}

func (m *model) add(workspace uint32) *modelLink {
	l := state.Link{Domain: link.DefaultDomain, Alias: fmt.Sprint("link", len(m.links)), NoCode: true, Workspace: workspace}
	l.Options = link.Options{LongURL: "https://example.com/", Tags: []string{fmt.Sprint("tag", m.random.IntN(2))}, Owner: fmt.Sprint("owner", m.random.IntN(2))}
	if m.random.IntN(3) == 0 {
		l.Imported.Clicks = 1 + m.random.Uint64N(50)
	}
	m.links = append(m.links, &modelLink{Link: *servicetest.Add(m.t, m.db, l)})
	return m.links[len(m.links)-1]
}

// run takes random steps. The first quarter of them have only the default workspace.
func (m *model) run(steps int, deliver func(clicks.Events), after func(step int)) {
	for range 4 {
		m.add(state.DefaultWorkspace)
	}
	for step := range steps {
		for step == steps/4 && len(m.workspaces) < 4 {
			m.workspaces = append(m.workspaces, fmt.Sprint("team", len(m.workspaces)))
			servicetest.AddWorkspace(m.t, m.db, m.workspaces[len(m.workspaces)-1])
		}
		l, somewhere := m.links[m.random.IntN(len(m.links))], m.random.Uint32N(uint32(len(m.workspaces)))
		at := state.Address{Domain: l.Domain, Slug: l.Alias}
		switch choice := m.random.IntN(16); {
		case choice < 6:
			deliver(m.click())
		case choice < 9 || l.erased:
			m.add(somewhere)
		case choice == 9:
			m.propose(state.Command{EraseStats: &at})
			l.Generation, l.events, l.Imported = l.Generation+1, nil, state.Imported{}
		case choice == 10 && l.Deleted:
			m.propose(state.Command{Erase: &at})
			l.erased, l.events, l.Imported = true, nil, state.Imported{}
		case l.Deleted:
			m.propose(state.Command{Restore: &state.Restore{Address: at}})
			l.Deleted = false
		case choice < 12:
			m.propose(state.Command{Delete: &state.Delete{Address: at}})
			l.Deleted = true
		default:
			m.propose(state.Command{Edit: &state.Edit{Address: at, MoveTo: &somewhere}})
			l.Workspace = somewhere
		}
		after(step)
	}
}

// click returns clicks of one day, some of them of generations that are erased.
func (m *model) click() clicks.Events {
	batch, day := clicks.Events{Batch: clicks.BatchID{Spool: 1, Number: m.batches}}, m.start.AddDate(0, 0, m.random.IntN(modelDays))
	m.batches++
	for range 4 {
		l := m.links[m.random.IntN(len(m.links))]
		for range 8 {
			e := clicks.Event{
				Subject: clicks.SubjectOf(l.ID, l.Generation-min(l.Generation, m.random.Uint32N(2))), Time: day.UnixMilli() + m.random.Int64N(24*3_600_000),
				Bot: m.random.IntN(9) == 0, Visitor: clickstest.Visitor(m.random.IntN(200)), Names: [clicks.Dimensions]string{clicks.Referrer: l.Alias + ".example"},
			}
			if batch.List = append(batch.List, e); !l.erased && e.Subject == l.Subject() {
				l.events = append(l.events, e)
			}
		}
	}
	return batch
}

func sealed(events clicks.Events) []byte {
	var counter clicks.Counter
	for i := range events.List {
		counter.Add(&events.List[i])
	}
	return counter.Seal(events.Batch, time.Now()).Bytes()
}

// check holds the reports of every workspace against the model.
func (m *model) check(s *Service) {
	ctx := m.t.Context()
	must.Do(m.t, s.carryOutErasures(ctx))
	if s.store.Erasures() > 0 {
		must.Do(m.t, s.store.Purge(ctx)) // which takes erased visitors out of the sums
	}
	from := m.start.Add(time.Duration(m.random.IntN(3*96)) * clicks.QuarterLength)
	totals := map[string]uint64{}
	for workspace, name := range m.workspaces {
		m.checkScope(s, uint32(workspace), admin.Scope{}, from)
		m.checkScope(s, uint32(workspace), []admin.Scope{{Tags: []string{"tag0"}}, {Owner: "owner0"}, {Domain: "go.example"}}[m.random.IntN(3)], time.Time{})
		if all := m.checkScope(s, uint32(workspace), admin.Scope{}, time.Time{}); all > 0 {
			totals[name] = all
		}
	}
	top, err := s.Top(ctx, servicetest.Admin(), admin.TopQuery{By: "workspace", Limit: 10})
	must.Do(m.t, err)
	m.equal("the workspaces", clicksByName(top), totals)
}

func (m *model) equal(what string, got, want any) {
	m.t.Helper()
	if !reflect.DeepEqual(got, want) {
		m.t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func clicksByName(top admin.Top) map[string]uint64 {
	ranks := map[string]uint64{}
	for _, rank := range top.Items {
		if rank.Clicks > 0 {
			ranks[path.Base(rank.Name)] = rank.Clicks
		}
	}
	return ranks
}

// checkScope is for all time, or for two days from a time. It returns the clicks.
func (m *model) checkScope(s *Service, workspace uint32, scope admin.Scope, from time.Time) uint64 {
	var period admin.Period
	if !from.IsZero() {
		period = admin.Period{From: from.Format(time.RFC3339), To: from.AddDate(0, 0, 2).Format(time.RFC3339)}
	}
	var whole []clicks.Event
	var imported uint64
	byDay, ranks, first := map[string][]clicks.Event{}, map[string]uint64{}, time.Now().UnixMilli()
	for _, l := range m.links {
		if l.Workspace != workspace {
			continue
		}
		for _, e := range l.events {
			first = min(first, e.Time)
		}
		if scope.Tags != nil && !slices.Equal(scope.Tags, l.Tags) || cmp.Or(scope.Owner, l.Owner) != l.Owner {
			continue
		}
		if from.IsZero() && l.Imported.Clicks > 0 {
			imported, ranks[l.Alias] = imported+l.Imported.Clicks, l.Imported.Clicks
		}
		for _, e := range l.events {
			if at := time.UnixMilli(e.Time).UTC(); from.IsZero() || !at.Before(from) && at.Before(from.AddDate(0, 0, 2)) {
				if whole, byDay[nameOf(at, "day")] = append(whole, e), append(byDay[nameOf(at, "day")], e); !e.Bot {
					ranks[l.Alias]++
				}
			}
		}
	}
	got, err := s.Stats(m.t.Context(), reader(workspace), scope, admin.StatsQuery{Period: period})
	top, topErr := s.Top(m.t.Context(), reader(workspace), admin.TopQuery{Scope: scope, Period: period, By: "link", Limit: 100})
	must.Do(m.t, errors.Join(err, topErr))
	what := fmt.Sprintf(" of workspace %d, %v, %v", workspace, scope, period)
	want, referrers := plainly(whole)
	want.Clicks += imported
	m.equal("the whole"+what, admin.Point{Clicks: got.Clicks, Bots: got.Bots, UniqueVisitors: got.UniqueVisitors}, want)
	for _, share := range got.Referrers {
		m.equal(share.Name+what, share.Clicks, referrers[share.Name])
	}
	for _, point := range got.Series {
		want, _ := plainly(byDay[nameOf(point.Time, "day")])
		want.Time = point.Time
		m.equal("a day"+what, point, want)
		delete(byDay, nameOf(point.Time, "day"))
	}
	m.equal("the referrers and the days that are left out"+what, []int{len(got.Referrers), len(byDay)}, []int{len(referrers), 0})
	m.equal("the ranks"+what, clicksByName(top), ranks)
	if from.IsZero() && len(m.workspaces) > 1 {
		m.equal("the beginning"+what, got.From.UTC(), time.UnixMilli(first).UTC().Truncate(24*time.Hour))
	}
	return got.Clicks
}

// One node follows every step. Another gets its batches late and in any order, and a third takes copies of that.
func TestReportsOfWorkspacesAgreeWithAModelOnEveryNode(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m, ctx := newModel(t, seed, servicetest.DB(t)), t.Context()
			node := func() *Service {
				store := servicetest.Stats(t)
				return New(m.db, store, nil)
			}
			prompt, late, copied := node(), node(), node()
			var waiting [][]byte
			m.run(120, func(events clicks.Events) {
				waiting = append(waiting, sealed(events))
				must.Do(t, prompt.Count(ctx, sealed(events)))
			}, func(step int) {
				must.Do(t, errors.Join(prompt.carryOutMoves(ctx, nil), prompt.carryOutErasures(ctx)))
				for len(waiting) > 0 && (step%60 == 59 || m.random.IntN(3) == 0) {
					i := m.random.IntN(len(waiting))
					must.Do(t, late.Count(ctx, waiting[i]))
					waiting = slices.Delete(waiting, i, i+1)
				}
				if step%60 == 59 {
					must.Do(t, copied.store.Adopt(late.store.Checkpoint, Locator(m.db.Store)))
					m.check(late)
					m.check(copied)
				}
				if step%40 == 39 {
					m.check(prompt)
				}
			})
		})
	}
}

func TestANodeCountsANewLinkOnlyOnceItKnowsItsWorkspace(t *testing.T) {
	t.Parallel()
	var lagging atomic.Bool
	gate, store, ctx := make(chan struct{}), servicetest.Stats(t), t.Context()
	db := servicetest.Lagging(t, func() {
		if lagging.Swap(false) {
			gate <- struct{}{}
			<-gate
		}
	})
	s, team := New(db, store, nil), servicetest.AddWorkspace(t, db, "team")
	lease, err := db.Propose(ctx, state.Command{Lease: 1})
	must.Do(t, err)
	l := state.Link{ID: lease.FirstID, Domain: link.DefaultDomain, Workspace: team, Options: link.Options{LongURL: "https://example.com/"}}
	batch := sealed(clicks.Events{List: []clicks.Event{{Subject: l.Subject(), Time: time.Now().UnixMilli()}}})

	lagging.Store(true)
	var creating errgroup.Group
	creating.Go(func() error {
		_, err := db.Propose(ctx, state.Command{Create: &state.Create{Items: []state.Item{{Link: l}}}})
		return err
	})
	<-gate
	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	if err := s.Count(brief, batch); err == nil || store.Has(clicks.BatchID{}) {
		t.Errorf("the node counted a link that it had not heard of: %v", err)
	}
	close(gate)
	must.Do(t, errors.Join(s.Count(ctx, batch), creating.Wait()))
	if got, err := s.Stats(ctx, reader(team), admin.Scope{}, admin.StatsQuery{}); err != nil || got.Clicks != 1 {
		t.Errorf("its workspace has %d clicks: %v", got.Clicks, err)
	}
}

func TestReportsAndLiveClicksKeepToTheWorkspace(t *testing.T) {
	t.Parallel()
	store, ctx := servicetest.Stats(t), t.Context()
	m := newModel(t, 1, servicetest.DB(t))
	s, team := New(m.db, store, nil), servicetest.AddWorkspace(t, m.db, "team")
	ours, theirs := m.add(team), m.add(state.DefaultWorkspace)
	click := func(id uint64) {
		m.batches++
		event := clicks.Event{Subject: clicks.SubjectOf(id, 0), Time: time.Now().UnixMilli()}
		must.Do(t, s.Count(ctx, sealed(clicks.Events{Batch: clicks.BatchID{Number: m.batches}, List: []clicks.Event{event}})))
	}
	_, statsErr := s.LinkStats(ctx, reader(team), "", theirs.Alias, admin.StatsQuery{})
	_, watchErr := s.Watch(ctx, reader(team), admin.Scope{}, theirs.Alias)
	if !errors.Is(statsErr, state.ErrNotFound) || !errors.Is(watchErr, state.ErrNotFound) {
		t.Errorf("another workspace's link gave %v and %v", statsErr, watchErr)
	}

	watcher, err := s.Watch(ctx, reader(team), admin.Scope{}, "")
	must.Do(t, err)
	next := func(want *modelLink) {
		t.Helper()
		if shown, err := watcher.next(ctx); err != nil || len(shown) != 1 || shown[0].Code != want.Alias {
			t.Errorf("the stream shows %+v, want %s: %v", shown, want.Alias, err)
		}
	}
	click(theirs.ID)
	click(1 << 40) // a link that a restore has lost
	click(ours.ID)
	next(ours)
	m.propose(state.Command{Edit: &state.Edit{Address: state.Address{Domain: ours.Domain, Slug: ours.Alias}, MoveTo: new(state.DefaultWorkspace)}})
	m.propose(state.Command{Edit: &state.Edit{Address: state.Address{Domain: theirs.Domain, Slug: theirs.Alias}, MoveTo: &team}})
	click(ours.ID)
	click(theirs.ID)
	next(theirs)

	for _, workspace := range []uint32{state.DefaultWorkspace, team} {
		got, err := s.Stats(ctx, reader(workspace), admin.Scope{}, admin.StatsQuery{})
		must.Do(t, err)
		m.equal("the dated clicks, none of them the lost link's", got.Clicks-got.UndatedClicks, uint64(2))
	}
}
