package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// addOutputFlags adds --output, as in kubectl, to each command under cmd that has --json.
func addOutputFlags(cmd *cobra.Command) {
	for _, subcommand := range cmd.Commands() {
		addOutputFlags(subcommand)
	}
	flags := cmd.Flags()
	if flags.Lookup("json") == nil || flags.Lookup("output") != nil {
		return
	}
	formats := slices.DeleteFunc([]string{"json", "csv"}, func(name string) bool { return flags.Lookup(name) == nil })
	choices := strings.Join(formats, " or ")
	flags.FuncP("output", "o", "output `FORMAT`: "+choices, func(format string) error {
		if !slices.Contains(formats, format) {
			return fmt.Errorf("expected %s", choices)
		}
		return flags.Set(format, "true")
	})
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // fails only for an undefined flag
}

// hideBooleanValues removes the "[=true|false]" that pflag appends to each boolean flag in the help text.
func hideBooleanValues(root *cobra.Command) {
	const suffix = "[=true|false]"
	writeUsage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		out := cmd.OutOrStderr()
		defer cmd.SetOut(out)
		var text strings.Builder
		cmd.SetOut(&text)
		err := writeUsage(cmd)
		fmt.Fprint(out, strings.ReplaceAll(text.String(), suffix, strings.Repeat(" ", len(suffix))))
		return err
	})
}
