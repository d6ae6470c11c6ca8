package links

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/password"
)

// newRequest returns what makes a create safe to repeat, or nil without an idempotency key. At level 1 a request
// belongs to an API key, and so do its repeats at any level.
func (s *Service) newRequest(ctx context.Context, principal service.Principal, idempotencyKey string, links []admin.NewLink) (*state.Request, error) {
	if idempotencyKey == "" {
		return nil, nil
	}
	id, ofKey := requestID(principal, fmt.Sprint(principal.Actor.Key), idempotencyKey), s.db.Store.Level() < 2
	err := s.db.Store.Read(func(r *state.Reader) (err error) {
		if !ofKey && principal.User == 0 {
			ofKey, err = r.Remembers(id)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if !ofKey {
		return s.ownersRequest(ctx, principal, idempotencyKey, links)
	}
	body, err := digest(principal, links, func(text string) []byte {
		mac := hmac.New(sha256.New, []byte(principal.Secret))
		mac.Write([]byte(text))
		return mac.Sum(nil)
	})
	return &state.Request{ID: id, Body: body}, err
}

// ownersRequest returns a request that belongs to an owner in a workspace, and so outlives a change of keys.
func (s *Service) ownersRequest(ctx context.Context, principal service.Principal, idempotencyKey string, links []admin.NewLink) (*state.Request, error) {
	owner := fmt.Sprintf("%q", principal.Owner)
	if principal.Workspace != state.DefaultWorkspace {
		owner += fmt.Sprint(principal.Workspace)
	}
	id := requestID(principal, owner, idempotencyKey)
	body, err := digest(principal, links, func(text string) []byte {
		s.validator.hashing.Lock()
		defer s.validator.hashing.Unlock()
		if ctx.Err() != nil {
			return nil
		}
		return password.Digest(text, id[:])
	})
	return &state.Request{ID: id, Body: body, OfOwner: true}, cmp.Or(err, ctx.Err())
}

func requestID(principal service.Principal, who, idempotencyKey string) state.Hash {
	if principal.Anonymous() {
		who = "@" + principal.Actor.Address
	}
	return sha256.Sum256([]byte(who + " " + idempotencyKey))
}

// digest compares bodies by what they ask for, not by their spacing or order. It is stored, and must not be a quick way to try passwords.
func digest(principal service.Principal, links []admin.NewLink, conceal func(password string) []byte) (state.Hash, error) {
	body := sha256.New()
	for _, l := range links {
		if principal.Anonymous() { // it can set no password, and must not cost a hash
			l.Password = ""
		} else if l.Password != "" {
			l.Password = hex.EncodeToString(conceal(l.Password))
		}
		if err := writeInOrder(body, l); err != nil {
			return state.Hash{}, err
		}
	}
	return state.Hash(body.Sum(nil)), nil
}

// digestOrder is that of the fields in a stored digest. Any other comes before them, by name.
const digestOrder = " longUrl customAlias exactCase domain reuseExisting owner title tags aliases startsAt expiresAt expiresIn expiredUrl " +
	"redirectStatus cacheSeconds forwardQuery visitorQueryWins disabled password rules split "

// writeInOrder writes a request as a line of JSON.
func writeInOrder(w io.Writer, l admin.NewLink) error {
	if len(l.Tags) == 0 {
		l.Tags = nil
	}
	var fields map[string]json.RawMessage
	text, err := json.Marshal(l)
	if err = errors.Join(err, json.Unmarshal(text, &fields)); err != nil {
		return err
	}
	// These count as they were spelled, which their options do not keep.
	var sent map[string]json.RawMessage
	_ = json.Unmarshal(l.Sent, &sent) // a form has none
	for _, name := range []string{"startsAt", "expiresAt", "forwardQuery"} {
		if value := string(sent[name]); value != "" && value != "null" && value != `""` {
			fields[name] = sent[name]
		}
	}
	parts := slices.Sorted(maps.Keys(fields))
	slices.SortStableFunc(parts, func(a, b string) int {
		return strings.Index(digestOrder, " "+a+" ") - strings.Index(digestOrder, " "+b+" ")
	})
	for i, name := range parts {
		parts[i] = fmt.Sprintf("%q:%s", name, fields[name])
	}
	_, err = fmt.Fprintf(w, "{%s}\n", strings.Join(parts, ","))
	return err
}
