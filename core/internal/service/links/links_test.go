package links

import (
	"errors"
	"strings"
	"testing"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/link"
	"atajo/internal/testkit/must"
)

func TestARemovedDomainIsOutOfListsAndOfItsKeysReach(t *testing.T) {
	s, ctx := New(servicetest.DB(t), nil, nil, nil, servicetest.Stats(t)), t.Context()
	_, err := s.db.Propose(ctx, state.Command{SetDomain: &state.SetDomain{Name: "a.example", Add: true}})
	must.Do(t, err)
	servicetest.Add(t, s.db, state.Link{Domain: 2, Options: link.Options{LongURL: "https://example.com/"}})
	principal := servicetest.Admin()
	listed := func() int {
		page, err := s.List(ctx, principal, admin.LinkQuery{Paging: admin.Paging{Limit: 10}})
		must.Do(t, err)
		return len(page.Items)
	}
	before := listed()
	_, err = s.db.Propose(ctx, state.Command{RemoveDomain: "a.example"})
	must.Do(t, err)
	if after := listed(); before != 1 || after != 0 {
		t.Errorf("the list went from %d links to %d", before, after)
	}
	principal.Domains = []uint32{2}
	_, err = s.db.ReachedDomain(ctx, principal, "")
	if refusal, ok := errors.AsType[*service.FieldError](err); !ok || refusal.Field != "domain" {
		t.Errorf("a key of that domain alone got %v", err)
	}
}

func TestALinkOfARemovedDomainCanBeErased(t *testing.T) {
	s, ctx := New(servicetest.DB(t), nil, nil, nil, servicetest.Stats(t)), t.Context()
	_, err := s.db.Propose(ctx, state.Command{SetDomain: &state.SetDomain{Name: "a.example", Add: true}})
	must.Do(t, err)
	servicetest.Add(t, s.db, state.Link{Domain: 2, Alias: "old", Options: link.Options{LongURL: "https://example.com/"}})
	principal := servicetest.Admin()
	_, err = s.db.Propose(ctx, state.Command{RemoveDomain: "a.example"})
	must.Do(t, err)

	if s.Erase(ctx, principal, "b.example", "old") == nil {
		t.Error("a link was erased on a domain that never was")
	}
	must.Do(t, s.Erase(ctx, principal, "A.example", "old"))
	if erased := s.db.Store.Head().ErasedLinks; erased != 1 {
		t.Errorf("%d links are erased", erased)
	}
}

func TestAQRCodeIsDrawnWithoutALogoThatIsLost(t *testing.T) {
	s, ctx := New(servicetest.DB(t), nil, nil, nil, servicetest.Stats(t)), t.Context()
	l := servicetest.Add(t, s.db, state.Link{Domain: link.DefaultDomain, Alias: "poster", NoCode: true, Options: link.Options{LongURL: "https://example.com/"}})
	must.Do(t, s.db.Store.BeginEpoch(s.db.Now().Add(time.Second)))
	l.QR = link.QR{Color: "#112233", Logo: strings.Repeat("a", 32)}
	_, err := s.db.Propose(ctx, state.Command{Reclaim: &state.Reclaim{Epoch: s.db.Head().Origin.Epoch, Links: []state.Link{*l}}})
	must.Do(t, err)

	_, style, err := s.QR(ctx, servicetest.Admin(), "", "poster")
	if must.Do(t, err); style.Color != l.QR.Color || style.Logo != nil {
		t.Errorf("got %+v", style)
	}
}
