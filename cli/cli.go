// Package cli is the atajo command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"atajo/internal/sys/release"
)

// commands is the whole grammar. Every flag is also an ATAJO_* variable and a key
// in the file of --config. Where a flag's plain name is a default for new links, or
// could be meant for another command, its variable carries the command's name.
type commands struct {
	Config configFile `help:"TOML file with a key for any flag, such as base-url = \"https://go.example.com\"." placeholder:"FILE"`

	Serve serveCommand `cmd:"" group:"Servers" help:"Run a core and an edge in one process."`
	Core  coreCommand  `cmd:"" group:"Servers" help:"Run a core node of a cluster."`
	Edge  edgeCommand  `cmd:"" group:"Servers" help:"Run an edge, which answers visitors."`
	DNS   dnsCommand   `cmd:"" name:"dns" group:"Servers" help:"Run a DNS responder, which sends visitors to the nearest healthy edge."`

	Shorten shortenCommand `cmd:"" group:"Links" help:"Make a short link."`
	List    listCommand    `cmd:"" group:"Links" help:"List links, by date or by clicks."`
	Show    showCommand    `cmd:"" group:"Links" help:"Show a link."`
	Edit    editCommand    `cmd:"" group:"Links" help:"Change a link."`
	Delete  deleteCommand  `cmd:"" group:"Links" help:"Delete a link; it can be restored."`
	Restore restoreCommand `cmd:"" group:"Links" help:"Bring back a deleted link, or make a data folder from a backup."`
	Erase   eraseCommand   `cmd:"" group:"Links" help:"Erase a link and its statistics for good."`
	Route   routeCommand   `cmd:"" group:"Links" help:"Show where a visitor to a link would go."`
	QR      qrCommand      `cmd:"" name:"qr" group:"Links" help:"Draw a link's QR code."`
	QRStyle qrStyleCommand `cmd:"" name:"qr-style" group:"Links" help:"Set the colours and logo of a link's QR code."`
	Preview previewCommand `cmd:"" group:"Links" help:"Set the title, description and image that chat apps show of a link."`
	Domains domainsCommand `cmd:"" group:"Links" help:"List, register and brand domains."`
	Tags    tagsCommand    `cmd:"" group:"Links" help:"List, rename, merge and delete tags."`
	Presets presetsCommand `cmd:"" group:"Links" help:"List, set and remove UTM presets."`
	Bulk    bulkCommand    `cmd:"" group:"Links" help:"Change many links at once, after a count."`
	Jobs    jobsCommand    `cmd:"" group:"Links" help:"Follow and cancel bulk actions."`

	Retention retentionCommand `cmd:"" group:"Links" help:"Show or set how long expired links, deleted links and audit entries are kept."`
	DeadLinks deadLinksCommand `cmd:"" group:"Links" help:"Show or set whether the core looks for dead destinations."`

	Import importCommand `cmd:"" group:"Moving" help:"Bring in the links of a file, or of another shortener's API."`
	Export exportCommand `cmd:"" group:"Moving" help:"Write out every link."`

	Stats  statsCommand  `cmd:"" group:"Statistics" help:"Show the clicks of a link, or of many."`
	Top    topCommand    `cmd:"" group:"Statistics" help:"Rank links, domains, tags, owners or workspaces by clicks."`
	Watch  watchCommand  `cmd:"" group:"Statistics" help:"Show clicks as they arrive."`
	Shares sharesCommand `cmd:"" group:"Statistics" help:"Share a report with people who cannot sign in."`

	Convert convertCommand `cmd:"" group:"Statistics" help:"Count a lead or a sale for a click."`

	Invite      inviteCommand      `cmd:"" group:"People" help:"Print a link that lets a person in, once."`
	Invitations invitationsCommand `cmd:"" group:"People" help:"List and withdraw invitations."`
	Users       usersCommand       `cmd:"" group:"People" help:"List, reset and remove accounts."`
	Sessions    sessionsCommand    `cmd:"" group:"People" help:"List and end people's sessions."`
	Workspaces  workspacesCommand  `cmd:"" group:"People" help:"List, make and change workspaces."`
	Members     membersCommand     `cmd:"" group:"People" help:"List a workspace's members, and change their roles."`
	Groups      groupsCommand      `cmd:"" group:"People" help:"Give roles to the groups of an identity provider."`

	Keys   keysCommand   `cmd:"" group:"Access" help:"List, make and revoke API keys."`
	Whoami whoamiCommand `cmd:"" group:"Access" help:"Show the key that commands use."`
	Audit  auditCommand  `cmd:"" group:"Access" help:"List who changed what, newest first."`

	Webhooks webhooksCommand `cmd:"" group:"Access" help:"Tell other programs when links change or are clicked."`

	Reviews   reviewsCommand   `cmd:"" group:"Abuse" help:"Decide about links that are held or reported."`
	Blocklist blocklistCommand `cmd:"" group:"Abuse" help:"List, block and unblock the hosts that no link may lead to."`

	Cluster clusterCommand `cmd:"" group:"Cluster" help:"See and change the cluster."`
	Doctor  doctorCommand  `cmd:"" group:"Cluster" help:"Check a deployment, and say what to fix."`
	Token   tokenCommand   `cmd:"" group:"Cluster" help:"Print a token for an edge or responder, made offline from the cluster secret."`
	Backup  backupCommand  `cmd:"" group:"Cluster" help:"Save the links and statistics of a running cluster to a file."`

	Snapshot   snapshotCommand   `cmd:"" group:"Tools" help:"Look into the files that edges map."`
	Completion completionCommand `cmd:"" group:"Tools" help:"Print the script that completes commands and flags in a shell."`
	Version    versionCommand    `cmd:"" group:"Tools" help:"Print the version and its commit."`
}

