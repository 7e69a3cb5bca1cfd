package snapshot

import (
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

func newRecord(key Key, action audit.Action, outcome audit.Outcome, at time.Time) audit.Record {
	return audit.Record{Format: audit.FormatVersion, Time: at, Kind: key.Kind, Namespace: key.Namespace, Resource: key.Name, Action: action, Outcome: outcome}
}

// newChangeRecord returns the record of a change to the entry's resource. Its ID depends only on the change's ID.
func (e *Entry) newChangeRecord(change Change, outcome audit.Outcome, endedAt time.Time) audit.Record {
	record := newRecord(change.Key, e.getAction(change.Direction), outcome, endedAt)
	record.Before.Value, record.After.Value, record.Usage, record.Machine, record.Origin = change.Before, change.After, e.Usage, e.Machine, change.Origin
	if outcome != audit.DryRun {
		record.ID, record.Operation, record.StartedAt = audit.NewID(change.ID), change.Operation, change.SentAt
	}
	return record
}

func (e *Entry) getAction(direction resource.Direction) audit.Action {
	if e.Action == audit.Stop && direction == resource.Wake {
		return audit.Start
	}
	return e.Action
}

// difference is a deviation from the snapshot or from the config, which is recorded once.
type difference struct {
	key     Key // zero if the difference concerns no single resource
	reason  resource.Reason
	message string
	// usage and machine are set if the difference ends the sleep of the resource.
	usage   audit.Usage
	machine audit.Machine
}

func (d difference) toRecord(now time.Time) audit.Record {
	record := newRecord(d.key, audit.Difference, audit.Noted, now)
	record.Detail, record.Usage, record.Machine = d.message, d.usage, d.machine
	if d.reason == resource.ReasonSkipped {
		record.Detail = "skipped: " + d.message
	}
	return record
}

func (d difference) toCondition() resource.Condition {
	condition := resource.Condition{Reason: d.reason, Message: d.message}
	if d.key != (Key{}) {
		condition.Resource = d.key.String()
	}
	return condition
}
