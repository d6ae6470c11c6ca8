package bulk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"atajo/core/internal/blocklist"
	"atajo/core/internal/service"
	"atajo/core/internal/service/abuse"
	"atajo/core/internal/service/links"
	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/routing"
	"atajo/internal/sys/reload"
	"atajo/internal/testkit/must"
)

// fixture has no background work, so a test takes the steps.
type fixture struct {
	*Service
	t     testing.TB
	links *links.Service
	who   service.Principal
}

func newFixture(t testing.TB) *fixture {
	db, file := servicetest.DB(t), filepath.Join(t.TempDir(), "blocklist")
	must.Do(t, os.WriteFile(file, []byte("listed.example\n"), 0o600))
	list, err := reload.Load(func() (*blocklist.List, error) { return blocklist.Load(file) })
	must.Do(t, err)
	validator, checker := &links.Validator{DB: db}, &abuse.Checker{DB: db, Blocklist: list}
	return &fixture{New(db, validator, checker), t, links.New(db, validator, &links.IDs{DB: db}, checker, servicetest.Stats(t)), servicetest.Admin()}
}

func (f *fixture) propose(c state.Command) state.Result {
	f.t.Helper()
	result, err := f.db.Propose(f.t.Context(), c)
	must.Do(f.t, err)
	return result
}

func (f *fixture) add(alias string, o link.Options) {
	servicetest.Add(f.t, f.db, state.Link{Domain: link.DefaultDomain, Alias: alias, NoCode: true, Options: o})
}

// fill makes links that have the tag "many".
func (f *fixture) fill(n int) {
	for done := 0; done < n; done += 1000 {
		asked := make([]admin.NewLink, min(n-done, 1000))
		for i := range asked {
			asked[i].Options = link.Options{LongURL: fmt.Sprint("https://example.com/page/", done+i), Tags: []string{"many"}, Owner: "team"}
		}
		_, err := f.links.CreateMany(f.t.Context(), f.who, "", asked)
		must.Do(f.t, err)
	}
}

func (f *fixture) as(key state.APIKey) *fixture {
	key.Hash, key.Owner = state.Hash{key.Name[0]}, "team"
	stored, other := f.propose(state.Command{AddKey: &key}).Key, *f
	other.who.Actor, other.who.Rights = state.Actor{Key: stored.ID}, stored.Rights()
	return &other
}

func (f *fixture) begin(asked admin.Bulk) string {
	f.t.Helper()
	if asked.Codes == nil && asked.Filter == nil {
		asked.Filter = &admin.LinkFilter{}
	}
	started, err := f.Start(f.t.Context(), f.who, asked)
	must.Do(f.t, err)
	return started.ID
}

func (f *fixture) oneStep() (job *state.Job) {
	must.Do(f.t, f.db.Store.Read(func(r *state.Reader) error {
		running, err := r.Running()
		job = running[0]
		return err
	}))
	must.Do(f.t, f.step(f.t.Context(), job, nil))
	return job
}

// finish runs the jobs as far as they go, and expects one to have come to its state and counts.
func (f *fixture) finish(id, want string) admin.Job {
	f.t.Helper()
	must.Do(f.t, errors.Join(f.run(f.t.Context(), false), f.run(f.t.Context(), true)))
	job, err := f.Get(f.t.Context(), servicetest.Admin(), id)
	must.Do(f.t, err)
	if got := fmt.Sprintf("%s %d/%d, %d changed, %d refused", job.State, job.Done, job.Matched, job.Changed, job.Refused); got != want {
		f.t.Errorf("%s: got %s, want %s: %+v", job.Summary, got, want, job.Refusals)
	}
	return job
}

func (f *fixture) link(code string) admin.Link {
	l, err := f.links.GetOrDeleted(f.t.Context(), servicetest.Admin(), "", code)
	must.Do(f.t, err)
	return l
}

const page = "https://example.com/"

