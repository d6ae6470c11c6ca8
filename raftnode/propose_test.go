package raftnode_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"atajo/raftnode"
)

func TestConcurrentProposersGetTheirOwnResults(t *testing.T) {
	m := newMember(t, 0)
	var proposers sync.WaitGroup
	for i := range 100 {
		proposers.Go(func() {
			var command []byte // the empty ones never reach the machine, and must not shift the rest
			if i%3 != 0 {
				command = fmt.Append(nil, i)
			}
			if result, err := m.Propose(t.Context(), command); err != nil || string(result) != string(command) {
				t.Errorf("%q was answered with %q, %v", command, result, err)
			}
		})
	}
	proposers.Wait()
}

func TestOversizedCommandChangesNothing(t *testing.T) {
	m := newMember(t, 0)
	if _, err := m.Propose(t.Context(), make([]byte, raftnode.MaxCommand+1)); err == nil {
		t.Error("the command was accepted")
	}
	m.verify(0)
}

func TestFailingMachineStopsTheNodeAndLosesNothing(t *testing.T) {
	m := newMember(t, 0)
	m.write(2)
	m.machine.mu.Lock()
	m.machine.broken = true
	m.machine.mu.Unlock()

	if _, err := m.Propose(t.Context(), []byte("committed")); !errors.Is(err, raftnode.ErrUnknownOutcome) {
		t.Errorf("Propose gave %v, want ErrUnknownOutcome", err)
	}
	if err := m.wait(); !errors.Is(err, errDiskFull) {
		t.Errorf("Run gave %v, want the machine's error", err)
	}
	m.start()
	m.written = append(m.written, "committed")
	m.verify(0)
}
