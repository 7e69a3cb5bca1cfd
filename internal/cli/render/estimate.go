package render

import (
	"bufio"
	"fmt"
	"io"
	"strconv"

	"example.com/curfew/shared/report"
)

// WriteEstimate writes a savings estimate as terminal tables.
func WriteEstimate(out io.Writer, e *report.Estimate) error {
	buffer := bufio.NewWriter(out)
	if len(e.Targets) == 0 {
		WriteLinef(buffer, "The config selects no target.")
		return buffer.Flush()
	}
	WriteLinef(buffer, "%s", e.FormatPeriod())
	WriteLinef(buffer, "%s", e.FormatSummary())

	const amountHeaders = ",COST,SAVINGS,SAVED"
	formatRow := func(amounts report.MonthlyAmounts, cells ...string) []string {
		text := e.FormatAmounts(amounts)
		return append(cells, text.Cost, text.Savings, text.Percentage)
	}
	formatGroup := func(g report.GroupEstimate) []string {
		return formatRow(g.MonthlyAmounts, report.Formatter{}.FormatName(g.Name), strconv.Itoa(g.TargetCount))
	}
	writeReportTable(buffer, "TARGET,SCHEDULE,ASLEEP"+amountHeaders, listAllRows(e.Targets), func(t report.TargetEstimate) []string {
		return formatRow(t.MonthlyAmounts, t.Target.String(), report.Formatter{}.FormatName(t.Schedule), e.FormatTimeAsleep(t))
	})
	if e.HasTeams() {
		writeReportTable(buffer, "TEAM,TARGETS"+amountHeaders, listAllRows(e.Teams), formatGroup)
	}
	writeReportTable(buffer, "PROJECT,TARGETS"+amountHeaders, listAllRows(e.Projects), formatGroup)
	writeReportTable(buffer, "ONE MORE SETTING,WOULD ALSO SAVE,ON", report.TruncateRows(e.Opportunities), func(o report.Opportunity) []string {
		return []string{o.Setting, e.FormatMoney(o.MonthlySavings), e.FormatTargets(o.Targets)}
	})
	writeReportTable(buffer, "EXCLUDED FROM,WHAT AND WHY", e.ListTargetExclusions(), func(x report.Exclusion) []string {
		return []string{e.FormatTargets(x.Targets), x.Reason}
	})
	fmt.Fprintln(buffer)
	for _, note := range e.ListNotes() {
		WriteLinef(buffer, "%s", note)
	}
	return buffer.Flush()
}
