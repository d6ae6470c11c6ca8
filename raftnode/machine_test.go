package raftnode

import (
	"testing"

	"atajo/raftnode/internal/checkpoints"
)

// counter is a machine that has nothing but its index, and whose checkpoint is at 5.
type counter struct {
	StateMachine
	index uint64
}

func (c *counter) Applied() uint64      { return c.index }
func (c *counter) Restore(string) error { c.index = 5; return nil }

func TestSnapshotOnlyMovesTheMachineForward(t *testing.T) {
	for before, want := range map[uint64]uint64{3: 5, 9: 9} {
		snapshots, err := checkpoints.Open(t.TempDir(), nil)
		if err != nil {
			t.Fatal(err)
		}
		machine := &counter{index: before}
		f, err := newFSM(machine, snapshots, t.TempDir())
		if err == nil {
			err = f.Restore(&checkpoints.Reader{Index: 5})
		}
		if err != nil || machine.index != want || f.applied.Get() != want {
			t.Errorf("from entry %d, the machine is at %d, want %d; %v", before, machine.index, want, err)
		}
	}
}
