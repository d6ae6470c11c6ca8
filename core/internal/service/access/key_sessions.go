package access

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"atajo/core/internal/service"
	"atajo/core/internal/service/present"
	"atajo/core/internal/state"
)

// A key signs in to the dashboard without a write, so that an operator can see the fleet while the
// core has no quorum. Only its sign-outs are stored.

const (
	// signedOutPrefix is followed by a key's ID, a slash, and the name of a session or allSessions.
	signedOutPrefix = "signed-out/"
	// allSessions ends every session of a key that began before the setting's time. It takes the
	// place of further names once a key has maxSignOuts.
	allSessions = "all"
	maxSignOuts = 1000
)

// session is the time from a sign-in until the end of its cookie.
type session struct {
	key   uint64
	name  string
	began time.Time // in whole seconds
}

func (s session) prefix() string { return fmt.Sprint(signedOutPrefix, s.key, "/") }

// SignIn begins a session, and returns the cookie that stands for the principal's key.
func (s *Service) SignIn(principal service.Principal) (string, error) {
	if err := principal.Require(service.Read); err != nil {
		return "", err
	}
	if principal.Key == 0 {
		return "", service.Invalid("key", `is this node's local key, which no other node knows; make one with "atajo keys add"`)
	}
	// A cookie has whole seconds, and one from the second of a restore counts as older than that.
	head := s.db.Head()
	began := time.UnixMilli(max(s.db.Now().UnixMilli(), head.RestoredAt+time.Second.Milliseconds()))
	return sealCookie(head.Keys[principal.Key], principal.Secret, began.Add(SessionLifetime))
}

func (s *Service) authenticateKeySession(ctx context.Context, cookie string, from netip.Addr) (service.Principal, error) {
	secret, session, err := s.open(ctx, cookie)
	if err != nil {
		return service.Principal{}, err
	}
	principal, err := s.Authenticate(ctx, secret, from)
	if err != nil {
		return service.Principal{}, err
	}
	verifyKey := principal.Verify
	principal.Verify = func() error { return cmp.Or(verifyKey(), s.checkSession(session)) }
	return principal, principal.Verify() // even before a write, since Apply knows nothing of sessions
}

func (s *Service) signOutKey(ctx context.Context, cookie string) error {
	_, session, err := s.open(ctx, cookie)
	if errors.Is(err, service.ErrKeyNeeded) {
		return nil // it has ended already
	} else if err != nil {
		return err
	}
	ended, err := s.db.Settings(ctx, session.prefix())
	if _, again := ended[session.name]; again || err != nil {
		return err
	}
	if len(ended) >= maxSignOuts {
		session.name = allSessions
	}
	return s.db.Put(ctx, state.Put{Name: session.prefix() + session.name})
}

// checkSession returns an error for a session that has ended. A restore ends all of
// them, since it forgets the later sign-outs.
func (s *Service) checkSession(session session) error {
	return s.db.Store.Read(func(r *state.Reader) error {
		_, ended, err := r.Setting(session.prefix() + session.name)
		all, _, allErr := r.Setting(session.prefix() + allSessions)
		if ended || session.began.UnixMilli() < all.Time || session.began.UnixMilli() <= r.RestoredAt {
			return service.ErrKeyNeeded
		}
		return errors.Join(err, allErr)
	})
}

// forgetSignOuts removes those whose cookies have run out.
func (s *Service) forgetSignOuts(ctx context.Context) error {
	ended, err := s.db.Settings(ctx, signedOutPrefix)
	for name, setting := range ended {
		if err == nil && s.db.Now().Sub(present.Time(setting.Time)) > SessionLifetime+time.Hour {
			err = s.db.Put(ctx, state.Put{Name: signedOutPrefix + name, Remove: true})
		}
	}
	return err
}

// A cookie stands in a browser for a key's secret. It is a version, the key's ID and the time
// of its own end, and then the secret, sealed under the key's stored hash. So every node can
// open it, with or without a quorum, and none can once the key is revoked. A copy of the
// store makes no cookie, and a cookie alone gives no secret.
const (
	cookiePurpose = "atajo pass"
	cookieVersion = 1
	cookieHead    = 1 + 8 + 8
)

func sealCookie(key state.APIKey, secret string, until time.Time) (string, error) {
	seal, err := service.NewSeal(key.Hash[:], cookiePurpose)
	if err != nil {
		return "", err
	}
	head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{cookieVersion}, key.ID), uint64(until.Unix()))
	return base64.RawURLEncoding.EncodeToString(append(head, seal.Seal(nil, nil, []byte(secret), head)...)), nil
}

func (s *Service) open(ctx context.Context, cookie string) (secret string, _ session, _ error) {
	return openCookie(cookie, s.db.Now(), func(id uint64) (state.APIKey, bool) {
		if id > s.db.Head().LastKey { // another node may just have made it
			s.catchUp(ctx)
		}
		key, found := s.db.Head().Keys[id]
		return key, found
	})
}

func openCookie(cookie string, now time.Time, find func(id uint64) (state.APIKey, bool)) (string, session, error) {
	b, err := base64.RawURLEncoding.DecodeString(cookie)
	if err != nil || len(b) < cookieHead || b[0] != cookieVersion || int64(binary.BigEndian.Uint64(b[9:])) <= now.Unix() {
		return "", session{}, service.ErrKeyNeeded
	}
	key, found := find(binary.BigEndian.Uint64(b[1:]))
	if !found {
		return "", session{}, service.ErrKeyNeeded
	}
	seal, err := service.NewSeal(key.Hash[:], cookiePurpose)
	if err != nil {
		return "", session{}, err
	}
	secret, err := seal.Open(nil, nil, b[cookieHead:], b[:cookieHead])
	if err != nil {
		return "", session{}, service.ErrKeyNeeded
	}
	began := time.Unix(int64(binary.BigEndian.Uint64(b[9:])), 0).Add(-SessionLifetime)
	return string(secret), session{key: key.ID, name: fmt.Sprintf("%.16x", sha256.Sum256(b)), began: began}, nil
}
