package raftnode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
)

// MaxCommand is the most bytes in a command.
const MaxCommand = 512 << 10

// leaderWait outlasts an election, so that callers need not notice one.
const leaderWait = 2500 * time.Millisecond

var (
	// ErrNoQuorum means that no leader took the request. Nothing was changed.
	ErrNoQuorum = errors.New("the cluster has no leader")
	// ErrUnknownOutcome means that a command may or may not take effect.
	ErrUnknownOutcome = errors.New("the outcome is unknown")
)

// Propose commits a command and returns the state machine's result.
func (n *Node) Propose(ctx context.Context, command []byte) ([]byte, error) {
	if len(command) > MaxCommand {
		return nil, fmt.Errorf("a command of %d bytes is over the limit of %d", len(command), MaxCommand)
	}
	patience, cancel := context.WithTimeout(ctx, leaderWait)
	defer cancel()
	if _, err := n.leader.Wait(patience, func(id raft.ServerID) bool { return id != "" }); err != nil {
		return nil, ErrNoQuorum
	}
	future := n.raft.Apply(command, electionTimeout)
	switch err := wait(ctx, future); {
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrEnqueueTimeout):
		return nil, fmt.Errorf("%w: %w", ErrNoQuorum, err)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	if err, failed := future.Response().(error); failed {
		return nil, fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	result, _ := future.Response().([]byte)
	return result, nil
}

// CatchUp returns once this member's state machine has every command that was
// committed before the call. A read that follows it is linearizable.
func (n *Node) CatchUp(ctx context.Context) error {
	// A new leader learns what is committed only by committing something.
	if term := n.raft.CurrentTerm(); n.raft.State() != raft.Leader || n.openedTerm.Load() != term {
		if _, err := n.Propose(ctx, nil); err != nil {
			return ErrNoQuorum
		}
		n.openedTerm.Store(term)
	}
	index := n.raft.CommitIndex()
	if _, err := n.fsm.applied.Wait(ctx, func(applied uint64) bool { return applied >= index }); err != nil {
		return ErrNoQuorum
	}
	return nil
}

// wait bounds a future, which Raft may never complete, by a context.
func wait(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
