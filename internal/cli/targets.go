package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/curfew/shared/service"
)

// targetFlags are the flags that select targets, together with the TARGET arguments.
type targetFlags struct {
	namespace, labels, schedule string
}

// register adds the flags to cmd, and completes its arguments.
func (f *targetFlags) register(a *app, cmd *cobra.Command) {
	cmd.ValidArgsFunction = newCompletionFunc(a.listTargetNames)
	flags := cmd.Flags()
	flags.StringVarP(&f.namespace, "namespace", "n", "", "select the namespace `NAME` of each TARGET, or of any cluster; can be a glob")
	flags.StringVarP(&f.labels, "selector", "l", "", "select the targets that have these `LABELS`, such as team=payments")
	flags.StringVar(&f.schedule, "schedule", "", "select the targets on the schedule `NAME`")
	// Registration fails only for an undefined flag.
	_ = cmd.RegisterFlagCompletionFunc("namespace", newCompletionFunc(a.listNamespaceNames))
	_ = cmd.RegisterFlagCompletionFunc("schedule", newCompletionFunc(a.listScheduleNames))
}

// parseSelector rejects an explicitly empty flag or argument, which would otherwise
// widen the selection: the usual cause is an unset shell variable.
func (f *targetFlags) parseSelector(cmd *cobra.Command, args []string) (service.Selector, error) {
	for _, name := range []string{"namespace", "selector", "schedule"} {
		if flag := cmd.Flag(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return service.Selector{}, newUsageError(cmd, fmt.Errorf("--%s is empty", name))
		}
	}
	if index := slices.Index(args, ""); index >= 0 {
		return service.Selector{}, newUsageError(cmd, fmt.Errorf("TARGET argument %d is empty", index+1))
	}
	selector, err := service.ParseSelector(args, f.namespace, f.labels)
	selector.Schedule = f.schedule
	return selector, err
}
