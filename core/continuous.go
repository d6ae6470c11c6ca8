package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"atajo/core/internal/continuous"
	"atajo/core/internal/service/reports"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/clicks"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/objects"
)

// Backup is a continuous backup.
type Backup struct {
	Place objects.Config
	// Key is an age identity. A node without one uses the cluster's, which the first such node makes.
	Key       string
	Retention time.Duration // not used by a restore
}

// config touches no store, so one that is down keeps no node from starting.
func (b *Backup) config() (cfg continuous.Config, err error) {
	if b == nil {
		return cfg, nil
	}
	if b.Retention <= 0 {
		return cfg, errors.New("a backup's retention must be more than nothing")
	}
	cfg = continuous.Config{Location: b.Place.Location, Retention: b.Retention, Restore: func(ctx context.Context, point *continuous.Point, dir string) error {
		_, err := rehearse(ctx, point, dir)
		return err
	}}
	if b.Key != "" {
		key, err := continuous.ParseKey(b.Key)
		if cfg.Key = &key; err != nil {
			return cfg, err
		}
	}
	if cfg.Store, err = objects.Open(b.Place); err != nil {
		return cfg, fmt.Errorf("the backup: %w", err)
	}
	return cfg, nil
}

// withPoint calls f with the backup at a time, or the latest for the zero time.
func (b Backup) withPoint(ctx context.Context, at time.Time, f func(*continuous.Point) (Contents, error)) (Contents, error) {
	key, err := continuous.ParseKey(b.Key)
	if err != nil {
		return Contents{}, err
	}
	store, err := objects.Open(b.Place)
	if err != nil {
		return Contents{}, err
	}
	defer store.Close()
	point, err := (&continuous.Place{Store: store, Key: key}).Find(ctx, at)
	if err != nil {
		return Contents{}, err
	}
	return f(point)
}

// Verify is [VerifyBackup] for the backup at a time, or the latest for the zero time.
func (b Backup) Verify(ctx context.Context, at time.Time, scratch string) (Contents, error) {
	return b.withPoint(ctx, at, func(point *continuous.Point) (Contents, error) {
		room, err := disk.NewScratch(scratch)
		if err != nil {
			return Contents{}, err
		}
		defer room.Discard()
		return rehearse(ctx, point, room.Dir)
	})
}

// Restore is [Restore] for the backup at a time, or the latest for the zero time.
func (b Backup) Restore(ctx context.Context, at time.Time, dir string) (Contents, error) {
	return b.withPoint(ctx, at, func(point *continuous.Point) (Contents, error) {
		var replayed Contents
		contents, err := restore(dir, func(draft string) (err error) {
			replayed, err = replay(ctx, point, draft, func(store *state.Store) error {
				if id, at := point.Ceiling(); id != 0 {
					return store.RaiseCeiling(id, at)
				}
				return nil
			})
			return err
		})
		contents.Time = replayed.Time
		return contents, err
	})
}

func rehearse(ctx context.Context, point *continuous.Point, dir string) (Contents, error) {
	return replay(ctx, point, dir, verify)
}

// replay makes the stores of a point in dir, and then calls finish.
func replay(ctx context.Context, point *continuous.Point, dir string, finish func(*state.Store) error) (Contents, error) {
	if err := point.Base(ctx, func(r io.Reader) error { return unpack(disk.WhileSpace(r, dir), dir) }); err != nil {
		return Contents{}, err
	}
	var sealed, reached time.Time // each batch was timely when the cluster counted it
	tallies, err := stats.Open(filepath.Join(dir, clicksFolder), stats.Config{Now: func() time.Time { return sealed }, Logger: slog.Default()})
	if err != nil {
		return Contents{}, err
	}
	contents, err := withStore(dir, func(store *state.Store) (err error) {
		reached, err = point.Changes(ctx, store.Applied(), func(c continuous.Change) error {
			if err := errors.Join(disk.CheckSpace(dir), applyAll(store, c.Commands)); err != nil {
				return err
			}
			for _, raw := range c.Batches {
				batch, err := clicks.ParseBatch(raw)
				if sealed = time.UnixMilli(batch.Sealed); err == nil {
					_, _, err = tallies.Add(raw, reports.Locator(store))
				}
				if err != nil {
					return fmt.Errorf("count clicks: %w", err)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		return finish(store)
	})
	contents.Time = reached.UTC()
	return contents, errors.Join(err, tallies.Close())
}

func applyAll(store *state.Store, commands []continuous.Command) error {
	if len(commands) == 0 {
		return nil
	}
	entries := make([][]byte, len(commands))
	for i, command := range commands {
		entries[i] = command.Data
	}
	_, err := store.Apply(commands[len(commands)-1].Index, entries)
	return err
}
