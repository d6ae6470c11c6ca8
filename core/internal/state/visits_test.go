package state

import (
	"slices"
	"testing"
	"time"

	"atajo/internal/link"
	"atajo/internal/testkit/must"
)

func (f *fixture) limited(alias string, limit link.Limit) *Link {
	c := f.create(alias, elsewhere+"secret")
	c.Create.Items[0].Link.MaxVisits = limit
	return f.expect(nil, c)
}

func takeOf(request byte, l *Link, visits int) Command {
	r := l.Record()
	return Command{TakeVisits: &TakeVisits{ID: [16]byte{request}, Visits: slices.Repeat([]Visit{{Link: l.ID, Guards: r.Guards()}}, visits)}}
}

func (f *fixture) grants(c Command, left int, want ...bool) {
	f.t.Helper()
	f.expect(nil, c)
	id, got := c.TakeVisits.Visits[0].Link, f.last.Grants
	if !slices.Equal(got.Granted, want) || (got.Opened[id] != nil) != slices.Contains(want, true) {
		f.t.Errorf("got %+v, want %v", got, want)
	}
	if l := f.stored("offer"); l != nil && l.VisitsLeft() != left {
		f.t.Errorf("%d visits are left, want %d", l.VisitsLeft(), left)
	}
}

func TestVisitsAreTakenOnce(t *testing.T) {
	f := founded(t)
	l := f.limited("offer", 3)
	from := f.Head().Position
	f.grants(takeOf(1, l, 2), 1, true, true)
	if f.Head().Position != from || len(f.history("offer")) != 1 {
		t.Errorf("a visit reached the feed or the trail: %v", f.history("offer"))
	}
	f.grants(takeOf(2, l, 2), 0, true, false)
	for _, step := range []time.Duration{0, -time.Second, grantPeriod} {
		f.now = f.now.Add(step)
		f.expect(nil, Command{Sweep: &Sweep{Limit: 9, From: []byte{tableGrant}}})
		f.grants(takeOf(1, l, 2), 0, true, true)
		f.grants(takeOf(2, l, 2), 0, true, false)
		f.grants(takeOf(3, l, 1), 0, false)
	}
	if sent := f.records(from); len(sent) != 1 || !sent[0].UsedUp || len(sent[0].URL) != 0 || len(f.history("offer")) != 2 {
		t.Errorf("edges got %+v, and the history is %v", sent, f.history("offer"))
	}
	f.now = f.now.Add(2 * grantPeriod)
	f.expect(nil, Command{Sweep: &Sweep{Limit: 9, From: []byte{tableGrant}}})
	f.grants(takeOf(1, l, 2), 0, false, false)
}

func TestLimitFollowsItsLink(t *testing.T) {
	f := founded(t)
	l := f.limited("offer", 2)
	f.grants(takeOf(1, l, 2), 0, true, true)
	f.expect(nil, edit("offer", set("MaxVisits", 4)))
	f.grants(takeOf(2, l, 1), 1, true)

	f.expect(nil, remove("offer"))
	f.grants(takeOf(2, l, 1), 1, false)
	f.expect(nil, restoreOf("offer"))
	locked := f.expect(nil, edit("offer", set("Password", "hash")))
	f.grants(takeOf(3, l, 1), 1, false) // an edge that has not heard of the password
	f.expect(nil, edit("offer", set("Disabled", true)))
	f.grants(takeOf(4, locked, 1), 1, false)

	f.expect(nil, edit("offer", set("Disabled", false, "MaxVisits", 0)))
	f.expect(nil, edit("offer", set("MaxVisits", 2)))
	f.grants(takeOf(5, locked, 1), 1, true)
}

func TestLimitedLinkIsNeverReused(t *testing.T) {
	f := founded(t)
	first, again := f.limited("", 1), f.create("", elsewhere+"secret")
	again.Create.Items[0].Link.MaxVisits, again.Create.Items[0].Reuse = 1, true
	if f.expect(nil, again).ID == first.ID {
		t.Error("two people got the same one-time link")
	}
}

func TestReclaimOfLimitedLinks(t *testing.T) {
	f := founded(t)
	theirs := *f.limited("offer", 2)
	theirs.LongURL, theirs.Visits = "", 2
	must.Do(t, f.write(func(t *txn) error {
		t.head.MinID, t.head.RestoredAt = leased, f.now.UnixMilli()+1
		return nil
	}))
	reclaim := func(l Link) Command {
		return Command{Reclaim: &Reclaim{Epoch: 9, From: Reach{Epoch: 8}, Links: []Link{l}}}
	}
	f.expect(nil, reclaim(theirs))
	if l := f.stored("offer"); !l.UsedUp() || l.LongURL != elsewhere+"secret" || l.ExpiresAt != 0 {
		t.Errorf("got %+v", l)
	}
	theirs.ID, theirs.Alias, theirs.Visits = 7, "lost", 0
	f.expect(ErrNoDestination, reclaim(theirs))
}

