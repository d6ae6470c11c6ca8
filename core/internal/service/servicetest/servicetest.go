// Package servicetest gives the tests of operations a real store and a Raft cluster of one, with no background jobs.
package servicetest

import (
	"errors"
	"log/slog"
	"path/filepath"
	"testing"

	"atajo/core/internal/service"
	"atajo/core/internal/state"
	"atajo/core/internal/stats"
	"atajo/internal/link"
	"atajo/internal/sys/release"
	"atajo/internal/testkit/must"
	"atajo/internal/testkit/rig"
	"atajo/raftnode"
	"atajo/snapshot"
)

// DB returns the state of a new cluster, whose default domain is go.example.
func DB(t testing.TB) *service.DB { return Lagging(t, func() {}) }

// held is a store that calls a function before it applies commands.
type held struct {
	*state.Store
	hold func()
}

func (h held) Apply(applied uint64, commands [][]byte) ([][]byte, error) {
	h.hold()
	return h.Store.Apply(applied, commands)
}

// Lagging is DB for a node that calls hold between the commit of commands and their effect.
func Lagging(t testing.TB, hold func()) *service.DB { return LaggingAt(t, release.Level, hold) }

// LaggingAt is Lagging for a cluster of a feature level.
func LaggingAt(t testing.TB, level int, hold func()) *service.DB {
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	store, err := state.Open(filepath.Join(dir, "state"), log)
	must.Do(t, err)
	node, err := raftnode.New(raftnode.Config{Name: "alone", Dir: filepath.Join(dir, "raft"), Machine: held{store, hold}, Level: release.Level, Logger: log})
	must.Do(t, err)
	stopped := make(chan error)
	go func() { stopped <- node.Run(t.Context()) }()
	t.Cleanup(func() { must.Do(t, errors.Join(<-stopped, store.Close())) })
	db := &service.DB{Node: node, Store: store, Dir: dir, Log: log}
	must.Do(t, rig.Until(func() error { return node.CatchUp(t.Context()) }))
	first := state.Init{Origin: snapshot.Origin{Epoch: uint64(db.Now().UnixNano())}, Domain: link.Domain{ID: link.DefaultDomain, Name: "go.example", BaseURL: "https://go.example"}}
	first.Origin.Cluster[0] = 1
	found := state.Command{Init: &first}
	if level > 1 {
		found.Level = level
	}
	_, err = db.Propose(t.Context(), found)
	must.Do(t, err)
	return db
}

// Stats returns an empty store of statistics.
func Stats(t testing.TB) *stats.Store {
	store, err := stats.Open(filepath.Join(t.TempDir(), "clicks"), stats.Config{Logger: slog.New(slog.DiscardHandler)})
	must.Do(t, err)
	t.Cleanup(func() { must.Do(t, store.Close()) })
	return store
}

// Admin returns the holder of a node's local key.
func Admin() service.Principal {
	rights := state.APIKey{Name: state.LocalName, Owner: "admin", Role: state.Admin}.Rights()
	return service.Principal{Actor: state.Actor{Local: true}, Rights: rights, Verify: func() error { return nil }}
}

// Add stores a link under a new ID.
func Add(t testing.TB, db *service.DB, l state.Link) *state.Link {
	lease, err := db.Propose(t.Context(), state.Command{Lease: 1})
	must.Do(t, err)
	l.ID = lease.FirstID
	result, err := db.Propose(t.Context(), state.Command{Create: &state.Create{Items: []state.Item{{Link: l}}}})
	must.Do(t, err)
	if refused := result.Outcomes[0].Refused; refused != nil {
		t.Fatal(refused)
	}
	return result.Outcomes[0].Link
}

// AddWorkspace makes a workspace that has the default domain, and returns its ID.
func AddWorkspace(t testing.TB, db *service.DB, name string) uint32 {
	result, err := db.Propose(t.Context(), state.Command{SetWorkspace: &state.SetWorkspace{Name: &name, Domains: &[]uint32{link.DefaultDomain}}})
	must.Do(t, err)
	return result.Workspace.ID
}
