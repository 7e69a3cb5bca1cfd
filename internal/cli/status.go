package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/service"
)

func newStatusCommand(a *app) *cobra.Command {
	var targets targetFlags
	var onlyProblems, asJSON bool
	cmd := &cobra.Command{
		Use:   "status [TARGET...]",
		Short: "Show the desired and current state of each target",
		Long: "Show each target's desired state, current state, running nodes, reason and next transition, in the time zone of its schedule.\n" +
			"For a single TARGET, also show its holds, node pools, namespaces, workloads, databases, VMs and running operations.\n" +
			"Read-only. Exits 1 if a problem requires attention, and 2 if none was found but some data could not be read.",
		Example: "  curfew status\n  curfew status --problems\n  curfew status dev\n  curfew status shared -n search-api\n  curfew status -l team=payments -o json",
		RunE: func(cmd *cobra.Command, args []string) error {
			selector, err := targets.parseSelector(cmd, args)
			if err != nil {
				return err
			}
			svc, err := a.newService(cmd.Context())
			if err != nil {
				return err
			}
			report, err := svc.GetStatus(cmd.Context(), selector, service.StatusOptions{})
			if err != nil {
				return err
			}
			statuses := slices.DeleteFunc(slices.Clone(report.Targets), func(status service.TargetStatus) bool { return onlyProblems && !status.RequiresAttention() })
			switch {
			case asJSON:
				err = a.printJSON(statuses)
			case len(statuses) > 0 && selector.IsSingleName():
				render.WriteTargetStatus(a.Stdout, statuses[0])
			case len(statuses) > 0:
				render.WriteFleetStatus(a.Stdout, statuses)
			case report.Err != nil:
			case len(report.Targets) > 0:
				render.WriteLinef(a.Stdout, "No problems in %s.", format.FormatCount(len(report.Targets), "target"))
			case report.Released:
				render.WriteLinef(a.Stdout, "The deployment is released and manages no targets. Run `curfew apply` to manage them again.")
			default:
				render.WriteLinef(a.Stdout, "The config selects no targets.")
			}
			return errors.Join(err, report.Err)
		},
	}
	cmd.Flags().BoolVar(&onlyProblems, "problems", false, "show only targets that have a problem or could not be read")
	cmd.Flags().BoolVar(&asJSON, "json", false, targetListJSONUsage)
	targets.register(a, cmd)
	return cmd
}
