package cli

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var update = flag.Bool("update", false, "write docs/flags.md")

func newTestParser(t *testing.T) *kong.Kong {
	return newParser(t.Context(), console{out: io.Discard, err: io.Discard}, func() {})
}

func TestFlagReferenceIsCurrent(t *testing.T) {
	const path = "../docs/flags.md"
	want := reference(newTestParser(t).Model)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s is out of date (%v); run: go test ./cli -update", path, err)
	}
}

func TestAServersFlagIsItsOwnKeyInTheFile(t *testing.T) {
	for _, command := range newTestParser(t).Model.Leaves(false) {
		for _, f := range command.Flags {
			if key := configKey(f); command.ClosestGroup().Key == "Servers" && key != f.Name && !strings.HasSuffix(key, "-"+f.Name) {
				t.Errorf("the key of %s --%s is %s", command.Name, f.Name, key)
			}
		}
	}
}

const referenceHead = `# Commands and flags

<!-- Made by: go test ./cli -update -->

A flag's variable is its name in capitals, as in ` + "`ATAJO_BASE_URL`" + `, unless another is given here. Its key in the file of ` + "`--config`" + `
is that variable, spelled as flags are. [configuration.md](configuration.md) has the rules, and the secrets.
`

// reference has one table for the servers, and gives once the flags that most other commands share.
func reference(model *kong.Application) string {
	var servers, others []*kong.Node
	for _, command := range model.Leaves(false) {
		if command.ClosestGroup().Key == "Servers" {
			servers = append(servers, command)
		} else {
			others = append(others, command)
		}
	}
	var b strings.Builder
	b.WriteString(referenceHead + "\n## Servers\n\n")
	var rows []string
	roles := map[string][]string{}
	for _, command := range servers {
		fmt.Fprintf(&b, "- `%s`: %s\n", command.FullPath(), command.Help)
		for _, f := range command.Flags {
			if row := flagRow(f); roles[row] == nil {
				rows = append(rows, row)
			}
			roles[flagRow(f)] = append(roles[flagRow(f)], command.Name)
		}
	}
	b.WriteString("\n| Flag | Meaning | For |\n|---|---|---|\n")
	for _, row := range rows {
		fmt.Fprintf(&b, "%s %s |\n", row, strings.Join(roles[row], ", "))
	}

	doctor := others[slices.IndexFunc(others, func(n *kong.Node) bool { return n.Name == "doctor" })]
	var common []string
	for _, f := range slices.Concat(model.Flags[1:], doctor.Flags[1:]) {
		common = append(common, flagRow(f))
	}
	b.WriteString("\n## Other commands\n\nThose that call the API take all of these. The rest name theirs.\n" + flagTable(common))
	for _, command := range others {
		var own []string
		for _, f := range command.Flags {
			own = append(own, flagRow(f))
		}
		if slices.Contains(own, common[1]) {
			own = slices.DeleteFunc(own, func(row string) bool { return slices.Contains(common, row) })
		}
		usage, arguments := command.FullPath(), []string{}
		for _, argument := range command.Positional {
			usage += " " + strings.NewReplacer("<", "", ">", "").Replace(strings.ToUpper(argument.Summary()))
			arguments = append(arguments, fmt.Sprintf("| `%s` | %s |", strings.ToUpper(argument.Name), cell(argument.Help)))
		}
		fmt.Fprintf(&b, "\n### %s\n\n%s\n%s", usage, strings.TrimSpace(command.Help+" "+strings.ReplaceAll(command.Detail, "<", `\<`)), flagTable(append(arguments, own...)))
	}
	return b.String()
}

func flagTable(rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return "\n| Argument | Meaning |\n|---|---|\n" + strings.Join(rows, "\n") + "\n"
}

func flagRow(f *kong.Flag) string {
	usage, help := strings.Join(spellings(f), "`, `"), f.Help
	if !f.IsBool() {
		usage += " " + cmp.Or(f.PlaceHolder, strings.Join(strings.Split(f.Enum, ","), "|"), "VALUE")
	}
	if f.IsSlice() {
		usage += " ..."
	}
	if f.Default != "" && !strings.Contains(help, "default") {
		help += " The default is " + f.Default + "."
	}
	if configKey(f) != f.Name {
		help += " Variable: `" + f.Envs[0] + "`."
	}
	return fmt.Sprintf("| `%s` | %s |", cell(usage), cell(help))
}

func cell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }
