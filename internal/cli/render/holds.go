package render

import (
	"io"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/service"
)

// WriteHolds writes a row for each hold, with times in the time zone of its target's schedule.
func WriteHolds(out io.Writer, holds []service.TargetHold) {
	if len(holds) == 0 {
		WriteLinef(out, "No active or future holds.")
		return
	}
	table := Table{{"ID", "TARGET", "KIND", "FROM", "UNTIL", "COST", "ACTOR", "REASON"}}
	for _, hold := range holds {
		from, until := "", "no end"
		if !hold.From.IsZero() {
			from = format.FormatLocalTime(hold.From, hold.LocalNow)
		}
		if !hold.Until.IsZero() {
			until = format.FormatLocalTime(hold.Until, hold.LocalNow)
		}
		table.AddRow(hold.ID, hold.Target.String(), string(hold.Kind), from, until, hold.CostText, hold.FormatActor(), hold.Reason)
	}
	table.withoutEmptyColumns().Write(out, "")
}
