package cold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"atajo/internal/sys/objects"
	"atajo/internal/wire"
	"atajo/snapshot"
)

const (
	lookTimeout = 10 * time.Second
	// manifestHead is enough of a manifest to hold its checksum.
	manifestHead = 64
)

// Store is the snapshot in the link store. One goroutine at a time may use it.
type Store struct {
	Objects objects.Store
	// Reaches is that of [wire.Cores].
	Reaches func(context.Context, wire.Point) error
	// Damaged is [Damage.Note].
	Damaged func(object string)

	manifest snapshot.Manifest
	head     []byte
}

// Manifest returns an epoch's manifest, if the core's feed goes on from it. That shows that it
// is of the core's history, and that it is from after the latest erasure that the core has purged.
func (s *Store) Manifest(ctx context.Context, origin snapshot.Origin) (snapshot.Manifest, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	name, head := wire.ObjectName(origin, snapshot.ManifestName), make([]byte, manifestHead)
	if err := s.Objects.GetRange(ctx, name, head, 0); err != nil {
		return snapshot.Manifest{}, err
	}
	if !bytes.Equal(head, s.head) {
		stream, err := s.Objects.Get(ctx, name)
		if err != nil {
			return snapshot.Manifest{}, err
		}
		m, err := wire.ReadManifest(stream)
		if err != nil {
			return m, err
		}
		s.manifest, s.head = m, head
	}
	if s.manifest.Origin != origin {
		return snapshot.Manifest{}, fmt.Errorf("%s is of another cluster or epoch", name)
	}
	return s.manifest, s.Reaches(ctx, wire.Point{Origin: origin, Position: s.manifest.Position})
}

// File returns a file of an epoch from an offset on.
func (s *Store) File(ctx context.Context, origin snapshot.Origin, name string, offset int64) (io.ReadCloser, error) {
	stream, err := s.Objects.Get(ctx, wire.ObjectName(origin, name))
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, stream, offset); err != nil && !errors.Is(err, io.EOF) { // the caller's check finds a short one
		return nil, errors.Join(err, stream.Close())
	}
	return stream, nil
}
