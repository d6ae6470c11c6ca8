package state

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"atajo/core/internal/database"
	"atajo/internal/sys/release"
	"atajo/internal/testkit/must"
	"atajo/raftnode"
)

// The store is on a disk that forgets what was not synced, and the Raft log, which
// syncs every entry, on a real one.
func TestPowerCutIsMadeGoodByTheLog(t *testing.T) {
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	must.Do(t, os.Mkdir(filepath.Join(dir, "state"), 0o700)) // where it looks for segments
	memory, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	f := &fixture{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	everyLink := func() string { return f.dump(database.Table(tableLink)) }
	var promised Head
	var links string
	var losses int

	for round, survivingPercent := range []int{0, 50, 0, 90, 10, 0, 0} {
		var err error
		f.Store, err = open(filepath.Join(dir, "state"), memory, log, func(int) error { return nil })
		must.Do(t, err)
		if f.Head().Position.Change < promised.Position.Change {
			losses++
		}
		node, err := raftnode.New(raftnode.Config{Name: "one", Dir: filepath.Join(dir, "raft"), Machine: f.Store, Logger: log})
		must.Do(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { ended <- node.Run(ctx) }()
		stop := sync.OnceValue(func() error { cancel(); return errors.Join(<-ended, f.Close()) })
		t.Cleanup(func() { _ = stop() })

		for attempt := 0; node.CatchUp(ctx) != nil; attempt++ {
			if attempt == 30 {
				t.Fatal("the node does not start")
			}
		}
		if head := f.Head(); head.Position != promised.Position || head.NextID != promised.NextID || everyLink() != links {
			t.Fatalf("after cut %d the store is at %+v, want %+v with the same links", round, head.meta, promised.meta)
		}

		var commands []Command
		if round == 0 {
			commands = founding(release.Level)
		}
		for i := range 10 {
			alias := fmt.Sprint("alias-", round, "-", i)
			commands = append(commands, f.create("", elsewhere), f.create(alias, elsewhere), edit(alias, set("LongURL", elsewhere+alias)))
			if i%3 == 0 {
				commands = append(commands, remove(alias))
			}
		}
		for i, command := range commands {
			result, err := node.Propose(ctx, f.encode(command))
			must.Do(t, err)
			_, err = f.Decode(result)
			if must.Do(t, err); round%2 == 1 && i == len(commands)/2 {
				must.Do(t, f.db.Use((*pebble.DB).Flush)) // so that the log is also replayed over a store that has part of it
			}
		}
		promised, links = f.Head(), everyLink()
		memory = memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: survivingPercent, RNG: random})
		must.Do(t, stop())
	}
	if losses == 0 {
		t.Error("no power cut lost anything, so the log was never needed")
	}
}
