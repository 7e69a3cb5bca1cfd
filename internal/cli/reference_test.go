package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var updateReference = flag.Bool("update", false, "rewrite the reference in docs/cli.md")

// listCommands returns cmd and all of its subcommands, recursively.
func listCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, listCommands(sub)...)
	}
	return all
}

func TestEveryCommandHasValidExamples(t *testing.T) {
	for _, cmd := range listCommands(newRootCommand(new(app))) {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			line, _, _ = strings.Cut(line, "#")
			line, _, _ = strings.Cut(line, "|")
			words := strings.Fields(line)
			if words[0] != "curfew" {
				continue
			}
			used, rest, err := newRootCommand(new(app)).Find(words[1:])
			if err == nil {
				err = used.ParseFlags(rest)
			}
			if err != nil {
				t.Errorf("the example %q: %v", line, err)
			}
		}
	}
}

func TestReferenceMatchesCommandHelp(t *testing.T) {
	const page, marker = "../../docs/cli.md", "-update -->\n"
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	introduction, actual, _ := strings.Cut(string(text), marker)
	var expected strings.Builder
	root := newRootCommand(new(app))
	for _, group := range append(root.Groups(), &cobra.Group{}) {
		for _, top := range root.Commands() {
			if top.GroupID == group.ID && top.IsAvailableCommand() && top.Name() != "completion" {
				for _, cmd := range listCommands(top) {
					writeReference(&expected, cmd)
				}
			}
		}
	}
	if *updateReference {
		if err := os.WriteFile(page, []byte(introduction+marker+expected.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(expected.String(), actual); diff != "" {
		t.Errorf("docs/cli.md is stale: run `go test ./internal/cli -run Reference -update` (-expected +actual):\n%s", diff)
	}
}

func writeReference(output *strings.Builder, cmd *cobra.Command) {
	description := cmd.Long
	if description == "" {
		description = cmd.Short + "."
	}
	examples := strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")
	fmt.Fprintf(output, "\n### %s\n\n`%s %s`\n\n%s\n\n```sh%s\n```\n", strings.TrimPrefix(cmd.CommandPath(), "curfew "), cmd.Parent().CommandPath(), cmd.Use, description, examples)
	if cmd.HasAvailableLocalFlags() {
		output.WriteString("\n| Flag | Meaning |\n|---|---|\n")
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		if f.DefValue != "" && f.DefValue != "false" && f.DefValue != "0" && f.DefValue != "[]" {
			usage += " (default " + f.DefValue + ")"
		}
		if !f.Hidden {
			fmt.Fprintf(output, "| `%s` | %s |\n", strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(value)), strings.ReplaceAll(usage, "|", `\|`))
		}
	})
}
