package simulation

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
)

func checkRecords(h *clusterHistory, report reportFunc) {
	checkChangeRecords(h, report)
	checkRequestRecords(h, report)
}

// checkRequestRecords requires one record for each delivered request that reaches the cluster, and never more than one.
func checkRequestRecords(h *clusterHistory, report reportFunc) {
	if h.isPurged() {
		return // a purge deletes the outbox and the IDs of recorded requests
	}
	for _, r := range h.requests {
		isRecordOfRequest := func(record audit.Record) bool {
			return record.Action == audit.Request && record.RequestID == h.run.RequestIDs[r.At]
		}
		var outcomes []string
		for _, record := range h.records {
			if isRecordOfRequest(record) {
				outcomes = append(outcomes, strings.TrimSpace(string(record.Outcome)+" "+record.Error))
			}
		}
		count := len(outcomes)
		// A request for several clusters that may not reach this one needs a record for any cluster, or a rejection.
		isRequired := r.Cluster != "" || r.effective.From.Before(r.effective.To)
		if count > 1 || count == 0 && (isRequired || !slices.ContainsFunc(h.run.Records, isRecordOfRequest)) {
			report(r.lastHandledAt, "the %s request of %s has %d records, expected 1; outcomes: %q", r.Kind, r.At.Format(time.TimeOnly), count, outcomes)
		}
	}
}

// checkChangeRecords matches curfew's operations with the audit records, one to one.
func checkChangeRecords(h *clusterHistory, report reportFunc) {
	byOperation, sequenced := map[string][]audit.Record{}, []audit.Record{}
	for _, r := range h.records {
		if r.Operation != "" {
			byOperation[r.Operation] = append(byOperation[r.Operation], r)
		} else if r.Outcome == audit.Succeeded && r.Action != audit.Sleep && r.Action != audit.Wake {
			report(r.Time, "a %s record has outcome %s but no operation", r.Action, r.Outcome)
		}
		if r.Seq > 0 {
			sequenced = append(sequenced, r)
		}
	}
	purged := h.isPurged() // a purge also deletes the outbox
	for _, w := range h.writes {
		records := byOperation[w.Operation]
		delete(byOperation, w.Operation)
		switch {
		case !w.isAccepted() || purged && len(records) == 0:
		case !w.isByCurfew():
			if len(records) > 0 && !h.isAmbiguousOperation(w, records[0]) {
				report(w.Time, "%s: the external operation is recorded as curfew's", w)
			}
		case len(records) == 0 && (h.hasUnknownOutcomeRecord(w) || h.isRecordedWithAmbiguousOperation(w)):
		case len(records) != 1:
			report(w.endedAt.Add(writeRecoveryTime), "%s at %s has %d records, expected 1", w, w.Time.Format(time.TimeOnly), len(records))
		case !describesWrite(records[0], w) && !h.isInterchanged(w, records[0]):
			report(w.Time, "%s: mismatched record: action %s, pool %q, nodes %s, outcome %s", w, records[0].Action, records[0].Pool, records[0].After.Nodes, records[0].Outcome)
		}
	}
	for name, records := range byOperation {
		report(records[0].Time, "a record refers to operation %s, which no write started", name)
	}
	slices.SortStableFunc(sequenced, func(a, b audit.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	for i, r := range sequenced {
		if r.Seq != int64(i+1) && !purged {
			report(h.End, "the record of %s has seq %d, expected %d", r.Time.Format(time.TimeOnly), r.Seq, i+1)
			return
		}
	}
}

// hasUnknownOutcomeRecord reports whether w is recorded without an operation because a fault prevented the lookup.
func (h *clusterHistory) hasUnknownOutcomeRecord(w write) bool {
	return slices.ContainsFunc(h.records, func(r audit.Record) bool {
		return r.Operation == "" && r.Outcome == audit.Unknown && describesWrite(r, w) && h.getRaceWindow(w).contains(r.StartedAt) && h.mayBeUnanswered(w.Sent)
	})
}

// isAmbiguousOperation reports whether the external write w started while an unanswered write
// of curfew, recorded as r, could still start. GKE operations do not identify their caller.
func (h *clusterHistory) isAmbiguousOperation(w write, r audit.Record) bool {
	return h.mayBeUnanswered(r.StartedAt) && Interval{r.StartedAt.Add(-time.Minute), r.StartedAt.Add(writeRecoveryTime)}.contains(w.Time)
}

// isRecordedWithAmbiguousOperation reports whether the record of the unanswered write w names
// the operation of an identical external write, which curfew cannot distinguish from its own.
func (h *clusterHistory) isRecordedWithAmbiguousOperation(w write) bool {
	return slices.ContainsFunc(h.records, func(r audit.Record) bool {
		return describesWrite(r, w) && h.getRaceWindow(w).contains(r.StartedAt) && slices.ContainsFunc(h.writes, func(other write) bool {
			return !other.isByCurfew() && other.Operation == r.Operation && describesWrite(r, other) && h.isAmbiguousOperation(other, r)
		})
	})
}

// isInterchanged reports whether the unanswered write w started its operation while another
// unanswered write to the same pool, which r records, could still start.
func (h *clusterHistory) isInterchanged(w write, r audit.Record) bool {
	isOtherWrite := r.Pool == w.Pool && w.Sent.Sub(r.StartedAt).Abs() > 15*time.Second
	return isOtherWrite && h.mayBeUnanswered(w.Sent) && h.isAmbiguousOperation(w, r)
}

func describesWrite(r audit.Record, w write) bool {
	if r.Pool != w.Pool || (r.Outcome == audit.Failed) != w.failed {
		return false
	}
	switch {
	case w.isPoolResize():
		return r.Action == audit.Resize && r.After.NodeCount != nil && *r.After.NodeCount == w.Size
	case w.isResize():
		return r.Action == audit.ResizeGroup && r.After.Nodes[w.Zone] == w.Size
	case w.Update.Autoscaling != nil:
		return r.After.Autoscaling != nil && emulator.Autoscaling(*r.After.Autoscaling) == *w.Update.Autoscaling
	}
	return r.Action == audit.AutoProvisioning
}
