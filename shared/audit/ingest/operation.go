package ingest

import (
	"cmp"
	"strings"

	"example.com/curfew/shared/audit"
)

// operation has the received entries of one operation. A missing entry is the zero value.
type operation struct {
	first, last Entry
}

// getLatestEntry returns the last entry if it was received, and otherwise the first.
func (op operation) getLatestEntry() Entry {
	if op.last.Last {
		return op.last
	}
	return op.first
}

func (op operation) isComplete() bool { return op.first.First && op.last.Last }

// getRecordID returns the ID of the operation's record, which is the same for both entries.
func (e Entry) getRecordID() string { return audit.NewID("external", e.Operation) }

// buildRecord joins the entries. Action is empty if they do not identify the change.
func (op operation) buildRecord() audit.Record {
	first, last, latest := op.first, op.last, op.getLatestEntry()
	r := audit.Record{
		Format:    audit.FormatVersion,
		ID:        latest.getRecordID(),
		Time:      latest.Time,
		StartedAt: first.Time,
		Cluster:   latest.Cluster,
		Pool:      cmp.Or(first.Pool, last.Pool),
		Kind:      latest.Kind,
		Resource:  latest.Resource,
		Action:    cmp.Or(first.Action, last.Action),
		Outcome:   audit.Succeeded,
		After:     first.After,
		Operation: latest.Operation,
		Error:     cmp.Or(last.Error, first.Error),
		Cause:     audit.External,
		Actor:     cmp.Or(first.Principal, last.Principal),
		Machine:   first.Machine,
	}
	switch {
	case r.Error != "":
		r.Outcome = audit.Failed
	case !last.Last:
		r.Outcome = audit.Unknown
	}
	return r
}

// isGKEServiceAgent reports whether principal is a service agent that GKE uses to
// resize instance groups, for a pool resize or for the autoscaler.
func isGKEServiceAgent(principal string) bool {
	return strings.HasSuffix(principal, "@container-engine-robot.iam.gserviceaccount.com") ||
		strings.HasSuffix(principal, "@cloudservices.gserviceaccount.com")
}
