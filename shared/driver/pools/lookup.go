package pools

import (
	"context"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/parallel"
)

const (
	// maxOperationReads is the number of lookups above which one list call replaces a call for each GKE operation.
	maxOperationReads = 32
	// maxAwaitedLookupInterval limits how late an operation is noticed that ends before it is expected to.
	maxAwaitedLookupInterval = 20 * time.Second
	// maxLookupInterval is the same limit for an operation whose end starts no other change.
	maxLookupInterval = time.Minute
)

// LookUpOperations implements [driver.Driver]. It finds the operation, or the candidates, of each pending
// change. While all are known to run, it reads only the awaited ones, and more often near their expected end.
func (d *Driver) LookUpOperations(ctx context.Context) (isIdle bool) {
	pending, awaited, now := d.saved.Pending, d.saved.ListAwaitedChanges(), d.batch.Clock.Now()
	if len(d.pacer.deferred) > 0 {
		awaited = pending // each operation holds a lock that a deferred change may need
	}
	var due, remaining []nodepool.PendingChange
	for _, c := range pending {
		runningAt, interval := d.runningAt[c.ID], maxLookupInterval
		if slices.ContainsFunc(awaited, func(other nodepool.PendingChange) bool { return other.ID == c.ID }) {
			interval = min(d.saved.Durations.PredictEnd(c).Sub(runningAt)/2, maxAwaitedLookupInterval)
		}
		if now.Sub(runningAt) >= interval {
			due = append(due, c)
		} else {
			remaining = append(remaining, c)
		}
	}
	if !d.lookUpChanges(ctx, due) {
		d.lookUpChanges(ctx, remaining)
		return false
	}
	return d.isIdle && !d.pacer.tryReserve(&d.project.quota, d.batch.Clock.Now())
}

// lookUpChanges updates the lookups of changes, and reports whether each has a known operation that has not ended.
func (d *Driver) lookUpChanges(ctx context.Context, changes []nodepool.PendingChange) (areAllRunning bool) {
	results := make([]nodepool.OperationLookup, len(changes))
	var listed parallel.Once[nodepool.OperationLookup]
	listOperations := func() nodepool.OperationLookup {
		operations, err := d.batch.GKE.ListOperations(ctx, d.ref)
		return nodepool.OperationLookup{Operations: operations, Err: err}
	}
	parallel.ForEach(changes, len(changes), func(i int, c nodepool.PendingChange) {
		switch {
		case c.Operation != "":
			if len(changes) > maxOperationReads && takesLock(c.Change) {
				operations := listed.Get(listOperations).Operations
				if index := slices.IndexFunc(operations, func(operation cluster.Operation) bool { return operation.Name == c.Operation }); index >= 0 {
					results[i] = newOperationLookup(operations[index], nil)
					return
				}
			}
			results[i] = newOperationLookup(d.batch.GKE.GetOperation(ctx, d.ref, c.Change, c.Operation))
		case c.Change.Kind == cluster.ResizeGroup:
			results[i] = newOperationLookup(d.batch.GKE.FindGroupOperation(ctx, d.ref, c.Change, c.ID))
		default:
			results[i] = listed.Get(listOperations)
		}
	})
	areAllRunning = true
	for i, c := range changes {
		d.lookups[c.ID] = results[i]
		if operations := results[i].Operations; c.Operation != "" && len(operations) > 0 && !operations[0].Done {
			d.runningAt[c.ID] = d.batch.Clock.Now()
		} else {
			delete(d.runningAt, c.ID)
			areAllRunning = false
		}
	}
	return areAllRunning
}

func newOperationLookup(operation cluster.Operation, err error) nodepool.OperationLookup {
	if operation.Name == "" {
		return nodepool.OperationLookup{Err: err}
	}
	return nodepool.OperationLookup{Operations: []cluster.Operation{operation}}
}

// ResolveChanges implements [driver.Driver].
func (d *Driver) ResolveChanges(now time.Time) []audit.Record {
	return d.resolveChanges(d.observed.Cluster, now)
}

// HandleDeletion implements [driver.Driver].
func (d *Driver) HandleDeletion(now time.Time) []audit.Record {
	return d.resolveChanges(new(cluster.Cluster), now)
}

func (d *Driver) resolveChanges(observed *cluster.Cluster, now time.Time) (records []audit.Record) {
	for _, ended := range d.saved.ResolveChanges(d.lookups, observed, now) {
		records = append(records, newEndedChangeRecord(ended))
		d.pacer.resetBackoff()
	}
	return records
}
