package publish

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/sys/fault"
	"atajo/internal/wire"
	"atajo/snapshot"
)

const (
	// retiredFor gives edges time to move from an object to its successor.
	retiredFor = time.Minute
	// silentFor is how long another writer's beat must stand still. It fits in the hour of an erasure.
	silentFor = 20 * time.Minute
	// sparedFor gives the edges of another epoch time to call, after which they keep it for as long as they are held.
	sparedFor = 24 * time.Hour
)

// sighting is a beat, and when it was first seen. No other machine's clock comes into it.
type sighting struct {
	beat  string
	since time.Time
}

// prune removes those of the present objects that have been of no use for a while.
func (u *Uploader) prune(ctx context.Context, ours snapshot.Origin, present map[string]bool, used []string, now time.Time) error {
	byEpoch := map[uint64][]string{}
	for _, name := range slices.Sorted(maps.Keys(present)) {
		folder, _, _ := strings.Cut(strings.TrimPrefix(name, wire.ClusterPrefix(ours.Cluster)), "/")
		if epoch, err := strconv.ParseUint(folder, 10, 64); err == nil && epoch != ours.Epoch {
			byEpoch[epoch] = append(byEpoch[epoch], name)
		}
	}
	maps.DeleteFunc(u.beats, func(epoch uint64, _ sighting) bool { return byEpoch[epoch] == nil })
	for epoch, names := range byEpoch {
		spared, err := u.spared(ctx, snapshot.Origin{Cluster: ours.Cluster, Epoch: epoch}, names, now)
		if err != nil {
			return err
		}
		used = append(used, spared...)
	}
	for _, name := range used {
		delete(present, name)
	}
	before := u.unused
	u.unused = map[string]time.Time{}
	var due []string
	for name := range present {
		since, known := before[name]
		if !known {
			since = now
		}
		if u.unused[name] = since; now.Sub(since) >= fault.Shrink(retiredFor, time.Second) {
			due = append(due, name)
		}
	}
	if len(due) == 0 {
		return nil
	}
	err := u.Confirm(ctx) // the upload may have been long
	for i := 0; i < len(due) && err == nil; i++ {
		err = u.Store.Delete(ctx, due[i])
	}
	return err
}

// spared returns which of another epoch's objects stay. All do while its cluster runs, as it does beside
// a trial restore. After that its snapshot stays for held edges, unless it may have an erased link.
func (u *Uploader) spared(ctx context.Context, other snapshot.Origin, names []string, now time.Time) ([]string, error) {
	if silent, err := u.silent(ctx, other, now); !silent {
		return names, err
	}
	m, err := u.manifestOf(ctx, other)
	if err != nil {
		return nil, err
	}
	head := u.Publisher.store.Head()
	parted := time.Unix(0, int64(max(other.Epoch, head.Origin.Epoch)))
	if mayHaveErased(m, head) || now.Sub(parted) > sparedFor && !u.Followed(other) {
		return nil, nil
	}
	return objectsOf(m), nil
}

// mayHaveErased is false only if every erasure was before the fork, and the other epoch has purged it.
func mayHaveErased(other snapshot.Manifest, head state.Head) bool {
	var purged uint64
	if other.Origin.Epoch == head.Fork.Epoch && head.Reclaimed == (state.Reach{}) { // a reclaim moves the fork
		purged = min(other.Flushed, head.Fork.Change)
	}
	return head.ErasedChange > purged
}

// silent reports whether nobody has written an epoch's beat for long.
func (u *Uploader) silent(ctx context.Context, origin snapshot.Origin, now time.Time) (bool, error) {
	const longestBeat = 64
	var beat []byte
	stream, err := u.Store.Get(ctx, wire.ObjectName(origin, beatName))
	if err == nil {
		defer stream.Close()
		beat, err = io.ReadAll(io.LimitReader(stream, longestBeat))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	seen, known := u.beats[origin.Epoch]
	if !known || len(beat) > 0 && seen.beat != string(beat) { // it is gone once a removal has begun
		seen = sighting{string(beat), now}
		u.beats[origin.Epoch] = seen
	}
	return now.Sub(seen.since) >= fault.Shrink(silentFor, 2*time.Second), nil
}
