package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/curfew/shared/request"
	"example.com/curfew/shared/service"
)

// defaultWaitTimeout covers a slow boot. A drain that honors PodDisruptionBudgets can take longer.
const defaultWaitTimeout = durationFlag(30 * time.Minute)

const confirmationHelp = "On a terminal, the command asks first if it selects several targets or cancels the hold of another actor."

func newSleepCommand(a *app) *cobra.Command {
	return newRequestCommand(a, request.KindSleep, &cobra.Command{
		Short: "Put targets to sleep now",
		Long: "Put targets to sleep now, until the next scheduled wake or until the time set by --for or --until.\n" +
			"A target that is selected by name, glob or labels loses its earlier holds. --all, and --schedule alone, keep a wake hold that has an explicit end time.\n" +
			confirmationHelp,
		Example: "  curfew sleep dev --wait\n  curfew sleep dev ci --for 2w --reason \"team is away\"\n  curfew sleep -l team=payments --until Monday\n  curfew sleep --all --dry-run",
	})
}

func newWakeCommand(a *app) *cobra.Command {
	return newRequestCommand(a, request.KindWake, &cobra.Command{
		Short: "Wake targets, or keep them awake",
		Long: "Wake targets, or keep them awake, until the next scheduled sleep or until the time set by --for or --until.\n" +
			"A wake request never shortens an earlier one. With --from, the targets are ready by that time, and --for counts from it.\n" +
			"With --wait, exits 0 only after the nodes, databases and VMs are running and the workloads are Ready.",
		Example: "  curfew wake dev --for 2h --wait\n  curfew wake dev --until 11pm --reason \"release night\"\n  curfew wake shared -n search-api --for 1.5h\n" +
			"  curfew wake dev --from \"Sat 9:00\" --for 4h\n  curfew wake --all --direct",
	})
}

func newResumeCommand(a *app) *cobra.Command {
	return newRequestCommand(a, request.KindResume, &cobra.Command{
		Short:   "Cancel all holds and return targets to their schedule",
		Long:    "Cancel all earlier sleep and wake requests from any sender, so that the targets follow their schedule again.\n" + confirmationHelp,
		Example: "  curfew resume dev\n  curfew resume --all --wait",
	})
}

// requestFlags are the flags of every command that sends a request.
type requestFlags struct {
	reason, actor                   string
	dryRun, wait, direct, assumeYes bool
	timeout                         durationFlag
}

func (f *requestFlags) register(cmd *cobra.Command) {
	f.timeout = defaultWaitTimeout
	flags := cmd.Flags()
	flags.StringVar(&f.reason, "reason", "", "`TEXT` to record in the audit log")
	flags.StringVar(&f.actor, "actor", "", "sender `NAME` to record in the audit log (default your user name)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print and record the plan without changing any target")
	flags.BoolVar(&f.wait, "wait", false, "print progress until the request has taken effect")
	flags.BoolVar(&f.direct, "direct", false, "execute locally with your credentials, without the functions; implies --wait")
	flags.Var(&f.timeout, "timeout", "maximum `DURATION` to wait")
}

// buildInput converts the flags to a request without a scope.
func (f *requestFlags) buildInput(a *app, cmd *cobra.Command, kind request.Kind) (service.RequestInput, error) {
	if cmd.Flags().Changed("timeout") && !f.wait && !f.direct {
		return service.RequestInput{}, newUsageError(cmd, errors.New("--timeout requires --wait or --direct; use --for to set the duration of the hold"))
	}
	if !cmd.Flags().Changed("actor") {
		f.actor = cmp.Or(a.Getenv("USER"), a.Getenv("USERNAME"), a.Getenv("LOGNAME"))
	}
	return service.RequestInput{Kind: kind, Direct: f.direct, Fields: request.Fields{
		Reason: setIf(f.reason != "", f.reason), Actor: setIf(f.actor != "", f.actor),
		DryRun: setIf(f.dryRun, "true"), Resume: setIf(kind == request.KindResume, "true"),
		For: getChangedValue(cmd, "for"), From: getChangedValue(cmd, "from"), Until: getChangedValue(cmd, "until"),
	}}, nil
}

func setIf(isPresent bool, value string) *string {
	if !isPresent {
		return nil
	}
	return &value
}

// getChangedValue returns the value of a flag that was passed, or nil. An empty value is
// kept, so that validation rejects it: the usual cause is an unset shell variable.
func getChangedValue(cmd *cobra.Command, name string) *string {
	value, _ := cmd.Flags().GetString(name) // not every command has the flag
	return setIf(cmd.Flags().Changed(name), value)
}

func newRequestCommand(a *app, kind request.Kind, cmd *cobra.Command) *cobra.Command {
	var f requestFlags
	var targets targetFlags
	var all bool
	cmd.Use = string(kind) + " [TARGET... | --all]"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		input, err := f.buildInput(a, cmd, kind)
		if err != nil {
			return err
		}
		selector, err := targets.parseSelector(cmd, args)
		switch {
		case err != nil:
			return err
		case all && !selector.IsZero():
			return newUsageError(cmd, errors.New("--all cannot be combined with TARGET, --namespace, --selector or --schedule"))
		case all:
			input.Fields.All = new("true")
		case selector.IsZero():
			return newUsageError(cmd, fmt.Errorf("%s requires a TARGET argument, --selector, --schedule or --all", kind))
		case len(selector.Names) == 0 && selector.Labels == nil:
			input.Fields.Schedule = &selector.Schedule
		default:
			input.Selector = selector
		}
		svc, err := a.newService(cmd.Context())
		if err != nil {
			return err
		}
		return a.sendRequest(cmd.Context(), svc, f, input)
	}
	f.register(cmd)
	targets.register(a, cmd)
	flags := cmd.Flags()
	flags.BoolVar(&all, "all", false, "select all managed targets")
	flags.BoolVarP(&f.assumeYes, "yes", "y", false, yesUsage)
	if kind != request.KindResume {
		flags.String("for", "", "`DURATION` of the hold, such as 90m, 1.5h, \"2 hours\" or 1w")
		flags.String("until", "", "end `TIME` of the hold: 23:30, 7pm, Monday or \"tomorrow 9:00\" in the schedule's time zone, or RFC 3339")
	}
	if kind == request.KindWake {
		flags.String("from", "", "start `TIME` of the hold, in the same formats as --until (default now)")
		_ = flags.MarkHidden("yes") // a wake never asks, and accepts the flag for the sake of scripts
	}
	return cmd
}
