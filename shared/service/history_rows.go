package service

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/resource"
)

// maxListedRunLength is the number of consecutive workload changes up to which each has its own row.
const maxListedRunLength = 5

// HistoryRow is the text of one record, or of one run of workload changes.
type HistoryRow struct {
	Time                                              time.Time // in the target's time zone
	Target, Resource, Action, Outcome, Cause, Details string
	Record                                            audit.Record
}

// ListRows returns a row for each record. getLocation returns the time zone of a target, which can be the zero Ref.
func (r HistoryResult) ListRows(getLocation func(resource.Ref) *time.Location) []HistoryRow {
	rows := make([]HistoryRow, len(r.Records))
	for i, record := range r.Records {
		target := record.GetTarget()
		if len(record.Clusters) > 0 {
			target = record.Clusters[0]
		}
		location := getLocation(target)
		rows[i] = HistoryRow{
			record.Time.In(location), record.FormatTargets(), record.FormatResource(),
			string(record.Action), string(record.Outcome), string(record.Cause), record.FormatSummary(location), record,
		}
		if length := r.runLengths[record.ObjectName()]; length > 0 {
			rows[i].Resource, rows[i].Details = fmt.Sprintf("%d workloads", length), "restored"
			if record.IsWorkloadStop() {
				rows[i].Details = "put to sleep"
			}
		}
	}
	return rows
}

// IsSummarized reports whether a record stands for a run of workload changes.
func (r HistoryResult) IsSummarized() bool {
	return slices.ContainsFunc(r.Records, func(record audit.Record) bool { return r.runLengths[record.ObjectName()] > 0 })
}

// summarizeRuns keeps only the last entry of each long run of workload changes, and adds
// the run's length to runLengths. It uses the headers, so the other records are never read.
func summarizeRuns(entries []auditlog.Entry, runLengths map[string]int) []auditlog.Entry {
	var kept, changes []auditlog.Entry
	for _, entry := range entries {
		if h := entry.Header; h != nil && h.Action.ChangesWorkload() && h.Seq > 0 && (h.Outcome == audit.Succeeded || h.Outcome == audit.DryRun) {
			changes = append(changes, entry)
		} else {
			kept = append(kept, entry)
		}
	}
	slices.SortFunc(changes, func(a, b auditlog.Entry) int {
		return cmp.Or(a.Header.Target.Compare(b.Header.Target), cmp.Compare(a.Header.Seq, b.Header.Seq))
	})
	runsByAction := map[audit.Action][]auditlog.Entry{}
	for i, entry := range changes {
		runsByAction[entry.Header.Action] = append(runsByAction[entry.Header.Action], entry)
		// Consecutive sequence numbers belong to one transition, because a transition ends with a record.
		if i+1 < len(changes) && changes[i+1].Header.Target == entry.Header.Target && changes[i+1].Header.Seq == entry.Header.Seq+1 {
			continue
		}
		for _, run := range runsByAction {
			if last := len(run) - 1; len(run) > maxListedRunLength {
				runLengths[run[last].Name], run = len(run), run[last:]
			}
			kept = append(kept, run...)
		}
		clear(runsByAction)
	}
	return kept
}
