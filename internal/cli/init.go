package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/service"
)

func newInitCommand(a *app) *cobra.Command {
	var fileName, timeZone string
	cmd := &cobra.Command{
		Use:   "init PROJECT...",
		Short: "Discover clusters and write an initial config",
		Long: "List the clusters in each PROJECT, and write an initial config with an office-hours schedule for the time zone of each region.\n" +
			"Clusters whose labels, name or project ID indicate development are selected, by labels where possible; the others are commented out.\n" +
			"Autopilot clusters get workloads: true. The command ends with the estimated savings. It changes nothing in Google Cloud,\n" +
			"requires no deployment, and never overwrites a file.",
		Example:           "  curfew init pay-dev web-dev\n  curfew init pay-dev --timezone America/New_York --output team.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, projects []string) error {
			if len(projects) == 0 && a.projectFlag != "" {
				projects = []string{a.projectFlag}
			} else if len(projects) == 0 {
				return newUsageError(cmd, errors.New("missing argument PROJECT"))
			}
			if _, err := schedule.LoadZone(timeZone); err != nil && cmd.Flags().Changed("timezone") {
				return fmt.Errorf("--timezone: %w", err)
			}
			projects = strings.Split(strings.Join(projects, ","), ",")
			for _, project := range projects {
				if err := cluster.ValidateProject(project); err != nil {
					return err
				}
			}
			svc, err := wrapClients(a.newProjectClients(cmd.Context(), ""))
			if err != nil {
				return err
			}
			candidates, err := svc.DiscoverClusters(cmd.Context(), projects)
			if err != nil {
				return err
			}
			proposal := service.ProposeConfig(candidates, func(location string) string {
				return cmp.Or(timeZone, service.GetRegionTimeZone(location), a.detectTimeZone(), "UTC")
			})
			return a.writeInitialConfig(cmd.Context(), svc, candidates, proposal, fileName)
		},
	}
	cmd.Flags().StringVarP(&fileName, "output", "o", "curfew.yaml", "`FILE` to write, or - for standard output")
	cmd.Flags().StringVar(&timeZone, "timezone", "", "write one schedule, in this time `ZONE` (default one for the time zone of each region)")
	return cmd
}

func (a *app) writeInitialConfig(ctx context.Context, svc *service.Service, candidates []service.Candidate, proposal service.Proposal, fileName string) error {
	text := render.FormatInitialConfig(proposal)
	cfg, err := config.Parse([]byte(text))
	if err != nil {
		return fmt.Errorf("the generated config is invalid: %w", err)
	}
	if fileName == "-" {
		_, err := io.WriteString(a.Stdout, text)
		render.WriteCandidates(a.Stderr, candidates)
		printEstimate(ctx, a.Stderr, svc, cfg)
		return err
	}
	if err := createFile(fileName, text); err != nil {
		return err
	}
	quotedName := gcloud.Command{Args: []string{fileName}}.String()
	render.WriteCandidates(a.Stdout, candidates)
	render.WriteHeadingf(a.Stdout, "Wrote %s (awake %s in %s). Review it, then run:", fileName, render.InitialAwakeWindow, format.FormatList(proposal.TimeZones))
	render.Table{
		{"curfew preview " + render.GetScheduleName(proposal, proposal.TimeZones[0]) + " --config " + quotedName, "# show the schedule for the next week"},
		{"curfew plan --config " + quotedName, "# show the steps of a sleep and a wake"},
		{"curfew apply " + quotedName, "# store the config, after curfew is deployed"},
	}.Write(a.Stdout, "  ")
	printEstimate(ctx, a.Stdout, svc, cfg)
	return nil
}

// printEstimate prints the monthly savings of cfg. A failure is only a warning, because the config is already written.
func printEstimate(ctx context.Context, out io.Writer, svc *service.Service, cfg *config.Config) {
	if estimate, err := svc.Estimate(ctx, cfg, report.EstimateOptions{}); err != nil {
		render.WriteHeadingf(out, "Warning: cannot estimate the savings: %v", err)
	} else {
		render.WriteHeadingf(out, "%s", estimate.FormatSummary())
	}
}
