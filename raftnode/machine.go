package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"atajo/internal/sys/ctxsync"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/fault"
	"atajo/raftnode/internal/checkpoints"
)

// StateMachine is the replicated state. It keeps itself on disk, but need not
// sync: after a crash the node applies again whatever it lost. The node never
// calls two of its methods at once, other than CheckFile.
type StateMachine interface {
	// Applied returns the index that the latest surviving Apply was given.
	Applied() uint64
	// Level returns the feature level that a member must support to hold this state.
	Level() int
	// Apply runs the commands in order, stores their effects and the index
	// atomically, and returns a result for each. No result may depend on how the
	// log was cut into calls. An error stops the node.
	Apply(index uint64, commands [][]byte) (results [][]byte, err error)
	// Checkpoint creates dir and puts a durable copy of the state in it, as files
	// with no subfolders.
	Checkpoint(dir string) error
	// CheckFile fails for a file of a checkpoint that must not replace another member's state.
	CheckFile(path string) error
	// Restore replaces the state with a checkpoint, which it leaves unchanged.
	Restore(dir string) error
}

// fsm adapts a StateMachine to Raft.
//
// Every entry that can end the committed log reaches it: commands, changes of
// membership, and the empty command with which a leader opens its term. Waiting
// for applied to reach a commit index therefore always ends.
type fsm struct {
	machine     StateMachine
	snapshots   *checkpoints.Store
	applied     ctxsync.Value[uint64]
	growth      logGrowth
	membersPath string // of a copy of the configuration, which outlives a damaged log

	// failed ends with the first error of the machine. Raft would move on to the
	// next entry, so from then on the adapter refuses everything.
	failed context.Context
	fail   context.CancelCauseFunc
}

// newFSM brings the machine up to the latest snapshot, from where the log goes on.
func newFSM(machine StateMachine, snapshots *checkpoints.Store, dir string) (*fsm, error) {
	f := &fsm{machine: machine, snapshots: snapshots, membersPath: filepath.Join(dir, "members.json")}
	f.failed, f.fail = context.WithCancelCause(context.Background())
	f.applied.Set(machine.Applied())
	latest, err := snapshots.List()
	if err != nil || len(latest) == 0 || latest[0].Index <= machine.Applied() {
		return f, err
	}
	_, snapshot, err := snapshots.Open(latest[0].ID)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return f, f.Restore(snapshot)
}

func (f *fsm) Apply(entry *raft.Log) any { return f.ApplyBatch([]*raft.Log{entry})[0] }

// ApplyBatch answers each command with its result, or with an error.
func (f *fsm) ApplyBatch(entries []*raft.Log) []any {
	responses := make([]any, len(entries))
	if err := f.apply(entries, responses); err != nil {
		f.fail(err)
		for i := range responses {
			responses[i] = err
		}
	}
	return responses
}

func (f *fsm) apply(entries []*raft.Log, responses []any) error {
	if err := context.Cause(f.failed); err != nil {
		return err
	}
	applied, last := f.applied.Get(), entries[len(entries)-1].Index
	var commands [][]byte
	var places []int
	for i, entry := range entries {
		f.growth.add(len(entry.Data))
		if entry.Index > applied && entry.Type == raft.LogCommand && len(entry.Data) > 0 {
			commands, places = append(commands, entry.Data), append(places, i)
		}
		if entry.Type == raft.LogConfiguration {
			// Only a recovery reads it, which says so if it finds none. A full disk must not stop the node for that.
			_ = disk.WriteJSON(f.membersPath, raft.DecodeConfiguration(entry.Data).Servers)
		}
	}
	if last <= applied {
		return nil // a restart replays the log from the latest snapshot
	}
	results, err := f.machine.Apply(last, commands)
	if err != nil {
		return fmt.Errorf("apply entries %d to %d: %w", entries[0].Index, last, err)
	}
	for i, result := range results {
		responses[places[i]] = result
	}
	f.applied.Set(last)
	return nil
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	if err := context.Cause(f.failed); err != nil {
		return nil, err
	}
	draft := checkpoint(f.snapshots.DraftPath())
	fault.Step("checkpoint " + string(draft))
	if err := f.machine.Checkpoint(string(draft)); err != nil {
		draft.Release()
		return nil, err
	}
	fault.Step("checkpointed " + string(draft))
	return draft, nil
}

func (f *fsm) Restore(snapshot io.ReadCloser) error {
	if wrapper, ok := snapshot.(raft.ReadCloserWrapper); ok {
		snapshot = wrapper.WrappedReadCloser()
	}
	reader, ok := snapshot.(*checkpoints.Reader)
	if !ok {
		return errors.New("the snapshot is not a checkpoint")
	}
	// One that was long on its way must not take the state back under its readers.
	if reader.Index <= f.machine.Applied() {
		return nil
	}
	err := f.machine.Restore(reader.Dir)
	if applied := f.machine.Applied(); err == nil && applied < reader.Index {
		err = fmt.Errorf("it is damaged: it ends at entry %d instead of %d", applied, reader.Index)
	}
	if err != nil {
		f.fail(fmt.Errorf("restore %s: %w", reader.Dir, err))
		return context.Cause(f.failed)
	}
	f.applied.Set(f.machine.Applied())
	return nil
}

// checkpoint is a folder that waits to become a snapshot.
type checkpoint string

func (c checkpoint) Persist(sink raft.SnapshotSink) error {
	folder, ok := sink.(*checkpoints.Sink)
	if !ok {
		return errors.New("the sink does not take checkpoints")
	}
	return folder.Adopt(string(c))
}

func (c checkpoint) Release() { _ = os.RemoveAll(string(c)) }
