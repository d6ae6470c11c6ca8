package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
)

const (
	maxPasskeys   = 20
	maxCredential = 4 << 10 // bytes of a passkey's record
)

const (
	errUnknownPasskey = Refusal("no account has this passkey; it may have been removed, so sign in another way, or ask an admin to reset your access")
	errNoPasskey      = Refusal("you have no such passkey; it may have been removed already")
)

// Passkey is one of a person's, as they see it.
type Passkey struct {
	ID, Name  string
	CreatedAt time.Time
	UsedAt    *time.Time
}

// Challenge is what a browser passes to its authenticator, and the ceremony in which it answers.
type Challenge struct {
	Options  any
	Ceremony string
}

// newParty asks for passkeys that name their account and verify their holder, so that one is a whole sign-in.
func newParty(host, origin string) (*webauthn.WebAuthn, error) {
	return webauthn.New(&webauthn.Config{
		RPID: host, RPDisplayName: "Atajo", RPOrigins: []string{origin}, AttestationPreference: protocol.PreferNoAttestation,
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey: protocol.ResidentKeyRequirementRequired, RequireResidentKey: new(true), UserVerification: protocol.VerificationRequired,
		},
		// Password managers add outputs of their own, and none is used.
		ExtensionsUnsolicitedOutputPolicy: protocol.UnsolicitedOutputPolicyIgnore,
	})
}

// holder is an account as the WebAuthn library wants it.
type holder struct{ *state.User }

func (h holder) WebAuthnID() []byte          { return []byte(h.Credentials.Handle) }
func (h holder) WebAuthnName() string        { return h.Email }
func (h holder) WebAuthnDisplayName() string { return cmp.Or(h.Name, h.Email) }

// WebAuthnCredentials leaves out those that cannot be read, so that the others still work.
func (h holder) WebAuthnCredentials() (all []webauthn.Credential) {
	for _, p := range h.Credentials.Passkeys {
		if c, err := credentialOf(p); err == nil {
			all = append(all, c)
		}
	}
	return all
}

func credentialOf(p state.Passkey) (c webauthn.Credential, err error) {
	if err = json.Unmarshal(p.Credential, &c); err == nil && len(c.ID) == 0 {
		err = errors.New("it has no ID")
	}
	return c, err
}

// whyNoPasskey explains a passkey that an account seems to lack. It may be one whose record cannot be read.
func whyNoPasskey(u *state.User) error {
	for _, p := range u.Credentials.Passkeys {
		if _, err := credentialOf(p); err != nil {
			return fmt.Errorf("read a passkey of user %d: %w", u.ID, err)
		}
	}
	return errUnknownPasskey
}

func passkeyID(p state.Passkey) string {
	c, err := credentialOf(p)
	if err != nil { // its holder can still remove it
		return idOf(p.Credential)
	}
	return idOf(c.ID)
}

func idOf(credential []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(credential)) }

func findPasskey(u *state.User, id string) int {
	return slices.IndexFunc(u.Credentials.Passkeys, func(p state.Passkey) bool { return passkeyID(p) == id })
}

func refusePasskey(cause error) error {
	return Refusal(fmt.Sprintf("the passkey was not accepted (%.100s); try again, or use another", service.CleanLine(cause.Error())))
}

// asserting is the ceremony of a sign-in by passkey. The passkey keeps its time, and takes only later ones, so it works once.
type asserting struct {
	Session webauthn.SessionData
	Began   int64
}

// AskForPasskey begins a sign-in.
func (s *Service) AskForPasskey(ctx context.Context) (Challenge, error) {
	if err := s.require(admin.ByPasskey); err != nil {
		return Challenge{}, err
	}
	options, session, err := s.ways.party.BeginDiscoverableLogin()
	if err != nil {
		return Challenge{}, err
	}
	ceremony, err := seal(ctx, s, asserting{*session, s.db.Now().UnixMilli()})
	return Challenge{options.Response, ceremony}, err
}

// WithPasskey signs in the person whose passkey has answered.
func (s *Service) WithPasskey(ctx context.Context, v Visitor, ceremony, answer string) (_ Outcome, err error) {
	a := &attempt{Visitor: v, method: admin.ByPasskey}
	defer s.settle(ctx, a, &err)
	begun, err := open[asserting](ctx, s, ceremony)
	if err = cmp.Or(s.require(a.method), err); err != nil {
		return Outcome{}, err
	}
	parsed, err := protocol.ParseCredentialRequestResponseBytes([]byte(answer))
	if err != nil {
		return Outcome{}, refusePasskey(err)
	}
	var u *state.User
	err = s.db.Read(ctx, func(r *state.Reader) (err error) {
		u, err = r.UserByHandle(string(parsed.Response.UserHandle))
		return err
	})
	if u == nil {
		return Outcome{}, cmp.Or(err, error(errUnknownPasskey))
	}
	i := findPasskey(u, idOf(parsed.RawID))
	if i < 0 {
		return Outcome{}, whyNoPasskey(u)
	}
	a.who = u.Label()
	passkey := &u.Credentials.Passkeys[i]
	used, err := s.ways.party.ValidateDiscoverableLogin(func(_, _ []byte) (webauthn.User, error) { return holder{u}, nil }, begun.Session, parsed)
	switch {
	case err != nil:
		return Outcome{}, refusePasskey(err)
	case begun.Began <= passkey.UsedAt:
		return Outcome{}, ErrStale
	case used.Authenticator.CloneWarning:
		return Outcome{}, Refusal("this passkey seems to have been copied; sign in another way and remove it, or ask an admin to reset your access")
	}
	passkey.UsedAt = begun.Began
	if passkey.Credential, err = json.Marshal(used); err != nil {
		return Outcome{}, err
	}
	return s.begin(ctx, a, state.SignIn{User: u.ID, Version: u.Version, Credentials: &u.Credentials})
}

