package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/service"
)

func newPlanCommand(a *app) *cobra.Command {
	var configFileName string
	var asJSON bool
	var targets targetFlags
	cmd := &cobra.Command{
		Use:   "plan [TARGET...]",
		Short: "Show the steps that a sleep and a wake would run",
		Long: "Show the steps of a sleep and of the following wake, with any warnings. For a target that is not awake, show only the wake.\n" +
			"Steps with the same number run concurrently. Read-only; with --config, no deployment is required.",
		Example: "  curfew plan dev\n  curfew plan --config curfew.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			selector, err := targets.parseSelector(cmd, args)
			if err != nil {
				return err
			}
			report, err := a.planTransitions(cmd.Context(), selector, configFileName)
			if err != nil {
				return err
			} else if asJSON {
				return errors.Join(a.printJSON(report.Targets), report.Err)
			}
			render.WritePlans(a.Stdout, report.Targets)
			return report.Err
		},
	}
	cmd.Flags().StringVar(&configFileName, "config", "", configOverrideUsage)
	cmd.Flags().BoolVar(&asJSON, "json", false, targetListJSONUsage)
	targets.register(a, cmd)
	return cmd
}

func (a *app) planTransitions(ctx context.Context, selector service.Selector, configFileName string) (report service.PlanReport, err error) {
	var file *service.ConfigFile
	if configFileName != "" {
		file = new(service.ConfigFile)
		if *file, err = readConfigFile(configFileName); err != nil {
			return report, err
		}
	}
	var svc *service.Service
	if file != nil && a.getProjectID() == "" {
		svc, err = wrapClients(a.newProjectClients(ctx, ""))
	} else {
		svc, err = a.newService(ctx)
	}
	if err != nil {
		return report, err
	}
	return svc.PlanTransitions(ctx, selector, file)
}
