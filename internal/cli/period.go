package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

// periodFlags select the time range of history and report.
type periodFlags struct {
	since, until, month, timezone string
}

func (f *periodFlags) registerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.since, "since", "", "start `TIME`: a date, an RFC 3339 time, or a duration before now, such as 7d")
	cmd.Flags().StringVar(&f.until, "until", "", "end `TIME`, in the same formats as --since; a date includes the whole day")
	cmd.Flags().StringVar(&f.month, "month", "", "calendar `MONTH`, such as 2027-01, or last")
	cmd.Flags().StringVar(&f.timezone, "timezone", "UTC", "time `ZONE` for parsing dates and printing times")
	cmd.MarkFlagsMutuallyExclusive("month", "since")
	cmd.MarkFlagsMutuallyExclusive("month", "until")
}

// parseRange returns the time range; an unset bound is the zero time.
func (f *periodFlags) parseRange(now time.Time) (since, until time.Time, location *time.Location, err error) {
	if location, err = schedule.LoadZone(f.timezone); err != nil {
		return since, until, nil, fmt.Errorf("--timezone: %w", err)
	}
	now = now.In(location)
	switch f.month {
	case "":
	case "last":
		until = time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, location)
		return until.AddDate(0, -1, 0), until, location, nil
	default:
		if since, err = time.ParseInLocation("2006-01", f.month, location); err != nil {
			err = fmt.Errorf("--month: invalid month %q: expected YYYY-MM or last", f.month)
		}
		return since, since.AddDate(0, 1, 0), location, err
	}
	since, sinceErr := parsePastTime("--since", f.since, now, 0)
	until, untilErr := parsePastTime("--until", f.until, now, 1)
	if err = errors.Join(sinceErr, untilErr); err == nil && !until.IsZero() && !since.Before(until) {
		err = errors.New("--since must be before --until")
	}
	return since, until, location, err
}

// parsePastTime parses the value of a flag. A date is midnight at its start, plus dayOffset days.
func parsePastTime(flag, text string, now time.Time, dayOffset int) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := format.ParseDuration(text); err == nil {
		return now.Add(-age), nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return day.AddDate(0, 0, dayOffset), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fmt.Errorf("%s: invalid time %q: expected a date (2027-01-31), an RFC 3339 time (2027-01-31T18:00:00Z) or a duration (7d)", flag, text)
	}
	return t, nil
}
