package raftnode

import (
	"errors"

	"github.com/hashicorp/raft"
)

// ErrCut reports entries that the log no longer has.
var ErrCut = errors.New("the Raft log has been cut")

// Applied returns the index of the latest entry that this member has applied.
func (n *Node) Applied() uint64 { return n.fsm.applied.Get() }

// Commands shows visit the commands of the entries after one index and up to another, which
// this member must have applied, until it returns false. It returns the last index that it has read.
func (n *Node) Commands(after, last uint64, visit func(index uint64, command []byte) bool) (uint64, error) {
	for index := after + 1; index <= last; index++ {
		var entry raft.Log
		if err := n.logs.GetLog(index, &entry); errors.Is(err, raft.ErrLogNotFound) {
			return after, ErrCut
		} else if err != nil {
			return after, err
		}
		if entry.Type == raft.LogCommand && len(entry.Data) > 0 && !visit(index, entry.Data) {
			return index, nil
		}
	}
	return max(after, last), nil
}

// Reading says how far a reader of Commands has come, or with 0 that there is none. Forget waits
// for it as for a member. Nothing else does, so a reader that is stuck cannot make the log grow.
func (n *Node) Reading(index uint64) { n.reader.Store(index) }
