package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

// maxAdvance limits one clock advance, because every tick in the interval is executed.
const maxAdvance = 31 * 24 * time.Hour

func newEmulateCommand(a *app) *cobra.Command {
	options := sandbox.Options{Log: a.Stderr}
	var fleetFile, configFile, kubeconfigFile, start string
	cmd := &cobra.Command{
		Use:   "emulate",
		Short: "Run curfew locally on an emulated Google Cloud",
		Long: "Serve an emulated Google Cloud on 127.0.0.1, with a sample fleet, curfew's functions and the console, until interrupted.\n" +
			"Prints export lines that point curfew and gcloud at the emulator. Use them in a separate shell, and close that shell afterwards.",
		Example: "  curfew emulate > emulator.env    # then, in another terminal: . ./emulator.env\n  curfew emulate --fleet clusters.json --config curfew.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Speed < 1 || options.Speed > 1000 {
				return newUsageError(cmd, errors.New("--speed must be from 1 to 1000"))
			}
			if start != "" {
				if options.Start, err = schedule.ParseLocalTime(start, time.Now()); err != nil {
					return fmt.Errorf("--start: %w", err)
				}
			}
			input, err := readDemoInput(fleetFile, configFile)
			if err != nil {
				return err
			}
			options.Fleet, options.Config = input.BuildFleet(), input.Config
			if kubeconfigFile != "" {
				if options.Kubernetes, err = sandbox.NewKubeconfigProxy(kubeconfigFile); err != nil {
					return fmt.Errorf("--kubeconfig: %w", err)
				}
			}
			return a.runEmulator(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&fleetFile, "fleet", "", fleetUsage)
	flags.StringVar(&configFile, "config", "", "store the config in `FILE` at startup")
	flags.StringVar(&kubeconfigFile, "kubeconfig", "", "attach the real cluster on loopback in `FILE` as "+sandbox.LocalCluster)
	flags.BoolVar(&options.Empty, "empty", false, "deploy nothing and enforce IAM, to rehearse scripts/deploy.sh")
	flags.Uint16Var(&options.Port, "port", 0, "`PORT` to listen on (default a free port)")
	flags.IntVar(&options.Speed, "speed", sandbox.DefaultSpeed, "run GKE operations `N` times faster; at 1, a resize takes two minutes")
	flags.StringVar(&start, "start", "", "initial `TIME` of the emulator's clock (default now)")
	cmd.MarkFlagsMutuallyExclusive("empty", "config")
	cmd.AddCommand(newAdvanceCommand(a))
	return cmd
}

func (a *app) runEmulator(ctx context.Context, options sandbox.Options) error {
	server, err := sandbox.Open(ctx, options)
	if err != nil {
		return err
	}
	defer server.Close()
	// A single write prevents a script from reading only some of the lines.
	var exports strings.Builder
	for _, variable := range server.ListEnvVars() {
		fmt.Fprintf(&exports, "export %s=%s\n", variable.Name, gcloud.Command{Args: []string{variable.Value}})
	}
	if _, err := io.WriteString(a.Stdout, exports.String()); err != nil {
		return err
	}
	render.WriteHeadingf(a.Stderr, "Emulating %s until you press Ctrl-C. Run the export lines in another shell, then try:", format.FormatCount(len(server.Fleet.Clusters), "cluster"))
	if options.Config == nil {
		render.WriteLinef(a.Stderr, "  curfew init %s", strings.Join(server.Fleet.ListProjects(), " "))
		if options.Empty {
			render.WriteLinef(a.Stderr, "  scripts/deploy.sh --project %s --region %s --config curfew.yaml", sandbox.Project, sandbox.Region)
		} else {
			render.WriteLinef(a.Stderr, "  curfew apply curfew.yaml")
		}
	}
	fmt.Fprint(a.Stderr, "  curfew emulate advance 22:00\n  curfew status\n\n")
	if server.Console != nil {
		fmt.Fprintf(a.Stderr, "Console: %s\n\n", server.Console.URL)
	}
	return server.Serve(ctx)
}

func newAdvanceCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "advance TIME|DURATION",
		Short: "Advance the emulator's clock",
		Long: "Advance the clock of a running `curfew emulate`, and execute all ticks and operations in that interval.\n" +
			"A time of day is interpreted in the time zone of the stored config's first schedule, or in UTC if there is none.",
		Example: "  curfew emulate advance 22:00\n  curfew emulate advance \"Mon 07:00\"\n  curfew emulate advance 90m",
		Args:    requireOneArg("TIME or DURATION"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, url := cmd.Context(), a.getEmulatorClockURL()
			if url == "" {
				return errors.New("CURFEW_ENDPOINT and CURFEW_CLOCK must be set: start `curfew emulate`, and run the export lines that it prints")
			}
			clk, err := sandbox.ReadClock(ctx, url)
			if err != nil {
				return err
			}
			now := clk.Now()
			if cfg, err := a.loadConfig(ctx, ""); err == nil {
				now = now.In(cfg.GetDefaultLocation())
			}
			to, err := schedule.ParseLocalTime(args[0], now)
			if duration, durationErr := format.ParseDuration(args[0]); durationErr == nil {
				to = now.Add(duration)
			} else if err != nil {
				return fmt.Errorf("%w, or a duration such as 90m", err)
			}
			if offset := to.Sub(now); offset < 0 || offset > maxAdvance {
				return fmt.Errorf("the emulator's time is %s; the clock can only move forward, by at most %s per command", now.Format(longTimeLayout), format.FormatDuration(maxAdvance))
			}
			if to, err = sandbox.AdvanceClock(ctx, url, to); err != nil {
				return err
			}
			render.WriteLinef(a.Stdout, "Emulator time: %s.", to.In(now.Location()).Format(longTimeLayout))
			return nil
		},
	}
}

const longTimeLayout = "Mon 2 Jan 2006 15:04 MST"
