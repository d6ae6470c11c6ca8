// Package service holds what the core's operations share. The operations are in the packages
// under it, one for each noun. An operation checks its principal's right and the syntax of
// its input, proposes a command and presents the result. The state machine checks whatever
// depends on other links.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/loglimit"
	"atajo/raftnode"
)

// OperationTimeout bounds the wait for a cluster that has a leader but is
// stuck. One without a leader is reported much sooner.
const OperationTimeout = 15 * time.Second

// DB is the replicated state: it reads from this node's store, and writes through Raft.
type DB struct {
	Node     *raftnode.Node
	Store    *state.Store
	Dir      string // the node's data folder
	Log      *slog.Logger
	LogLimit loglimit.Limiter
}

// Head returns the part of the state that is kept in memory, as this node has it.
func (db *DB) Head() state.Head { return db.Store.Head() }

// Now returns the cluster's time, which no minority of wrong clocks can move.
func (db *DB) Now() time.Time { return db.Node.Now() }

// Read runs f on a state that has every write acknowledged before the call.
func (db *DB) Read(ctx context.Context, f func(*state.Reader) error) error {
	if err := db.Node.CatchUp(ctx); err != nil {
		return err
	}
	return db.Store.Read(f)
}

// Ready reports why a write could not succeed now.
func (db *DB) Ready(ctx context.Context) error {
	return errors.Join(db.Node.CatchUp(ctx), disk.CheckSpace(db.Dir))
}

// ProposeAs runs a command with a principal's rights, and in its name.
func (db *DB) ProposeAs(ctx context.Context, principal Principal, command state.Command) (state.Result, error) {
	command.By = &principal.Actor
	return db.Propose(ctx, command)
}

// Propose runs a command in the name of the service, unless the command has another.
func (db *DB) Propose(ctx context.Context, command state.Command) (state.Result, error) {
	// The reserve is for what must work on a full disk, such as a takedown.
	if command.Create != nil || command.Import != nil || command.ReportAbuse != nil || command.Convert != nil {
		if err := disk.CheckSpace(db.Dir); err != nil {
			return state.Result{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, OperationTimeout)
	defer cancel()
	entry, err := db.encode(ctx, command)
	if err != nil {
		return state.Result{}, err
	}
	result, err := db.Node.Propose(ctx, entry)
	if err != nil {
		return state.Result{}, err
	}
	decoded, err := db.Store.Decode(result)
	return decoded, InField(err)
}

func (db *DB) encode(ctx context.Context, command state.Command) ([]byte, error) {
	if err := db.Node.LearnTime(ctx); err != nil {
		return nil, err
	}
	entry, err := db.Store.Encode(command, db.Now())
	if _, early := errors.AsType[*state.LevelError](err); !early {
		return entry, err
	}
	if err := db.Node.CatchUp(ctx); err != nil { // the level may just have risen
		return nil, err
	}
	return db.Store.Encode(command, db.Now())
}

// RequireLevel returns a LevelError unless the cluster has reached a feature level.
func (db *DB) RequireLevel(ctx context.Context, level int) error {
	if db.Store.Level() >= level {
		return nil
	}
	return cmp.Or(db.Node.CatchUp(ctx), db.Head().Require(level))
}

// AtLevel reports whether the cluster has reached a feature level. This node may lag, so it asks before it says no.
func (db *DB) AtLevel(ctx context.Context, level int) bool {
	_ = db.RequireLevel(ctx, level) // the write that follows reports a lost leader
	return db.Store.Level() >= level
}

// Audited returns a command that also leaves an entry in the audit trail. Level 1 has no such entries.
func (db *DB) Audited(ctx context.Context, command state.Command, action, subject string) state.Command {
	if db.AtLevel(ctx, 2) {
		command.Audit = &state.Audit{Action: action, Subject: subject}
	}
	return command
}

// AuditDone leaves an entry for what has been done outside the state, and so stands without one.
func (db *DB) AuditDone(ctx context.Context, principal Principal, action, subject string) {
	if command := db.Audited(ctx, state.Command{}, action, subject); command.Audit != nil {
		if principal.Cluster != state.Export && !principal.Has(BackUp) {
			command.Audit.In = &principal.Workspace
		}
		if _, err := db.ProposeAs(context.WithoutCancel(ctx), principal, command); err != nil {
			db.Log.Warn("an action is missing from the audit trail", "action", action, "subject", subject, "by", principal.Name, "error", err)
		}
	}
}
