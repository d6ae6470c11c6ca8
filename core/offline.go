package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"atajo/core/internal/backup"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/release"
	"atajo/internal/trust"
	"atajo/raftnode"
)

// Contents sums up a backup or a data folder.
type Contents struct {
	Cluster string `json:"cluster"`
	Change  uint64 `json:"change"`
	Links   uint64 `json:"links"`
	// Time is that up to which a continuous backup has every write.
	Time time.Time `json:"time,omitzero"`
}

// VerifyBackup checks a backup by unpacking it under a folder, which needs room
// for it, and reading every row.
func VerifyBackup(r io.Reader, scratch string) (Contents, error) {
	room, err := disk.NewScratch(scratch)
	if err != nil {
		return Contents{}, err
	}
	defer room.Discard()
	if err := unpack(r, room.Dir); err != nil {
		return Contents{}, err
	}
	return withStore(room.Dir, verify)
}

// Restore makes dir, which must not exist, the data folder of a one-node cluster
// with the contents of a backup, in a new epoch.
func Restore(r io.Reader, dir string) (Contents, error) {
	return restore(dir, func(draft string) error { return unpack(r, draft) })
}

// restore has fill make the stores in a folder that becomes dir once all is well.
func restore(dir string, fill func(draft string) error) (Contents, error) {
	if _, err := os.Stat(dir); err == nil {
		return Contents{}, fmt.Errorf("%s: %w", dir, os.ErrExist)
	}
	draft := dir + ".restoring"
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, disk.DirMode)); err != nil {
		return Contents{}, err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return Contents{}, err
	}
	contents, err := Recover(context.Background(), draft, "")
	if err != nil {
		return Contents{}, err
	}
	return contents, disk.Rename(draft, dir)
}

// Recover makes the stopped node of dir a cluster of its own, in a new epoch. It
// is for when a majority of the nodes are lost for good. With the cluster's secret it asks those that
// still run whether one of them has more. Without, it refuses while any runs.
func Recover(ctx context.Context, dir, secret string) (Contents, error) {
	_, noState := os.Stat(filepath.Join(dir, stateFolder))
	if _, noLog := os.Stat(filepath.Join(dir, raftFolder)); noState != nil && noLog != nil {
		return Contents{}, fmt.Errorf("%s holds no core node: %w", dir, noState)
	}
	dial, err := survivorDial(secret)
	if err != nil {
		return Contents{}, err
	}
	lock, err := release.Claim(dir)
	if err != nil {
		return Contents{}, err
	}
	defer lock.Close()
	return withStore(dir, func(store *state.Store) error {
		if err := errors.Join(verify(store), withStats(dir, func(*stats.Store) error { return nil })); err != nil {
			return err
		}
		return raftnode.Recover(ctx, filepath.Join(dir, raftFolder), dial, slog.Default(), store, func() error {
			if err := withStats(dir, func(statistics *stats.Store) error { return statistics.Rewind(store.Head().Erasures) }); err != nil {
				return err
			}
			return store.BeginEpoch(time.Now())
		})
	})
}

func survivorDial(secret string) (raftnode.Dial, error) {
	const advice = "set ATAJO_CLUSTER_SECRET_FILE as the core nodes have it"
	if secret == "" {
		return func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return nil, err
			}
			return nil, errors.Join(fmt.Errorf("%w without the cluster secret; %s", raftnode.ErrCannotAsk, advice), conn.Close())
		}, nil
	}
	identity, err := trust.Issue(secret, trust.Peer{Role: trust.Core, Name: "recover"})
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := identity.Dial(ctx, address)
		if errors.Is(err, trust.ErrWrongSecret) {
			err = fmt.Errorf("%w with this cluster secret; %s", raftnode.ErrCannotAsk, advice)
		}
		return conn, err
	}, err
}

// unpack checks the clicks. The state is checked by whoever opens it.
func unpack(r io.Reader, dir string) error {
	if err := backup.Unpack(r, dir); err != nil {
		return err
	}
	return withStats(dir, (*stats.Store).Verify)
}

func withStats(dir string, f func(*stats.Store) error) error {
	store, err := stats.Open(filepath.Join(dir, clicksFolder), stats.Config{Logger: slog.Default()})
	if err != nil {
		return explainClicks(dir, err)
	}
	return errors.Join(f(store), store.Close())
}

func verify(store *state.Store) error { return store.Read((*state.Reader).Verify) }

func withStore(dir string, f func(*state.Store) error) (Contents, error) {
	store, err := openState(dir, slog.Default())
	if err != nil {
		return Contents{}, err
	}
	err = f(store)
	head := store.Head()
	contents := Contents{Cluster: head.Origin.Cluster.String(), Change: head.Position.Change, Links: head.Position.Links}
	return contents, errors.Join(err, store.Close())
}
