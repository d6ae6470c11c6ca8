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

const (
	// leaderWait outlasts an election, so that callers need not notice one.
	leaderWait = 2500 * time.Millisecond
	// deposedWait lets a leader that hands over finish what it had taken.
	deposedWait = time.Second
	retryPause  = 20 * time.Millisecond
)

var (
	// ErrNoQuorum means that no leader took the request. Nothing was changed.
	ErrNoQuorum = errors.New("the cluster has no leader that this node can reach; nothing was changed")
	// ErrUnknownOutcome means that a command may or may not take effect.
	ErrUnknownOutcome = errors.New("the outcome is unknown")
)

// Propose commits a command, through whichever member leads, and returns the state
// machine's result. This member's own machine may not have applied it yet.
func (n *Node) Propose(ctx context.Context, command []byte) (result []byte, err error) {
	if len(command) > MaxCommand {
		return nil, fmt.Errorf("a command of %d bytes is over the limit of %d", len(command), MaxCommand)
	}
	err = n.withLeader(ctx, func(ctx context.Context, leader peer) (err error) {
		if leader.ID == n.self.ID {
			result, err = n.proposeHere(ctx, command)
		} else {
			result, err = n.call(ctx, leader, pathPropose, command)
		}
		return err
	})
	return result, orUnknown(err)
}

// orUnknown names what a broken call to the leader means for its caller.
func orUnknown(err error) error {
	if err == nil || errors.Is(err, ErrNoQuorum) || errors.Is(err, ErrUnknownOutcome) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
}

// withLeader makes an attempt on the leader, and repeats it only while it is
// certain to have had no effect.
func (n *Node) withLeader(ctx context.Context, attempt func(context.Context, peer) error) error {
	for deadline := time.Now().Add(leaderWait); time.Now().Before(deadline) && n.stopped.Err() == nil; {
		leader, changed := n.leader.Watch()
		if leader.ID != "" {
			attemptCtx, cancel := context.WithCancel(ctx)
			detach := context.AfterFunc(leader.reign, cancel)
			err := attempt(attemptCtx, leader.peer)
			detach()
			cancel()
			if !errors.Is(err, errNotLeader) && !errors.Is(err, errUnsent) && !errors.Is(err, errWrongMember) {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ErrNoQuorum
		case <-changed:
		case <-time.After(retryPause):
		}
	}
	return ErrNoQuorum
}

func (n *Node) proposeHere(ctx context.Context, command []byte) ([]byte, error) {
	// During a handover the command is turned away, not kept waiting: its sender can
	// repeat a refusal, but cannot tell a long wait from a lost leader.
	if !n.handover.TryRLock() {
		return nil, errNotLeader
	}
	defer n.handover.RUnlock()
	if n.stopped.Err() != nil {
		return nil, errNotLeader
	}
	future := n.raft.Apply(command, electionTimeout)
	err := wait(ctx, future)
	if err == nil {
		err, _ = future.Response().(error)
	}
	if err != nil {
		return nil, classify(err)
	}
	result, _ := future.Response().([]byte)
	return result, nil
}

// classify tells the errors with which Raft turns a request away from those after
// which it may still commit.
func classify(err error) error {
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrEnqueueTimeout) || errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		return errNotLeader
	}
	return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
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
