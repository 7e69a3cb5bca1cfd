package render

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/report"
)

// WriteReport writes a savings report as terminal tables.
func WriteReport(out io.Writer, r *report.Report) error {
	f, buffer := report.Formatter{Report: r}, bufio.NewWriter(out)
	if r.IsEmpty() {
		WriteLinef(buffer, "No cluster slept or woke from %s.", f.FormatPeriod())
		return buffer.Flush()
	}
	WriteLinef(buffer, "%s", f.FormatPeriod())
	if len(r.Clusters) > 0 {
		writeSavingsTables(buffer, f)
	}
	if r.DryRun != nil {
		WriteHeadingf(buffer, "Targets with dry_run would have saved %s.", f.FormatEstimate(r.DryRun.Total))
		writeReportTable(buffer, "DRY RUN,SCHEDULE,HOURS ASLEEP,NODE-HOURS,VCPU-HOURS,ESTIMATE", listAllRows(r.DryRun.Targets), func(c report.Cluster) []string {
			return []string{c.GetTarget().String(), f.FormatName(c.Schedule), f.FormatHours(c.AsleepHours), f.FormatHours(c.NodeHours), f.FormatHours(c.VCPUHours), f.FormatEstimate(c.Usage)}
		})
	}
	fmt.Fprintln(buffer)
	for _, note := range f.ListNotes() {
		WriteLinef(buffer, "%s", note)
	}
	return buffer.Flush()
}

func writeSavingsTables(out io.Writer, f report.Formatter) {
	WriteLinef(out, "Saved %s node-hours and %s vCPU-hours. Estimate: %s. Time asleep: %s. Wakes on time: %d of %d.", f.FormatHours(f.Total.NodeHours),
		f.FormatHours(f.Total.VCPUHours), f.FormatEstimate(f.Total.Usage), f.FormatTotalTimeAsleep(), f.Total.Wakes.OnTime, f.Total.Wakes.Total())

	const metricHeaders = ",NODE-HOURS,VCPU-HOURS,ESTIMATE,ON TIME,LATE,FAILED"
	noun := strings.ToUpper(f.GetTargetNoun())
	formatMetrics := func(name, detail string, m report.Metrics) []string {
		return []string{name, detail, f.FormatHours(m.NodeHours), f.FormatHours(m.VCPUHours), f.FormatEstimate(m.Usage),
			strconv.Itoa(m.Wakes.OnTime), strconv.Itoa(m.Wakes.Late), strconv.Itoa(m.Wakes.Failed)}
	}
	writeGroups := func(title string, groups []report.Group) {
		writeReportTable(out, title+","+noun+"S"+metricHeaders, listAllRows(groups), func(g report.Group) []string {
			return formatMetrics(f.FormatName(g.Name), strconv.Itoa(g.ClusterCount), g.Metrics)
		})
	}
	if f.GroupBy != "" {
		writeGroups(strings.ToUpper(f.GroupBy.GetTitle()), f.Groups)
		return
	}
	writeReportTable(out, noun+",SCHEDULE"+metricHeaders, listAllRows(f.Clusters), func(c report.Cluster) []string {
		return formatMetrics(c.GetTarget().String(), f.FormatName(c.Schedule), c.Metrics)
	})
	writeGroups("PROJECT", f.Projects)
	writeGroups("SCHEDULE", f.Schedules)
	writeReportTable(out, "KIND,HOURS,VCPU-HOURS,ESTIMATE", listAllRows(f.Kinds), func(g report.Group) []string {
		return []string{g.Name, f.FormatHours(g.NodeHours + g.ResourceHours), f.FormatHours(g.VCPUHours), f.FormatEstimate(g.Usage)}
	})
	writeReportTable(out, "LATE WAKE,DEADLINE,DELAY,ERROR", report.TruncateRows(f.LateWakes), func(w report.LateWake) []string {
		return []string{w.GetTarget().String(), f.FormatTime(w.Deadline), f.FormatDelay(w), w.Error}
	})
	writeReportTable(out, "HOLD ON,REQUESTED,HOURS,NODE-HOURS,COST,ACTOR,REASON", report.TruncateRows(f.Holds), func(h report.Hold) []string {
		return []string{f.FormatHoldTargets(h), f.FormatTime(h.Time), f.FormatHours(h.Hours), f.FormatHours(h.NodeHours), f.FormatEstimate(h.Usage), f.FormatActor(h), h.Reason}
	})
	writeReportTable(out, "POOL SCALED UP DURING SLEEP,CLUSTER,SLEEPS,NODES", report.TruncateRows(f.ScaledUpPools), func(g report.ScaledUpPool) []string {
		return []string{g.Pool, g.Cluster.String(), strconv.Itoa(g.SleepCount), fmt.Sprintf("%d to %d", g.FromNodes, g.ToNodes)}
	})
}

