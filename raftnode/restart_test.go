package raftnode_test

import (
	"os"
	"path/filepath"
	"testing"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"atajo/internal/testkit/must"
)

func TestRestartAppliesEachCommandOnce(t *testing.T) {
	m := newMember(t, 0)
	m.write(5)
	m.stop()
	early := &ledger{state: m.machine.state}

	m.start()
	m.verify(0)
	m.write(5)
	m.stop()

	must.Do(t, early.save(m.machine.dir)) // a power cut loses what the machine had not synced
	m.start()
	m.verify(0)
}

func TestSnapshotsCutTheLogAndRestoreAMachineThatIsBehind(t *testing.T) {
	m := newMember(t, 4)
	m.stop()
	early := &ledger{state: m.machine.state}
	m.start()
	m.write(60)
	m.writeAndSnapshot()
	m.writeAndSnapshot()
	m.write(1)
	m.stop()

	log, err := raftboltdb.NewBoltStore(filepath.Join(m.cfg.Dir, "log.db"))
	must.Do(t, err)
	first, err := log.FirstIndex()
	must.Do(t, err)
	must.Do(t, log.Close())
	if first <= early.state.Index+1 {
		t.Errorf("the log still starts at %d", first)
	}

	m.start()
	m.verify(0)
	m.stop()

	must.Do(t, early.save(m.machine.dir))
	m.start()
	m.verify(1)
	m.stop()

	must.Do(t, os.RemoveAll(m.machine.dir))
	m.start()
	m.write(1)
	m.verify(1)
}

func TestADamagedSnapshotIsReplacedWithoutFurtherWrites(t *testing.T) {
	m := newMember(t, 0)
	m.write(4)
	must.Do(t, m.Forget(t.Context(), 1))
	m.stop()
	must.Do(t, os.WriteFile(filepath.Join(m.snapshots()[0], "state", ledgerFile), []byte("damage"), 0o600))
	m.start()
	if m.SendSnapshot() == nil {
		t.Fatal("the damaged snapshot was sent")
	}
	eventually(t, "a snapshot can be sent", func() bool { return m.SendSnapshot() == nil })
	m.verify(0)
}

// A new log would number its entries from one, and the machine would skip them
// as already applied while Propose reported success.
func TestMachineWithoutItsLogIsRefused(t *testing.T) {
	m := newMember(t, 0)
	m.write(10)
	m.stop()
	must.Do(t, os.RemoveAll(m.cfg.Dir))
	for range 2 { // the first refusal must leave nothing that passes for a log
		if m.open() == nil {
			m.write(1)
			m.verify(0)
			t.Fatal("the node started")
		}
	}
}
