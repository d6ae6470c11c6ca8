package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"atajo/edge"
)

func edgeFolder(data string) string { return filepath.Join(data, "edge") }

// edgeFlags are those of an edge, alone or inside serve.
type edgeFlags struct {
	Listen string `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Address for visitors (default: ${default})."`
}

type edgeCommand struct {
	serverFlags
	edgeFlags
	Core   []string `placeholder:"ADDR" help:"Cluster addresses of the core nodes."`
	Folder string   `placeholder:"DIR" help:"Follow a copy of the folder of a core's --publish instead."`
}

func (*edgeCommand) Help() string {
	return `With --core, ATAJO_TOKEN or ATAJO_TOKEN_FILE must hold a token from "atajo token NAME".`
}

func (cmd *edgeCommand) Run(ctx context.Context, c console) error {
	token, err := secret("ATAJO_TOKEN")
	switch {
	case err != nil:
		return err
	case (len(cmd.Core) == 0) == (cmd.Folder == ""):
		return errors.New("give either --core, with the cluster addresses of the core nodes, or --folder")
	case len(cmd.Core) > 0 && token == "":
		return errors.New(`set ATAJO_TOKEN; make one beside a core node with "atajo token NAME"`)
	}
	if err := checkAddresses("core", cmd.Core...); err != nil {
		return err
	}
	return cmd.withData(func(held *closers) error {
		visitors, err := held.listen(ctx, "listen", cmd.Listen)
		if err != nil {
			return err
		}
		front, err := edge.New(edge.Config{
			Dir: edgeFolder(cmd.Data), Listener: visitors, Core: cmd.Core, Token: token, Folder: cmd.Folder, Logger: cmd.logger(c),
			OnReady: func() { fmt.Fprintf(c.out, "The edge is answering visitors at %s\n", localURL(visitors)) },
		})
		if err != nil {
			return err
		}
		return front.Run(ctx)
	})
}
