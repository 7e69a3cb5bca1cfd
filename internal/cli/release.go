package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/format"
)

func newReleaseCommand(a *app) *cobra.Command {
	var assumeYes bool
	timeout := defaultWaitTimeout
	cmd := &cobra.Command{
		Use:   "release",
		Short: "Wake all targets and stop managing them",
		Long: "Stop managing all targets, wake those that are asleep, and verify that they are ready. Run this before uninstalling.\n" +
			"It executes locally with your credentials, and exits 0 only if no target is left asleep. `curfew apply` reverts it.",
		Example: "  curfew release",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			svc, err := a.newService(ctx)
			if err != nil {
				return err
			}
			result, err := svc.ReleaseTargets(ctx, func(wakeCount int) error {
				return a.promptConfirmation(ctx, assumeYes, fmt.Sprintf("Stop managing all targets of the deployment in %s, and wake %s now?", svc.Project, format.FormatCount(wakeCount, "target")))
			}, a.newWaitOptions(timeout))
			if render.NewOutcomeTable(result.Outcomes).Write(a.Stdout, ""); len(result.BacklogTargets) > 0 {
				render.WriteLinef(a.Stdout, "Audit records of %s are still queued in the state bucket. Do not uninstall until `curfew release` no longer reports this.", format.FormatList(result.BacklogTargets))
			}
			if err != nil {
				return err
			}
			if render.WriteLinef(a.Stdout, "Released: no target is asleep, and curfew manages no targets."); result.ManagedByTerraform {
				render.WriteLinef(a.Stdout, "Terraform manages the config, so the next `terraform apply` may re-enable curfew. Destroy the deployment first.")
			}
			return nil
		},
	}
	cmd.Flags().BoolVarP(&assumeYes, "yes", "y", false, yesUsage)
	cmd.Flags().Var(&timeout, "timeout", "maximum `DURATION` to wait for the wakes")
	return cmd
}
