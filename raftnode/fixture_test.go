package raftnode_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"atajo/internal/testkit/must"
	"atajo/raftnode"
)

var errDiskFull = errors.New("disk full")

// ledger is a state machine that lists its commands in a file.
type ledger struct {
	dir string

	mu       sync.Mutex
	state    ledgerState
	restores int
	broken   bool
}

type ledgerState struct {
	Index    uint64
	Commands []string
}

const ledgerFile = "ledger.json"

func (l *ledger) load(dir string) error {
	b, err := os.ReadFile(filepath.Join(dir, ledgerFile))
	if err != nil {
		return err
	}
	l.state = ledgerState{}
	return json.Unmarshal(b, &l.state)
}

func (l *ledger) save(dir string) error {
	b, err := json.Marshal(l.state)
	return errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, ledgerFile), b, 0o600))
}

func (l *ledger) Applied() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.Index
}

func (l *ledger) Level() int { return 1 }

// Apply answers each command with itself.
func (l *ledger) Apply(index uint64, commands [][]byte) ([][]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken {
		return nil, errDiskFull
	}
	l.state.Index = index
	for _, command := range commands {
		l.state.Commands = append(l.state.Commands, string(command))
	}
	return commands, l.save(l.dir)
}

func (l *ledger) Checkpoint(dir string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.save(dir)
}

func (l *ledger) CheckFile(path string) error { return new(ledger).load(filepath.Dir(path)) }

func (l *ledger) Restore(dir string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.restores++
	return errors.Join(l.load(dir), l.save(l.dir))
}

// member is a node that a test can stop and start on the same folders.
type member struct {
	*raftnode.Node
	t       *testing.T
	cfg     raftnode.Config
	machine *ledger
	cancel  context.CancelFunc
	wait    func() error // for Run to return
	written []string
}

func newMember(t *testing.T, snapshotEntries uint64) *member {
	m := &member{t: t, machine: &ledger{dir: t.TempDir()}, cfg: raftnode.Config{
		Name: "one", Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler),
	}}
	*m.cfg.SnapshotEntries() = snapshotEntries
	m.start()
	t.Cleanup(func() { _ = m.wait() })
	return m
}

func (m *member) open() (err error) {
	m.machine = &ledger{dir: m.machine.dir}
	if err := m.machine.load(m.machine.dir); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	m.cfg.Machine = m.machine
	if m.Node, err = raftnode.New(m.cfg); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(m.t.Context())
	done := make(chan error, 1)
	go func() { done <- m.Run(ctx) }()
	m.cancel, m.wait = cancel, sync.OnceValue(func() error { return <-done })
	return nil
}

func (m *member) start() {
	m.t.Helper()
	must.Do(m.t, m.open())
	eventually(m.t, "the node catches up", func() bool { return m.CatchUp(m.t.Context()) == nil })
}

func (m *member) stop() {
	m.cancel()
	must.Do(m.t, m.wait())
}

func (m *member) write(count int) {
	for range count {
		command := fmt.Sprint("command ", len(m.written))
		_, err := m.Propose(m.t.Context(), []byte(command))
		must.Do(m.t, err)
		m.written = append(m.written, command)
	}
}

// verify checks the machine's commands, and how often this run has restored it.
func (m *member) verify(restores int) {
	m.t.Helper()
	m.machine.mu.Lock()
	defer m.machine.mu.Unlock()
	if got := m.machine.state.Commands; !slices.Equal(got, m.written) || m.machine.restores != restores {
		m.t.Fatalf("the machine has %q after %d restores, want %q after %d", got, m.machine.restores, m.written, restores)
	}
}

// snapshots returns the folders of the finished snapshots.
func (m *member) snapshots() []string {
	folders, err := filepath.Glob(filepath.Join(m.cfg.Dir, "snapshots", "0*"))
	must.Do(m.t, err)
	return folders
}

// writeAndSnapshot writes enough for one more snapshot, and waits for it.
func (m *member) writeAndSnapshot() {
	before := m.snapshots()
	m.write(int(*m.cfg.SnapshotEntries()))
	eventually(m.t, "a new snapshot replaces the old", func() bool {
		now := m.snapshots()
		return len(now) == 1 && !slices.Equal(now, before)
	})
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	poll, deadline := time.Tick(2*time.Millisecond), time.After(30*time.Second)
	for !done() {
		select {
		case <-poll:
		case <-deadline:
			t.Fatal("gave up waiting until", what)
		}
	}
}
