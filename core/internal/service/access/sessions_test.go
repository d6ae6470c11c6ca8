package access

import (
	"errors"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"atajo/core/internal/service"
	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/internal/testkit/must"
)

func TestANodeThatLagsTakesNoSessionThatHasEnded(t *testing.T) {
	t.Parallel()
	var lagging atomic.Bool
	ctx, committed, started := t.Context(), make(chan struct{}), make(chan struct{})
	db := servicetest.Lagging(t, func() {
		if lagging.Swap(false) {
			close(committed)
			time.Sleep(keyWait * 3 / 2)
		}
	})
	close(started)
	until := db.Now().Add(time.Hour)
	_, token := service.NewToken(until)
	_, err := db.Propose(ctx, state.Command{Invite: &state.Invitation{Token: token, Email: "someone@example.com", Role: state.Editor}})
	must.Do(t, err)
	signIn := state.SignIn{Invitation: &token, Credentials: &state.Credentials{}}
	signIn.Session.ExpiresAt = until.UnixMilli()
	cookie, result, err := BeginSession(ctx, db, netip.Addr{}, signIn)
	must.Do(t, err)
	s := New(db, Config{Started: started})
	_, err = s.AuthenticateSession(ctx, cookie, netip.Addr{})
	must.Do(t, err)

	lagging.Store(true)
	var removing errgroup.Group
	removing.Go(func() error {
		_, err := db.Propose(ctx, state.Command{RemoveUser: result.Session.User})
		return err
	})
	<-committed
	if _, err := s.AuthenticateSession(ctx, cookie, netip.Addr{}); !errors.Is(err, service.ErrKeyNeeded) {
		t.Errorf("got %v", err)
	}
	must.Do(t, removing.Wait())
}

func TestARestoreEndsTheKeySessionsOfItsOwnSecond(t *testing.T) {
	t.Parallel()
	db, started := servicetest.DB(t), make(chan struct{})
	close(started)
	s := New(db, Config{Started: started})
	principal := servicetest.Admin()
	principal.Key, principal.Secret = 1, "secret"
	check := func(cookie string, err error) error {
		must.Do(t, err)
		_, session, err := s.open(t.Context(), cookie)
		must.Do(t, err)
		return s.checkSession(session)
	}
	before, err := s.SignIn(principal)
	must.Do(t, errors.Join(check(before, err), db.Store.BeginEpoch(db.Now().Add(time.Millisecond))))
	if err := check(before, nil); !errors.Is(err, service.ErrKeyNeeded) {
		t.Errorf("a session from before the restore gets %v", err)
	}
	must.Do(t, check(s.SignIn(principal)))
}
