package generic

import (
	"context"
	"errors"
	"sync"

	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// write is one change to send, and the slot for its result.
type write struct {
	change     *snapshot.Change
	quotaGroup string
	result     *driver.ApplyResult
}

// Apply implements [driver.Driver]. Rejected writes also use quota, so it sends no more changes
// of a quota group after a rate limit has rejected one. The next call first probes that group with one.
func (d *Driver) Apply(ctx context.Context, changeIDs []string) []driver.ApplyResult {
	results := driver.NewUnsentResults(changeIDs)
	var probes, others []write
	for _, w := range d.listWrites(results) {
		if d.throttledGroups[w.quotaGroup] {
			delete(d.throttledGroups, w.quotaGroup)
			probes = append(probes, w)
		} else {
			others = append(others, w)
		}
	}
	throttledGroups := map[string]bool{}
	var mu sync.Mutex
	send := func(_ int, w write) {
		mu.Lock()
		isThrottled := throttledGroups[w.quotaGroup]
		mu.Unlock()
		if isThrottled || ctx.Err() != nil {
			return
		}
		if *w.result = d.sendChange(ctx, *w.change); w.result.Err != nil && w.result.Err.Code == resource.Throttled {
			mu.Lock()
			defer mu.Unlock()
			throttledGroups[w.quotaGroup] = true
		}
	}
	concurrency := max(d.api.GetTraits().MaxConcurrentWrites, 1)
	parallel.ForEach(probes, concurrency, send)
	parallel.ForEach(others, concurrency, send)
	d.throttledGroups = throttledGroups
	return results
}

// listWrites returns the write of each result whose change is pending, in the order of the observation.
func (d *Driver) listWrites(results []driver.ApplyResult) []write {
	resultsByID := make(map[string]*driver.ApplyResult, len(results))
	for i := range results {
		resultsByID[results[i].ChangeID] = &results[i]
	}
	writes := make([]write, 0, len(results))
	for i := range d.observation.Resources {
		observed := &d.observation.Resources[i]
		if entry := d.saved.Entries[observed.Key]; entry != nil && entry.Pending != nil && resultsByID[entry.Pending.ID] != nil {
			writes = append(writes, write{entry.Pending, observed.QuotaGroup, resultsByID[entry.Pending.ID]})
			delete(resultsByID, entry.Pending.ID) // a paged listing can repeat a resource
		}
	}
	return writes
}

func (d *Driver) sendChange(ctx context.Context, change snapshot.Change) driver.ApplyResult {
	// A write that has started may finish after ctx has ended, so that its outcome is known.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), resource.WriteTimeout)
	defer cancel()
	operation, err := d.api.Write(ctx, d.target, change)
	if err == nil {
		return driver.ApplyResult{ChangeID: change.ID, Operation: operation, Done: operation == ""}
	}
	apiErr, isClassified := errors.AsType[*resource.Error](err)
	if !isClassified {
		apiErr = resource.NewErrorf(resource.OutcomeUnknown, "%w", err)
	}
	return driver.ApplyResult{ChangeID: change.ID, Err: apiErr}
}
