package service

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"

	"atajo/core/internal/state"
)

// ErrUnknownKey reports a secret that is no key's.
var ErrUnknownKey = errors.New("this is not a valid API key")

// Caller is who asks for an operation.
type Caller struct {
	KeyID uint64 // 0 for the node's local key
}

// Authenticate returns the holder of a secret. Secrets are long and random, so a
// fast hash protects them as well as a slow one would.
func (s *Service) Authenticate(secret string) (caller Caller, err error) {
	hash, local := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(s.LocalKey))
	if s.LocalKey != "" && subtle.ConstantTimeCompare(hash[:], local[:]) == 1 {
		return Caller{}, nil
	}
	err = s.Store.Read(func(r *state.Reader) error {
		key, found, err := r.APIKey(hash)
		if err == nil && !found {
			err = ErrUnknownKey
		}
		caller.KeyID = key.ID
		return err
	})
	return caller, err
}
