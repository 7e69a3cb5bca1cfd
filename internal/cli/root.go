// Package cli implements the curfew command: flags, prompts and exit codes.
// The use cases are in package service, and text output is in package render.
//
// Results go to standard output and progress to standard error. The exit code is 0 on
// success, 1 if a problem was found, and 2 for invalid usage or an undetermined result.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/service"
)

// Usage strings of flags that several commands define.
const (
	yesUsage              = "skip the confirmation prompt"
	targetListJSONUsage   = "print a JSON array with one object per target"
	configOverrideUsage   = "use the config in `FILE` instead of the stored config"
	deploymentRegionUsage = "`REGION` of the deployment; required only if no function can be found"
	fleetUsage            = "read the clusters from `FILE`, the output of gcloud container clusters list --format=json"
)

// Main runs the command line of this process, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	isTerminal := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	return Run(ctx, os.Args[1:], Environment{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, IsTerminal: isTerminal})
}

// Run runs one command line, and returns its exit code.
func Run(ctx context.Context, args []string, env Environment) int {
	root := newRootCommand(&app{Environment: env})
	root.SetArgs(args)
	return reportError(root.ExecuteContext(ctx), env.Stderr)
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "curfew",
		Short:         "Put GKE clusters, namespaces, databases and VMs to sleep on a schedule, and restore them exactly",
		Example:       "  curfew demo\n  curfew wake dev --for 2h --wait",
		Version:       getVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&a.projectFlag, "project", "", "`PROJECT` that curfew itself is deployed in, not that of a cluster (default $CURFEW_PROJECT)")
	root.SetFlagErrorFunc(newUsageError)
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	addGroup(root, "Local emulation (no account required):", newDemoCommand(a), newEmulateCommand(a))
	addGroup(root, "Configuration:",
		newInitCommand(a),
		newEstimateCommand(a),
		newValidateCommand(a),
		newPreviewCommand(a),
		newHolidaysCommand(a),
		newPlanCommand(a),
		newApplyCommand(a),
	)
	addGroup(root, "Operations:", newStatusCommand(a), newSleepCommand(a), newWakeCommand(a), newResumeCommand(a), newHoldsCommand(a))
	addGroup(root, "Audit and maintenance:",
		newHistoryCommand(a),
		newReportCommand(a),
		newDoctorCommand(a),
		newRBACCommand(a),
		newReleaseCommand(a),
	)
	root.AddCommand(newVersionCommand(a), newDeployCommand(a), newUndeployCommand(a))
	addBuiltInCommands(root)
	addOutputFlags(root)
	hideBooleanValues(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// addBuiltInCommands adds cobra's help and completion commands, with examples.
func addBuiltInCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "curfew help wake",
		"completion":            "source <(curfew completion bash)",
		"completion bash":       "source <(curfew completion bash)",
		"completion zsh":        "source <(curfew completion zsh)",
		"completion fish":       "curfew completion fish | source",
		"completion powershell": "curfew completion powershell | Out-String | Invoke-Expression",
	} {
		if cmd, _, err := root.Find(strings.Fields(path)); err == nil {
			cmd.Example = "  " + example
		}
	}
}

// reportError prints err, if it is non-nil, and returns the exit code for it.
func reportError(err error, stderr io.Writer) int {
	if err == nil {
		return 0
	}
	text := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\t", "  ") // cobra indents its suggestions
	fmt.Fprintln(stderr, "curfew:", format.EscapeMultiline(text))
	if _, ok := errors.AsType[service.ProblemError](err); ok {
		return 1
	}
	return 2
}
