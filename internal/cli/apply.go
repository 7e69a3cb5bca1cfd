package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/internal/doctor"
	"example.com/curfew/internal/scheduler"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/service"
)

func newApplyCommand(a *app) *cobra.Command {
	var region string
	var assumeYes bool
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Store a config, and create or update the Cloud Scheduler jobs",
		Long: "Show the diff between FILE and the stored config, the targets that will sleep or wake immediately or are no longer managed,\n" +
			"any selector or node pool name that matches nothing, and the change of the estimated savings.\n" +
			"After confirmation, store FILE and create or update the two Cloud Scheduler jobs.\n" +
			"Exits 1 if FILE is rejected or you decline.",
		Example: "  curfew apply curfew.yaml\n  curfew apply curfew.yaml --region europe-west3 --yes",
		Args:    requireOneArg("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if region != "" {
				if err := cluster.ValidateLocation(region); err != nil {
					return fmt.Errorf("--region: %w", err)
				}
			}
			return a.applyConfig(cmd.Context(), args[0], region, assumeYes)
		},
	}
	cmd.Flags().StringVar(&region, "region", "", "`REGION` of the Cloud Scheduler jobs; required only if they do not exist yet")
	cmd.Flags().BoolVarP(&assumeYes, "yes", "y", false, yesUsage)
	return cmd
}

func (a *app) applyConfig(ctx context.Context, fileName, region string, assumeYes bool) error {
	file, err := readConfigFile(fileName)
	if err != nil {
		return err
	}
	clients, err := a.newClients(ctx)
	svc, err := wrapClients(clients, err)
	if err != nil {
		return err
	}
	update, err := svc.PrepareConfigUpdate(ctx, file)
	if err != nil {
		return err
	}
	jobs, err := scheduler.PlanUpdates(ctx, clients, region)
	if err != nil {
		return err
	}
	if jobs.SubscriptionErr != nil {
		render.WriteLinef(a.Stderr, "Warning: the triggers' ack deadlines were not checked: %s", doctor.DescribeError(jobs.SubscriptionErr))
	}
	updateDescriptions := jobs.DescribeUpdates()
	if !update.Changed && len(updateDescriptions) == 0 {
		render.WriteLinef(a.Stdout, "Nothing to change: %s is identical to the stored config, and both Scheduler jobs are up to date.", fileName)
		return nil
	}
	effects, err := svc.PredictConfigEffects(ctx, update)
	if err != nil {
		return err
	}
	render.WriteConfigDiff(a.Stdout, update, fileName)
	for _, line := range updateDescriptions {
		render.WriteLinef(a.Stdout, "%s", line)
	}
	render.WriteConfigEffects(a.Stdout, effects, fileName)
	if update.Changed {
		printEstimateChange(ctx, a.Stdout, svc, update)
	}
	if err := a.promptConfirmation(ctx, assumeYes, "Apply to project "+string(svc.Project)+"?"); err != nil {
		return err
	}
	if err := svc.ApplyConfigUpdate(ctx, update); err != nil {
		return err
	}
	if err := jobs.Apply(ctx); err != nil {
		return fmt.Errorf("the config is stored, but a later step failed; rerun `curfew apply`: %w", err)
	}
	render.WriteHeadingf(a.Stdout, "Applied. The config takes effect within a minute: see `curfew status`.")
	return nil
}

// printEstimateChange prints how update changes the monthly savings. A failure is only a warning.
func printEstimateChange(ctx context.Context, out io.Writer, svc *service.Service, update *service.ConfigUpdate) {
	if update.Stored.Err != nil || update.Stored.Released { // there is nothing to compare with
		printEstimate(ctx, out, svc, update.File.Config)
		return
	}
	var previous, next *report.Estimate
	estimates, ctx := errgroup.WithContext(ctx)
	estimates.Go(func() (err error) {
		previous, err = svc.Estimate(ctx, update.Stored.Config, report.EstimateOptions{})
		return err
	})
	estimates.Go(func() (err error) {
		next, err = svc.Estimate(ctx, update.File.Config, report.EstimateOptions{})
		return err
	})
	if err := estimates.Wait(); err != nil {
		render.WriteHeadingf(out, "Warning: cannot estimate the savings: %v", err)
		return
	}
	render.WriteHeadingf(out, "%s", next.FormatChange(previous))
}
