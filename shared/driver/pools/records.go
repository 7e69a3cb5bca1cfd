package pools

import (
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
)

// newChangeRecord returns the record of a change, without the fields of its operation.
func newChangeRecord(planned nodepool.PlannedChange, origin audit.Origin, outcome audit.Outcome, endedAt time.Time) audit.Record {
	return audit.Record{
		Time: endedAt, Pool: planned.Change.Pool, Action: audit.Action(planned.Change.Kind), Outcome: outcome,
		Before: planned.Before, After: planned.After, Origin: origin, Machine: planned.Machine,
	}
}

func newEndedChangeRecord(ended nodepool.EndedChange) audit.Record {
	record := newChangeRecord(ended.PlannedChange, ended.Origin, ended.Outcome, ended.EndedAt)
	record.ID, record.Operation, record.Error, record.StartedAt = audit.NewID(ended.ID), ended.Operation, ended.Error, ended.SentAt
	return record
}

// NewDifferenceRecords returns a record for each difference of a pool or, if it names none, of the target.
func NewDifferenceRecords(now time.Time, differences resource.Conditions) (records []audit.Record) {
	for _, difference := range differences {
		records = append(records, audit.Record{Time: now, Pool: difference.Resource, Action: audit.Difference, Outcome: audit.Noted, Detail: difference.Message})
	}
	return records
}
