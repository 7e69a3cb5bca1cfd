package render

import (
	"io"
	"slices"
	"time"

	"example.com/curfew/shared/schedule"
)

// WritePublicHolidays writes a row for each holiday, with its date in the config's format.
func WritePublicHolidays(out io.Writer, holidays []schedule.Holiday) {
	if len(holidays) == 0 {
		WriteLinef(out, "The calendar has no days off in this period.")
		return
	}
	table := Table{{"DATE", "DAY", "HOLIDAY"}}
	for _, holiday := range holidays {
		if holiday.IsEstimated {
			holiday.Name += " (estimated)"
		}
		table.AddRow(holiday.Date.Format(time.DateOnly), holiday.Date.Format("Mon"), holiday.Name)
	}
	table.Write(out, "")
	if slices.ContainsFunc(holidays, func(h schedule.Holiday) bool { return h.IsEstimated }) {
		WriteHeadingf(out, "An estimated date is a working day. Add it to holidays when it is official.")
	}
}
