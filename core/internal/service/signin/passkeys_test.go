package signin

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-webauthn/webauthn/webauthn"

	"atajo/core/internal/service"
	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/internal/testkit/must"
)

// withGoldenAssertion gives an account some records of passkeys, and signs in with what the golden one has once answered.
func withGoldenAssertion(t *testing.T, records ...[]byte) (Outcome, error) {
	ways, err := Config{DashboardURL: "https://links.example.com"}.Check()
	must.Do(t, err)
	ctx, db := t.Context(), servicetest.DB(t)
	s, credentials := New(db, ways), state.Credentials{Handle: "the handle"}
	for _, record := range records {
		credentials.Passkeys = append(credentials.Passkeys, state.Passkey{Credential: record})
	}
	_, token := service.NewToken(db.Now().Add(time.Hour))
	for _, c := range []state.Command{
		{Invite: &state.Invitation{Token: token, Email: "someone@example.com", Role: state.Editor}}, {SignIn: &state.SignIn{Invitation: &token, Credentials: &credentials}},
	} {
		_, err := db.Propose(ctx, c)
		must.Do(t, err)
	}
	ceremony, err := seal(ctx, s, asserting{webauthn.SessionData{Challenge: "YSBjaGFsbGVuZ2Ugb2YgdGhlIHNhbXBsZQ"}, db.Now().UnixMilli()})
	must.Do(t, err)
	answer, err := os.ReadFile("testdata/assertion.json")
	must.Do(t, err)
	return s.WithPasskey(ctx, Visitor{}, ceremony, string(answer))
}

// The record is in the WebAuthn library's own JSON, which a new version of that might read differently.
func TestGoldenPasskeySignsIn(t *testing.T) {
	golden, err := os.ReadFile("testdata/passkey-v1.json")
	must.Do(t, err)
	if c, err := credentialOf(state.Passkey{Credential: golden}); c.Authenticator.SignCount != 5 || !c.Flags.UserVerified {
		t.Errorf("the record is read as %+v, %v", c, err)
	}
	unreadable := []byte(`{"id": 7}`)
	if outcome, err := withGoldenAssertion(t, unreadable, golden); outcome.Cookie == "" {
		t.Errorf("got %v", err)
	}
	_, err = withGoldenAssertion(t, unreadable)
	must.Contain(t, fmt.Sprint(err), "read a passkey of user 1")
}
