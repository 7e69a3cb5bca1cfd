package controller

import (
	"context"
	"time"

	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
)

// applyChanges sends the stored changes of all kinds concurrently.
func (r *batchRunner) applyChanges(ctx context.Context, item *workItem, changeIDs map[*kind][]string) {
	// If the process stalled after storing them, another invocation may hold the lease by now.
	if r.Clock.Now().Add(resource.WriteTimeout).After(item.state.Lease.Until) {
		markUnsent(changeIDs)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, resource.WriteTimeout)
	defer cancel()
	changed := item.kinds.filter(func(k *kind) bool { return len(changeIDs[k]) > 0 })
	parallel.ForEach(changed, len(changed), func(_ int, k *kind) { k.results = k.Apply(ctx, changeIDs[k]) })
}

// markUnsent makes the next reconciliation remove changes that may be stored, and were not sent.
func markUnsent(changeIDs map[*kind][]string) {
	for k, ids := range changeIDs {
		k.results = append(k.results, driver.NewUnsentResults(ids)...)
	}
}

// recordResults applies the APIs' responses to the item's copy of the state. It can be
// repeated on a reloaded state, even one that another invocation has taken over.
func (item *workItem) recordResults() {
	for _, k := range item.kinds {
		if len(k.results) > 0 {
			item.addRecords(k.RecordResults(k.results, item.clock.Now()))
			item.observation.at = time.Time{}
		}
	}
}

// clearResults drops the results that a successful write has stored.
func (item *workItem) clearResults() {
	for _, k := range item.kinds {
		k.results = nil
	}
}
