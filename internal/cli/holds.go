package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/request"
)

func newHoldsCommand(a *app) *cobra.Command {
	var targets targetFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "holds [TARGET...]",
		Short: "List the active and future holds",
		Long: "List each active and future wake or sleep request with its ID, target, actor, reason, end and estimated cost so far.\n" +
			"The cost is that of the time for which the hold has kept its target awake against the schedule. Read-only.",
		Example: "  curfew holds\n  curfew holds -l team=payments --json",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			selector, err := targets.parseSelector(cmd, args)
			if err != nil {
				return err
			}
			svc, err := a.newService(cmd.Context())
			if err != nil {
				return err
			}
			holds, err := svc.ListHolds(cmd.Context(), selector)
			if err := svc.AddHoldCosts(cmd.Context(), holds); err != nil {
				render.WriteLinef(a.Stderr, "Warning: %v", err)
			}
			switch {
			case err != nil && len(holds) == 0:
			case asJSON:
				err = errors.Join(err, a.printJSON(holds))
			default:
				render.WriteHolds(a.Stdout, holds)
			}
			return err
		},
	}
	targets.register(a, cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array with one object per hold and target")
	cmd.AddCommand(newCancelCommand(a))
	return cmd
}

func newCancelCommand(a *app) *cobra.Command {
	var f requestFlags
	var targets targetFlags
	cmd := &cobra.Command{
		Use:   "cancel ID [TARGET...]",
		Short: "Cancel one hold",
		Long: "Cancel the hold with the request ID that `curfew holds` lists, and keep all other holds.\n" +
			"A request for several targets has the same ID on each; select targets to cancel it on only those.",
		Example: "  curfew holds cancel 13907427431982741\n  curfew holds cancel 13907427431982741 dev --wait",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return newUsageError(cmd, errors.New("missing argument ID"))
			}
			input, err := f.buildInput(a, cmd, request.KindCancel)
			if err != nil {
				return err
			}
			if input.Selector, err = targets.parseSelector(cmd, args[1:]); err != nil {
				return err
			}
			svc, err := a.newService(cmd.Context())
			if err != nil {
				return err
			}
			if input, err = svc.NewCancelInput(cmd.Context(), input, args[0]); err != nil {
				return err
			}
			return a.sendRequest(cmd.Context(), svc, f, input)
		},
	}
	f.register(cmd)
	targets.register(a, cmd)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return newCompletionFunc(a.listHoldIDs)(cmd, args, prefix)
		}
		return newCompletionFunc(a.listTargetNames)(cmd, args, prefix)
	}
	return cmd
}
