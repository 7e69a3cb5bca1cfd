package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/internal/demo"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/report/price"
)

func newEstimateCommand(a *app) *cobra.Command {
	var configPath, fleetPath, pricesPath, htmlPath, month string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "estimate",
		Short: "Estimate the monthly savings of a config",
		Long: "Estimate the cost and the savings a month by target, team and project, from the current sizes and the schedules of the coming year.\n" +
			"It also shows what is excluded, and what one more setting would save. Read-only; with --config, no deployment is required,\n" +
			"and with --fleet, no account. Exits 2 if a project or a target cannot be read.",
		Example: "  curfew estimate --config curfew.yaml\n  curfew estimate --config curfew.yaml --fleet clusters.json --html estimate.html\n  curfew estimate --month 2027-12 --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options := report.EstimateOptions{InspectsAutopilot: true, NodesOnly: fleetPath != ""}
			if pricesPath != "" {
				if options.Prices, err = price.ReadFile(pricesPath); err != nil {
					return err
				}
			}
			var fleet []emulator.Cluster
			if fleetPath != "" {
				if fleet, err = demo.ReadFleet(fleetPath); err != nil {
					return err
				}
			}
			cfg, err := a.loadEstimateConfig(cmd, configPath, fleet)
			if err != nil {
				return err
			}
			if month != "" {
				if options.Month.From, err = time.ParseInLocation("2006-01", month, cfg.GetDefaultLocation()); err != nil {
					return fmt.Errorf("--month: invalid month %q: expected YYYY-MM", month)
				}
				options.Month.To = options.Month.From.AddDate(0, 1, 0)
			}
			estimate, err := a.computeEstimate(cmd.Context(), cfg, fleet, options)
			switch {
			case err != nil:
				return err
			case asJSON:
				err = a.printJSON(estimate)
			case htmlPath != "":
				render.WriteLinef(a.Stdout, "%s", estimate.FormatSummary())
				err = a.writeHTMLReport(estimate, htmlPath)
			default:
				err = render.WriteEstimate(a.Stdout, estimate)
			}
			if len(estimate.Errors) > 0 {
				return cmp.Or(err, errors.New("the estimate is incomplete:\n"+strings.Join(estimate.Errors, "\n")))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&configPath, "config", "", configOverrideUsage)
	cmd.Flags().StringVar(&fleetPath, "fleet", "", fleetUsage)
	cmd.Flags().StringVar(&month, "month", "", "estimate the calendar `MONTH`, such as 2027-12, instead of the coming year's average")
	cmd.Flags().StringVar(&pricesPath, "prices", "", pricesUsage)
	cmd.Flags().StringVar(&htmlPath, "html", "", "write the estimate to `FILE` as a self-contained HTML page")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the full estimate as JSON")
	cmd.MarkFlagsMutuallyExclusive("json", "html")
	return cmd
}

// loadEstimateConfig returns the config in path, the stored config, or one that selects all of fleet, in that order.
func (a *app) loadEstimateConfig(cmd *cobra.Command, path string, fleet []emulator.Cluster) (*config.Config, error) {
	switch {
	case path != "" || a.getProjectID() != "":
		return a.loadConfig(cmd.Context(), path)
	case len(fleet) == 0:
		return nil, newUsageError(cmd, errors.New("no config to estimate: pass --config with a file such as `curfew init` writes, or --project for the stored config"))
	}
	fmt.Fprintln(a.Stderr, "No config was given, so every cluster has office hours in Europe/Berlin. Pass --config to use your own schedules.")
	return config.Parse(demo.GenerateConfig(fleet))
}

// computeEstimate reads the clusters from Google Cloud or, with options.NodesOnly, from an emulator that has fleet.
func (a *app) computeEstimate(ctx context.Context, cfg *config.Config, fleet []emulator.Cluster, options report.EstimateOptions) (_ *report.Estimate, err error) {
	var clients *gcp.Services
	switch {
	case options.NodesOnly:
		cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: time.Now(), NoHistory: true})
		defer cloud.Close()
		if err := cloud.AddClusters(fleet...); err != nil {
			return nil, fmt.Errorf("--fleet: %w", err)
		}
		connection := gcp.Connection{HTTP: cloud.NewClient(), Endpoint: emulator.GetEndpoint(sandbox.User)}
		clients, err = gcp.New(ctx, "", connection, cloud, slog.New(slog.DiscardHandler))
	case a.getProjectID() == "":
		clients, err = a.newProjectClients(ctx, "")
	default:
		clients, err = a.newClients(ctx)
	}
	if err != nil {
		return nil, err
	}
	return clients.NewService().Estimate(ctx, cfg, options)
}
