package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"atajo/core"
)

type backupCommand struct {
	File string `arg:"" help:"Where to save it. An old file is replaced only by a verified new one."`
	clientFlags
}

func (b *backupCommand) Run(ctx context.Context, c console) error {
	draft, err := draftBeside(b.File)
	if err != nil {
		return err
	}
	defer draft.Discard()
	size, err := b.download(ctx, "/backup", draft)
	if err != nil {
		return err
	}
	contents, err := core.VerifyBackup(io.NewSectionReader(draft, 0, size), filepath.Dir(b.File))
	if err != nil {
		return fmt.Errorf("the backup failed its check: %w", err)
	}
	if err := draft.Commit(); err != nil {
		return err
	}
	return c.print(b.JSON, contents, func(w io.Writer) {
		fmt.Fprintf(w, "Saved and verified %s: %s at change %d, in %d bytes.\n", b.File, count(contents.Links, "link"), contents.Change, size)
	})
}

const afterNewEpoch = `
Start this node with "atajo serve" or "atajo core". Other core nodes join it with empty data folders.
Its keys, accounts and tokens are suspended until "atajo cluster confirm", since later revocations are lost.
Edges that are ahead of it keep what they have until "atajo cluster reclaim" takes their links back.`

func (r *restoreCommand) restoreBackup(c console) error {
	f, err := os.Open(r.Source)
	if err != nil {
		return err
	}
	defer f.Close()
	return r.restoreWith(c, r.Source,
		func() (core.Contents, error) { return core.VerifyBackup(f, os.TempDir()) },
		func(dir string) (core.Contents, error) { return core.Restore(f, dir) })
}

// restoreWith checks or restores a backup of either kind, and tells what it has.
func (r *restoreCommand) restoreWith(c console, source string, check func() (core.Contents, error), restore func(dir string) (core.Contents, error)) (err error) {
	var contents core.Contents
	outcome := "%[1]s is intact: %[3]s at change %[4]d.\n"
	if r.Check {
		contents, err = check()
	} else {
		outcome = "Restored %[3]s, at change %[4]d, from %[1]s into %[2]s.\n" + runnable(afterNewEpoch) + "\n"
		err = r.withData(func(*closers) (err error) {
			contents, err = restore(coreFolder(r.Data))
			return err
		})
	}
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s already holds a core node; move it away, or choose another folder with --data", r.Data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if _, err := clusterSecret(r.Data); !r.Check && errors.Is(err, errNoSecret) {
		defer c.note("A backup does not hold the cluster secret. For edges and other core nodes, %s.", secretAdvice(r.Data))
	}
	return c.print(r.JSON, contents, func(w io.Writer) {
		if !contents.Time.IsZero() {
			source += " as of " + contents.Time.Format(time.RFC3339)
		}
		fmt.Fprintf(w, outcome, source, r.Data, count(contents.Links, "link"), contents.Change)
	})
}

type recoverCommand struct {
	Yes  bool `env:"ATAJO_CLUSTER_RECOVER_YES" help:"Confirm that the other core nodes are gone for good."`
	JSON bool `help:"Print JSON."`
	dataFlag
}

func (*recoverCommand) Help() string {
	return "Leave the other survivors running: with ATAJO_CLUSTER_SECRET it asks them, and refuses if one has later writes."
}

func (r *recoverCommand) Run(ctx context.Context, c console) error {
	if !r.Yes {
		return errors.New("this loses any write that only the other core nodes had, and they can never rejoin with their data; if they are gone for good, add --yes")
	}
	if _, err := os.Stat(coreFolder(r.Data)); err != nil {
		return fmt.Errorf("%s holds no core node; give the node's folder with --data", r.Data)
	}
	secret, err := clusterSecret(r.Data)
	if err != nil && !errors.Is(err, errNoSecret) {
		return err
	}
	return r.withData(func(*closers) error {
		contents, err := core.Recover(ctx, coreFolder(r.Data), secret)
		if err != nil {
			return err
		}
		return c.print(r.JSON, contents, func(w io.Writer) {
			fmt.Fprintf(w, "Recovered %s, at change %d, in %s.\n%s\n", count(contents.Links, "link"), contents.Change, r.Data, runnable(afterNewEpoch))
		})
	})
}