func listAllRows[T any](rows []T) report.TruncatedRows[T] { return report.TruncatedRows[T]{Rows: rows} }

// writeReportTable writes nothing if list has no rows. headers is comma-separated.
func writeReportTable[T any](out io.Writer, headers string, list report.TruncatedRows[T], formatRow func(T) []string) {
	if len(list.Rows) == 0 {
		return
	}
	table := Table{strings.Split(headers, ",")}
	for _, row := range list.Rows {
		table.AddRow(formatRow(row)...)
	}
	fmt.Fprintln(out)
	table.Write(out, "")
	if list.OmittedCount > 0 {
		WriteLinef(out, "%d more rows omitted; --json lists all rows", list.OmittedCount)
	}
}

// WriteReportCSV writes one row per target, or per group if r has a GroupBy. It writes no totals, so that every
// column can be summed. It appends the columns target and team only if a target is not a cluster or has a team.
func WriteReportCSV(out io.Writer, r *report.Report) error {
	metricHeaders := []string{"node_hours", "vcpu_hours", "estimate", "currency", "unpriced_node_hours", "short_node_hours", "wakes_on_time", "wakes_late", "wakes_failed"}
	formatNumber := func(value float64) string { return strconv.FormatFloat(value, 'f', 2, 64) }
	formatMetrics := func(m report.Metrics) []string {
		estimate := "unpriced"
		if m.Estimate != nil {
			estimate = formatNumber(*m.Estimate)
		}
		return []string{formatNumber(m.NodeHours), formatNumber(m.VCPUHours), estimate, format.EscapeCSVCell(r.Prices.Currency),
			formatNumber(m.UnpricedNodeHours), formatNumber(m.ShortNodeHours), strconv.Itoa(m.Wakes.OnTime), strconv.Itoa(m.Wakes.Late), strconv.Itoa(m.Wakes.Failed)}
	}
	if r.GroupBy != "" {
		rows := [][]string{append([]string{r.GroupBy.GetTitle(), "targets"}, metricHeaders...)}
		for _, g := range r.Groups {
			rows = append(rows, append([]string{format.EscapeCSVCell(g.Name), strconv.Itoa(g.ClusterCount)}, formatMetrics(g.Metrics)...))
		}
		return csv.NewWriter(out).WriteAll(rows)
	}
	rows := [][]string{append([]string{"project", "location", "cluster", "schedule", "asleep_hours"}, metricHeaders...)}
	isExtended := slices.ContainsFunc(r.Clusters, func(c report.Cluster) bool { return !c.Target.IsZero() || c.Team != "" })
	if isExtended {
		rows[0] = append(rows[0], "target", "team")
	}
	for _, c := range r.Clusters {
		row := append([]string{c.Cluster.Project, c.Cluster.Location, c.Cluster.Name, format.EscapeCSVCell(c.Schedule), formatNumber(c.AsleepHours)}, formatMetrics(c.Metrics)...)
		if isExtended {
			row = append(row, c.GetTarget().String(), format.EscapeCSVCell(c.Team))
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(out).WriteAll(rows)
}
