package continuous

import (
	"context"
	"errors"
	"strings"
	"time"

	"filippo.io/age"

	"atajo/core/internal/state"
)

const (
	// keySetting holds the key that the cluster has made, or nothing if its operator gives one.
	keySetting = "backup/key"
	// shownSetting is there once a node has shown that key.
	shownSetting = "backup/key-shown"
)

// ErrWrongKey reports a backup that another key has encrypted.
var ErrWrongKey = errors.New("the backup is encrypted with another key than this ATAJO_BACKUP_KEY")

var errNoKey = errors.New("this node lacks the ATAJO_BACKUP_KEY that the cluster's backup was begun with")

// Key encrypts and decrypts a backup.
type Key struct {
	identity  age.Identity
	recipient age.Recipient
}

// ParseKey reads an age identity, alone or as age-keygen writes it.
func ParseKey(text string) (Key, error) {
	identities, _ := age.ParseIdentities(strings.NewReader(text)) // its error could quote the secret
	if len(identities) == 1 {
		switch identity := identities[0].(type) {
		case *age.X25519Identity:
			return Key{identity, identity.Recipient()}, nil
		case *age.HybridIdentity:
			return Key{identity, identity.Recipient()}, nil
		}
	}
	return Key{}, errors.New("ATAJO_BACKUP_KEY or its _FILE must have one age identity, which begins with AGE-SECRET-KEY-, whole and unchanged")
}

// Start makes sure that the cluster has a key. It may be repeated after an error.
func (w *Writer) Start(ctx context.Context) error {
	if w.cfg.Store == nil {
		return nil
	}
	if _, found, err := w.db.LocalSetting(keySetting); found || err != nil {
		return err
	}
	if w.cfg.Key == nil && w.offered == "" {
		identity, err := age.GenerateX25519Identity()
		if err != nil {
			return err
		}
		w.offered = identity.String()
	}
	const forEver = 200 * 365 * 24 * time.Hour // of nodes that start together, the first decides
	if err := w.db.Put(ctx, state.Put{Name: keySetting, Value: []byte(w.offered), Hold: forEver.Milliseconds()}); err != nil && !errors.Is(err, state.ErrHeld) {
		return err
	}
	return w.db.Node.CatchUp(ctx)
}

// UnshownKey returns the key that the cluster has made, until [Writer.KeyShown], and else "".
func (w *Writer) UnshownKey() string {
	if _, shown, _ := w.db.LocalSetting(shownSetting); shown || w.cfg.Store == nil || w.cfg.Key != nil {
		return ""
	}
	stored, _, _ := w.db.LocalSetting(keySetting) // a store that cannot be read stops the node
	return string(stored.Value)
}

// KeyShown tells that the operator has the key. Until the cluster has noted that, each start shows it again.
func (w *Writer) KeyShown() { w.shown.Store(true) }

func (w *Writer) noteShown(ctx context.Context) error {
	if !w.shown.Load() || w.UnshownKey() == "" {
		return nil
	}
	return w.db.Put(ctx, state.Put{Name: shownSetting})
}

func (w *Writer) place() (*Place, error) {
	if w.cfg.Key != nil {
		return &Place{w.cfg.Store, *w.cfg.Key}, nil
	}
	stored, _, err := w.db.LocalSetting(keySetting)
	if err != nil {
		return nil, err
	}
	if len(stored.Value) == 0 {
		return nil, errNoKey
	}
	key, err := ParseKey(string(stored.Value))
	return &Place{w.cfg.Store, key}, err
}
