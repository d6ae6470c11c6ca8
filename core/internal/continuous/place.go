// Package continuous keeps a backup up to date in a place: a folder or a bucket.
//
// The leader stores a base now and then, which is an ordinary backup, and each second a change:
// the commands that Raft has committed since the last one, and the new batches of clicks. It reads
// both logs behind a cursor, so no write waits for it. If a log is cut before the cursor gets there,
// the changes are broken, and a new base mends them. A restore never passes over such a break.
package continuous

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"filippo.io/age"

	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/objects"
	"atajo/snapshot"
)

// Place is where one cluster's backup is.
type Place struct {
	Store objects.Store
	Key   Key
}

// put stores a head or a change.
func (p *Place) put(ctx context.Context, name string, v any) error {
	var sealed bytes.Buffer
	plain, err := age.Encrypt(&sealed, p.Key.recipient)
	if err != nil {
		return err
	}
	if err := errors.Join(encode(plain, v), plain.Close()); err != nil {
		return err
	}
	return p.Store.Put(ctx, name, bytes.NewReader(sealed.Bytes()))
}

// download tries a few times, and then for as long as its patience lasts. That of a restore is long, since it may read a hundred thousand objects.
func (p *Place) download(ctx context.Context, name string, patience time.Duration) (sealed []byte, err error) {
	for began, pause := time.Now(), 50*time.Millisecond; ; pause = min(4*pause, 5*time.Second) {
		var body io.ReadCloser
		if body, err = p.Store.Get(ctx, name); err == nil {
			sealed, err = io.ReadAll(io.LimitReader(body, maxObject))
			_ = body.Close()
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
		}
		tried := pause > time.Second || errors.Is(err, objects.ErrSilent)
		if err == nil || objects.Denied(err) || tried && time.Since(began) >= patience || !ctxsync.Sleep(ctx, pause) {
			return sealed, err
		}
	}
}

func (p *Place) decrypt(sealed io.Reader) (io.Reader, error) {
	plain, err := age.Decrypt(sealed, p.Key.identity)
	if _, other := errors.AsType[*age.NoIdentityMatchError](err); other {
		return nil, ErrWrongKey
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
	}
	return plain, nil
}

// open reads a head or a change.
func (p *Place) open(sealed []byte, v any) error {
	r, err := p.decrypt(bytes.NewReader(sealed))
	if err != nil {
		return err
	}
	plain, err := io.ReadAll(r)
	if err != nil {
		return fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
	}
	return decode(plain, v)
}

func (p *Place) head(ctx context.Context) (h head, err error) {
	sealed, err := p.download(ctx, headName, 0)
	if err != nil {
		return h, err
	}
	if err = p.open(sealed, &h); errors.Is(err, snapshot.ErrDamaged) {
		err = fmt.Errorf("%s: %w", headName, err)
	}
	return h, err
}

// bases returns the whole ones up to an epoch, oldest first.
func (p *Place) bases(ctx context.Context, epoch uint64) (bases []base, err error) {
	for name, err := range p.Store.List(ctx, basesPrefix, "") {
		if err != nil {
			return nil, err
		}
		if b, ok := parseBase(name); ok && b.epoch <= epoch {
			bases = append(bases, b)
		}
	}
	slices.SortFunc(bases, base.compare)
	return bases, nil
}
