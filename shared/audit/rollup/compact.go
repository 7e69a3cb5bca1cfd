package rollup

import (
	"time"

	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
)

// compactRecords returns the records and fields that a report uses. It splits
// an alert into one record for each target in alertRange.
func compactRecords(records []audit.Record, alertRange nameRange) []audit.Record {
	kept := make([]audit.Record, 0, len(records))
	for _, r := range records {
		switch kind := alert.Kind(r.Alert); {
		case kind == alert.LateWake || kind == alert.StuckSleep:
			// These alerts are the only records of a sleep or wake that has not ended.
			kept = append(kept, splitAlert(r, alertRange)...)
		case r.GetTarget().IsZero(), r.Outcome == audit.Rejected:
		case r.Outcome == audit.DryRun && r.Seq == 0: // a dry-run request, which no wake follows
		case r.Resource != "":
			if change, affectsSavings := r.ToBillingChange(); affectsSavings {
				kept = append(kept, change)
			}
		case r.Action == audit.Sleep, r.Action == audit.Wake:
			kept = append(kept, clearUnusedFields(r))
		case r.Outcome == audit.DryRun, r.Action == audit.Difference && len(r.Pools) == 0:
		case r.Action != audit.Autoscaling && r.Action != audit.AutoProvisioning, r.Cause == audit.External:
			kept = append(kept, clearUnusedFields(r))
		}
	}
	return kept
}

func splitAlert(r audit.Record, alertRange nameRange) []audit.Record {
	var records []audit.Record
	for _, ref := range r.Clusters {
		if !alertRange.containsName(audit.GetTargetPrefix(ref)) {
			continue
		}
		reason, ok := r.ClusterReasons[ref]
		if !ok && len(r.Clusters) == 1 {
			reason = r.FormatDetail() // the record predates ClusterReasons
		}
		record := audit.Record{ID: r.ID, Time: r.Time, Action: r.Action, Outcome: r.Outcome, Alert: r.Alert, Detail: reason}
		record.SetTarget(ref)
		records = append(records, record)
	}
	return records
}

func clearUnusedFields(r audit.Record) audit.Record {
	r.Before.AutoProvisioning, r.After.AutoProvisioning = nil, nil
	if r.Action != audit.Sleep && r.Action != audit.Wake && r.Outcome == audit.Succeeded {
		r.Operation, r.DueAt, r.Reason = "", time.Time{}, ""
		if r.IsScaleDown() || r.After.Nodes.Total() >= r.Before.Nodes.Total() {
			r.ReadyBy = time.Time{} // only IsScaleDown reads it
		}
	}
	for i := range r.Pools {
		r.Pools[i].Groups = nil
	}
	return r
}
