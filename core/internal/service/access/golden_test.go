package access

import (
	"encoding/hex"
	"net/netip"
	"testing"

	"atajo/core/internal/service"
	"atajo/core/internal/service/servicetest"
	"atajo/core/internal/state"
	"atajo/internal/testkit/must"
)

// The texts stand for what people hold, and the bytes for what is stored of them. They never change.

func unhex(t *testing.T, text string) []byte {
	b, err := hex.DecodeString(text)
	must.Do(t, err)
	return b
}

func startedWith(t *testing.T, commands ...state.Command) *Service {
	db, started := servicetest.DB(t), make(chan struct{})
	close(started)
	for _, c := range commands {
		_, err := db.Propose(t.Context(), c)
		must.Do(t, err)
	}
	return New(db, Config{Started: started, ClusterSecret: "the secret of this cluster"})
}

func TestGoldenSealedKeySigns(t *testing.T) {
	s := startedWith(t, state.Command{AddKey: &state.APIKey{
		Name: "signer", Role: state.Editor,
		Hash:   state.Hash(unhex(t, "834e51910b644f7ae97235b54dd2fbaacfa61d558b9588872493d0a9d8946597")),
		Sealed: unhex(t, "9a473ddd35033ea6dfc0b5ff7fc65b827a98e36a4eb161a55b09add900f338f98cf7bfe45c"),
	}})
	_, err := s.AuthenticateSigned(t.Context(), s.db.Now(), func(secret string) bool { return secret == "atajo_key" }, netip.Addr{})
	must.Do(t, err)
}

func TestGoldenInvitationAndCookieLetAPersonIn(t *testing.T) {
	const end = 4102444800000 // of the year 2099
	stored := state.Token{ExpiresAt: end, Hash: state.Hash(unhex(t, "10e411e6a7314ae462de3876d108177360e63e7bc393378e481014b36c3e0eff"))}
	s := startedWith(t, state.Command{Invite: &state.Invitation{Token: stored, Email: "someone@example.com", Role: state.Editor}},
		state.Command{SignIn: &state.SignIn{
			Invitation: new(service.ParseToken("1gcmxpmo0-kdwxiwlhndijle57eki2my5n2l")), Credentials: &state.Credentials{},
			Session: state.Session{ExpiresAt: end, Hash: state.Hash(unhex(t, "a704eeccfb52da3f88166757254cad61afd4a814c258d5c1c83ddbb7826373bc"))},
		}})
	_, err := s.AuthenticateSession(t.Context(), "1.S5EOMB4VP53GY53SMLH4CQRNX6", netip.Addr{})
	must.Do(t, err)
}
