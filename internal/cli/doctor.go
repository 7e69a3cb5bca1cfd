package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/doctor"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/service"
)

func newDoctorCommand(a *app) *cobra.Command {
	var region string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a deployment, and print a fix for each failed check",
		Long: "Check the functions, triggers, jobs, buckets, config, alerts, recent ticks, and the functions' permissions in every project.\n" +
			"Read-only. Exits 1 if a check failed, and 2 if none failed but some could not be run.",
		Example: "  curfew doctor --project ops-tools",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			clients, err := a.newClients(cmd.Context())
			if err != nil {
				return err
			}
			report, err := doctor.Diagnose(cmd.Context(), clients, region)
			if err != nil {
				return err
			}
			if !asJSON {
				a.printCheckResults(report)
			} else if err := a.printJSON(report); err != nil {
				return err
			}
			if failedCount := report.CountByStatus(doctor.StatusFailed); failedCount > 0 {
				return service.NewProblemf("%d of %d checks failed", failedCount, len(report.Results))
			} else if uncheckedCount := report.CountByStatus(doctor.StatusUnchecked); uncheckedCount > 0 {
				return fmt.Errorf("%d of %d checks could not be run", uncheckedCount, len(report.Results))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&region, "region", "", deploymentRegionUsage)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print all check results as JSON")
	return cmd
}

func (a *app) printCheckResults(report doctor.Report) {
	// Failures are printed last, so that they stay visible above the prompt.
	for _, status := range []doctor.Status{doctor.StatusOK, doctor.StatusUnchecked, doctor.StatusFailed} {
		for _, result := range report.Results {
			if result.Status != status {
				continue
			}
			line := result.Subject
			if result.Detail != "" {
				line += ": " + result.Detail
			}
			fmt.Fprintf(a.Stdout, "%-10s %s\n", status, format.EscapeControlChars(line))
			for _, fix := range result.Fix {
				fmt.Fprintf(a.Stdout, "%10s %s\n", "fix:", format.EscapeControlChars(fix.String()))
			}
		}
	}
	if report.CountByStatus(doctor.StatusOK) == len(report.Results) {
		fmt.Fprintf(a.Stdout, "\nAll %d checks passed.\n", len(report.Results))
	} else if report.Terraform && report.CountByStatus(doctor.StatusFailed) > 0 {
		fmt.Fprintln(a.Stdout, "\nTerraform manages this deployment: try `terraform apply` before these commands.")
	}
}
