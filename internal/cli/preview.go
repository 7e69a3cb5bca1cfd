package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

const (
	defaultPreviewDays = 7
	maxPreviewYears    = 10
)

func newPreviewCommand(a *app) *cobra.Command {
	var configFile, fromText, toText string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "preview [SCHEDULE]",
		Short: "Show a schedule's awake windows for a week or another period",
		Long: "Show a schedule's awake windows for each day in its time zone, and its total hours asleep. A wake starts earlier than shown, by the lead time.\n" +
			"SCHEDULE is optional if the config has only one. With --config, the command works offline.",
		Example:           "  curfew preview office --config curfew.yaml\n  curfew preview office --from 2027-12-20 --to 2028-01-09\n  curfew preview office --to 365d --json",
		Args:              allowOneArg("SCHEDULE"),
		ValidArgsFunction: completeFirstArg(a.listScheduleNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			if configFile == "" && a.getProjectID() == "" {
				return newUsageError(cmd, errors.New("no config specified: pass --config FILE, or --project to use the stored config"))
			}
			cfg, err := a.loadConfig(cmd.Context(), configFile)
			if err != nil {
				return err
			}
			selected, err := selectSchedule(cfg, args)
			if err != nil {
				return err
			}
			clk, err := a.newClock(cmd.Context())
			if err != nil {
				return err
			}
			from, to, err := parsePreviewPeriod(fromText, toText, clk.Now().In(selected.Location()))
			if err != nil {
				return err
			} else if asJSON {
				render.WriteCalendarNotes(a.Stderr, selected, from, to)
				return a.printJSON(selected.ListTransitions(from, to))
			}
			render.WritePreview(a.Stdout, selected, from, to)
			render.WriteCalendarNotes(a.Stdout, selected, from, to)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&configFile, "config", "", configOverrideUsage)
	flags.StringVar(&fromText, "from", "", "start `TIME`: a date in the schedule's time zone, or RFC 3339 (default the start of today)")
	flags.StringVar(&toText, "to", "", "end `TIME`, or a duration such as 30d; a date includes the whole day (default 7 days)")
	flags.BoolVar(&asJSON, "json", false, "print the phase at --from and each later transition as JSON")
	return cmd
}

func selectSchedule(cfg *config.Config, args []string) (*schedule.Schedule, error) {
	names := slices.Sorted(maps.Keys(cfg.Schedules))
	switch {
	case len(names) == 0:
		return nil, errors.New("the config has no schedules")
	case len(args) == 0 && len(names) == 1:
		return cfg.Schedules[names[0]], nil
	case len(args) == 0:
		return nil, fmt.Errorf("missing argument SCHEDULE: the config defines %s", format.FormatList(names))
	case cfg.Schedules[args[0]] == nil:
		return nil, fmt.Errorf("unknown schedule %q: the config defines %s", args[0], format.FormatList(names))
	}
	return cfg.Schedules[args[0]], nil
}

func parsePreviewPeriod(fromText, toText string, now time.Time) (from, to time.Time, err error) {
	if from = format.GetStartOfDay(now, 0); fromText != "" {
		if from, err = schedule.ParseLocalTime(fromText, now); err != nil {
			return from, to, fmt.Errorf("--from: %w", err)
		}
		from = from.In(now.Location())
	}
	duration, durationErr := format.ParseDuration(toText)
	switch {
	case toText == "":
		to = from.AddDate(0, 0, defaultPreviewDays)
	case durationErr == nil:
		to = from.Add(duration)
	default:
		if to, err = schedule.ParseLocalTime(toText, from); err != nil {
			return from, to, fmt.Errorf("--to: %w, or a duration such as 30d", err)
		} else if schedule.IsDayOnly(toText) {
			to = format.GetStartOfDay(to, 1)
		}
	}
	if !to.After(from) || to.After(from.AddDate(maxPreviewYears, 0, 1)) {
		err = fmt.Errorf("--to must be after --from (%s), by at most %d years", from.Format(longTimeLayout), maxPreviewYears)
	}
	return from, to, err
}
