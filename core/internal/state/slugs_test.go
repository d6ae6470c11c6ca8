package state

import (
	"slices"
	"testing"

	"atajo/internal/link"
	"atajo/internal/testkit/must"
	"atajo/snapshot"
)

// aliases returns a patch for further aliases of the default domain.
func (f *fixture) aliases(slugs ...string) Patch {
	aliases := []Alias{}
	for _, slug := range slugs {
		aliases = append(aliases, Alias{f.nextID, at(slug)})
		f.nextID++
	}
	return Patch{Aliases: &aliases}
}

// records returns what edges have been sent after a position.
func (f *fixture) records(from snapshot.Position) (records []link.Record) {
	f.read(func(r *Reader) error {
		frame, err := r.Feed(from)
		for _, change := range frame.Changes {
			record, err := link.ParseRecord(change.Value)
			must.Do(f.t, err)
			records = append(records, record)
		}
		return err
	})
	return records
}

func TestFurtherAliasesAreOneLink(t *testing.T) {
	f := founded(t)
	before := f.Head().Position
	c := f.create("docs", elsewhere)
	f.aliases("help", "faq").ApplyTo(&c.Create.Items[0].Link)
	l := f.expect(nil, c)
	if sent := f.records(before); len(sent) != 3 || sent[0].Pointer || !sent[2].Pointer || sent[2].Target != l.ID || l.Change != before.Change+3 {
		t.Errorf("edges got %+v, and the link has change %d", sent, l.Change)
	}
	f.expect(nil, edit("faq", set("Title", "Manual")))
	if got := f.search(Filter{Text: "help"}); f.stored("help").Title != "Manual" || !slices.Equal(got, []string{"docs"}) || f.Head().Position.Links != 1 {
		t.Errorf("the alias leads to %+v, and is found as %v", f.stored("help"), got)
	}
	f.expect(ErrAliasTaken, f.create("faq", elsewhere))
	f.expect(ErrAliasTaken, edit("docs", f.aliases("docs")))
	f.expect(ErrLoop, edit("docs", set("LongURL", home+"FAQ")))
	f.read((*Reader).Verify)
}

func TestADroppedAliasIsKeptForItsLink(t *testing.T) {
	f := founded(t)
	f.expect(nil, f.create("docs", elsewhere))
	f.expect(nil, f.create("other", elsewhere))
	id := f.expect(nil, edit("docs", f.aliases("help"))).Aliases[0].ID
	f.expect(nil, edit("docs", f.aliases()))
	f.expect(ErrNotFound, edit("help", Patch{}))
	f.expect(ErrAliasRetired, edit("other", f.aliases("fresh", "help")))
	if f.stored("fresh") != nil {
		t.Error("a refused edit left an alias")
	}
	if back := f.expect(nil, edit("docs", f.aliases("help"))); back.Aliases[0].ID != id {
		t.Errorf("the alias came back with a second record: %+v", back.Aliases)
	}
	f.expect(nil, edit("docs", f.aliases()))
	f.expect(nil, releaseOf("help"))
	f.expect(nil, edit("other", f.aliases("help")))
	if f.stored("docs") == nil || f.stored("help").Alias != "other" {
		t.Error("releasing a dropped alias touched its link, or did not free it")
	}
}

func TestDeletingALinkEndsAllItsAliases(t *testing.T) {
	for want, end := range map[error]func(string) Command{ErrAliasRetired: remove, nil: releaseOf} {
		f := founded(t)
		f.expect(nil, f.create("docs", elsewhere))
		f.expect(nil, edit("docs", f.aliases("help", "faq")))
		f.expect(nil, end("help"))
		for _, alias := range []string{"docs", "help", "faq"} {
			f.expect(want, f.create(alias, elsewhere))
		}
		f.read((*Reader).Verify)
	}
}

func TestAnAliasOnAnotherDomainNeedsAKeyThatReachesIt(t *testing.T) {
	f := founded(t)
	f.expect(nil, addDomain("b.example"))
	key := f.addKey(APIKey{Name: "here", Role: Admin, Domains: []uint32{link.DefaultDomain}})
	there := Patch{Aliases: &[]Alias{{500, Address{2, "docs"}}}}
	f.expect(nil, f.create("docs", elsewhere))
	f.expect(ErrOutOfReach, by(key, edit("docs", there)))
	f.expect(nil, edit("docs", there))
	f.expect(nil, by(key, edit("docs", there)))
	f.expect(ErrOutOfReach, by(key, edit("docs", f.aliases())))
	f.expect(nil, f.create("other", elsewhere))
	f.expect(ErrOutOfReach, by(key, edit("other", there))) // and not that it is taken
}

func TestReuseFindsOnlyALinkThatAnswersAlike(t *testing.T) {
	f := founded(t)
	reuse := func(alias string, p Patch) (reused bool) {
		c := f.create(alias, elsewhere)
		c.Create.Items[0].Reuse = true
		p.ApplyTo(&c.Create.Items[0].Link)
		f.expect(nil, c)
		return f.last.Outcomes[0].Reused
	}
	f.expect(nil, f.create("docs", elsewhere))
	if !reuse("", set("Title", "Other")) || !reuse("docs", Patch{}) {
		t.Error("the link was not found")
	}
	for i, p := range []Patch{set("Owner", "other"), set("RedirectStatus", 301), set("Password", "hash"), set("LongURL", elsewhere+"?")} {
		if reuse("", p) {
			t.Errorf("patch %d made no difference", i)
		}
	}
	f.expect(nil, edit("docs", set("Disabled", true)))
	if reuse("", Patch{}) || reuse("fresh", Patch{}) {
		t.Error("a disabled link, or one without the alias, was returned")
	}
}

func TestNoCodeIsIssuedThatAnAliasSpells(t *testing.T) {
	for _, level := range []int{1, 2} {
		f := foundedAt(t, level)
		f.expect(nil, f.create(codeKey().Code(2), elsewhere))
		f.expect(nil, Command{Level: 2})
		for f.Head().Migration != "" {
			f.expect(nil, Command{Migrate: 1})
		}
		// The second alias comes after its batch has looked at what is listed.
		var items []Item
		for _, alias := range []string{"", "", codeKey().Code(5), "", "", ""} {
			items = append(items, f.create(alias, elsewhere).Create.Items...)
		}
		f.expect(nil, Command{Create: &Create{Items: items}})
		for i, outcome := range f.last.Outcomes {
			if id := items[i].Link.ID; (outcome.Refused != nil) != (id == 2 || id == 5) {
				t.Errorf("begun at level %d, ID %d gets %v", level, id, outcome.Refused)
			}
		}
	}
}
