package render

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

// WriteHistoryTable writes one row for each record, with times in location.
func WriteHistoryTable(out io.Writer, records []audit.Record, location *time.Location) {
	WriteHistoryRows(out, service.HistoryResult{Records: records}.ListRows(func(resource.Ref) *time.Location { return location }))
}

// WriteHistoryRows writes a table of rows, which must not be empty. The time zone is in the header if all rows share it.
func WriteHistoryRows(out io.Writer, rows []service.HistoryRow) {
	zone, layout := rows[0].Time.Location().String(), time.DateTime
	header := []string{"TIME (" + zone + ")", "CLUSTER", "POOL", "ACTION", "OUTCOME", "CAUSE", "DETAILS"}
	for _, row := range rows {
		if row.Time.Location().String() != zone {
			header[0], layout = "TIME", time.DateTime+" MST"
		}
		if !row.Record.Target.IsZero() || row.Record.Resource != "" {
			header[1], header[2] = "TARGET", "RESOURCE"
		}
	}
	table := Table{header}
	for _, row := range rows {
		table.AddRow(row.Time.Format(layout), FormatCell(row.Target), FormatCell(row.Resource), row.Action, FormatCell(row.Outcome), FormatCell(row.Cause), FormatCell(row.Details))
	}
	table.Write(out, "")
}

// WriteHistoryCSV writes one row for each record, with times in UTC. It appends the
// columns for other targets and resources, teams and verified actors only if a record has one.
func WriteHistoryCSV(out io.Writer, records []audit.Record) error {
	rows := [][]string{{"time", "cluster", "pool", "action", "outcome", "cause", "before", "after", "actor", "reason", "error", "detail",
		"schedule", "request_id", "operation", "seq", "id"}}
	isExtended := slices.ContainsFunc(records, func(r audit.Record) bool { return !r.Target.IsZero() || r.Resource != "" || r.Team != "" || r.Verified })
	if isExtended {
		rows[0] = append(rows[0], "target", "kind", "namespace", "resource", "team", "verified")
	}
	for _, r := range records {
		var seq string
		if r.Seq != 0 {
			seq = strconv.FormatInt(r.Seq, 10)
		}
		detail, clusters := r.FormatDetail(), r.FormatTargets()
		if r.After.Format() == "" {
			detail = strings.Trim(r.FormatChange(time.UTC)+"; "+detail, "; ")
		}
		if r.Target.IsNamespace() {
			clusters = r.Cluster.String()
		} else if r.Target.IsNamed() {
			clusters = ""
		}
		row := []string{r.Time.UTC().Format(time.RFC3339), clusters, r.Pool, string(r.Action), string(r.Outcome), string(r.Cause),
			formatCSVSetting(r.Before), formatCSVSetting(r.After), r.Actor, r.Reason, r.Error, detail, r.Schedule, r.RequestID, r.Operation, seq, r.ID}
		if isExtended {
			row = append(row, r.FormatTargets(), r.Kind, r.Namespace, r.Resource, r.Team, strconv.FormatBool(r.Verified))
		}
		for i := range row {
			row[i] = format.EscapeCSVCell(row[i])
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// formatCSVSetting returns the released CSV form of setting. It names each
// zone, because a spreadsheet would parse 2/1/3 as a date.
func formatCSVSetting(setting audit.Setting) string {
	if len(setting.Nodes) == 0 && setting.NodeCount != nil {
		return fmt.Sprintf("%d a zone", *setting.NodeCount)
	}
	var zones []string
	for _, zone := range setting.Nodes.Zones() {
		zones = append(zones, fmt.Sprintf("%s=%d", zone, setting.Nodes[zone]))
	}
	return cmp.Or(strings.Join(zones, " "), setting.Format())
}
