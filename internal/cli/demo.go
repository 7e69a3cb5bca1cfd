package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/internal/demo"
	"example.com/curfew/shared/service"
)

func newDemoCommand(a *app) *cobra.Command {
	var fleetFile, configFile, htmlFile string
	var isServing bool
	var port uint16
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Simulate a weekend for a sample fleet, in seconds",
		Long: "Run curfew's functions through a simulated weekend on the built-in emulator. No account or network access is required.\n" +
			"Exits 0 only if every cluster, workload, database and VM is the same before and after.",
		Example: "  curfew demo\n  curfew demo --serve\n  curfew demo --fleet clusters.json --config curfew.yaml --html savings.html",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if port != 0 && !isServing {
				return newUsageError(cmd, errors.New("--port requires --serve"))
			}
			options, err := readDemoInput(fleetFile, configFile)
			if err != nil {
				return err
			}
			options.WithConsole, options.ConsolePort = isServing, port
			return a.runDemo(cmd.Context(), options, htmlFile)
		},
	}
	cmd.Flags().StringVar(&fleetFile, "fleet", "", fleetUsage)
	cmd.Flags().StringVar(&configFile, "config", "", "use the config in `FILE` (default office hours in Europe/Berlin)")
	cmd.Flags().StringVar(&htmlFile, "html", "", "also write the savings report to `FILE` as HTML")
	cmd.Flags().BoolVar(&isServing, "serve", false, "then keep the deployment running, and serve its console on 127.0.0.1 until interrupted")
	cmd.Flags().Uint16Var(&port, "port", 0, "`PORT` of the console (default a free port)")
	return cmd
}

func (a *app) runDemo(ctx context.Context, options demo.Options, htmlFile string) error {
	weekend, err := demo.Run(ctx, options)
	if err != nil {
		return err
	}
	defer weekend.Close()
	weekend.WriteSummary(a.Stdout)
	if htmlFile != "" {
		if err := a.writeHTMLReport(weekend.Report, htmlFile); err != nil {
			return err
		}
	}
	if err := weekend.Verify(); err != nil {
		return service.ProblemError{Err: err}
	}
	if !options.WithConsole {
		return nil
	}
	render.WriteHeadingf(a.Stdout, "The deployment keeps running until you press Ctrl-C. Console: %s", weekend.Console.URL)
	return weekend.Serve(ctx)
}

// readDemoInput reads the files of --fleet and --config. An empty file name selects the built-in sample.
func readDemoInput(fleetFile, configFile string) (o demo.Options, err error) {
	if fleetFile != "" {
		if o.Clusters, err = readFleetFile(fleetFile); err != nil {
			return o, err
		}
	}
	if configFile != "" {
		o.Config, err = readConfigText(configFile)
	}
	return o, err
}
