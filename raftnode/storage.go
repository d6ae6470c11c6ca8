package raftnode

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"atajo/internal/sys/disk"
	"atajo/raftnode/internal/checkpoints"
)

const logName = "log.db"

// storage is what a member keeps on disk.
type storage struct {
	logs      *logFile
	snapshots *checkpoints.Store
	fsm       *fsm
}

func openStorage(dir string, machine StateMachine) (s storage, err error) {
	if err := os.MkdirAll(dir, disk.DirMode); err != nil {
		return s, err
	}
	if s.logs, err = openLogFile(filepath.Join(dir, logName)); err != nil {
		return s, fmt.Errorf("open the Raft log in %s: %w", dir, err)
	}
	if s.snapshots, err = checkpoints.Open(filepath.Join(dir, "snapshots"), machine.CheckFile); err == nil {
		s.fsm, err = newFSM(machine, s.snapshots, dir)
	}
	// A log whose name a power cut could take back would be no log.
	if err = errors.Join(err, disk.Sync(dir), disk.Sync(filepath.Dir(dir))); err != nil {
		return s, errors.Join(err, s.logs.Close())
	}
	return s, nil
}