// registering is the ceremony that makes a passkey. It is part of a change, or else works once as its invitation does.
type registering struct {
	Session    webauthn.SessionData
	Change     change
	Invitation uint64
}

func (s *Service) askForNewPasskey(ctx context.Context, u *state.User, begun registering) (Challenge, error) {
	u.Credentials.Handle = cmp.Or(u.Credentials.Handle, rand.Text())
	options, session, err := s.ways.party.BeginRegistration(holder{u}, webauthn.WithExclusions(webauthn.Credentials(holder{u}.WebAuthnCredentials()).CredentialDescriptors()))
	if err != nil {
		return Challenge{}, err
	}
	begun.Session = *session
	ceremony, err := seal(ctx, s, begun)
	return Challenge{options.Response, ceremony}, err
}

// register adds the passkey that a browser has made to an account, and stores nothing.
func (s *Service) register(u *state.User, begun registering, name, answer string) error {
	parsed, err := protocol.ParseCredentialCreationResponseBytes([]byte(answer))
	if err != nil {
		return refusePasskey(err)
	}
	u.Credentials.Handle = string(begun.Session.UserID)
	made, err := s.ways.party.CreateCredential(holder{u}, begun.Session, parsed)
	if err != nil {
		return refusePasskey(err)
	}
	made.Attestation = webauthn.CredentialAttestation{} // it is large, and no maker is preferred
	switch record, err := json.Marshal(made); {
	case err != nil:
		return err
	case len(record) > maxCredential:
		return Refusal("this passkey is too large to keep; use another device")
	case findPasskey(u, idOf(made.ID)) >= 0:
		return Refusal("you have this passkey already")
	default:
		u.Credentials.Passkeys = append(u.Credentials.Passkeys, state.Passkey{Name: name, CreatedAt: s.db.Now().UnixMilli(), Credential: record})
		return nil
	}
}

// defaultName names a passkey after the browser that has made it.
func defaultName(v Visitor) string { return cmp.Or(browserOf(v.UserAgent), "Passkey") }

// AskInviteeForPasskey begins JoinWithPasskey.
func (s *Service) AskInviteeForPasskey(ctx context.Context, invitee Invitee) (Challenge, error) {
	signIn, err := s.admit(ctx, &attempt{method: admin.ByPasskey}, invitee)
	if err != nil {
		return Challenge{}, err
	}
	return s.askForNewPasskey(ctx, &state.User{Email: signIn.Email, Name: signIn.Name}, registering{Invitation: signIn.Invitation.Hash.ID()})
}

// JoinWithPasskey is JoinWithPassword for someone who wants no password.
func (s *Service) JoinWithPasskey(ctx context.Context, v Visitor, invitee Invitee, ceremony, answer string) (_ Outcome, err error) {
	a := &attempt{Visitor: v, method: admin.ByPasskey}
	defer s.settle(ctx, a, &err)
	signIn, err := s.admit(ctx, a, invitee)
	if err != nil {
		return Outcome{}, err
	}
	begun, err := open[registering](ctx, s, ceremony)
	if err != nil || begun.Invitation != signIn.Invitation.Hash.ID() {
		return Outcome{}, cmp.Or(err, error(ErrStale))
	}
	var u state.User
	if err := s.register(&u, begun, defaultName(v), answer); err != nil {
		return Outcome{}, err
	}
	signIn.Credentials = &u.Credentials
	return s.begin(ctx, a, signIn)
}

// AskForNewPasskey begins AddPasskey.
func (s *Service) AskForNewPasskey(ctx context.Context, principal service.Principal) (Challenge, error) {
	u, err := s.changeable(ctx, principal, admin.ByPasskey)
	if err != nil {
		return Challenge{}, err
	}
	if len(u.Credentials.Passkeys) >= maxPasskeys {
		return Challenge{}, Refusal(fmt.Sprintf("you have %d passkeys, which is the limit; remove one first", maxPasskeys))
	}
	return s.askForNewPasskey(ctx, u, registering{Change: change{principal.Session, u.Version}})
}

// AddPasskey gives a person the passkey that their browser has made.
func (s *Service) AddPasskey(ctx context.Context, principal service.Principal, v Visitor, ceremony, answer string) error {
	begun, err := open[registering](ctx, s, ceremony)
	if err = cmp.Or(requirePerson(principal), s.require(admin.ByPasskey), err); err != nil {
		return err
	}
	u, err := s.resume(ctx, principal, begun.Change)
	if err != nil {
		return err
	}
	if err := s.register(u, begun, defaultName(v), answer); err != nil {
		return err
	}
	return s.save(ctx, principal, u, "added a passkey", false)
}

// RenamePasskey changes what one of a person's passkeys is called.
func (s *Service) RenamePasskey(ctx context.Context, principal service.Principal, id, name string) error {
	u, _, err := s.own(ctx, principal)
	if err != nil {
		return err
	}
	i := findPasskey(u, id)
	if i < 0 {
		return errNoPasskey
	}
	if u.Credentials.Passkeys[i].Name, err = service.CleanName("label", name); err != nil {
		return err
	}
	return s.save(ctx, principal, u, "renamed a passkey", false)
}

// RemovePasskey ends the person's other sessions too, since a lost device may have one.
func (s *Service) RemovePasskey(ctx context.Context, principal service.Principal, id string) error {
	u, err := s.changeable(ctx, principal, admin.ByPasskey)
	if err != nil {
		return err
	}
	i := findPasskey(u, id)
	if i < 0 {
		return errNoPasskey
	}
	u.Credentials.Passkeys = slices.Delete(u.Credentials.Passkeys, i, i+1)
	return s.save(ctx, principal, u, "removed a passkey", true)
}
