package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/internal/icalendar"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

// The number of years to list without --year, starting with the current one.
const (
	defaultCalendarYears   = 2
	defaultRecurrenceYears = 5
)

// holidayResponse is one item in the output of holidays --json.
type holidayResponse struct {
	Date      string `json:"date"` // an item of a schedule's holidays: a date or a range
	Name      string `json:"name"`
	Estimated bool   `json:"estimated,omitzero"`
}

type holidaysFlags struct {
	icsFile string
	year    int
	asJSON  bool
}

func newHolidaysCommand(a *app) *cobra.Command {
	var f holidaysFlags
	cmd := &cobra.Command{
		Use:   "holidays CODE | --ics FILE",
		Short: "List a calendar's public holidays, or convert an iCalendar file to a holidays list",
		Long: "List the dates and names in a public_holidays calendar, such as DE or IN-KA, for this year and the next.\n" +
			"With --ics, print the all-day events of an iCalendar file as a holidays list for a schedule. The command works offline.",
		Example:           "  curfew holidays DE-BY\n  curfew holidays IN-KA --year 2028 --json\n  curfew holidays --ics company.ics",
		Args:              allowOneArg("CODE"),
		ValidArgsFunction: completeFirstArg(func(context.Context, *cobra.Command, string) []string { return schedule.ListCalendarCodes() }),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case (len(args) == 0) == (f.icsFile == ""):
				return newUsageError(cmd, errors.New("pass either a calendar's CODE, such as DE or DE-BY, or --ics FILE"))
			case cmd.Flags().Changed("year") && (f.year < 1970 || f.year > 9999):
				return newUsageError(cmd, fmt.Errorf("--year must be from 1970 to 9999, not %d", f.year))
			case f.icsFile != "":
				return a.printImportedHolidays(cmd.Context(), f)
			}
			return a.printPublicHolidays(cmd.Context(), args[0], f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.icsFile, "ics", "", "read the iCalendar `FILE` that Google Calendar or Outlook exported")
	flags.IntVar(&f.year, "year", 0, "list only the holidays in `YEAR`")
	flags.BoolVar(&f.asJSON, "json", false, "print a JSON array with one object per holiday")
	return cmd
}

// getTimeOffline returns the emulator's time if one is configured and reachable, and otherwise the system's.
func (a *app) getTimeOffline(ctx context.Context) time.Time {
	clk, err := a.newClock(ctx)
	if err != nil {
		clk = clock.System{}
	}
	return clk.Now()
}

// selectYears returns --year, or defaultCount years from the current one.
func (a *app) selectYears(ctx context.Context, f holidaysFlags, defaultCount int) (first, last int) {
	if f.year != 0 {
		return f.year, f.year
	}
	first = a.getTimeOffline(ctx).Year()
	return first, first + defaultCount - 1
}

func (a *app) printPublicHolidays(ctx context.Context, code string, f holidaysFlags) error {
	calendar, err := schedule.LoadCalendar(code)
	if err != nil {
		return err
	}
	firstYear, lastYear := a.selectYears(ctx, f, defaultCalendarYears)
	if firstYear < schedule.FirstCalendarYear || firstYear > schedule.LastCalendarYear {
		return fmt.Errorf("the calendars cover only %d to %d, not %d", schedule.FirstCalendarYear, schedule.LastCalendarYear, firstYear)
	}
	holidays := slices.DeleteFunc(calendar.ListHolidays(), func(h schedule.Holiday) bool { return h.Date.Year() < firstYear || h.Date.Year() > lastYear })
	if !f.asJSON {
		render.WritePublicHolidays(a.Stdout, holidays)
		return nil
	}
	response := make([]holidayResponse, len(holidays))
	for i, holiday := range holidays {
		response[i] = holidayResponse{holiday.Date.Format(time.DateOnly), holiday.Name, holiday.IsEstimated}
	}
	return a.printJSON(response)
}

func (a *app) printImportedHolidays(ctx context.Context, f holidaysFlags) error {
	data, err := format.ReadTextFile(f.icsFile, icalendar.MaxSize)
	if err != nil {
		return err
	}
	firstYear, lastYear := a.selectYears(ctx, f, defaultRecurrenceYears)
	calendar, err := icalendar.Parse(data, firstYear, lastYear)
	if err != nil {
		return fmt.Errorf("%s: %w", f.icsFile, err)
	}
	var holidays []holidayResponse
	for _, event := range calendar.Events {
		switch dates := schedule.NewDateRange(event.First, event.Last).String(); {
		case f.year != 0 && (event.Last.Year() < f.year || event.First.Year() > f.year):
		case event.SkipReason != "":
			render.WriteLinef(a.Stderr, "Skipped %s, %s: %s.", dates, event.Name, event.SkipReason)
		default:
			holidays = append(holidays, holidayResponse{Date: dates, Name: event.Name})
		}
	}
	if calendar.TimedEventCount > 0 {
		render.WriteLinef(a.Stderr, "Skipped %s with a time of day.", format.FormatCount(calendar.TimedEventCount, "event"))
	}
	if calendar.HasEndlessEvent {
		render.WriteLinef(a.Stderr, "Events that recur without an end are listed through %d.", lastYear)
	}
	switch {
	case len(holidays) == 0 && f.year != 0:
		return fmt.Errorf("%s has no all-day events to list in %d", f.icsFile, f.year)
	case len(holidays) == 0:
		return fmt.Errorf("%s has no all-day events to list", f.icsFile)
	case f.asJSON:
		return a.printJSON(holidays)
	}
	render.WriteLinef(a.Stdout, "holidays:")
	for _, holiday := range holidays {
		render.WriteLinef(a.Stdout, "  - %s # %s", holiday.Date, render.FormatCell(holiday.Name))
	}
	return nil
}