func TestActions(t *testing.T) {
	f := newFixture(t)
	servicetest.AddWorkspace(t, f.db, "second")
	f.add("a", link.Options{LongURL: page, Tags: []string{"Print", "web", "paper"}})
	f.add("b", link.Options{LongURL: page, Tags: []string{"PRINT"}, ExpiresAt: 1000})
	f.add("full", link.Options{LongURL: page, Tags: strings.Split("abcdefghijklmnopqrstuvwxyz012345", ""), StartsAt: 4e12})
	for _, c := range []struct {
		asked     admin.Bulk
		job, then string
	}{
		{admin.Bulk{Action: state.AddTags, Tags: []string{"WEB"}}, "done 3/3, 1 changed, 1 refused", "active [Print web paper] default"},
		{admin.Bulk{Action: state.RenameTags, Tags: []string{"print"}, NewTag: "Paper"}, "done 3/3, 2 changed, 0 refused", "active [Paper web] default"},
		{admin.Bulk{Action: state.RemoveTags, Tags: []string{"Web"}, Codes: []string{"a", "https://go.example/a"}}, "done 1/1, 1 changed, 0 refused", "active [Paper] default"},
		{admin.Bulk{Action: state.DisableLinks}, "done 3/3, 3 changed, 0 refused", "disabled [Paper] default"},
		{admin.Bulk{Action: state.EnableLinks, Filter: &admin.LinkFilter{Tags: []string{"paper"}}}, "done 2/2, 2 changed, 0 refused", "active [Paper] default"},
		{admin.Bulk{Action: state.ExpireLinks}, "done 3/3, 1 changed, 1 refused", "expired [Paper] default"},
		{admin.Bulk{Action: state.DeleteLinks}, "done 3/3, 3 changed, 0 refused", "deleted [Paper] default"},
		{admin.Bulk{Action: state.EnableLinks, Codes: []string{"a"}}, "done 1/1, 0 changed, 1 refused", "deleted [Paper] default"},
		{admin.Bulk{Action: state.RestoreLinks}, "done 3/3, 3 changed, 0 refused", "expired [Paper] default"},
		{admin.Bulk{Action: state.MoveLinks, MoveTo: "second"}, "done 3/3, 3 changed, 0 refused", "expired [Paper] second"},
		{admin.Bulk{Action: state.DeleteLinks, Workspace: "default"}, "done 0/0, 0 changed, 0 refused", "expired [Paper] second"},
	} {
		job := f.finish(f.begin(c.asked), c.job)
		if l := f.link("a"); fmt.Sprint(l.State, " ", l.Tags, " ", l.Workspace) != c.then || len(job.Refusals) != job.Refused {
			t.Errorf("after %+v the link is %+v, want %s", job, l, c.then)
		}
	}
	for field, asked := range map[string]admin.Bulk{
		"codes": {Action: state.DeleteLinks}, "tags": {Action: state.DeleteLinks, Tags: []string{"only"}, Filter: &admin.LinkFilter{}},
		"blank":  {Action: state.DeleteLinks, Filter: &admin.LinkFilter{Tags: []string{""}}},
		"absent": {Action: state.DeleteLinks, Codes: []string{"a", "absent"}}, "more links": {Action: state.DeleteLinks, Codes: []string{"a", "b"}, AtMost: new(1)},
	} {
		if _, err := f.Start(t.Context(), f.who, asked); err == nil || !strings.Contains(err.Error(), field) || f.db.Head().RunningJobs > 0 {
			t.Errorf("%+v: got %v, want an error about %s", asked, err, field)
		}
	}
}

func TestReplacingAHostMakesTheChecksOfAnEdit(t *testing.T) {
	f := newFixture(t)
	f.add("a", link.Options{LongURL: "https://old.example:8443/a?old.example#x", Owner: "team", Rules: []routing.Rule{
		{Devices: []string{"mobile"}, URL: "https://old.example/m"}, {Devices: []string{"tablet"}, URL: "https://sub.old.example/"},
	}})
	f.add("m", link.Options{LongURL: "https://old.example/m", Owner: "team"})
	f.add("other", link.Options{LongURL: "https://sub.old.example/", Owner: "team"})
	f.propose(state.Command{Block: &state.Block{Host: "blocked.example"}})
	replace := func(host string) admin.Bulk {
		return admin.Bulk{Action: state.ReplaceHost, OldHost: "OLD.example", NewHost: host}
	}
	limited := f.as(state.APIKey{Name: "limited", Role: state.Editor, AllowedHosts: []string{"old.example"}})
	for host, reason := range map[string]state.Refusal{"blocked.example": state.ErrBlocked, "listed.example": state.ErrBlocked, "new.example": state.ErrHostNotAllowed} {
		by := map[bool]*fixture{false: f, true: limited}[reason == state.ErrHostNotAllowed]
		if job := f.finish(by.begin(replace(host)), "done 2/2, 0 changed, 2 refused"); job.Refusals[0].Reason != "longUrl: "+reason.Error() {
			t.Errorf("%s is refused with %+v", host, job.Refusals)
		}
	}
	for _, more := range []string{"new.example:99", "https://new.example", "new.example/landing", "*.new.example", ".new.example", "[::1]:80"} {
		for field, asked := range map[string]admin.Bulk{"newHost": replace(more), "oldHost": {Action: state.ReplaceHost, OldHost: more, NewHost: "new.example"}} {
			asked.Filter = &admin.LinkFilter{}
			_, err := f.Start(t.Context(), f.who, asked)
			must.Contain(t, fmt.Sprint(err), field, "a host alone")
		}
	}
	loop := replace("go.example")
	loop.Codes = []string{"m"}
	f.finish(f.begin(loop), "done 1/1, 0 changed, 1 refused")
	f.finish(f.begin(replace("new.example")), "done 2/2, 2 changed, 0 refused")
	if l := f.link("a"); l.LongURL != "https://new.example:8443/a?old.example#x" || l.Rules[0].URL != "https://new.example/m" || l.Rules[1].URL != "https://sub.old.example/" {
		t.Errorf("the link is %+v", l.Options)
	}
}