func TestReclaimOpensALimitedLinkToNobodyNew(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Link)
		want   error
	}{
		"no password":      {func(l *Link) { l.Password = "" }, ErrFewerGuards},
		"another password": {func(l *Link) { l.Password = "other" }, ErrFewerGuards},
		"enabled":          {func(l *Link) { l.Disabled = false }, ErrFewerGuards},
		"a higher limit":   {func(l *Link) { l.MaxVisits++ }, ErrFewerGuards},
		"an earlier start": {func(l *Link) { l.StartsAt-- }, ErrFewerGuards},
		"a later expiry":   {func(l *Link) { l.ExpiresAt++ }, ErrFewerGuards},
		"no expiry":        {func(l *Link) { l.ExpiresAt = 0 }, ErrFewerGuards},
		"taken down":       {func(l *Link) { l.Password, l.MaxVisits, l.Review = "", 9, link.TakenDown }, nil},
		"disabled":         {func(l *Link) { l.Password, l.StartsAt, l.ExpiresAt, l.Disabled = "other", 0, 0, true }, nil},
		"used up":          {func(l *Link) { l.Password, l.MaxVisits, l.Visits = "", 9, 9 }, nil},
		"other dates":      {func(l *Link) { l.StartsAt, l.ExpiresAt, l.Disabled = 0, l.StartsAt-1, true }, nil},
		"stricter":         {func(l *Link) { l.MaxVisits--; l.StartsAt++; l.ExpiresAt-- }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := founded(t)
			f.limited("offer", 2)
			start := f.now.UnixMilli() + 1000
			ours := *f.expect(nil, edit("offer", set("Password", "hash", "Disabled", name == "enabled", "StartsAt", start, "ExpiresAt", start+1000)))
			must.Do(t, f.write(func(t *txn) error {
				t.head.MinID, t.head.RestoredAt = leased, f.now.UnixMilli()+1
				return nil
			}))
			theirs := ours
			theirs.LongURL = ""
			c.change(&theirs)
			for range 2 {
				f.expect(c.want, Command{Reclaim: &Reclaim{Epoch: 9, From: Reach{Epoch: 8}, Links: []Link{theirs}}})
				if l := f.stored("offer"); l.LongURL != ours.LongURL || l.admitsMoreThan(&ours) || sameAnswer(l, &ours) != (c.want != nil) ||
					l.UsedUp() != theirs.UsedUp() || l.StartsAt >= l.ExpiresAt {
					t.Errorf("got %+v", l)
				}
			}
		})
	}
}

func TestLooseVisitsMakeNoLoop(t *testing.T) {
	f := founded(t)
	for _, glue := range []string{"%C2%A0", "%A0", "&a=b"} {
		f.expect(ErrLoop, f.create("self", home+"self"+glue))
	}
	f.expect(nil, f.create("docs", home+"other"))
	f.expect(ErrForwardsHere, edit("docs", set("ForwardPath", true)))
	f.expect(nil, f.create("\u2764\ufe0f", elsewhere))
	f.expect(ErrAliasTaken, f.create("\u2764", elsewhere))

	released := foundedAt(t, 1)
	released.expect(nil, released.create("self", home+"self%C2%A0"))
}

func TestReclaimTakesNoLimitedLinkDownForItsBlock(t *testing.T) {
	f := founded(t)
	f.limited("offer", 2)
	ours := *f.stored("offer")
	ours.BlockedByFile = true
	must.Do(t, f.write(func(txn *txn) error {
		txn.head.MinID, txn.head.RestoredAt = leased, f.now.UnixMilli()+1
		return txn.save(f.stored("offer"), &ours)
	}))
	theirs := ours
	theirs.LongURL, theirs.BlockedByFile, theirs.Review, theirs.MaxVisits = "", false, link.TakenDown, 1
	f.expect(nil, Command{Reclaim: &Reclaim{Epoch: 9, From: Reach{Epoch: 8}, Links: []Link{theirs}}})
	if l := f.stored("offer"); !l.BlockedByFile || l.Review == link.TakenDown || l.MaxVisits != 1 {
		t.Errorf("got %+v", l)
	}
}
