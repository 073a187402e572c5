package cli

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	docs "github.com/slipway-k8s/slipway/internal/manual"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md, api/cli.txt and the scripts' expected output")

const manualIntroduction = `# Commands

<!-- Generated: go test ./internal/cli -run Manual -update -->

%s
A *bundle* is a named set of objects that are installed, upgraded and removed together. SOURCE is any mix of
the [source flags](#source-flags). Every command that reaches a cluster takes the [connection flags](#connection-flags),
and one that writes first names its context on standard error. Installed in the PATH as ~kubectl-slipway~, the
program also runs as ~kubectl slipway~.

## Exit codes

| Code | Meaning |
| --- | --- |
| 0 | done, or healthy |
| 1 | failed, refused, unhealthy, interrupted, or the cluster could not be used |
| 2 | bad usage or unreadable input; nothing was changed |
| 3 | changes are pending, under ~--exit-code~ or ~lock --check~ |
| 4 | ~doctor~ or ~check~ found no fault, but could not check everything |

## Output

On a terminal a run shows live what is under way, what it waits for and for how long. In a pipe, or with ~TERM=dumb~,
it prints a line for each change, each wait of more than a second, and each cause as soon as it is known. ~NO_COLOR~
turns colour off. [json.md](json.md) describes ~-o json~. Control characters from a manifest or a cluster are shown
as escapes, such as ~\x1b~.

A command that a message suggests repeats your ~--context~, ~--kubeconfig~, ~--state-namespace~ and other connection flags,
so you can paste it. It never repeats ~--token~: add that yourself.

Ctrl-C or SIGTERM stops a run, releases its lock and prints what was done. A second one exits at once, and the lock
then expires by itself. Either way, the same command finishes the job.

`

func manual() string {
	a := newApp("slipway", nil, io.Discard, io.Discard)
	commands := a.commands()
	root := &cobra.Command{Use: "slipway"}
	root.AddCommand(commands...)
	index := "| Command | What it does |\n| --- | --- |\n"
	var pages, sources string
	for _, cmd := range commands {
		index += fmt.Sprintf("| [`%s`](#slipway-%[1]s) | %s |\n", cmd.Name(), cmd.Short)
		example := strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")
		pages += fmt.Sprintf("## slipway %s\n\n```\n%s\n```\n\n%s\n\n```sh%s\n```\n\n%s", cmd.Name(), useLine(cmd), cmd.Long, example, flagTable(section(cmd, sectionOther)))
		if sources == "" {
			sources = flagTable(section(cmd, sectionSource))
		}
	}
	text := fmt.Sprintf(strings.ReplaceAll(manualIntroduction, "~", "`"), index) + pages +
		"## Source flags\n\nA flag that would have no effect is an error.\n\n" + sources +
		"## Connection flags\n\nApart from `--state-namespace`, these are kubectl's.\n\n" + flagTable(a.connection.flags)
	return strings.TrimRight(text, "\n") + "\n"
}

func flagTable(flags *pflag.FlagSet) string {
	if !flags.HasFlags() {
		return ""
	}
	table := "| Flag | Meaning |\n| --- | --- |\n"
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if f.DefValue != "" && f.DefValue != "false" && f.DefValue != "[]" {
			usage += " (default `" + f.DefValue + "`)"
		}
		cell := strings.NewReplacer("|", `\|`, "$", `\$`, "~", `\~`)
		table += fmt.Sprintf("| `%s` | %s |\n", cell.Replace(name), cell.Replace(usage))
	})
	return table + "\n"
}

func TestTheManualMatchesTheCommands(t *testing.T) {
	docs.CheckGenerated(t, "../../docs/commands.md", manual(), *update)
}

func TestEveryCommandHasHelpAndExamplesThatParse(t *testing.T) {
	for _, cmd := range newApp("slipway", nil, io.Discard, io.Discard).commands() {
		if cmd.Short == "" || cmd.Long == "" || !strings.Contains(cmd.Example, "slipway "+cmd.Name()) {
			t.Errorf("%s lacks a description or an example", cmd.Name())
		}
		for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
			for _, args := range invocations(strings.TrimSpace(line)) {
				if err := parse(args); err != nil {
					t.Errorf("%s: %v", line, err)
				}
			}
		}
	}
}

func parse(args []string) error {
	cmd, rest, err := newApp("slipway", nil, io.Discard, io.Discard).root().Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}