func TestWithHost(t *testing.T) {
	for url, want := range map[string]string{
		"http://a.example": "http://[::2]", "http://[::1]/x": "http://[::2]/x", "http://[::1]:80?a:b@c": "http://[::2]:80?a:b@c", "ftp://u:p@a.example/": "ftp://u:p@[::2]/", "app://": "app://[::2]",
	} {
		if got := withHost(url, "::2"); got != want {
			t.Errorf("%s becomes %s, want %s", url, got, want)
		}
	}
}

func TestAJobGoesOnFromWhereItIs(t *testing.T) {
	f := newFixture(t)
	f.fill(state.JobPart + 10)
	id := f.begin(admin.Bulk{Action: state.DisableLinks})
	f.add("later", link.Options{LongURL: page})
	must.Do(t, f.step(t.Context(), f.oneStep(), nil)) // as a leader would that has not heard of the first
	f.finish(id, "done 1034/1034, 1034 changed, 0 refused")

	id = f.begin(admin.Bulk{Action: state.EnableLinks})
	f.oneStep()
	editor := f.as(state.APIKey{Name: "editor", Role: state.Editor, Limit: 6})
	if _, err := editor.Cancel(t.Context(), editor.who, id); !errors.Is(err, state.ErrNoJob) {
		t.Errorf("another's job is cancelled with %v", err)
	}
	_, err := f.Cancel(t.Context(), f.who, id)
	must.Do(t, err)
	f.finish(id, "cancelled 25/1035, 25 changed, 0 refused")

	id = editor.begin(admin.Bulk{Action: state.AddTags, Tags: []string{"mine"}})
	if job := f.finish(id, "running 60/1034, 60 changed, 0 refused"); job.WaitsUntil == nil {
		t.Error("the job does not say that it waits for the limit of edits")
	}
	f.propose(state.Command{RevokeKey: "editor"})
	f.oneStep()
	f.finish(id, "failed 60/1034, 60 changed, 0 refused")
}

func TestARestoreEndsRunningJobs(t *testing.T) {
	f := newFixture(t)
	f.fill(3)
	id := f.begin(admin.Bulk{Action: state.DeleteLinks})
	must.Do(t, f.db.Store.BeginEpoch(f.db.Now().Add(time.Second)))
	must.Contain(t, f.finish(id, "failed 0/3, 0 changed, 0 refused").Error, "restored")
}

func TestJobsAreBounded(t *testing.T) {
	f := newFixture(t)
	f.fill(1)
	first := f.begin(admin.Bulk{Action: state.DisableLinks})
	for range 100 {
		f.begin(admin.Bulk{Action: state.RestoreLinks}) // which ends at once
	}
	list, err := f.List(t.Context(), f.who, admin.Within{})
	if must.Do(t, err); len(list.Items) != 100 || list.Items[99].ID != first {
		t.Errorf("%d jobs are kept, and the oldest is %+v", len(list.Items), list.Items[len(list.Items)-1])
	}
	for range 9 {
		f.begin(admin.Bulk{Action: state.DisableLinks})
	}
	if _, err := f.DeleteTag(t.Context(), f.who, "many", admin.TagChange{}); !errors.Is(err, state.ErrTooManyJobs) {
		t.Errorf("the eleventh job gives %v", err)
	}
}

// BenchmarkCreateBesideAJob compares the latency of creates while a job tags 100,000 links with that before it.
func BenchmarkCreateBesideAJob(b *testing.B) {
	const size = 100_000
	f := newFixture(b)
	f.fill(size)
	latencies := func(more func(made int) bool) (median, p99 float64) {
		var all []float64
		for more(len(all)) {
			began := time.Now()
			_, _, err := f.links.Create(b.Context(), f.who, "", admin.NewLink{Options: link.Options{LongURL: page}})
			must.Do(b, err)
			all = append(all, time.Since(began).Seconds()*1000)
			time.Sleep(5 * time.Millisecond)
		}
		slices.Sort(all)
		return all[len(all)/2], all[len(all)*99/100]
	}
	for round := 0; b.Loop(); round++ {
		median, p99 := latencies(func(made int) bool { return made < 1000 })
		began := time.Now()
		id := f.begin(admin.Bulk{Action: state.AddTags, Tags: []string{fmt.Sprint("round", round)}, Filter: &admin.LinkFilter{Tags: []string{"many"}}})
		running, ended := context.WithCancel(b.Context())
		go func() {
			defer ended()
			f.finish(id, "done 100000/100000, 100000 changed, 0 refused")
		}()
		medianBeside, p99Beside := latencies(func(int) bool { return running.Err() == nil })
		b.ReportMetric(medianBeside/median, "beside/alone-p50")
		b.ReportMetric(p99Beside/p99, "beside/alone-p99")
		b.ReportMetric(p99Beside, "ms-p99-beside")
		b.ReportMetric(size/time.Since(began).Seconds(), "links/s")
	}
}
