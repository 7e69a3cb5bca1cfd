package pools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
)

// Apply implements [driver.Driver]. A change without a response has no result. It
// stays pending, and its operation is looked up until it can no longer start.
func (d *Driver) Apply(ctx context.Context, changeIDs []string) (answered []driver.ApplyResult) {
	changes := slices.DeleteFunc(slices.Clone(d.saved.Pending), func(c nodepool.PendingChange) bool { return !slices.Contains(changeIDs, c.ID) })
	results := make([]driver.ApplyResult, len(changes))
	parallel.ForEach(changes, len(changes), func(i int, c nodepool.PendingChange) {
		operation, err := d.batch.GKE.StartChange(ctx, d.ref, c.Change, c.ID)
		results[i] = driver.ApplyResult{ChangeID: c.ID, Operation: operation}
		results[i].Err, _ = errors.AsType[*resource.Error](err)
	})
	now := d.batch.Clock.Now()
	hasOwnOperation := len(d.saved.Pending) > len(changes) ||
		slices.ContainsFunc(results, func(result driver.ApplyResult) bool { return result.Operation != "" })
	for i, result := range results {
		if result.Operation == "" && (result.Err == nil || result.Err.Code == resource.OutcomeUnknown) {
			d.batch.Log.Warn("no response to a change", "cluster", d.ref, "change", changes[i].Change.String(), "error", result.Err)
			continue
		}
		if err := result.Err; err != nil && err.Code == resource.Conflict && err.BlockingOperation == "" && !hasOwnOperation {
			err.Message += d.blockerDescription.Get(func() string { return d.describeRunningOperation(ctx) })
		}
		if result.Operation != "" {
			d.lookups[result.ChangeID], d.runningAt[result.ChangeID] = newOperationLookup(cluster.Operation{Name: result.Operation}, nil), now
		}
		answered = append(answered, result)
		d.pacer.recordResult(changes[i].PlannedChange, result.Err, &d.project.quota, now)
	}
	return answered
}

// describeRunningOperation completes a conflict message in which GKE does not name the blocking operation.
func (d *Driver) describeRunningOperation(ctx context.Context) string {
	operations, _ := d.batch.GKE.ListOperations(ctx, d.ref) // the description is optional
	if i := slices.IndexFunc(operations, func(operation cluster.Operation) bool { return !operation.Done }); i >= 0 {
		return fmt.Sprintf(" The running operation is %s (%s).", operations[i].Name, operations[i].Type)
	}
	return ""
}

// RecordResults implements [driver.Driver].
func (d *Driver) RecordResults(results []driver.ApplyResult, now time.Time) (records []audit.Record) {
	for _, result := range results {
		switch {
		case result.Operation != "":
			d.saved.RecordAcceptance(result.ChangeID, result.Operation, now)
		case result.Err == nil:
			d.saved.RemovePendingChange(result.ChangeID)
		default:
			if change, needsRecord := d.saved.RecordRejection(result.ChangeID, result.Err, now); needsRecord {
				records = append(records, newEndedChangeRecord(nodepool.EndedChange{PendingChange: change, Outcome: audit.Failed, Error: result.Err.Message, EndedAt: change.SentAt}))
			}
		}
		d.isIdle = false
	}
	return records
}