// console is a command's standard streams. Results go to out, everything else to err.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// Exit statuses.
const (
	exitFailure = 1
	exitUsage   = 2
)

// Main runs a command line and returns its exit status. SIGINT and SIGTERM ask a
// server to drain, and a second one ends it at once.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	helped := false
	parser := newParser(ctx, console{stdin, stdout, stderr}, func() { helped = true })
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(len(args), 1):len(args):len(args)], "--help")
	}
	if args[0] == completeWord {
		fmt.Fprint(stdout, completions(parser.Model.Node, args[1:]))
		return 0
	}
	if args[0] == "--version" {
		args = []string{"version"}
	}
	// The parser and JSON would both replace such bytes in silence.
	if i := slices.IndexFunc(args, func(arg string) bool { return !utf8.ValidString(arg) }); i >= 0 {
		printError(stderr, fmt.Errorf("%q is not UTF-8 text", args[i]))
		return exitUsage
	}
	command, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		printError(stderr, fmt.Errorf("%w (see %q)", err, helpCommand(err)))
		return exitUsage
	}
	resolveConflicts(command)
	if err := command.Run(); err != nil {
		printError(stderr, err)
		return exitFailure
	}
	return 0
}

// newParser returns a parser that calls helped, rather than exit, once it has printed help.
func newParser(ctx context.Context, c console, helped func()) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("atajo"),
		kong.Description(runnable("A URL shortener whose links outlive every failure behind them. Start with: atajo serve")),
		kong.DefaultEnvars("ATAJO"),
		kong.Vars{"data": defaultData, "listen": defaultListen},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.PostBuild(groupServerFlags),
		kong.WithHyphenPrefixedParameters(true), // for a --location in the south
		kong.Writers(c.out, c.err),
		kong.Exit(func(int) { helped() }),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(c),
	)
}

// helpCommand returns the --help that is nearest to a mistake.
func helpCommand(err error) string {
	if parse, ok := errors.AsType[*kong.ParseError](err); ok && parse.Context != nil && parse.Context.Selected() != nil {
		return parse.Context.Selected().FullPath() + " --help"
	}
	return "atajo --help"
}

func printError(w io.Writer, err error) {
	fmt.Fprintln(w, "atajo:", plain(runnable(strings.ReplaceAll(err.Error(), "\n", "; "))))
}

type versionCommand struct {
	JSON bool `help:"Print JSON."`
}

func (v *versionCommand) Run(c console) error {
	platform, formats := runtime.GOOS+"/"+runtime.GOARCH, release.Formats{Reads: release.Level, Writes: release.Level}
	result := map[string]any{"version": release.Version(), "commit": release.Commit(), "formats": formats, "go": runtime.Version(), "platform": platform}
	return c.print(v.JSON, result, func(w io.Writer) {
		fmt.Fprintf(w, "atajo %s, commit %s, feature level %d, %s %s\n", release.Version(), cmp.Or(release.Commit(), "unknown"), release.Level, runtime.Version(), platform)
	})
}
